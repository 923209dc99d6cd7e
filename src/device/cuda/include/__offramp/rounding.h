// Arithmetic and conversions that name how they round: to nearest (rn), towards zero (rz), up (ru)
// or down (rd). NVIDIA has instructions for them. Other devices round to nearest, find out on which
// side the exact result lies, and step to the neighbour if need be.
#pragma once

// These operations are never fused with others.
#define __OFFRAMP_EXACTLY _Pragma("clang fp contract(off) reassociate(off) reciprocal(off)")

namespace __offramp {
enum __rounding { __rn, __rz, __ru, __rd };

template <size_t _Size> struct __bits_of;
template <> struct __bits_of<1> : __same<unsigned char> {};
template <> struct __bits_of<2> : __same<unsigned short> {};
template <> struct __bits_of<4> : __same<unsigned> {};
template <> struct __bits_of<8> : __same<unsigned long> {};

// `__error` has the sign of the exact result less `__near`. Neighbours have neighbouring bits.
template <__rounding _Mode, class _Real>
__OFFRAMP_BOTH _Real __round(_Real __near, double __error) {
  typedef typename __bits_of<sizeof(_Real)>::__type _Bits;
  _Bits __bits = __as<_Bits>(__near);
  bool __is_negative = __bits >> (8 * sizeof __bits - 1);
  bool __is_short = __is_negative ? __error < 0 : __error > 0;
  bool __is_long = __is_negative ? __error > 0 : __error < 0;
  bool __rounds_away = _Mode == (__is_negative ? __rd : __ru);
  return _Mode == __rn
             ? __near
             : __as<_Real>((_Bits)(__rounds_away ? __bits + __is_short : __bits - __is_long));
}

template <__rounding _Mode, class _Real, class _Wide> __OFFRAMP_BOTH _Real __narrow(_Wide __x) {
  __OFFRAMP_EXACTLY
  _Real __near = (_Real)__x;
  return __round<_Mode>(__near, __x - (_Wide)__near);
}

// Less its 11 low bits, any integer is exact as a double.
template <class _Integer> __OFFRAMP_BOTH double __integer_error(_Integer __x, double __near) {
  __OFFRAMP_EXACTLY
  _Integer __low = __x & 0x7ff;
  return ((double)(__x - __low) - __near) + (double)__low;
}
template <__rounding _Mode, class _Real, class _Integer>
__OFFRAMP_BOTH _Real __from_integer(_Integer __x, _Real __near) {
  return __round<_Mode>(__near, __integer_error(__x, __near));
}

template <__rounding _Mode, class _Real> __OFFRAMP_BOTH _Real __whole(_Real __x) {
  return _Mode == __rn   ? __builtin_elementwise_roundeven(__x)
         : _Mode == __ru ? __builtin_elementwise_ceil(__x)
         : _Mode == __rd ? __builtin_elementwise_floor(__x)
                         : __x;
}

__OFFRAMP_DEVICE double __sum_error(double __x, double __y, double __near) {
  __OFFRAMP_EXACTLY
  return fabs(__x) < fabs(__y) ? __x - (__near - __y) : __y - (__near - __x);
}

template <__rounding _Mode> __OFFRAMP_DEVICE double __add(double __x, double __y) {
  __OFFRAMP_EXACTLY
  // Rounded down, x - x is -0.
  double __near = _Mode == __rd ? -(-__x - __y) : __x + __y;
  return __round<_Mode>(__near, __sum_error(__x, __y, __near));
}

// The errors of these are taken near 1, where they cannot underflow.
template <__rounding _Mode> __OFFRAMP_DEVICE double __mul(double __x, double __y) {
  __OFFRAMP_EXACTLY
  int __left = 0, __right = 0;
  double __near = __x * __y;
  if (_Mode == __rn)
    return __near;
  __x = frexp(__x, &__left), __y = frexp(__y, &__right);
  return __round<_Mode>(__near, fma(__x, __y, -ldexp(__near, -__left - __right)));
}

template <__rounding _Mode> __OFFRAMP_DEVICE double __div(double __x, double __y) {
  __OFFRAMP_EXACTLY
  int __left = 0, __right = 0;
  double __near = __x / __y;
  if (_Mode == __rn)
    return __near;
  __x = frexp(__x, &__left), __y = frexp(__y, &__right);
  return __round<_Mode>(__near, fma(-ldexp(__near, __right - __left), __y, __x) * __y);
}

template <__rounding _Mode> __OFFRAMP_DEVICE double __sqrt(double __x) {
  __OFFRAMP_EXACTLY
  double __near = sqrt(__x), __scale = __x < 1 ? 0x1p200 : 1;
  return __round<_Mode>(__near, fma(-__near * __scale, __near * __scale, __x * __scale * __scale));
}

// An inexact result goes to its odd neighbour, so that rounding it again, to 16 bits, meets no
// false tie and crosses no number.
template <class _Real> __OFFRAMP_BOTH _Real __odd(_Real __near, double __error) {
  typedef typename __bits_of<sizeof(_Real)>::__type _Bits;
  return __as<_Real>(__as<_Bits>(__round<__rz>(__near, __error)) | (__error < 0 || __error > 0));
}
__OFFRAMP_BOTH float __to_odd(double __x) { return __odd((float)__x, __x - (float)__x); }
template <class _Integer> __OFFRAMP_BOTH float __integer_to_odd(_Integer __x) {
  return __odd((float)__x, __integer_error(__x, (float)__x));
}
__OFFRAMP_DEVICE double __sum_to_odd(double __x, double __y) {
  return __odd(__x + __y, __sum_error(__x, __y, __x + __y));
}

// Rounding twice in one direction is as good as once, so float goes through double. Only to nearest
// it stays in float.
template <__rounding _Mode>
__OFFRAMP_DEVICE float __via_double(float __nearest, double __directed) {
  return _Mode == __rn ? __nearest : __narrow<_Mode, float>(__directed);
}
} // namespace __offramp

