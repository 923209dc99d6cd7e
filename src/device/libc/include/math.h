// <math.h> for GPU kernels: C99's real functions in float and double, rsqrt, sincos and exp10.
// None of them sets errno or raises an exception.
#pragma once

#include <__offramp_common.h>

typedef float float_t;
typedef double double_t;

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#ifndef INFINITY // C23's <float.h> has these two as well
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif

#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling 0

// These have glibc's values, so that a result means the same on every device.
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-__INT_MAX__ - 1)
#define FP_ILOGBNAN (-__INT_MAX__ - 1)
#define FP_FAST_FMA 1
#define FP_FAST_FMAF 1

#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401

#define __OFFRAMP_DECLARE(name)                                                                    \
  __OFFRAMP_C double name(double);                                                                 \
  __OFFRAMP_C float name##f(float);
__OFFRAMP_UNARY_MATH(__OFFRAMP_DECLARE)
#undef __OFFRAMP_DECLARE

#define __OFFRAMP_DECLARE(name)                                                                    \
  __OFFRAMP_C double name(double, double);                                                         \
  __OFFRAMP_C float name##f(float, float);
__OFFRAMP_BINARY_MATH(__OFFRAMP_DECLARE)
#undef __OFFRAMP_DECLARE

#define __OFFRAMP_DECLARE(__real, __f)                                                             \
  __OFFRAMP_C __real fma##__f(__real, __real, __real);                                             \
  __OFFRAMP_C __real frexp##__f(__real, int *);                                                    \
  __OFFRAMP_C int ilogb##__f(__real);                                                              \
  __OFFRAMP_C __real ldexp##__f(__real, int);                                                      \
  __OFFRAMP_C long long llrint##__f(__real);                                                       \
  __OFFRAMP_C long long llround##__f(__real);                                                      \
  __OFFRAMP_C long lrint##__f(__real);                                                             \
  __OFFRAMP_C long lround##__f(__real);                                                            \
  __OFFRAMP_C __real modf##__f(__real, __real *);                                                  \
  __OFFRAMP_C __real nan##__f(const char *);                                                       \
  __OFFRAMP_C __real remquo##__f(__real, __real, int *);                                           \
  __OFFRAMP_C __real scalbln##__f(__real, long);                                                   \
  __OFFRAMP_C __real scalbn##__f(__real, int);                                                     \
  __OFFRAMP_C void sincos##__f(__real, __real *, __real *);
__OFFRAMP_DECLARE(double, )
__OFFRAMP_DECLARE(float, f)
#undef __OFFRAMP_DECLARE

// A GPU cannot compute in long double, so the direction is a double here.
__OFFRAMP_C double nexttoward(double, double);
__OFFRAMP_C float nexttowardf(float, double);

#ifdef __cplusplus
#include <cmath>
#else
#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)
#endif
