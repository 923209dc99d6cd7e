// What the headers for GPU kernels share.
#pragma once

#ifdef __cplusplus
#define __OFFRAMP_C extern "C"
#else
#define __OFFRAMP_C extern
#endif

// The real functions of one and of two arguments. Each has a float form that ends in f.
// clang-format off
#define __OFFRAMP_UNARY_MATH(X)                                                                    \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(ceil) X(cos) X(cosh) X(erf) X(erfc) \
  X(exp) X(exp10) X(exp2) X(expm1) X(fabs) X(floor) X(lgamma) X(log) X(log10) X(log1p) X(log2)     \
  X(logb) X(nearbyint) X(rint) X(round) X(rsqrt) X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(tgamma)   \
  X(trunc)
#define __OFFRAMP_BINARY_MATH(X)                                                                   \
  X(atan2) X(copysign) X(fdim) X(fmax) X(fmin) X(fmod) X(hypot) X(nextafter) X(pow) X(remainder)
// clang-format on
