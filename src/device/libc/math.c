// <math.h> on top of libclc, libdevice or OCML; offramp-cc defines one of the USE_ macros.
#include <limits.h>
#include <math.h>

// SYMBOL_t(name, length, parameters) is the library's name for a function on the type t. libclc's
// names are mangled, and hold the length of the name and the parameters' types.
#if defined(USE_LIBCLC)
#define SYMBOL_float(name, length, parameters) "_Z" #length #name parameters
#define SYMBOL_double(name, length, parameters) "_Z" #length #name parameters
#elif defined(USE_LIBDEVICE)
#define SYMBOL_float(name, length, parameters) "__nv_" #name "f"
#define SYMBOL_double(name, length, parameters) "__nv_" #name
#else
#define SYMBOL_float(name, length, parameters) "__ocml_" #name "_f32"
#define SYMBOL_double(name, length, parameters) "__ocml_" #name "_f64"
#endif

// Where OCML writes a second result: in the item's private memory.
#ifdef USE_OCML
#define PRIVATE __attribute__((address_space(5)))
#else
#define PRIVATE
#endif

// libclc 22 has faults that the code under this name steers around.
#ifdef USE_LIBCLC
enum { IS_LIBCLC = 1 };
#else
enum { IS_LIBCLC = 0 };
#endif

// These declare library_NAMEf and library_NAME.
#define IMPORT_UNARY(name, length)                                                                 \
  float library_##name##f(float) __asm__(SYMBOL_float(name, length, "f"));                         \
  double library_##name(double) __asm__(SYMBOL_double(name, length, "d"));
#define IMPORT_BINARY(name, length)                                                                \
  float library_##name##f(float, float) __asm__(SYMBOL_float(name, length, "ff"));                 \
  double library_##name(double, double) __asm__(SYMBOL_double(name, length, "dd"));

// Brings x between 1 and 2 by gamma(x + 1) = x gamma(x). The product keeps its rounding error in
// `low`, and is scaled where it could overflow.
static inline double gamma_by_recurrence(double (*gamma)(double), double x) {
  if (!(x < 172))
    return x * HUGE_VAL;
  if (x <= 0 && x == floor(x))
    return x == 0 ? 1 / x : NAN;
  if (x < -190)
    return copysign(0, 0.5 - (x / 2 - floor(x / 2)));
  bool divides = x < 1;
  double scale = fabs(x) > 100 ? 0x1p-256 : 1, high = scale, low = 0;
  while (x < 1 || x > 2) {
    double factor = divides ? x++ : --x, product = high * factor;
    low = fma(low, factor, fma(high, factor, -product));
    high = product;
  }
  return divides ? gamma(x) / (high + low) * scale : gamma(x) * (high + low) / scale;
}

#define PLAIN(function) function(x)
// It would lose the sign of a zero.
#define ODD(function) (x == 0 ? x : function(x))
// It would read outside a table for NaN, and for arguments far beyond overflow.
#define BOUNDED(function) (x != x ? x : function(fmin(fmax(x, -1000), 1000)))
// It would be off by hundreds of units in the last place, except between 1 and 2.
#define GAMMA(function) gamma_by_recurrence(function, x)
enum { WIDENED = 1 };

// With libclc, a float function that is `widened` is computed in double, since its own is
// inaccurate or flushes subnormal arguments; and a double function is called through its `guard`.
#define UNARY_WITH(name, length, widened, guard)                                                   \
  IMPORT_UNARY(name, length)                                                                       \
  double name(double x) { return IS_LIBCLC ? guard(library_##name) : library_##name(x); }          \
  static float accurate_##name(float x) {                                                          \
    return IS_LIBCLC && (widened) ? (float)name(x) : library_##name##f(x);                         \
  }
#define UNARY(name, length, widened, guard)                                                        \
  UNARY_WITH(name, length, widened, guard) float name##f(float x) { return accurate_##name(x); }
#define BINARY(name, length, widened)                                                              \
  IMPORT_BINARY(name, length)                                                                      \
  double name(double x, double y) { return library_##name(x, y); }                                 \
  float name##f(float x, float y) {                                                                \
    return IS_LIBCLC && (widened) ? (float)name(x, y) : library_##name##f(x, y);                   \
  }

// The hardware's approximate instructions. AMD's sine and cosine count in turns.
#ifdef __NVPTX__
#define ROUGH_EXP2(x) __nvvm_ex2_approx_f(x)
#define ROUGH_LOG2(x) __nvvm_lg2_approx_f(x)
#define ROUGH_SIN(x) __nvvm_sin_approx_f(x)
#define ROUGH_COS(x) __nvvm_cos_approx_f(x)
#else
#define ROUGH_EXP2(x) __builtin_amdgcn_exp2f(x)
#define ROUGH_LOG2(x) __builtin_amdgcn_logf(x)
#define ROUGH_SIN(x) __builtin_amdgcn_sinf((x) * (float)(M_1_PI / 2))
#define ROUGH_COS(x) __builtin_amdgcn_cosf((x) * (float)(M_1_PI / 2))
#endif

// A function whose float form is `rough` under -ffast-math.
#ifdef __FAST_MATH__
#define APPROXIMABLE(name, length, guard, rough)                                                   \
  UNARY_WITH(name, length, 0, guard) float name##f(float x) { return rough; }
#else
#define APPROXIMABLE(name, length, guard, rough) UNARY(name, length, 0, guard)
#endif

// libclc's exponentials give 0 for a subnormal result, so below `least` a root is squared.
#ifdef __FAST_MATH__
#define EXPONENTIAL(name, length, least, rough) APPROXIMABLE(name, length, PLAIN, rough)
#else
#define EXPONENTIAL(name, length, least, rough)                                                    \
  UNARY_WITH(name, length, 0, PLAIN) float name##f(float x) {                                      \
    bool is_tiny = IS_LIBCLC && x < (least);                                                       \
    float result = accurate_##name(is_tiny ? x / 2 : x);                                           \
    return is_tiny ? result * result : result;                                                     \
  }
