// One long chain of arithmetic for each item.
#include "portable.h"

KERNEL void polynomial(GLOBAL float *out, GLOBAL const float *a, GLOBAL const float *b,
                       unsigned n) {
  unsigned i = INDEX(0);
  if (i >= n)
    return;
  float x = a[i], sum = b[i];
#pragma unroll
  for (int k = 1; k <= 64; k++)
    sum = sum * x + 1.0f / (float)k;
  out[i] = sum;
}
