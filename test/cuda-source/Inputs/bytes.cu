// The 8-bit real types.
// Shape: 256 1 1 1
#include <cuda_fp8.h>

#include "cases.cuh"

#define FROM(name, x, format)                                                                      \
  SAME(__nv_cvt_##name(x, __NV_NOSAT, format)), SAME(__nv_cvt_##name(x, __NV_SATFINITE, format))

// Each thread has one code. `tie` lies halfway from its value to the next one.
#define FP8(name, format)                                                                          \
  CASES(name) {                                                                                    \
    __nv_fp8_##name a, b;                                                                          \
    a.__x = rank(), b.__x = rank() + 1;                                                            \
    float tie = (float(a) + float(b)) / 2, x = operand(floats, 0);                                 \
    double d = rank() % 32 < 31 ? operand(doubles, 0) : 0; /* which NaN it gives is not fixed */   \
    float2 p = {tie, x};                                                                           \
    half2 h = __float22half2_rn(p);                                                                \
    nv_bfloat162 g = __float22bfloat162_rn(p);                                                     \
    SAME(float(a)), SAME(double(a)), SAME(float(half(a))), SAME(float(nv_bfloat16(a)));            \
    SAME(int(a)), SAME(unsigned(a)), SAME(short(a)), SAME((unsigned char)a), SAME(bool(a));        \
    SAME(__nv_cvt_fp8_to_halfraw(a.__x, format).x);                                                \
    SAME(__nv_cvt_fp8x2_to_halfraw2(a.__x << 8, format).y);                                        \
    FROM(float_to_fp8, tie, format), FROM(float_to_fp8, x, format);                                \
    FROM(double_to_fp8, tie * (1 + 1e-12), format), FROM(halfraw_to_fp8, h.x, format);             \
    FROM(bfloat16raw_to_fp8, g.y, format), FROM(float2_to_fp8x2, p, format);                       \
    FROM(double2_to_fp8x2, make_double2(d, 1), format), FROM(halfraw2_to_fp8x2, h, format);        \
    FROM(bfloat16raw2_to_fp8x2, g, format);                                                        \
    SAME(__nv_fp8_##name(tie * 0.999f).__x), SAME(__nv_fp8_##name(d).__x);                         \
    SAME(__nv_fp8_##name(h.y).__x), SAME(__nv_fp8_##name(g.y).__x);                                \
    SAME(__nv_fp8_##name(100 - (int)rank() * 3).__x);                                              \
    SAME(__nv_fp8x2_##name(h).__x), SAME(float2(__nv_fp8x2_##name(p)));                            \
    SAME(__half22float2(half2(__nv_fp8x2_##name(g))));                                             \
    SAME(__nv_fp8x4_##name(h, h).__x), SAME(__nv_fp8x4_##name(make_float4(x, 1, 2, x)).__x);       \
    SAME(float4(__nv_fp8x4_##name(make_float4(0, 1, 2, x))).w);                                    \
  }
FP8(e4m3, __NV_E4M3)
FP8(e5m2, __NV_E5M2)
