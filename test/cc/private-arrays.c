// By default, loops over a private array are unrolled, so that the array is in registers.
// RUN: %{cc} --arch=sm_80 %s -o %t && %{show} %t sm_80 | FileCheck %s --implicit-check-not=.local
// RUN: %{cc} --arch=sm_80 -Os %s -o %t && %{show} %t sm_80 | grep -F .local
#include <gpuintrin.h>

// CHECK: .entry block_product
__gpu_kernel void block_product(float *out, const float *a, const float *b) {
  float product[8][8] = {{0}};
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++)
      for (int k = 0; k < 8; k++)
        product[i][j] += a[i * 8 + k] * b[k * 8 + j];
  for (int i = 0; i < 64; i++)
    out[i] = product[i % 8][i / 8];
}

// CHECK: .entry early_exit
__gpu_kernel void early_exit(float *best, const float *in, int count) {
  float point[16], least = *best;
  for (int d = 0; d < 16; d++)
    point[d] = in[d];
  for (int other = 1; other < count; other++) {
    float distance = 0;
    for (int d = 0; d < 16; d++) {
      distance += point[d] * in[other * 16 + d];
      if (distance >= least)
        break;
    }
    least = __builtin_fminf(least, distance);
  }
  *best = least;
}
