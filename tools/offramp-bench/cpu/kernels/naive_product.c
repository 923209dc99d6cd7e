// A matrix product that sums in memory, in groups of 10 by 10.
#include "portable.h"

KERNEL void naive_product(GLOBAL float *c, GLOBAL const float *a, GLOBAL const float *b, int n) {
  int j = INDEX(0), i = INDEX(1);
  if (i < n && j < n) {
    c[i * n + j] = 0;
    for (int k = 0; k < n; k++)
      c[i * n + j] += a[i * n + k] * b[k * n + j];
  }
}
