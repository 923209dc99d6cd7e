// On an AMD GPU, clang's <math.h> calls ROCm's library by these names. Here they are our C
// library's functions, so that no ROCm is needed.
#include <math.h>

#define PRIVATE __attribute__((address_space(5)))

#define UNARY(name)                                                                                \
  float __ocml_##name##_f32(float x) { return name##f(x); }                                        \
  double __ocml_##name##_f64(double x) { return name(x); }
#define BINARY(name)                                                                               \
  float __ocml_##name##_f32(float x, float y) { return name##f(x, y); }                            \
  double __ocml_##name##_f64(double x, double y) { return name(x, y); }
__OFFRAMP_UNARY_MATH(UNARY)
__OFFRAMP_BINARY_MATH(BINARY)

#define IRREGULAR(Real, f, type)                                                                   \
  int __ocml_ilogb_##type(Real x) { return ilogb##f(x); }                                          \
  Real __ocml_pown_##type(Real x, int n) { return (Real)pow(x, n); }                               \
  Real __ocml_modf_##type(Real x, PRIVATE Real *out_whole) {                                       \
    return modf##f(x, (Real *)out_whole);                                                          \
  }                                                                                                \
  Real __ocml_remquo_##type(Real x, Real y, PRIVATE int *out_quotient) {                           \
    return remquo##f(x, y, (int *)out_quotient);                                                   \
  }                                                                                                \
  Real __ocml_sincos_##type(Real x, PRIVATE Real *out_cosine) {                                    \
    Real sine;                                                                                     \
    sincos##f(x, &sine, (Real *)out_cosine);                                                       \
    return sine;                                                                                   \
  }
IRREGULAR(float, f, f32)
IRREGULAR(double, , f64)

// For -ffast-math.
float __ocml_native_sin_f32(float x) { return __builtin_sinf(x); }
float __ocml_native_cos_f32(float x) { return __builtin_cosf(x); }
float __ocml_native_sqrt_f32(float x) { return __builtin_sqrtf(x); }
