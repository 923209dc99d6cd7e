// Intrinsics for integers, and for the bits of real numbers.
#pragma once

namespace __offramp {
// offramp-cc respells a shift by a constant that is out of range as `x << __any_count() >> n`. It
// then moves every bit out, in constant expressions too.
struct __any_count {};
template <class _Integer> struct __shifted {
  static constexpr unsigned __width = 8 * sizeof(_Integer);
  _Integer __x;
  constexpr _Integer operator<<(unsigned long __count) const {
    return __count < __width ? __x << __count : 0;
  }
  constexpr _Integer operator>>(unsigned long __count) const {
    return __count < __width ? __x >> __count : __x >> (__width - 1) >> 1;
  }
};
template <class _Type>
constexpr auto operator<<(_Type __x, __any_count) -> __shifted<decltype(+__x)> {
  return {+__x};
}
} // namespace __offramp

__OFFRAMP_DEVICE int __popc(unsigned __x) { return __builtin_popcount(__x); }
__OFFRAMP_DEVICE int __popcll(unsigned long long __x) { return __builtin_popcountll(__x); }
__OFFRAMP_DEVICE int __clz(int __x) { return __builtin_clzg((unsigned)__x, 32); }
__OFFRAMP_DEVICE int __clzll(long long __x) { return __builtin_clzg((unsigned long)__x, 64); }
__OFFRAMP_DEVICE int __ffs(int __x) { return __builtin_ffs(__x); }
__OFFRAMP_DEVICE int __ffsll(long long __x) { return __builtin_ffsll(__x); }
__OFFRAMP_DEVICE unsigned __brev(unsigned __x) { return __builtin_bitreverse32(__x); }
__OFFRAMP_DEVICE unsigned long long __brevll(unsigned long long __x) {
  return __builtin_bitreverse64(__x);
}

// The place of set bit number `__offset`, counted up or down from `__base`; or all ones.
__device__ inline unsigned __fns(unsigned __mask, unsigned __base, int __offset) {
#ifdef __NVPTX__
  return __nvvm_fns(__mask, __base, __offset);
#else
  if (__offset == 0)
    return __mask >> __base & 1 ? __base : ~0U;
  unsigned __left = __offset > 0 ? __mask >> __base << __base : __brev(__mask << (31 - __base));
  for (int __skipped = abs(__offset) - 1; __skipped > 0 && __left; __skipped--)
    __left &= __left - 1;
  return !__left ? ~0U : __offset > 0 ? __builtin_ctz(__left) : __base - __builtin_ctz(__left);
#endif
}

// Each of the selector's four digits picks one of the eight bytes.
__OFFRAMP_DEVICE unsigned __byte_perm(unsigned __x, unsigned __y, unsigned __selector) {
#ifdef __NVPTX__
  return __nvvm_prmt(__x, __y, __selector & 0x7777);
#else
  unsigned long __bytes = (unsigned long)__y << 32 | __x;
  unsigned __result = 0;
#pragma unroll
  for (int __i = 0; __i < 4; __i++)
    __result |= (unsigned)(__bytes >> (__selector >> 4 * __i & 7) * 8 & 0xff) << 8 * __i;
  return __result;
#endif
}

__OFFRAMP_DEVICE unsigned __funnelshift_l(unsigned __low, unsigned __high, unsigned __count) {
  return __builtin_elementwise_fshl(__high, __low, __count);
}
__OFFRAMP_DEVICE unsigned __funnelshift_r(unsigned __low, unsigned __high, unsigned __count) {
  return __builtin_elementwise_fshr(__high, __low, __count);
}
__OFFRAMP_DEVICE unsigned __funnelshift_lc(unsigned __low, unsigned __high, unsigned __count) {
  return __count < 32 ? __funnelshift_l(__low, __high, __count) : __low;
}
__OFFRAMP_DEVICE unsigned __funnelshift_rc(unsigned __low, unsigned __high, unsigned __count) {
  return __count < 32 ? __funnelshift_r(__low, __high, __count) : __high;
}

// `__u` is nothing or a u, and `__sign` likewise nothing or `unsigned`.
#define __OFFRAMP_BY_SIGN(__u, __sign)                                                             \
  __OFFRAMP_DEVICE __sign int __##__u##mul24(__sign int __x, __sign int __y) {                     \
    return (unsigned)((__sign int)((unsigned)__x << 8) >> 8) *                                     \
           (unsigned)((__sign int)((unsigned)__y << 8) >> 8);                                      \
  }                                                                                                \
  __OFFRAMP_DEVICE __sign int __##__u##mulhi(__sign int __x, __sign int __y) {                     \
    return __OFFRAMP_NATIVE_OR(__nvvm_mulhi_##__u##i(__x, __y), (__sign long)__x * __y >> 32);     \
  }                                                                                                \
  __OFFRAMP_DEVICE __sign long long __##__u##mul64hi(__sign long long __x, __sign long long __y) { \
    return __OFFRAMP_NATIVE_OR(__nvvm_mulhi_##__u##ll(__x, __y),                                   \
                               (__sign __int128)__x * __y >> 64);                                  \
  }                                                                                                \
  __OFFRAMP_DEVICE __sign int __##__u##hadd(__sign int __x, __sign int __y) {                      \
    return (__x & __y) + ((__x ^ __y) >> 1);                                                       \
  }                                                                                                \
  __OFFRAMP_DEVICE __sign int __##__u##rhadd(__sign int __x, __sign int __y) {                     \
    return (__x | __y) - ((__x ^ __y) >> 1);                                                       \
  }                                                                                                \
  __OFFRAMP_DEVICE unsigned __##__u##sad(__sign int __x, __sign int __y, unsigned __sum) {         \
    return __OFFRAMP_NATIVE_OR(__nvvm_sad_##__u##i(__x, __y, __sum),                               \
                               __sum + (__x < __y ? (unsigned)__y - __x : (unsigned)__x - __y));   \
  }
__OFFRAMP_BY_SIGN(, )
__OFFRAMP_BY_SIGN(u, unsigned)
#undef __OFFRAMP_BY_SIGN

#define __OFFRAMP_REINTERPRET(__name, __from, __to)                                                \
  __OFFRAMP_DEVICE __to __name(__from __x) { return __builtin_bit_cast(__to, __x); }
__OFFRAMP_REINTERPRET(__float_as_int, float, int)
__OFFRAMP_REINTERPRET(__float_as_uint, float, unsigned)
__OFFRAMP_REINTERPRET(__int_as_float, int, float)
__OFFRAMP_REINTERPRET(__uint_as_float, unsigned, float)
__OFFRAMP_REINTERPRET(__double_as_longlong, double, long long)
__OFFRAMP_REINTERPRET(__longlong_as_double, long long, double)
#undef __OFFRAMP_REINTERPRET
__OFFRAMP_DEVICE int __double2loint(double __x) { return (int)__double_as_longlong(__x); }
__OFFRAMP_DEVICE int __double2hiint(double __x) { return (int)(__double_as_longlong(__x) >> 32); }
__OFFRAMP_DEVICE double __hiloint2double(int __high, int __low) {
  return __longlong_as_double((unsigned long)__high << 32 | (unsigned)__low);
}
