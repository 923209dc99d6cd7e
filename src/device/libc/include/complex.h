// <complex.h> for GPU kernels: C99's functions in float and double.
#pragma once

#include <__offramp_common.h>

#ifndef __cplusplus
#define complex _Complex
#define _Complex_I (__extension__ 1.0iF)
#define I _Complex_I
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))
#endif

// clang-format off
#define __OFFRAMP_COMPLEX_TO_REAL(X) X(cabs) X(carg) X(cimag) X(creal)
#define __OFFRAMP_COMPLEX_TO_COMPLEX(X)                                                            \
  X(cacos) X(cacosh) X(casin) X(casinh) X(catan) X(catanh) X(ccos) X(ccosh) X(cexp) X(clog)        \
  X(conj) X(cproj) X(csin) X(csinh) X(csqrt) X(ctan) X(ctanh)
// clang-format on

#define __OFFRAMP_DECLARE(name)                                                                    \
  __OFFRAMP_C double name(double _Complex);                                                        \
  __OFFRAMP_C float name##f(float _Complex);
__OFFRAMP_COMPLEX_TO_REAL(__OFFRAMP_DECLARE)
#undef __OFFRAMP_DECLARE

#define __OFFRAMP_DECLARE(name)                                                                    \
  __OFFRAMP_C double _Complex name(double _Complex);                                               \
  __OFFRAMP_C float _Complex name##f(float _Complex);
__OFFRAMP_COMPLEX_TO_COMPLEX(__OFFRAMP_DECLARE)
#undef __OFFRAMP_DECLARE

__OFFRAMP_C double _Complex cpow(double _Complex, double _Complex);
__OFFRAMP_C float _Complex cpowf(float _Complex, float _Complex);
