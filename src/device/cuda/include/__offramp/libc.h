// The C library. Host code gets the system's; beside each function that kernels have too stands an
// overload for the device, which leads to our library for kernels.
#pragma once

#include "../../../libc/include/__offramp_common.h"

typedef __SIZE_TYPE__ size_t;

extern "C" {
__device__ int printf(const char *, ...);
__device__ void *malloc(size_t) noexcept;
__device__ void free(void *) noexcept;
__device__ __attribute__((__noreturn__)) void __assert_fail(const char *, const char *, unsigned,
                                                            const char *) noexcept;
__device__ __attribute__((__const__)) double __offramp_rsqrt(double) __asm__("rsqrt");
__device__ __attribute__((__const__)) float __offramp_rsqrtf(float) __asm__("rsqrtf");
}

__OFFRAMP_DEVICE void *memcpy(void *__to, const void *__from, size_t __size) {
  return __builtin_memcpy(__to, __from, __size);
}
__OFFRAMP_DEVICE void *memset(void *__to, int __byte, size_t __size) {
  return __builtin_memset(__to, __byte, __size);
}

// These wrap around for the least number, as NVIDIA's do.
#define __OFFRAMP_ABS(__name, __type)                                                              \
  __OFFRAMP_DEVICE __type __name(__type __x) { return __builtin_elementwise_abs(__x); }
__OFFRAMP_ABS(abs, int)
__OFFRAMP_ABS(abs, long)
__OFFRAMP_ABS(abs, long long)
__OFFRAMP_ABS(labs, long)
__OFFRAMP_ABS(llabs, long long)
#undef __OFFRAMP_ABS

// clang has no built-in function for rsqrt, and these stand in for one.
#define __builtin_rsqrt(__x) __OFFRAMP_NATIVE_OR(__nvvm_rsqrt_approx_d(__x), __offramp_rsqrt(__x))
#define __builtin_rsqrtf(__x) __OFFRAMP_NATIVE_OR(__nvvm_rsqrt_approx_f(__x), __offramp_rsqrtf(__x))
#define __OFFRAMP_FORWARD(__name)                                                                  \
  __OFFRAMP_DEVICE double __name(double __x) { return __builtin_##__name(__x); }                   \
  __OFFRAMP_DEVICE float __name##f(float __x) { return __builtin_##__name##f(__x); }
__OFFRAMP_UNARY_MATH(__OFFRAMP_FORWARD)
#undef __OFFRAMP_FORWARD
#undef __builtin_rsqrt
#undef __builtin_rsqrtf

#define __OFFRAMP_FORWARD(__name)                                                                  \
  __OFFRAMP_DEVICE double __name(double __x, double __y) { return __builtin_##__name(__x, __y); }  \
  __OFFRAMP_DEVICE float __name##f(float __x, float __y) { return __builtin_##__name##f(__x, __y); }
__OFFRAMP_BINARY_MATH(__OFFRAMP_FORWARD)
#undef __OFFRAMP_FORWARD

#define __OFFRAMP_FORWARD(__result, __name, __parameters, __arguments)                             \
  __OFFRAMP_DEVICE __result __name __parameters { return __builtin_##__name __arguments; }
#define __OFFRAMP_IRREGULAR(__number, __f)                                                         \
  __OFFRAMP_FORWARD(__number, fma##__f, (__number __x, __number __y, __number __z),                \
                    (__x, __y, __z))                                                               \
  __OFFRAMP_FORWARD(__number, frexp##__f, (__number __x, int *__power), (__x, __power))            \
  __OFFRAMP_FORWARD(int, ilogb##__f, (__number __x), (__x))                                        \
  __OFFRAMP_FORWARD(__number, ldexp##__f, (__number __x, int __power), (__x, __power))             \
  __OFFRAMP_FORWARD(__number, modf##__f, (__number __x, __number * __whole), (__x, __whole))       \
  __OFFRAMP_FORWARD(__number, remquo##__f, (__number __x, __number __y, int *__n),                 \
                    (__x, __y, __n))                                                               \
  __OFFRAMP_FORWARD(__number, scalbln##__f, (__number __x, long __power), (__x, __power))          \
  __OFFRAMP_FORWARD(__number, scalbn##__f, (__number __x, int __power), (__x, __power))            \
  __OFFRAMP_DEVICE __number nan##__f(const char *) { return __builtin_nan##__f(""); }              \
  __OFFRAMP_DEVICE long lrint##__f(__number __x) { return (long)rint##__f(__x); }                  \
  __OFFRAMP_DEVICE long lround##__f(__number __x) { return (long)round##__f(__x); }                \
  __OFFRAMP_DEVICE long long llrint##__f(__number __x) { return lrint##__f(__x); }                 \
  __OFFRAMP_DEVICE long long llround##__f(__number __x) { return lround##__f(__x); }               \
  __OFFRAMP_DEVICE void sincos##__f(__number __x, __number *__sine, __number *__cosine) {          \
    *__sine = sin##__f(__x), *__cosine = cos##__f(__x);                                            \
  }
__OFFRAMP_IRREGULAR(double, )
__OFFRAMP_IRREGULAR(float, f)
#undef __OFFRAMP_IRREGULAR
#undef __OFFRAMP_FORWARD

// <cmath> has the other overloads for float, which are constexpr and so work on the device.
__OFFRAMP_DEVICE float frexp(float __x, int *__power) { return frexpf(__x, __power); }
__OFFRAMP_DEVICE float modf(float __x, float *__whole) { return modff(__x, __whole); }
__OFFRAMP_DEVICE float remquo(float __x, float __y, int *__n) { return remquof(__x, __y, __n); }
__OFFRAMP_DEVICE float rsqrt(float __x) { return rsqrtf(__x); }
__OFFRAMP_DEVICE float exp10(float __x) { return exp10f(__x); }
__OFFRAMP_DEVICE void sincos(float __x, float *__sine, float *__cosine) {
  sincosf(__x, __sine, __cosine);
}

__OFFRAMP_DEVICE long long clock64() { return (long long)__builtin_readcyclecounter(); }
__OFFRAMP_DEVICE long clock() { return (int)clock64(); }

// nvcc includes these, and sources count on it.
#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>
#include <utility>
