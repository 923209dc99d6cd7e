// The __builtin_ spellings call the math library, and are approximate only under -ffast-math.
// RUN: %{cc} --arch=sm_80,gfx90a %s -o %t
// RUN: %{show} %t sm_80 | FileCheck %s --implicit-check-not=sin.approx --implicit-check-not=.extern
// RUN: %{show} %t gfx90a | FileCheck %s --implicit-check-not=v_sin_f
// CHECK: sine
// RUN: %{cc} --arch=sm_80,gfx90a -ffast-math %s -o %t
// RUN: %{show} %t sm_80 | grep sin.approx
// RUN: %{show} %t gfx90a | grep v_sin_f32
// RUN: %{cc} --arch=sm_80,gfx90a -O0 -g %s -o %t
#include <gpuintrin.h>

typedef float float2 __attribute__((ext_vector_type(2)));

__gpu_kernel void sine(float *x) { *x = __builtin_sinf(*x); }

__gpu_kernel void other_types(float2 *pair, _Float16 *half, double *x, int *n) {
  *pair = __builtin_elementwise_fmod(__builtin_elementwise_sin(*pair), pair[1]);
  *half = __builtin_sinf16(*half);
  *x = __builtin_powi(*x, *n) + __builtin_ldexp(*x, *n) + __builtin_lround(*x);
  __builtin_sincos(*x, x + 1, x + 2);
}

// A kernel may have the name of a function that the library needs.
__gpu_kernel void pow(float *x) { *x = __builtin_exp10f(*x) + __builtin_logf(*x); }
