// <math.h> on top of libclc, libdevice or OCML; offramp-cc defines one of the USE_ macros.
#include <limits.h>
#include <math.h>

// SYMBOL_t(name, length, parameters) is the library's name for a function on the type t. libclc's
// names are mangled, and hold the length of the name and the parameters' types.
#if defined(USE_LIBCLC)
#define SYMBOL_float(name, length, parameters) "_Z" #length #name parameters
#define SYMBOL_double(name, length, parameters) "_Z" #length #name parameters
#define SYMBOL_fast(name, length) "_Z" #length "native_" #name "f"
#elif defined(USE_LIBDEVICE)
#define SYMBOL_float(name, length, parameters) "__nv_" #name "f"
#define SYMBOL_double(name, length, parameters) "__nv_" #name
#define SYMBOL_fast(name, length) "__nv_fast_" #name "f"
#else
#define SYMBOL_float(name, length, parameters) "__ocml_" #name "_f32"
#define SYMBOL_double(name, length, parameters) "__ocml_" #name "_f64"
#define SYMBOL_fast(name, length) "__ocml_native_" #name "_f32"
#endif

// Where OCML writes a second result: in the item's private memory.
#ifdef USE_OCML
#define PRIVATE __attribute__((address_space(5)))
#else
#define PRIVATE
#endif

#define UNARY_ON(real, code, name, length, defined)                                                \
  real library_##defined(real) __asm__(SYMBOL_##real(name, length, code));                         \
  real defined(real x) { return library_##defined(x); }
#define UNARY(name, length)                                                                        \
  UNARY_ON(float, "f", name, length, name##f) UNARY_ON(double, "d", name, length, name)

#define BINARY_ON(real, code, name, length, defined)                                               \
  real library_##defined(real, real) __asm__(SYMBOL_##real(name, length, code code));              \
  real defined(real x, real y) { return library_##defined(x, y); }
#define BINARY(name, length)                                                                       \
  BINARY_ON(float, "f", name, length, name##f) BINARY_ON(double, "d", name, length, name)

// A function whose float form is an approximate instruction under -ffast-math.
#ifdef __FAST_MATH__
#define APPROXIMABLE(name, length, fast_length)                                                    \
  float fast_##name(float) __asm__(SYMBOL_fast(name, fast_length));                                \
  float name##f(float x) { return fast_##name(x); }                                                \
  UNARY_ON(double, "d", name, length, name)
#else
#define APPROXIMABLE(name, length, fast_length) UNARY(name, length)
#endif

// The back ends have exact instructions for these.
#define EXACT_UNARY(name)                                                                          \
  float name##f(float x) { return __builtin_##name##f(x); }                                        \
  double name(double x) { return __builtin_##name(x); }
#define EXACT_BINARY(name)                                                                         \
  float name##f(float x, float y) { return __builtin_##name##f(x, y); }                            \
  double name(double x, double y) { return __builtin_##name(x, y); }

// clang-format off
UNARY(acos, 4) UNARY(acosh, 5) UNARY(asin, 4) UNARY(asinh, 5) UNARY(atan, 4) UNARY(atanh, 5)
UNARY(cbrt, 4) UNARY(cosh, 4) UNARY(erf, 3) UNARY(erfc, 4) UNARY(exp2, 4) UNARY(expm1, 5)
UNARY(lgamma, 6) UNARY(log1p, 5) UNARY(logb, 4) UNARY(rsqrt, 5) UNARY(sinh, 4) UNARY(tan, 3)
UNARY(tanh, 4) UNARY(tgamma, 6)
APPROXIMABLE(cos, 3, 10) APPROXIMABLE(exp, 3, 10) APPROXIMABLE(exp10, 5, 12)
APPROXIMABLE(log, 3, 10) APPROXIMABLE(log10, 5, 12) APPROXIMABLE(log2, 4, 11)
APPROXIMABLE(sin, 3, 10)
BINARY(atan2, 5) BINARY(fdim, 4) BINARY(fmod, 4) BINARY(hypot, 5) BINARY(nextafter, 9)
BINARY(pow, 3) BINARY(remainder, 9)
EXACT_UNARY(ceil) EXACT_UNARY(fabs) EXACT_UNARY(floor) EXACT_UNARY(nearbyint) EXACT_UNARY(rint)
EXACT_UNARY(round) EXACT_UNARY(sqrt) EXACT_UNARY(trunc)
EXACT_BINARY(copysign) EXACT_BINARY(fmax) EXACT_BINARY(fmin)
// clang-format on

#define REAL float
#define CODE "f"
#define NAME(name) name##f
#define SYMBOL SYMBOL_float
#include "math_irregular.h"

#define REAL double
#define CODE "d"
#define NAME(name) name
#define SYMBOL SYMBOL_double
#include "math_irregular.h"

                                        double nexttoward(double x, double y) {
  return nextafter(x, y);
}

float nexttowardf(float x, double y) {
  return x < y ? nextafterf(x, HUGE_VALF) : x > y ? nextafterf(x, -HUGE_VALF) : x == y ? y : x + y;
}
