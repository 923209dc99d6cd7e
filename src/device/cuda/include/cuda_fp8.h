// The 8-bit real types, which only store and convert, with their pairs and quads.
#ifndef __CUDA_FP8_H__
#define __CUDA_FP8_H__
#pragma GCC system_header

#include "cuda_bf16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

// Rounds to the nearest even. E4M3 has no infinity, so what is too large for it becomes NaN.
__OFFRAMP_BOTH __nv_fp8_storage_t __nv_cvt_float_to_fp8(float __x, __nv_saturation_t __saturation,
                                                        __nv_fp8_interpretation_t __format) {
  const bool __is_e4m3 = __format == __NV_E4M3;
  const unsigned __digits = __is_e4m3 ? 3 : 2, __dropped = 23 - __digits;
  const unsigned __offset = 127 - (__is_e4m3 ? 7 : 15), __largest = __is_e4m3 ? 0x7e : 0x7b;
  unsigned __bits = __offramp::__as<unsigned>(__x), __size = __bits & 0x7fffffff;
  // Adding this leaves a subnormal value, rounded, in the last bits of the sum.
  unsigned __shifter = (__offset + 1 + __dropped) << 23;
  unsigned __code =
      __size < (__offset + 1) << 23
          ? __offramp::__as<unsigned>(__builtin_fabsf(__x) + __offramp::__as<float>(__shifter)) -
                __shifter
          : (__size - (__offset << 23) + (1 << (__dropped - 1)) - 1 + (__size >> __dropped & 1)) >>
                __dropped;
  if (__code > __largest)
    __code = __largest + (__saturation == __NV_NOSAT);
  return __size > 0x7f800000 ? 0x7f : (__bits >> 24 & 0x80) | __code;
}
__OFFRAMP_BOTH __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t __x,
                                                  __nv_fp8_interpretation_t __format) {
  if (__format == __NV_E5M2)
    return {(unsigned short)((__x & 0x7f) > 0x7c ? 0x7fff : __x << 8)};
  if ((__x & 0x7f) == 0x7f)
    return {0x7fff};
  return __half((float)__half(__half_raw{(unsigned short)((__x & 0x80) << 8 | (__x & 0x7f) << 7)}) *
                256);
}
__OFFRAMP_BOTH __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t __x,
                                                      __nv_fp8_interpretation_t __format) {
  return {__nv_cvt_fp8_to_halfraw(__x & 0xff, __format).x,
          __nv_cvt_fp8_to_halfraw(__x >> 8, __format).x};
}

// `__value` gives a float that rounds as __x would.
#define __OFFRAMP_FROM(__name, __one, __value)                                                     \
  __OFFRAMP_BOTH __nv_fp8_storage_t __nv_cvt_##__name##_to_fp8(                                    \
      __one __x, __nv_saturation_t __saturation, __nv_fp8_interpretation_t __format) {             \
    return __nv_cvt_float_to_fp8(__value, __saturation, __format);                                 \
  }
__OFFRAMP_FROM(double, double, __offramp::__to_odd(__x))
__OFFRAMP_FROM(halfraw, __half_raw, __half(__x))
__OFFRAMP_FROM(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat16(__x))
#undef __OFFRAMP_FROM

#define __OFFRAMP_FROM(__name, __two)                                                              \
  __OFFRAMP_BOTH __nv_fp8x2_storage_t __nv_cvt_##__name##2_to_fp8x2(                               \
      __two __x, __nv_saturation_t __saturation, __nv_fp8_interpretation_t __format) {             \
    return __nv_cvt_##__name##_to_fp8({__x.x}, __saturation, __format) |                           \
           __nv_cvt_##__name##_to_fp8({__x.y}, __saturation, __format) << 8;                       \
  }
__OFFRAMP_FROM(float, float2)
__OFFRAMP_FROM(double, double2)
__OFFRAMP_FROM(halfraw, __half2_raw)
__OFFRAMP_FROM(bfloat16raw, __nv_bfloat162_raw)
#undef __OFFRAMP_FROM

