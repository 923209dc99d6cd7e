// Conversions, rounding and math.
// Shape: 32 1 1 1
#include "cases.cuh"

#include <cuComplex.h>
#include <math_constants.h>

#define MODES(name, ...)                                                                           \
  SAME(name##_rn(__VA_ARGS__)), SAME(name##_rz(__VA_ARGS__)), SAME(name##_ru(__VA_ARGS__)),        \
      SAME(name##_rd(__VA_ARGS__))
#define OPERANDS                                                                                   \
  const float f = operand(floats, 0), g = operand(floats, 1), h = operand(floats, 2);              \
  const double d = operand(doubles, 0), e = operand(doubles, 1)

CASES(conversions) {
  OPERANDS;
  const unsigned x = operand(words, 0);
  const unsigned long long wx = wide_word(0);
  MODES(__float2int, f), MODES(__float2uint, f), MODES(__float2ll, f), MODES(__float2ull, f);
  MODES(__double2int, d), MODES(__double2uint, d), MODES(__double2ll, d), MODES(__double2ull, d);
  MODES(__int2float, x), MODES(__uint2float, x), MODES(__ll2float, wx), MODES(__ull2float, wx);
  MODES(__ll2double, wx), MODES(__ull2double, wx), MODES(__double2float, d);
  SAME(__int2double_rn(x)), SAME(__uint2double_rn(x));
  // Out of range, C++ leaves these undefined.
  SAME((int)f), SAME((unsigned)f), SAME((long long)f), SAME((unsigned long long)f);
  SAME((int)d), SAME((unsigned)d), SAME((long long)d), SAME((unsigned long long)d);
  SAME((short)f), SAME((unsigned short)f), SAME((signed char)f), SAME((unsigned char)f);
  SAME((short)d), SAME((unsigned char)d);
}

// Only NVIDIA has these, so other devices get the same values from an exact product.
#if defined(__NVCC__) || defined(__NVPTX__)
#define FUSED(mode)                                                                                \
  __device__ double fused_##mode(double x, double y) { return __fma_##mode(x, -1, y); }
#else
#define FUSED(mode)                                                                                \
  __device__ double fused_##mode(double x, double y) { return __dsub_##mode(y, x); }
#endif
FUSED(rn)
FUSED(rz)
FUSED(ru)
FUSED(rd)

CASES(rounded) {
  OPERANDS;
  MODES(__fadd, f, g), MODES(__fsub, f, g), MODES(__fmul, f, g), MODES(__fdiv, f, g);
  MODES(__dadd, d, e), MODES(__dsub, d, e), MODES(__dmul, d, e), MODES(__ddiv, d, e);
  MODES(__fadd, f, f), MODES(__dadd, d, d), MODES(__dmul, d, d), MODES(__dmul, d, 0.3);
  MODES(__fsqrt, f), MODES(__frcp, f), MODES(__dsqrt, d), MODES(__drcp, d);
  MODES(fused, d, e);
  MODES(__fmaf, f, g, h), MODES(__fmaf_ieee, f, 0.3f, g);
  SAME(__fma_rn(d, e, 0.1)), SAME(__frsqrt_rn(f)), SAME(__saturatef(f)), SAME(fdividef(f, g));
  SAME(fdivide(d, e));
  // These must not be fused.
  SAME(__fmul_rn(f, 0.1f) - f / 10), SAME(__fsub_rn(f * 0.1f, f / 10));
  SAME(__dmul_rn(d, 0.1) - d / 10), SAME(__dsub_rn(d * 0.1, d / 10));
}

#define BOTH(ulps, name, x)                                                                        \
  NEAR(ulps, name((double)(x))), NEAR(ulps, name##f(x)), NEAR(ulps, name((float)(x)))
#define BOTH2(ulps, name, x, y)                                                                    \
  NEAR(ulps, name((double)(x), (double)(y))), NEAR(ulps, name##f(x, y))
#define BOTH_OF(ulps, name, ...) NEAR(ulps, name(__VA_ARGS__)), NEAR(ulps, name##f(__VA_ARGS__))

CASES(exact_functions) {
  OPERANDS;
  BOTH(0, ceil, f), BOTH(0, floor, f), BOTH(0, trunc, f), BOTH(0, round, f), BOTH(0, rint, f);
  BOTH(0, nearbyint, f), BOTH(0, fabs, f), BOTH(0, sqrt, f), BOTH(0, logb, f);
  BOTH(0, lrint, f), BOTH(0, llrint, f), BOTH(0, lround, f), BOTH(0, llround, f);
  BOTH2(0, copysign, f, modest(0)), BOTH2(0, fdim, f, g), BOTH2(0, fmax, f, g),
      BOTH2(0, fmin, f, g);
  BOTH2(0, fmod, f, 0.3), BOTH2(0, remainder, f, 0.3), BOTH2(0, nextafter, f, g);
  SAME(min(f, g)), SAME(max(f, g)), SAME(min(d, e)), SAME(max(f, e)), SAME(abs(f)), SAME(abs(d));
  BOTH_OF(0, fma, d, e, (double)h), BOTH_OF(0, ldexp, d, 9), BOTH_OF(0, scalbn, d, -9);
  BOTH_OF(0, scalbln, d, 90L), BOTH_OF(0, ilogb, modest(0) + 1), BOTH_OF(0, nan, "");
  SAME(isnan(f) + 2 * isinf(d) + 4 * isfinite(g) + 8 * signbit(modest(0)));
  int n;
  float part;
  double wide_part;
  SAME(frexp(d, &n)), SAME(frexpf(f, &n)), SAME(frexp((float)modest(0), &n)), SAME(n);
  SAME(modf(d, &wide_part)), SAME(wide_part), SAME(modff(f, &part)), SAME(modf(g, &part)),
      SAME(part);
  SAME(remquo(modest(0), 0.3, &n)), SAME(remquof(modest(1), 0.3f, &n)), SAME(n);
  SAME(remquo((float)modest(2), 0.3f, &n));
  BOTH_OF(0, __isnan, d), BOTH_OF(0, __isinf, d), BOTH_OF(0, __finite, d),
      BOTH_OF(0, __signbit, modest(0));
}

#define CONSTANT(name) SAME(CUDART_##name), SAME(CUDART_##name##_F)

CASES(constants) {
  CONSTANT(INF), CONSTANT(NAN), CONSTANT(ZERO), CONSTANT(NEG_ZERO), CONSTANT(ONE), CONSTANT(THIRD);
  CONSTANT(SQRT_TWO), CONSTANT(SQRT_HALF), CONSTANT(PI), CONSTANT(PIO2), CONSTANT(PIO4);
  CONSTANT(2_OVER_PI), CONSTANT(L2E), CONSTANT(L2T), CONSTANT(LG2), CONSTANT(LGE), CONSTANT(LN2);
  CONSTANT(LNT), CONSTANT(MIN_DENORM), SAME(CUDART_MAX_NORMAL_F);
  SAME(CUDART_SQRT_2OPI), SAME(CUDART_SQRT_2_OVER_PI_F);
}

// A tolerance is the sum of CUDA's bound and of the widest among our libraries.
CASES(library_functions) {
  const double m = modest(0), n = modest(1), wide = m * 9.75, positive = wide + 9.25;
  BOTH(6, acos, m), BOTH(6, asin, m), BOTH(7, atan, wide), BOTH(8, acosh, positive + 1);
  BOTH(7, asinh, wide), BOTH(8, atanh, m), BOTH(3, cbrt, wide), BOTH(6, cos, wide),
      BOTH(6, sin, wide);
  BOTH(9, tan, wide), BOTH(6, cosh, wide), BOTH(7, sinh, wide), BOTH(7, tanh, wide);
  BOTH(18, erf, wide), BOTH(21, erfc, wide), BOTH(5, exp, wide), BOTH(5, exp2, wide);
  BOTH(5, exp10, wide), BOTH(4, expm1, wide), BOTH(4, log, positive), BOTH(4, log2, positive);
  BOTH(5, log10, positive), BOTH(3, log1p, positive), BOTH(4, rsqrt, positive);
  BOTH(22, lgamma, positive + 3), BOTH(26, tgamma, positive);
  BOTH2(9, atan2, m, n), BOTH2(7, hypot, wide, n), BOTH2(20, pow, positive, n),
      NEAR(20, pow(1.1f, (int)wide));
  float s, c;
  double wide_s, wide_c;
  NEAR(6, (sincosf(wide, &s, &c), make_float2(s, c))), NEAR(6, (sincos((float)m, &s, &c), s));
  NEAR(6, (sincos(wide, &wide_s, &wide_c), wide_s)), NEAR(6, wide_c);
  NEAR(3, (sincospif(wide, &s, &c), make_float2(s, c))), NEAR(3, (sincospi((float)m, &s, &c), c));
  NEAR(6, (sincospi(wide, &wide_s, &wide_c), wide_s)), NEAR(6, wide_c);
}

CASES(added_functions) {
  const double m = modest(0), n = modest(1), wide = m * 9.75, tiny = ldexp(1.1, -4 * (int)rank());
  BOTH(6, sinpi, m * 4), BOTH(6, cospi, m * 4), BOTH(4, rcbrt, wide),
      BOTH(24, erfcx, wide * 4 + 30);
  BOTH(24, erfinv, m), BOTH(24, erfcinv, m + 1), BOTH(24, erfcinv, tiny), BOTH(32, normcdf, m * 3);
  BOTH(24, normcdfinv, (m + 1) / 2), BOTH2(7, rhypot, wide, n + 2);
  BOTH_OF(9, norm3d, m, n, 2), BOTH_OF(9, rnorm3d, m, n, 2);
  BOTH_OF(9, norm4d, m, n, 2, wide), BOTH_OF(9, rnorm4d, m, n, 2, wide);
  const double parts[] = {m, n, 2};
  const float narrow_parts[] = {(float)m, (float)n, 2};
  NEAR(9, norm(3, parts)), NEAR(9, rnorm(3, parts));
  NEAR(4, normf(3, narrow_parts)), NEAR(4, rnormf(3, narrow_parts));
}

// Where CUDA bounds the absolute error, 4 is added.
CASES(fast_functions) {
  const float m = modest(0) * 3, positive = m + 2.875f;
  NEAR(12, __expf(m)), NEAR(24, __exp10f(m)), NEAR(24, __powf(positive, m)),
      NEAR(2, __expf(m - 98));
  NEAR(4, 4 + __logf(positive)), NEAR(4, 4 + __log10f(positive)), NEAR(6, 8 + __log2f(positive));
  NEAR(4, __logf(positive * 1e-40f)), NEAR(4, 4 + __sinf(m)), NEAR(4, 4 + __cosf(m));
  NEAR(12, 4 + __tanf(m / 3)), NEAR(32, 4 + __tanhf(m)), NEAR(2, __fdividef(m, positive));
  float s, c;
  NEAR(4, (__sincosf(m, &s, &c), make_float2(4 + s, 4 + c)));
}

#define PARTS(ulps, ...) NEAR(ulps, (__VA_ARGS__).x), NEAR(ulps, (__VA_ARGS__).y)
#define COMPLEX(f, a, b)                                                                           \
  PARTS(0, cuCadd##f(a, b)), PARTS(0, cuCsub##f(a, b)), PARTS(0, cuCmul##f(a, b)),                 \
      PARTS(8, cuCdiv##f(a, b)), PARTS(0, cuCfma##f(a, b, a)), PARTS(0, cuConj##f(a)),             \
      NEAR(6, cuCabs##f(a)), SAME(cuCreal##f(a)), SAME(cuCimag##f(a))

CASES(complex_numbers) {
  cuFloatComplex a = make_cuFloatComplex(modest(0) + 9, modest(1) + 2), b = make_cuComplex(3, -2);
  cuDoubleComplex c = cuComplexFloatToDouble(a), d = make_cuDoubleComplex(3, -2);
  COMPLEX(f, a, b), COMPLEX(, c, d), PARTS(0, cuComplexDoubleToFloat(c));
}
