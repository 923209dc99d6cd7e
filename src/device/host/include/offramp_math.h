// Math functions that kernels have on every device, and that glibc lacks or hides.
#pragma once

#ifdef __cplusplus
extern "C" double rsqrt(double) noexcept;
extern "C" float rsqrtf(float) noexcept;
extern "C++" inline float rsqrt(float __x) noexcept { return rsqrtf(__x); }
extern "C++" inline void sincos(float __x, float *__sine, float *__cosine) noexcept {
  sincosf(__x, __sine, __cosine);
}
#else
double exp10(double);
float exp10f(float);
double rsqrt(double);
float rsqrtf(float);
void sincos(double, double *, double *);
void sincosf(float, float *, float *);
#endif
