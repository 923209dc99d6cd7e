// A 16-bit real type, its pair and their functions. <cuda_fp16.h> and <cuda_bf16.h> each include
// this once, and define:
//   _One, _Two, _Raw, _Raw2   the types
//   _Native                   clang's type, which does the arithmetic
//   __OFFRAMP_NAME(a, b)      a name that has "half" or "bfloat16" between a and b
//   __OFFRAMP_DOUBLED         the function that makes a pair of one value
//   __OFFRAMP_PTX_PAIR        PTX's name for the pair, whose atomic add came with
//   __OFFRAMP_PAIR_ATOMIC_ARCH
// A typed launch header includes this too, so outside CUDA it has only the types.

typedef struct {
  unsigned short x;
} _Raw;
typedef struct __attribute__((__aligned__(4))) {
  unsigned short x, y;
} _Raw2;

#ifndef __CUDA__
typedef struct _One {
  unsigned short __x;
} _One;
typedef struct __attribute__((__aligned__(4))) _Two {
  _One x, y;
} _Two;
#else

struct _One {
  unsigned short __x;

  _One() = default;
  constexpr _One(_Raw __raw) : __x(__raw.x) {}
  __OFFRAMP_BOTH _One(float __value) : _One(__of((_Native)__value)) {}
  __OFFRAMP_BOTH _One(double __value) : _One(__of((_Native)__offramp::__to_odd(__value))) {}
  template <class _Integer, class = typename __offramp::__if_whole<_Integer>::type>
  __OFFRAMP_BOTH _One(_Integer __whole) : _One(__offramp::__integer_to_odd(+__whole)) {}

  __OFFRAMP_BOTH operator float() const { return (float)__native(); }
  __OFFRAMP_BOTH operator float() const volatile { return _One(_Raw{__x}); }
  // Unlike a float, it is clamped to the range of a narrow integer.
  template <class _Integer, class = typename __offramp::__if_narrow<_Integer>::type>
  __OFFRAMP_BOTH operator _Integer() const {
    return (_Integer)__offramp::__saturate<_Integer>((int)(float)*this);
  }
  __OFFRAMP_BOTH operator _Raw() const { return {__x}; }
  // A template, so that the plain assignment stays and the type is still trivial.
  template <class = void> __OFFRAMP_BOTH void operator=(const _One &__other) volatile {
    __x = __other.__x;
  }

  __OFFRAMP_BOTH _Native __native() const { return __offramp::__as<_Native>(__x); }
  __OFFRAMP_BOTH static _One __of(_Native __value) {
    return _Raw{__offramp::__as<unsigned short>(__value)};
  }
};

struct __attribute__((__aligned__(4))) _Two {
  _One x, y;

  _Two() = default;
  constexpr _Two(const _One &__low, const _One &__high) : x(__low), y(__high) {}
  constexpr _Two(_Raw2 __raw) : x(_Raw{__raw.x}), y(_Raw{__raw.y}) {}
  __OFFRAMP_BOTH operator _Raw2() const { return {x.__x, y.__x}; }

  typedef _Native __vector __attribute__((__ext_vector_type__(2)));
  __OFFRAMP_BOTH __vector __native() const { return *(const __vector *)this; }
  __OFFRAMP_BOTH static _Two __of(__vector __reals) { return __offramp::__as<_Two>(__reals); }
};

// Conversions.

__OFFRAMP_BOTH _One __OFFRAMP_NAME(__float2, )(float __x) { return __x; }
__OFFRAMP_BOTH _One __OFFRAMP_NAME(__double2, )(double __x) { return __x; }
__OFFRAMP_BOTH float __OFFRAMP_NAME(__, 2float)(_One __x) { return __x; }
__OFFRAMP_BOTH short __OFFRAMP_NAME(__, _as_short)(_One __x) { return (short)__x.__x; }
__OFFRAMP_BOTH unsigned short __OFFRAMP_NAME(__, _as_ushort)(_One __x) { return __x.__x; }
__OFFRAMP_BOTH _One __OFFRAMP_NAME(__ushort_as_, )(unsigned short __bits) { return _Raw{__bits}; }
__OFFRAMP_BOTH _One __OFFRAMP_NAME(__short_as_, )(short __bits) {
  return _Raw{(unsigned short)__bits};
}

