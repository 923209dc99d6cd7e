// Intrinsics on a word that holds two 16-bit or four 8-bit integers.
#pragma once

namespace __offramp {
template <class _Part> __OFFRAMP_DEVICE int __part_of(unsigned __word, int __index) {
  return (_Part)(__word >> __index * 8 * sizeof(_Part));
}

template <class _Part> __OFFRAMP_BOTH int __saturate(int __x) {
  const int __count = 1 << 8 * sizeof(_Part), __least = (_Part)-1 < 0 ? -__count / 2 : 0;
  return min(max(__x, __least), __least + __count - 1);
}

// Applies `__combine` to each pair of parts, and packs the results or adds them up.
template <class _Part, bool _Adds, class _Combine>
__OFFRAMP_DEVICE unsigned __for_parts(unsigned __a, unsigned __b, _Combine __combine) {
  const int __bits = 8 * sizeof(_Part);
  unsigned __result = 0;
#pragma unroll
  for (int __i = 0; __i < 32 / __bits; __i++) {
    unsigned __part = __combine(__part_of<_Part>(__a, __i), __part_of<_Part>(__b, __i));
    __result += _Adds ? __part : (__part & ((1U << __bits) - 1)) << __i * __bits;
  }
  return __result;
}

// The dot product of `__a`'s parts with as many bytes of `__b`, from byte `__first` on.
template <class _Part, class _Byte>
__OFFRAMP_DEVICE unsigned __dot(unsigned __a, unsigned __b, int __first, unsigned __sum) {
#pragma unroll
  for (int __i = 0; __i < 4 / (int)sizeof(_Part); __i++)
    __sum += __part_of<_Part>(__a, __i) * __part_of<_Byte>(__b, __first + __i);
  return __sum;
}
} // namespace __offramp

#define __OFFRAMP_PACKED_OF(__name, __part, __adds, ...)                                           \
  __OFFRAMP_DEVICE unsigned __name(unsigned __a, unsigned __b) {                                   \
    typedef __part _Part;                                                                          \
    return __offramp::__for_parts<_Part, __adds>(                                                  \
        __a, __b, [](int __x, int __y) -> int { return __VA_ARGS__; });                            \
  }
