// The math functions that CUDA adds to C's, and the fast ones.
#pragma once

namespace __offramp {
#ifdef __AMDGPU__
extern "C" __device__ float __amd_exp2(float) __asm__("llvm.amdgcn.exp2.f32");
extern "C" __device__ float __amd_log2(float) __asm__("llvm.amdgcn.log.f32");
#endif

// sin(pi * x), or with one more quarter turn the cosine. The reduction to an eighth is exact.
__device__ inline double __sine_of_turns(double __x, int __more) {
  double __within = __x - 2 * rint(__x / 2), __quarters = rint(2 * __within);
  double __angle = (__within - __quarters / 2) * M_PI;
  int __quarter = (__quarters == __quarters ? (int)__quarters : 0) + __more;
  double __value = __quarter & 1 ? cos(__angle) : sin(__angle);
  return __value == 0 ? (__more ? 0 : __x * 0) : __quarter & 2 ? -__value : __value;
}

// exp(x * x) * erfc(x). Beyond 25 erfc underflows, and its asymptotic series has converged.
__device__ inline double __scaled_erfc(double __x) {
  double __square = __x * __x, __step = 0.5 / __square, __sum = 1;
  if (!(__x > 25))
    return __x < -27 ? HUGE_VAL : exp(__square) * (1 + fma(__x, __x, -__square)) * erfc(__x);
  for (int __odd = 15; __odd > 0; __odd -= 2)
    __sum = 1 - __odd * __step * __sum;
  return __sum * (M_2_SQRTPI / 2) / __x;
}

// The x for which erf(x) is `__y`, and erfc(x) is `__rest`, by Newton's method on whichever of the
// two is the smaller and so the more exact. For erfc it runs on the logarithm.
__device__ inline double __inverse_erf(double __y, double __rest) {
  if (!(__rest > 0))
    return __rest == 0 ? copysign(HUGE_VAL, __y) : NAN;
  double __size = fabs(__y), __x = __rest < 0.5 ? sqrt(-log(__rest)) : __size;
  for (int __round = 0; __round < 6; __round++) {
    double __scaled = __scaled_erfc(__x);
    __x += (__rest < 0.5 ? (log(__scaled) - log(__rest) - __x * __x) * __scaled
                         : (__size - erf(__x)) * exp(__x * __x)) /
           M_2_SQRTPI;
  }
  return copysign(__x, __y);
}

template <class _Real> __device__ inline double __length(int __count, const _Real *__parts) {
  double __sum = 0;
  for (int __i = 0; __i < __count; __i++)
    __sum = hypot(__sum, (double)__parts[__i]);
  return __sum;
}
} // namespace __offramp

// Each is computed in double.
#define __OFFRAMP_UNARY(__name, ...)                                                               \
  __device__ inline double __name(double __x) { return __VA_ARGS__; }                              \
  __OFFRAMP_DEVICE float __name##f(float __x) { return (float)__name((double)__x); }               \
  __OFFRAMP_DEVICE float __name(float __x) { return __name##f(__x); }
__OFFRAMP_UNARY(sinpi, __offramp::__sine_of_turns(__x, 0))
__OFFRAMP_UNARY(cospi, __offramp::__sine_of_turns(__x, 1))
__OFFRAMP_UNARY(rcbrt, 1 / cbrt(__x))
__OFFRAMP_UNARY(erfcx, __offramp::__scaled_erfc(__x))
__OFFRAMP_UNARY(erfinv, __offramp::__inverse_erf(__x, 1 - fabs(__x)))
__OFFRAMP_UNARY(erfcinv, __offramp::__inverse_erf(1 - __x, __x > 1 ? 2 - __x : __x))
__OFFRAMP_UNARY(normcdf, erfc(-__x *M_SQRT1_2) / 2)
__OFFRAMP_UNARY(normcdfinv, 0 - M_SQRT2 * erfcinv(2 * __x))
#undef __OFFRAMP_UNARY

#define __OFFRAMP_SEVERAL(__number, __f)                                                           \
  __OFFRAMP_DEVICE void sincospi##__f(__number __x, __number *__sine, __number *__cosine) {        \
    *__sine = sinpi(__x), *__cosine = cospi(__x);                                                  \
  }                                                                                                \
  __OFFRAMP_DEVICE __number rhypot##__f(__number __x, __number __y) {                              \
    return 1 / hypot(__x, __y);                                                                    \
  }                                                                                                \
  __OFFRAMP_DEVICE __number norm##__f(int __count, const __number *__parts) {                      \
    return (__number)__offramp::__length(__count, __parts);                                        \
  }                                                                                                \
  __OFFRAMP_DEVICE __number rnorm##__f(int __count, const __number *__parts) {                     \
    return (__number)(1 / __offramp::__length(__count, __parts));                                  \
  }                                                                                                \
  __OFFRAMP_DEVICE __number norm3d##__f(__number __x, __number __y, __number __z) {                \
    return hypot(hypot(__x, __y), __z);                                                            \
  }                                                                                                \
  __OFFRAMP_DEVICE __number norm4d##__f(__number __x, __number __y, __number __z, __number __w) {  \
    return hypot(hypot(__x, __y), hypot(__z, __w));                                                \
  }                                                                                                \
  __OFFRAMP_DEVICE __number rnorm3d##__f(__number __x, __number __y, __number __z) {               \
    return 1 / norm3d##__f(__x, __y, __z);                                                         \
  }                                                                                                \
  __OFFRAMP_DEVICE __number rnorm4d##__f(__number __x, __number __y, __number __z, __number __w) { \
    return 1 / norm4d##__f(__x, __y, __z, __w);                                                    \
  }