namespace __offramp {
// The NaN of a conversion is a constant, which LLVM would turn into any integer.
template <class _Number> __OFFRAMP_BOTH _Number __number_from(__half __x) {
  bool __is_whole = std::is_integral<_Number>::value && !std::is_same<_Number, bool>::value;
  return __is_whole && (__x.__x & 0x7fff) > 0x7c00 ? (_Number)(1ULL << 63) : (_Number)__x;
}
} // namespace __offramp

#define __OFFRAMP_FP8(__name, __format)                                                            \
  struct __nv_fp8_##__name {                                                                       \
    __nv_fp8_storage_t __x;                                                                        \
    __nv_fp8_##__name() = default;                                                                 \
    __OFFRAMP_BOTH explicit __nv_fp8_##__name(float __value)                                       \
        : __x(__nv_cvt_float_to_fp8(__value, __NV_SATFINITE, __format)) {}                         \
    template <class _Real, class = decltype((double)std::declval<_Real>())>                        \
    __OFFRAMP_BOTH explicit __nv_fp8_##__name(_Real __value)                                       \
        : __nv_fp8_##__name(__offramp::__to_odd((double)__value)) {}                               \
    __OFFRAMP_BOTH explicit operator __half() const {                                              \
      return __nv_cvt_fp8_to_halfraw(__x, __format);                                               \
    }                                                                                              \
    __OFFRAMP_BOTH explicit operator __nv_bfloat16() const { return (float)*this; }                \
    template <class _Number,                                                                       \
              class = typename std::enable_if<std::is_arithmetic<_Number>::value>::type>           \
    __OFFRAMP_BOTH explicit operator _Number() const {                                             \
      return __offramp::__number_from<_Number>(this->operator __half());                           \
    }                                                                                              \
  };                                                                                               \
  struct __nv_fp8x2_##__name {                                                                     \
    __nv_fp8x2_storage_t __x;                                                                      \
    __nv_fp8x2_##__name() = default;                                                               \
    template <class _Pair, class = decltype(_Pair::y)>                                             \
    __OFFRAMP_BOTH explicit __nv_fp8x2_##__name(_Pair __pair)                                      \
        : __x(__nv_fp8_##__name(__pair.x).__x | __nv_fp8_##__name(__pair.y).__x << 8) {}           \
    __OFFRAMP_BOTH explicit operator __half2() const {                                             \
      return __nv_cvt_fp8x2_to_halfraw2(__x, __format);                                            \
    }                                                                                              \
    __OFFRAMP_BOTH explicit operator float2() const {                                              \
      return __half22float2(this->operator __half2());                                             \
    }                                                                                              \
  };                                                                                               \
  struct __nv_fp8x4_##__name {                                                                     \
    __nv_fp8x4_storage_t __x;                                                                      \
    __nv_fp8x4_##__name() = default;                                                               \
    template <class _Pair, class = decltype(_Pair::y)>                                             \
    __OFFRAMP_BOTH explicit __nv_fp8x4_##__name(_Pair __low, _Pair __high)                         \
        : __x(__nv_fp8x2_##__name(__low).__x | (unsigned)__nv_fp8x2_##__name(__high).__x << 16) {} \
    template <class _Quad, class = decltype(_Quad::w)>                                             \
    __OFFRAMP_BOTH explicit __nv_fp8x4_##__name(_Quad __quad)                                      \
        : __x(__nv_fp8x2_##__name(__quad).__x | __nv_fp8_##__name(__quad.z).__x << 16 |            \
              (unsigned)__nv_fp8_##__name(__quad.w).__x << 24) {}                                  \
    __OFFRAMP_BOTH explicit operator float4() const {                                              \
      __half2 __low = __nv_cvt_fp8x2_to_halfraw2(__x & 0xffff, __format),                          \
              __high = __nv_cvt_fp8x2_to_halfraw2(__x >> 16, __format);                            \
      return {__low.x, __low.y, __high.x, __high.y};                                               \
    }                                                                                              \
  };
__OFFRAMP_FP8(e4m3, __NV_E4M3)
__OFFRAMP_FP8(e5m2, __NV_E5M2)
#undef __OFFRAMP_FP8

#endif