// The expression is of __x and __y, whose type is _Part.
#define __OFFRAMP_PACKED(__name, __sign, __adds, ...)                                              \
  __OFFRAMP_PACKED_OF(__v##__name##2, __sign short, __adds, __VA_ARGS__)                           \
  __OFFRAMP_PACKED_OF(__v##__name##4, __sign char, __adds, __VA_ARGS__)
#define __OFFRAMP_PACKED_BY_SIGN(__name, __adds, ...)                                              \
  __OFFRAMP_PACKED(__name##s, signed, __adds, __VA_ARGS__)                                         \
  __OFFRAMP_PACKED(__name##u, unsigned, __adds, __VA_ARGS__)
#define __OFFRAMP_PACKED_TEST(__name, __test)                                                      \
  __OFFRAMP_PACKED_BY_SIGN(cmp##__name, false, -(__x __test __y))                                  \
  __OFFRAMP_PACKED_BY_SIGN(set##__name, false, __x __test __y)
__OFFRAMP_PACKED(add, unsigned, false, __x + __y)
__OFFRAMP_PACKED(sub, unsigned, false, __x - __y)
__OFFRAMP_PACKED(addss, signed, false, __offramp::__saturate<_Part>(__x + __y))
__OFFRAMP_PACKED(addus, unsigned, false, __offramp::__saturate<_Part>(__x + __y))
__OFFRAMP_PACKED(subss, signed, false, __offramp::__saturate<_Part>(__x - __y))
__OFFRAMP_PACKED(subus, unsigned, false, __offramp::__saturate<_Part>(__x - __y))
__OFFRAMP_PACKED(haddu, unsigned, false, (__x + __y) >> 1)
__OFFRAMP_PACKED(cmpeq, unsigned, false, -(__x == __y))
__OFFRAMP_PACKED(cmpne, unsigned, false, -(__x != __y))
__OFFRAMP_PACKED(seteq, unsigned, false, __x == __y)
__OFFRAMP_PACKED(setne, unsigned, false, __x != __y)
__OFFRAMP_PACKED_BY_SIGN(avg, false, (__x + __y + (__x + __y >= 0)) >> 1)
__OFFRAMP_PACKED_BY_SIGN(absdiff, false, abs(__x - __y))
__OFFRAMP_PACKED_BY_SIGN(sad, true, abs(__x - __y))
__OFFRAMP_PACKED_BY_SIGN(max, false, max(__x, __y))
__OFFRAMP_PACKED_BY_SIGN(min, false, min(__x, __y))
__OFFRAMP_PACKED_TEST(ge, >=)
__OFFRAMP_PACKED_TEST(gt, >)
__OFFRAMP_PACKED_TEST(le, <=)
__OFFRAMP_PACKED_TEST(lt, <)
#undef __OFFRAMP_PACKED_TEST
#undef __OFFRAMP_PACKED_BY_SIGN
#undef __OFFRAMP_PACKED
#undef __OFFRAMP_PACKED_OF

#define __OFFRAMP_PACKED_UNARY(__count)                                                            \
  __OFFRAMP_DEVICE unsigned __vneg##__count(unsigned __a) { return __vsub##__count(0, __a); }      \
  __OFFRAMP_DEVICE unsigned __vnegss##__count(unsigned __a) { return __vsubss##__count(0, __a); }  \
  __OFFRAMP_DEVICE unsigned __vabs##__count(unsigned __a) { return __vabsdiffs##__count(__a, 0); } \
  __OFFRAMP_DEVICE unsigned __vabsss##__count(unsigned __a) {                                      \
    return __vmaxs##__count(__a, __vnegss##__count(__a));                                          \
  }
__OFFRAMP_PACKED_UNARY(2)
__OFFRAMP_PACKED_UNARY(4)
#undef __OFFRAMP_PACKED_UNARY

// The functions for dynamic programming, on one word or on its halves. "relu" means at least 0.
#define __OFFRAMP_OF_THREE(__op, __kind, __type, __best, __sum)                                    \
  __OFFRAMP_DEVICE __type __vi##__op##3_##__kind(__type __a, __type __b, __type __c) {             \
    return __best(__best(__a, __b), __c);                                                          \
  }                                                                                                \
  __OFFRAMP_DEVICE __type __viadd##__op##_##__kind(__type __a, __type __b, __type __c) {           \
    return __best((__type)(__sum), __c);                                                           \
  }
#define __OFFRAMP_RECTIFIED(__op, __kind, __type, __best, __most)                                  \
  __OFFRAMP_DEVICE __type __vi##__op##_##__kind##_relu(__type __a, __type __b) {                   \
    return __most(__best(__a, __b), 0);                                                            \
  }                                                                                                \
  __OFFRAMP_DEVICE __type __vi##__op##3_##__kind##_relu(__type __a, __type __b, __type __c) {      \
    return __most(__vi##__op##3_##__kind(__a, __b, __c), 0);                                       \
  }                                                                                                \
  __OFFRAMP_DEVICE __type __viadd##__op##_##__kind##_relu(__type __a, __type __b, __type __c) {    \
    return __most(__viadd##__op##_##__kind(__a, __b, __c), 0);                                     \
  }
#define __OFFRAMP_BY_SIGN(__op, __s, __type)                                                       \
  __OFFRAMP_OF_THREE(__op, __s##32, __type, __op, 0U + __a + __b)                                  \
  __OFFRAMP_OF_THREE(__op, __s##16x2, unsigned, __v##__op##__s##2, __vadd2(__a, __b))              \
  __OFFRAMP_DEVICE __type __vib##__op##_##__s##32(__type __a, __type __b, bool *__is_first) {      \
    *__is_first = __op(__a, __b) == __a;                                                           \
    return __op(__a, __b);                                                                         \
  }                                                                                                \
  __OFFRAMP_DEVICE unsigned __vib##__op##_##__s##16x2(                                             \
      unsigned __a, unsigned __b, bool *__high_is_first, bool *__low_is_first) {                   \
    unsigned __best = __v##__op##__s##2(__a, __b);                                                 \
    *__high_is_first = !((__best ^ __a) >> 16), *__low_is_first = !((__best ^ __a) << 16);         \
    return __best;                                                                                 \
  }
#define __OFFRAMP_DYNAMIC(__op)                                                                    \
  __OFFRAMP_BY_SIGN(__op, s, int)                                                                  \
  __OFFRAMP_BY_SIGN(__op, u, unsigned)                                                             \
  __OFFRAMP_RECTIFIED(__op, s32, int, __op, max)                                                   \
  __OFFRAMP_RECTIFIED(__op, s16x2, unsigned, __v##__op##s2, __vmaxs2)
__OFFRAMP_DYNAMIC(max)
__OFFRAMP_DYNAMIC(min)
#undef __OFFRAMP_DYNAMIC
#undef __OFFRAMP_BY_SIGN
#undef __OFFRAMP_RECTIFIED
#undef __OFFRAMP_OF_THREE

#if defined(__NVPTX__) && __CUDA_ARCH__ >= 610
#define __OFFRAMP_DOT_BODY(__instruction, ...)                                                     \
  __asm__(__instruction " %0, %1, %2, %0;" : "+r"(__sum) : "r"(__a), "r"(__b));                    \
  return __sum;
#else
#define __OFFRAMP_DOT_BODY(__instruction, ...) return __VA_ARGS__;
#endif
#define __OFFRAMP_DOT(__name, __instruction, __sign, __part, __first, __left, __right)             \
  __OFFRAMP_DEVICE __sign int __name(__sign int __a, __sign int __b,                               \
                                     __sign int __sum){__OFFRAMP_DOT_BODY(                         \
      __instruction,                                                                               \
      __offramp::__dot<__sign __part, __sign char>(                                                \
          __a, __b, __first, __sum))} __OFFRAMP_DEVICE __sign int __name(__left __a, __right __b,  \
                                                                         __sign int __sum) {       \
    return __name(__offramp::__as<__sign int>(__a), __offramp::__as<__sign int>(__b), __sum);      \
  }
__OFFRAMP_DOT(__dp4a, "dp4a.s32.s32", signed, char, 0, char4, char4)
__OFFRAMP_DOT(__dp4a, "dp4a.u32.u32", unsigned, char, 0, uchar4, uchar4)
__OFFRAMP_DOT(__dp2a_lo, "dp2a.lo.s32.s32", signed, short, 0, short2, char4)
__OFFRAMP_DOT(__dp2a_lo, "dp2a.lo.u32.u32", unsigned, short, 0, ushort2, uchar4)
__OFFRAMP_DOT(__dp2a_hi, "dp2a.hi.s32.s32", signed, short, 2, short2, char4)
__OFFRAMP_DOT(__dp2a_hi, "dp2a.hi.u32.u32", unsigned, short, 2, ushort2, uchar4)
#undef __OFFRAMP_DOT
#undef __OFFRAMP_DOT_BODY