#endif

// The back ends have exact instructions for these.
#define EXACT_UNARY(name)                                                                          \
  float name##f(float x) { return __builtin_##name##f(x); }                                        \
  double name(double x) { return __builtin_##name(x); }
#define EXACT_BINARY(name)                                                                         \
  float name##f(float x, float y) { return __builtin_##name##f(x, y); }                            \
  double name(double x, double y) { return __builtin_##name(x, y); }

// clang-format off
UNARY(acos, 4, 0, PLAIN)
UNARY(acosh, 5, 0, PLAIN)
UNARY(asin, 4, 0, ODD)
UNARY(asinh, 5, 0, PLAIN)
UNARY(atan, 4, 0, ODD)
UNARY(atanh, 5, 0, PLAIN)
UNARY(cbrt, 4, 0, PLAIN)
UNARY(cosh, 4, 0, BOUNDED)
UNARY(erf, 3, 0, ODD)
UNARY(erfc, 4, WIDENED, PLAIN)
UNARY(expm1, 5, 0, ODD)
UNARY(lgamma, 6, WIDENED, PLAIN)
UNARY(log1p, 5, 0, PLAIN)
UNARY(logb, 4, 0, PLAIN)
UNARY(rsqrt, 5, 0, PLAIN)
UNARY(sinh, 4, 0, BOUNDED)
UNARY(tan, 3, 0, ODD)
UNARY(tanh, 4, 0, PLAIN)
UNARY(tgamma, 6, WIDENED, GAMMA)
APPROXIMABLE(cos, 3, PLAIN, ROUGH_COS(x))
EXPONENTIAL(exp, 3, -87.336F, ROUGH_EXP2(x * (float)M_LOG2E))
EXPONENTIAL(exp10, 5, -37.929F, ROUGH_EXP2(x * (float)(M_LN10 / M_LN2)))
EXPONENTIAL(exp2, 4, -126, ROUGH_EXP2(x))
APPROXIMABLE(log, 3, PLAIN, ROUGH_LOG2(x) * (float)M_LN2)
APPROXIMABLE(log10, 5, PLAIN, ROUGH_LOG2(x) * (float)(M_LN2 / M_LN10))
APPROXIMABLE(log2, 4, PLAIN, ROUGH_LOG2(x))
APPROXIMABLE(sin, 3, ODD, ROUGH_SIN(x))
BINARY(atan2, 5, 0)
BINARY(fdim, 4, 0)
BINARY(fmod, 4, WIDENED)
BINARY(hypot, 5, 0)
BINARY(nextafter, 9, 0)
BINARY(remainder, 9, WIDENED)
EXACT_UNARY(ceil) EXACT_UNARY(fabs) EXACT_UNARY(floor) EXACT_UNARY(nearbyint) EXACT_UNARY(rint)
EXACT_UNARY(round) EXACT_UNARY(trunc)
EXACT_BINARY(copysign) EXACT_BINARY(fmax) EXACT_BINARY(fmin)
IMPORT_BINARY(pow, 3)

float powf(float x, float y) { return library_powf(x, y); }
// Under -fmath-errno, the plain builtins for sqrt, fma and ldexp would call these very functions.
float sqrtf(float x) { return __builtin_elementwise_sqrt(x); }
double sqrt(double x) { return __builtin_elementwise_sqrt(x); }
// clang-format on

double pow(double x, double y) {
  // libclc's goes wrong far beyond overflow and underflow. A huge y is even, so acts as infinity.
  if (IS_LIBCLC && fabs(y) >= 0x1p63)
    y = copysign(HUGE_VAL, y);
  return library_pow(x, y);
}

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

double nexttoward(double x, double y) { return nextafter(x, y); }

float nexttowardf(float x, double y) {
  return x < y ? nextafterf(x, HUGE_VALF) : x > y ? nextafterf(x, -HUGE_VALF) : x == y ? y : x + y;
}
