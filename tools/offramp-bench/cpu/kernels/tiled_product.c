// A matrix product through tiles in local memory.
#include "portable.h"

enum { TILE = 16 };

KERNEL void tiled_product(GLOBAL float *out, GLOBAL const float *a, GLOBAL const float *b,
                          unsigned n) {
  LOCAL(float left[TILE][TILE]);
  LOCAL(float right[TILE][TILE]);
  unsigned x = ITEM(0), y = ITEM(1), column = INDEX(0), row = INDEX(1);
  float sum = 0;
  for (unsigned start = 0; start < n; start += TILE) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    BARRIER();
    for (unsigned k = 0; k < TILE; k++)
      sum += left[y][k] * right[k][x];
    BARRIER();
  }
  out[row * n + column] = sum;
}