// `__mode` is CUDA's name for a rounding, and `__ptx` is PTX's.
#define __OFFRAMP_ROUNDED(__type, __name, __parameters, __native, ...)                             \
  __OFFRAMP_DEVICE __type __name __parameters {                                                    \
    __OFFRAMP_EXACTLY                                                                              \
    using namespace __offramp;                                                                     \
    return __OFFRAMP_NATIVE_OR(__nvvm_##__native, __VA_ARGS__);                                    \
  }
#define __OFFRAMP_CONVERSIONS(__mode, __ptx, __name, __short_name, __type)                         \
  __OFFRAMP_ROUNDED(__type, __float2##__name##_##__mode, (float __x),                              \
                    f2##__short_name##_##__ptx(__x), (__type)__whole<__##__mode>(__x))             \
  __OFFRAMP_ROUNDED(__type, __double2##__name##_##__mode, (double __x),                            \
                    d2##__short_name##_##__ptx(__x), (__type)__whole<__##__mode>(__x))             \
  __OFFRAMP_ROUNDED(float, __##__name##2float_##__mode, (__type __x),                              \
                    __short_name##2f_##__ptx(__x), __from_integer<__##__mode>(__x, (float)__x))
#define __OFFRAMP_TO_DOUBLE(__mode, __ptx, __name, __short_name, __type)                           \
  __OFFRAMP_ROUNDED(double, __##__name##2double_##__mode, (__type __x),                            \
                    __short_name##2d_##__ptx(__x), __from_integer<__##__mode>(__x, (double)__x))
#define __OFFRAMP_MODE(__mode, __ptx)                                                              \
  __OFFRAMP_CONVERSIONS(__mode, __ptx, int, i, int)                                                \
  __OFFRAMP_CONVERSIONS(__mode, __ptx, uint, ui, unsigned)                                         \
  __OFFRAMP_CONVERSIONS(__mode, __ptx, ll, ll, long long)                                          \
  __OFFRAMP_CONVERSIONS(__mode, __ptx, ull, ull, unsigned long long)                               \
  __OFFRAMP_TO_DOUBLE(__mode, __ptx, ll, ll, long long)                                            \
  __OFFRAMP_TO_DOUBLE(__mode, __ptx, ull, ull, unsigned long long)                                 \
  __OFFRAMP_ROUNDED(float, __double2float_##__mode, (double __x), d2f_##__ptx(__x),                \
                    __narrow<__##__mode, float>(__x))                                              \
  __OFFRAMP_ROUNDED(double, __dadd_##__mode, (double __x, double __y), add_##__ptx##_d(__x, __y),  \
                    __add<__##__mode>(__x, __y))                                                   \
  __OFFRAMP_ROUNDED(double, __dmul_##__mode, (double __x, double __y), mul_##__ptx##_d(__x, __y),  \
                    __mul<__##__mode>(__x, __y))                                                   \
  __OFFRAMP_ROUNDED(double, __ddiv_##__mode, (double __x, double __y), div_##__ptx##_d(__x, __y),  \
                    __div<__##__mode>(__x, __y))                                                   \
  __OFFRAMP_ROUNDED(double, __dsqrt_##__mode, (double __x), sqrt_##__ptx##_d(__x),                 \
                    __offramp::__sqrt<__##__mode>(__x))                                            \
  __OFFRAMP_ROUNDED(double, __drcp_##__mode, (double __x), rcp_##__ptx##_d(__x),                   \
                    __div<__##__mode>(1, __x))                                                     \
  __OFFRAMP_ROUNDED(float, __fadd_##__mode, (float __x, float __y), add_##__ptx##_f(__x, __y),     \
                    __via_double<__##__mode>(__x + __y, __add<__##__mode>(__x, __y)))              \
  __OFFRAMP_ROUNDED(float, __fmul_##__mode, (float __x, float __y), mul_##__ptx##_f(__x, __y),     \
                    __via_double<__##__mode>(__x * __y, (double)__x * __y))                        \
  __OFFRAMP_ROUNDED(float, __fdiv_##__mode, (float __x, float __y), div_##__ptx##_f(__x, __y),     \
                    __via_double<__##__mode>(__x / __y, (double)__x / __y))                        \
  __OFFRAMP_ROUNDED(float, __fsqrt_##__mode, (float __x), sqrt_##__ptx##_f(__x),                   \
                    __via_double<__##__mode>(sqrtf(__x), sqrt((double)__x)))                       \
  __OFFRAMP_ROUNDED(float, __frcp_##__mode, (float __x), rcp_##__ptx##_f(__x),                     \
                    __fdiv_##__mode(1, __x))                                                       \
  __OFFRAMP_ROUNDED(                                                                               \
      float, __fmaf_##__mode, (float __x, float __y, float __z), fma_##__ptx##_f(__x, __y, __z),   \
      __via_double<__##__mode>(fmaf(__x, __y, __z), __add<__##__mode>((double)__x * __y, __z)))    \
  __OFFRAMP_DEVICE double __dsub_##__mode(double __x, double __y) {                                \
    return __dadd_##__mode(__x, -__y);                                                             \
  }                                                                                                \
  __OFFRAMP_DEVICE float __fsub_##__mode(float __x, float __y) {                                   \
    return __fadd_##__mode(__x, -__y);                                                             \
  }                                                                                                \
  __OFFRAMP_DEVICE float __fmaf_ieee_##__mode(float __x, float __y, float __z) {                   \
    return __fmaf_##__mode(__x, __y, __z);                                                         \
  }
__OFFRAMP_MODE(rn, rn)
__OFFRAMP_MODE(rz, rz)
__OFFRAMP_MODE(ru, rp)
__OFFRAMP_MODE(rd, rm)
#undef __OFFRAMP_MODE
#undef __OFFRAMP_TO_DOUBLE
#undef __OFFRAMP_CONVERSIONS
#undef __OFFRAMP_ROUNDED

__OFFRAMP_DEVICE double __int2double_rn(int __x) { return __x; }
__OFFRAMP_DEVICE double __uint2double_rn(unsigned __x) { return __x; }
__OFFRAMP_DEVICE float __frsqrt_rn(float __x) { return (float)(1 / sqrt((double)__x)); }
__OFFRAMP_DEVICE double __fma_rn(double __x, double __y, double __z) { return fma(__x, __y, __z); }

#define __OFFRAMP_FUSED(__mode, __ptx)                                                             \
  __OFFRAMP_DEVICE double __fma_##__mode(double __x, double __y, double __z) __OFFRAMP_NATIVE_OR(  \
      { return __nvvm_fma_##__ptx##_d(__x, __y, __z); },                                           \
      __attribute__((__unavailable__("only NVIDIA's GPUs have it")));)
__OFFRAMP_FUSED(rz, rz)
__OFFRAMP_FUSED(ru, rp)
__OFFRAMP_FUSED(rd, rm)
#undef __OFFRAMP_FUSED