#define __OFFRAMP_WHOLE(__mode, __name, __type, ...)                                               \
  __OFFRAMP_DEVICE __type __OFFRAMP_NAME(__, 2##__name##_##__mode)(_One __x) {                     \
    return (__type)(__VA_ARGS__);                                                                  \
  }                                                                                                \
  __OFFRAMP_BOTH _One __OFFRAMP_NAME(__##__name##2, _##__mode)(__type __x) {                       \
    return __OFFRAMP_NAME(__float2, _##__mode)(__offramp::__integer_to_odd(+__x));                 \
  }
#define __OFFRAMP_MODE(__mode)                                                                     \
  __OFFRAMP_BOTH _One __OFFRAMP_NAME(__float2, _##__mode)(float __x) {                             \
    return _One::__of(__offramp::__narrow<__offramp::__##__mode, _Native>(__x));                   \
  }                                                                                                \
  __OFFRAMP_WHOLE(__mode, short, short, min(max(__float2int_##__mode(__x), -32768), 32767))        \
  __OFFRAMP_WHOLE(__mode, ushort, unsigned short, min(__float2uint_##__mode(__x), 65535U))         \
  __OFFRAMP_WHOLE(__mode, int, int, __float2int_##__mode(__x))                                     \
  __OFFRAMP_WHOLE(__mode, uint, unsigned, __float2uint_##__mode(__x))                              \
  __OFFRAMP_WHOLE(__mode, ll, long long, __float2ll_##__mode(__x))                                 \
  __OFFRAMP_WHOLE(__mode, ull, unsigned long long, __float2ull_##__mode(__x))
__OFFRAMP_BOTH signed char __OFFRAMP_NAME(__, 2char_rz)(_One __x) { return __x; }
__OFFRAMP_BOTH unsigned char __OFFRAMP_NAME(__, 2uchar_rz)(_One __x) { return __x; }
__OFFRAMP_MODE(rn)
__OFFRAMP_MODE(rz)
__OFFRAMP_MODE(ru)
__OFFRAMP_MODE(rd)
#undef __OFFRAMP_MODE
#undef __OFFRAMP_WHOLE

__OFFRAMP_BOTH _Two __OFFRAMP_NAME(make_, 2)(_One __low, _One __high) { return {__low, __high}; }
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__halves2, 2)(_One __low, _One __high) {
  return {__low, __high};
}
__OFFRAMP_BOTH _Two __OFFRAMP_DOUBLED(_One __x) { return {__x, __x}; }
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__float2, 2_rn)(float __x) { return {__x, __x}; }
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__floats2, 2_rn)(float __low, float __high) {
  return {__low, __high};
}
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__float22, 2_rn)(float2 __x) { return {__x.x, __x.y}; }
__OFFRAMP_BOTH float2 __OFFRAMP_NAME(__, 22float2)(_Two __x) { return {__x.x, __x.y}; }
__OFFRAMP_BOTH float __low2float(_Two __x) { return __x.x; }
__OFFRAMP_BOTH float __high2float(_Two __x) { return __x.y; }
__OFFRAMP_BOTH _One __OFFRAMP_NAME(__low2, )(_Two __x) { return __x.x; }
__OFFRAMP_BOTH _One __OFFRAMP_NAME(__high2, )(_Two __x) { return __x.y; }
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__low2, 2)(_Two __x) { return {__x.x, __x.x}; }
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__high2, 2)(_Two __x) { return {__x.y, __x.y}; }
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__lows2, 2)(_Two __x, _Two __y) { return {__x.x, __y.x}; }
__OFFRAMP_BOTH _Two __OFFRAMP_NAME(__highs2, 2)(_Two __x, _Two __y) { return {__x.y, __y.y}; }
__OFFRAMP_BOTH _Two __lowhigh2highlow(_Two __x) { return {__x.y, __x.x}; }

// Arithmetic, for one value and, with a 2 in the name, for a pair.

namespace __offramp {
__OFFRAMP_BOTH _One __saturated(_One __x) {
  return __x.__native() > 0 ? (__x.__native() < 1 ? __x : _One(1.0F)) : _One(_Raw{0});
}
__OFFRAMP_BOTH _One __rectified(_One __x) { return __x.__native() <= 0 ? _One(_Raw{0}) : __x; }
__OFFRAMP_BOTH _Two __saturated(_Two __x) { return {__saturated(__x.x), __saturated(__x.y)}; }
__OFFRAMP_BOTH _Two __rectified(_Two __x) { return {__rectified(__x.x), __rectified(__x.y)}; }
} // namespace __offramp

#define __OFFRAMP_BINARY(__type, __name, ...)                                                      \
  __OFFRAMP_BOTH __type __name(__type __x, __type __y) {                                           \
    auto __a = __x.__native(), __b = __y.__native();                                               \
    return __type::__of(__VA_ARGS__);                                                              \
  }
#define __OFFRAMP_OPERATION(__type, __name, __sign)                                                \
  __OFFRAMP_BINARY(__type, __name, __a __sign __b)                                                 \
  __OFFRAMP_BOTH __type __name##_rn(__type __x, __type __y) {                                      \
    __OFFRAMP_EXACTLY                                                                              \
    return __type::__of(__x.__native() __sign __y.__native());                                     \
  }                                                                                                \
  __OFFRAMP_BOTH __type __name##_sat(__type __x, __type __y) {                                     \
    return __offramp::__saturated(__name(__x, __y));                                               \
  }
#define __OFFRAMP_ARITHMETIC(__type, __n)                                                          \
  __OFFRAMP_OPERATION(__type, __hadd##__n, +)                                                      \
  __OFFRAMP_OPERATION(__type, __hsub##__n, -)                                                      \
  __OFFRAMP_OPERATION(__type, __hmul##__n, *)                                                      \
  __OFFRAMP_BINARY(__type, __h##__n##div, __a / __b)                                               \
  __OFFRAMP_BINARY(__type, __hmax##__n, __builtin_elementwise_maximumnum(__a, __b))                \
  __OFFRAMP_BINARY(__type, __hmin##__n, __builtin_elementwise_minimumnum(__a, __b))                \
  __OFFRAMP_BINARY(__type, __hmax##__n##_nan, __builtin_elementwise_maximum(__a, __b))             \
  __OFFRAMP_BINARY(__type, __hmin##__n##_nan, __builtin_elementwise_minimum(__a, __b))             \
  __OFFRAMP_BOTH __type __hneg##__n(__type __x) { return __type::__of(-__x.__native()); }          \
  __OFFRAMP_BOTH __type __habs##__n(__type __x) {                                                  \
    return __type::__of(__builtin_elementwise_abs(__x.__native()));                                \
  }                                                                                                \
  __OFFRAMP_DEVICE __type __hfma##__n##_sat(__type __x, __type __y, __type __z) {                  \
    return __offramp::__saturated(__hfma##__n(__x, __y, __z));                                     \
  }                                                                                                \
  __OFFRAMP_DEVICE __type __hfma##__n##_relu(__type __x, __type __y, __type __z) {                 \
    return __offramp::__rectified(__hfma##__n(__x, __y, __z));                                     \
  }

// Without an instruction, LLVM would round twice. A product is exact in double.
#if defined(__NVPTX__) && __CUDA_ARCH__ >= 800
__OFFRAMP_DEVICE _One __hfma(_One __x, _One __y, _One __z) {
  return _One::__of(__builtin_elementwise_fma(__x.__native(), __y.__native(), __z.__native()));
}
__OFFRAMP_DEVICE _Two __hfma2(_Two __x, _Two __y, _Two __z) {
  return _Two::__of(__builtin_elementwise_fma(__x.__native(), __y.__native(), __z.__native()));
}
#else
__OFFRAMP_DEVICE _One __hfma(_One __x, _One __y, _One __z) {
  return __offramp::__sum_to_odd((double)(float)__x * (float)__y, (float)__z);
}
__OFFRAMP_DEVICE _Two __hfma2(_Two __x, _Two __y, _Two __z) {
  return {__hfma(__x.x, __y.x, __z.x), __hfma(__x.y, __y.y, __z.y)};
}
#endif
__OFFRAMP_ARITHMETIC(_One, )
__OFFRAMP_ARITHMETIC(_Two, 2)
#undef __OFFRAMP_ARITHMETIC
#undef __OFFRAMP_OPERATION
#undef __OFFRAMP_BINARY

// A pair is a complex number here.
__OFFRAMP_DEVICE _Two __hcmadd(_Two __x, _Two __y, _Two __z) {
  return {__hfma(__hneg(__x.y), __y.y, __hfma(__x.x, __y.x, __z.x)),
          __hfma(__x.y, __y.x, __hfma(__x.x, __y.y, __z.y))};
}

// Comparisons. Those with a u also hold where a value is NaN.

#define __OFFRAMP_TEST(__name, ...)                                                                \
  __OFFRAMP_BOTH bool __h##__name(_One __x, _One __y) {                                            \
    _Native __a = __x.__native(), __b = __y.__native();                                            \
    return __VA_ARGS__;                                                                            \
  }                                                                                                \
  __OFFRAMP_BOTH _Two __h##__name##2(_Two __x, _Two __y) {                                         \
    return {(float)__h##__name(__x.x, __y.x), (float)__h##__name(__x.y, __y.y)};                   \
  }                                                                                                \
  __OFFRAMP_BOTH bool __hb##__name##2(_Two __x, _Two __y) {                                        \
    return __h##__name(__x.x, __y.x) && __h##__name(__x.y, __y.y);                                 \
  }                                                                                                \
  __OFFRAMP_BOTH unsigned __h##__name##2_mask(_Two __x, _Two __y) {                                \
    return __h##__name(__x.x, __y.x) * 0xffffU | __h##__name(__x.y, __y.y) * 0xffff0000U;          \
  }
#define __OFFRAMP_TESTS(__name, ...)                                                               \
  __OFFRAMP_TEST(__name, __VA_ARGS__)                                                              \
  __OFFRAMP_TEST(__name##u, (__VA_ARGS__) || __a != __a || __b != __b)
__OFFRAMP_TESTS(eq, __a == __b)
__OFFRAMP_TESTS(ne, __a < __b || __b < __a)
__OFFRAMP_TESTS(lt, __a < __b)
__OFFRAMP_TESTS(le, __a <= __b)
__OFFRAMP_TESTS(gt, __a > __b)
__OFFRAMP_TESTS(ge, __a >= __b)
#undef __OFFRAMP_TESTS
#undef __OFFRAMP_TEST

__OFFRAMP_BOTH bool __hisnan(_One __x) { return __hneu(__x, __x); }
__OFFRAMP_BOTH _Two __hisnan2(_Two __x) { return __hneu2(__x, __x); }
__OFFRAMP_BOTH int __hisinf(_One __x) { return __builtin_isinf_sign((float)__x); }

// Operators.

#define __OFFRAMP_OPERATOR(__type, __sign, __function)                                             \
  __OFFRAMP_BOTH __type operator __sign(const __type &__x, const __type &__y) {                    \
    return __function(__x, __y);                                                                   \
  }                                                                                                \
  __OFFRAMP_BOTH __type &operator __sign## = (__type & __x, const __type &__y) {                   \
    return __x = __function(__x, __y);                                                             \
  }
#define __OFFRAMP_STEP(__type, __sign, __function, ...)                                            \
  __OFFRAMP_BOTH __type &operator __sign(__type &__x) {                                            \
    return __x = __function(__x, __VA_ARGS__);                                                     \
  }                                                                                                \
  __OFFRAMP_BOTH __type operator __sign(__type &__x, int) {                                        \
    __type __old = __x;                                                                            \
    __sign __x;                                                                                    \
    return __old;                                                                                  \
  }
#define __OFFRAMP_RELATION(__type, __sign, __function)                                             \
  __OFFRAMP_BOTH bool operator __sign(const __type &__x, const __type &__y) {                      \
    return __function(__x, __y);                                                                   \
  }
#define __OFFRAMP_OPERATORS(__type, __n, __test, ...)                                              \
  __OFFRAMP_OPERATOR(__type, +, __hadd##__n)                                                       \
  __OFFRAMP_OPERATOR(__type, -, __hsub##__n)                                                       \
  __OFFRAMP_OPERATOR(__type, *, __hmul##__n)                                                       \
  __OFFRAMP_OPERATOR(__type, /, __h##__n##div)                                                     \
  __OFFRAMP_STEP(__type, ++, __hadd##__n, __VA_ARGS__)                                             \
  __OFFRAMP_STEP(__type, --, __hsub##__n, __VA_ARGS__)                                             \
  __OFFRAMP_BOTH __type operator+(const __type &__x) { return __x; }                               \
  __OFFRAMP_BOTH __type operator-(const __type &__x) { return __hneg##__n(__x); }                  \
  __OFFRAMP_RELATION(__type, ==, __test##eq##__n)                                                  \
  __OFFRAMP_RELATION(__type, !=, __test##neu##__n)                                                 \
  __OFFRAMP_RELATION(__type, <, __test##lt##__n)                                                   \
  __OFFRAMP_RELATION(__type, <=, __test##le##__n)                                                  \
  __OFFRAMP_RELATION(__type, >, __test##gt##__n)                                                   \
  __OFFRAMP_RELATION(__type, >=, __test##ge##__n)
#ifndef __OFFRAMP_NO_OPERATORS
__OFFRAMP_OPERATORS(_One, , __h, _One(1.0F))
#endif
#ifndef __OFFRAMP_NO_PAIR_OPERATORS
__OFFRAMP_OPERATORS(_Two, 2, __hb, _Two(1.0F, 1.0F))
#endif
#undef __OFFRAMP_NO_OPERATORS
#undef __OFFRAMP_NO_PAIR_OPERATORS
#undef __OFFRAMP_OPERATORS
#undef __OFFRAMP_RELATION
#undef __OFFRAMP_STEP
#undef __OFFRAMP_OPERATOR

// Math, through float. The fast functions are exact enough for 16 bits.

#define __OFFRAMP_FUNCTION(__name, ...)                                                            \
  __OFFRAMP_DEVICE _One h##__name(_One __x) { return __VA_ARGS__((float)__x); }                    \
  __OFFRAMP_DEVICE _Two h2##__name(_Two __x) { return {h##__name(__x.x), h##__name(__x.y)}; }
__OFFRAMP_FUNCTION(ceil, ceilf)
__OFFRAMP_FUNCTION(floor, floorf)
__OFFRAMP_FUNCTION(rint, rintf)
__OFFRAMP_FUNCTION(trunc, truncf)
__OFFRAMP_FUNCTION(sqrt, sqrtf)
__OFFRAMP_FUNCTION(rsqrt, rsqrtf)
__OFFRAMP_FUNCTION(rcp, __frcp_rn)
__OFFRAMP_FUNCTION(exp, __expf)
__OFFRAMP_FUNCTION(exp2, __offramp_fast_exp2)
__OFFRAMP_FUNCTION(exp10, __exp10f)
__OFFRAMP_FUNCTION(log, __logf)
__OFFRAMP_FUNCTION(log2, __log2f)
__OFFRAMP_FUNCTION(log10, __log10f)
__OFFRAMP_FUNCTION(sin, sinf)
__OFFRAMP_FUNCTION(cos, cosf)
__OFFRAMP_FUNCTION(tanh, tanhf)
__OFFRAMP_FUNCTION(tanh_approx, tanhf)
#undef __OFFRAMP_FUNCTION

__OFFRAMP_SHUFFLES(_One)
__OFFRAMP_SHUFFLES(_Two)

__OFFRAMP_IN_DEVICE _One atomicAdd(_One *__at, _One __x) {
  return _One::__of(__atomic_fetch_add((_Native *)__at, __x.__native(), __ATOMIC_RELAXED));
}
// As in CUDA, each half is atomic on its own.
__OFFRAMP_DEVICE _Two atomicAdd(_Two *__at, _Two __x) {
#if defined(__NVPTX__) && __CUDA_ARCH__ >= __OFFRAMP_PAIR_ATOMIC_ARCH
  unsigned __old;
  __asm__ __volatile__("atom.add.noftz." __OFFRAMP_PTX_PAIR " %0, [%1], %2;"
                       : "=r"(__old)
                       : "l"(__at), "r"(__offramp::__as<unsigned>(__x))
                       : "memory");
  return __offramp::__as<_Two>(__old);
#else
  return {atomicAdd(&__at->x, __x.x), atomicAdd(&__at->y, __x.y)};
#endif
}
#endif

#undef _One
#undef _Two
#undef _Raw
#undef _Raw2
#undef _Native
#undef __OFFRAMP_NAME
#undef __OFFRAMP_DOUBLED
#undef __OFFRAMP_PTX_PAIR
#undef __OFFRAMP_PAIR_ATOMIC_ARCH
