// Every math function, as X(name, float's bound, double's bound, expression of x, y and z). The
// bounds are OpenCL's in units in the last place, and tighter for sqrt; 0 is correctly rounded.
//
// The kernels and the reference both evaluate the expression, which is in the type REAL. F(name) is
// that type's function, OWN(name) is the function of the type under test, and `whole` and `other`
// take second results.
#pragma once

// A small integer that varies with y, and an x that a long can hold.
#define SMALL(y) (F(fabs)(y) < 2000 ? (int)(y) : 3)
#define MODEST(x) (F(fabs)(x) < 1e15F ? (x) : 2.5F)

// clang-format off
#define COMMON_FUNCTIONS(X)                                                                        \
  X(cos, 4, 4, F(cos)(x))                                                                          \
  X(erf, 16, 16, F(erf)(x))                                                                        \
  X(exp, 3, 3, F(exp)(x))                                                                          \
  X(log, 3, 3, F(log)(x))                                                                          \
  X(pow, 16, 16, F(pow)(x, y))                                                                     \
  X(sin, 4, 4, F(sin)(x))                                                                          \
  X(sqrt, 0, 0, F(sqrt)(x))

#define OTHER_FUNCTIONS(X)                                                                         \
  X(acos, 4, 4, F(acos)(x))                                                                        \
  X(acosh, 4, 4, F(acosh)(x))                                                                      \
  X(asin, 4, 4, F(asin)(x))                                                                        \
  X(asinh, 4, 4, F(asinh)(x))                                                                      \
  X(atan, 5, 5, F(atan)(x))                                                                        \
  X(atan2, 6, 6, F(atan2)(x, y))                                                                   \
  X(atanh, 5, 5, F(atanh)(x))                                                                      \
  X(cbrt, 2, 2, F(cbrt)(x))                                                                        \
  X(ceil, 0, 0, F(ceil)(x))                                                                        \
  X(copysign, 0, 0, F(copysign)(x, y))                                                             \
  X(cosh, 4, 4, F(cosh)(x))                                                                        \
  X(divide, 0, 0, x / y)                                                                           \
  X(erfc, 16, 16, F(erfc)(x))                                                                      \
  X(exp10, 3, 3, F(exp10)(x))                                                                      \
  X(exp2, 3, 3, F(exp2)(x))                                                                        \
  X(expm1, 3, 3, F(expm1)(x))                                                                      \
  X(fabs, 0, 0, F(fabs)(x))                                                                        \
  X(fdim, 0, 0, F(fdim)(x, y))                                                                     \
  X(floor, 0, 0, F(floor)(x))                                                                      \
  X(fma, 0, 0, F(fma)(x, y, z))                                                                    \
  X(fmax, 0, 0, F(fmax)(x, y) + 0) /* of two zeros, either will do */                              \
  X(fmin, 0, 0, F(fmin)(x, y) + 0)                                                                 \
  X(fmod, 0, 0, F(fmod)(x, y))                                                                     \
  X(fpclassify, 0, 0, fpclassify(AS_OWN(x)) + 8 * !signbit(x) + 16 * !isnormal(AS_OWN(x)))         \
  X(frexp, 0, 0, F(frexp)(x, &whole))                                                              \
  X(frexp_exponent, 0, 0, (F(frexp)(x, &whole), isfinite(x) ? whole : 0))                          \
  X(hypot, 4, 4, F(hypot)(x, y))                                                                   \
  X(ilogb, 0, 0, F(ilogb)(x) >> (isinf(x) ? 8 : 0))                                                \
  X(ldexp, 0, 0, F(ldexp)(x, SMALL(y)))                                                            \
  X(lgamma, 16, 16, F(lgamma)(x))                                                                  \
  X(llrint, 0, 0, F(llrint)(MODEST(x)))                                                            \
  X(llround, 0, 0, F(llround)(MODEST(x)))                                                          \
  X(log10, 3, 3, F(log10)(x))                                                                      \
  X(log1p, 2, 2, F(log1p)(x))                                                                      \
  X(log2, 3, 3, F(log2)(x))                                                                        \
  X(logb, 0, 0, F(logb)(x))                                                                        \
  X(lrint, 0, 0, F(lrint)(MODEST(x)))                                                              \
  X(lround, 0, 0, F(lround)(MODEST(x)))                                                            \
  X(modf, 0, 0, F(modf)(x, &other))                                                                \
  X(modf_whole, 0, 0, (F(modf)(x, &other), other))                                                 \
  X(nan, 0, 0, F(nan)(""))                                                                         \
  X(nearbyint, 0, 0, F(nearbyint)(x))                                                              \
  X(nextafter, 0, 0, OWN(nextafter)(AS_OWN(x), AS_OWN(y)))                                                       \
  X(nexttoward, 0, 0, OWN(nexttoward)(AS_OWN(x), y))                                                     \
  X(remainder, 0, 0, F(remainder)(x, y))                                                           \
  X(remquo, 0, 0, F(remquo)(x, y, &whole))                                                         \
  X(remquo_quotient, 0, 0, isnan(F(remquo)(x, y, &whole)) ? 0 : whole % 8)                         \
  X(rint, 0, 0, F(rint)(x))                                                                        \
  X(round, 0, 0, F(round)(x))                                                                      \
  X(rsqrt, 2, 2, F(rsqrt)(x))                                                                      \
  X(scalbln, 0, 0, F(scalbln)(x, (long)MODEST(y)))                                                 \
  X(scalbn, 0, 0, F(scalbn)(x, SMALL(y)))                                                          \
  X(sincos_cosine, 4, 4, (F(sincos)(x, &z, &other), other))                                        \
  X(sincos_sine, 4, 4, (F(sincos)(x, &other, &z), other))                                          \
  X(sinh, 4, 4, F(sinh)(x))                                                                        \
  X(tan, 5, 5, F(tan)(x))                                                                          \
  X(tanh, 5, 5, F(tanh)(x))                                                                        \
  X(tgamma, 16, 16, F(tgamma)(x))                                                                  \
  X(trunc, 0, 0, F(trunc)(x))

#define BUILTIN_FUNCTIONS(X)                                                                       \
  X(builtin_exp, 3, 3, F(__builtin_exp)(x))                                                        \
  X(builtin_fmod, 0, 0, F(__builtin_fmod)(x, y))                                                   \
  X(builtin_frexp, 0, 0, F(__builtin_frexp)(x, &whole))                                            \
  X(builtin_log2, 3, 3, F(__builtin_log2)(x))                                                      \
  X(builtin_modf, 0, 0, F(__builtin_modf)(x, &other))                                              \
  X(builtin_sin, 4, 4, F(__builtin_sin)(x))
// clang-format on

#define ALL_FUNCTIONS(X) COMMON_FUNCTIONS(X) OTHER_FUNCTIONS(X) BUILTIN_FUNCTIONS(X)