__OFFRAMP_SEVERAL(double, )
__OFFRAMP_SEVERAL(float, f)
#undef __OFFRAMP_SEVERAL
__OFFRAMP_DEVICE void sincospi(float __x, float *__sine, float *__cosine) {
  sincospif(__x, __sine, __cosine);
}

#define __OFFRAMP_CLASS(__name, __builtin)                                                         \
  __OFFRAMP_DEVICE int __name(double __x) { return __builtin(__x) != 0; }                          \
  __OFFRAMP_DEVICE int __name##f(float __x) { return __builtin(__x) != 0; }
__OFFRAMP_CLASS(__isnan, __builtin_isnan)
__OFFRAMP_CLASS(__isinf, __builtin_isinf)
__OFFRAMP_CLASS(__finite, __builtin_isfinite)
__OFFRAMP_CLASS(__signbit, __builtin_signbit)
#undef __OFFRAMP_CLASS

#define __OFFRAMP_ORDER(__result, __left, __right, __least, __most)                                \
  __OFFRAMP_BOTH __result __least(__left __x, __right __y) {                                       \
    return __builtin_elementwise_min((__result)__x, (__result)__y);                                \
  }                                                                                                \
  __OFFRAMP_BOTH __result __most(__left __x, __right __y) {                                        \
    return __builtin_elementwise_max((__result)__x, (__result)__y);                                \
  }
#define __OFFRAMP_ORDERS(__narrow, __wide)                                                         \
  __OFFRAMP_ORDER(__narrow, __narrow, __narrow, min, max)                                          \
  __OFFRAMP_ORDER(__wide, __narrow, __wide, min, max)                                              \
  __OFFRAMP_ORDER(__wide, __wide, __narrow, min, max)                                              \
  __OFFRAMP_ORDER(__wide, __wide, __wide, min, max)
__OFFRAMP_ORDERS(int, unsigned)
__OFFRAMP_ORDERS(long, unsigned long)
__OFFRAMP_ORDERS(long long, unsigned long long)
__OFFRAMP_ORDERS(float, double)
__OFFRAMP_ORDER(unsigned, unsigned, unsigned, umin, umax)
__OFFRAMP_ORDER(long long, long long, long long, llmin, llmax)
__OFFRAMP_ORDER(unsigned long long, unsigned long long, unsigned long long, ullmin, ullmax)
#undef __OFFRAMP_ORDERS
#undef __OFFRAMP_ORDER

// The fast functions. Where a device has no instruction, the accurate one is within their bounds.
// AMD's instructions take subnormal numbers for 0, so those are scaled.
#if defined(__NVPTX__)
__OFFRAMP_DEVICE float __offramp_fast_exp2(float __x) { return __nvvm_ex2_approx_f(__x); }
__OFFRAMP_DEVICE float __log2f(float __x) { return __nvvm_lg2_approx_f(__x); }
#elif defined(__AMDGPU__)
__OFFRAMP_DEVICE float __offramp_fast_exp2(float __x) {
  return __offramp::__amd_exp2(__x < -126 ? __x + 64 : __x) * (__x < -126 ? 0x1p-64F : 1);
}
__OFFRAMP_DEVICE float __log2f(float __x) {
  return __offramp::__amd_log2(__x < 0x1p-126F ? __x * 0x1p32F : __x) - (__x < 0x1p-126F ? 32 : 0);
}
#else
__OFFRAMP_DEVICE float __offramp_fast_exp2(float __x) { return exp2f(__x); }
__OFFRAMP_DEVICE float __log2f(float __x) { return log2f(__x); }
#endif
__OFFRAMP_DEVICE float __expf(float __x) { return __offramp_fast_exp2(__x * (float)M_LOG2E); }
__OFFRAMP_DEVICE float __exp10f(float __x) {
  return __offramp_fast_exp2(__x * (float)(M_LN10 / M_LN2));
}
__OFFRAMP_DEVICE float __logf(float __x) { return __log2f(__x) * (float)M_LN2; }
__OFFRAMP_DEVICE float __log10f(float __x) { return __log2f(__x) * (float)(M_LN2 / M_LN10); }
__OFFRAMP_DEVICE float __powf(float __x, float __y) {
  return __offramp_fast_exp2(__y * __log2f(__x));
}
__OFFRAMP_DEVICE float __sinf(float __x) {
  return __OFFRAMP_NATIVE_OR(__nvvm_sin_approx_f, sinf)(__x);
}
__OFFRAMP_DEVICE float __cosf(float __x) {
  return __OFFRAMP_NATIVE_OR(__nvvm_cos_approx_f, cosf)(__x);
}
__OFFRAMP_DEVICE void __sincosf(float __x, float *__sine, float *__cosine) {
  *__sine = __sinf(__x), *__cosine = __cosf(__x);
}
__OFFRAMP_DEVICE float __fdividef(float __x, float __y) {
  return __OFFRAMP_NATIVE_OR(__nvvm_div_approx_f(__x, __y), __x / __y);
}
__OFFRAMP_DEVICE float fdividef(float __x, float __y) { return __x / __y; }
__OFFRAMP_DEVICE double fdivide(double __x, double __y) { return __x / __y; }
__OFFRAMP_DEVICE float __tanf(float __x) { return __fdividef(__sinf(__x), __cosf(__x)); }
__OFFRAMP_DEVICE float __tanhf(float __x) { return tanhf(__x); }
__OFFRAMP_DEVICE float __saturatef(float __x) {
  return __OFFRAMP_NATIVE_OR(__nvvm_saturate_f(__x), __x > 0 ? (__x < 1 ? __x : 1) : 0);
}
