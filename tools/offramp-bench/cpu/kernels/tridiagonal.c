// Each item solves a tridiagonal system of its own, forwards and then backwards.
#include "portable.h"

KERNEL void tridiagonal(GLOBAL float *out, GLOBAL const float *sides, GLOBAL const float *right,
                        int size) {
  float upper[128];
  int first = INDEX(0) * size;
  upper[0] = sides[first] / 4;
  out[first] = right[first] / 4;
  for (int k = 1; k < size; k++) {
    float scale = 1 / (4 - sides[first + k] * upper[k - 1]);
    upper[k] = sides[first + k] * scale;
    out[first + k] = (right[first + k] - sides[first + k] * out[first + k - 1]) * scale;
  }
  for (int k = size - 2; k >= 0; k--)
    out[first + k] -= upper[k] * out[first + k + 1];
}
