// A transform of 8 by 8 blocks, as two small matrix products in local memory.
#include "portable.h"

KERNEL void cosine_blocks(GLOBAL float *out, GLOBAL const float *in, GLOBAL const float *basis,
                          int width) {
  LOCAL(float block[64]);
  LOCAL(float half_done[64]);
  int x = ITEM(0), y = ITEM(1), at = INDEX(1) * width + INDEX(0);
  block[y * 8 + x] = in[at];
  BARRIER();
  float sum = 0;
  for (int k = 0; k < 8; k++)
    sum += basis[k * 8 + y] * block[k * 8 + x];
  half_done[y * 8 + x] = sum;
  BARRIER();
  sum = 0;
  for (int k = 0; k < 8; k++)
    sum += half_done[y * 8 + k] * basis[k * 8 + x];
  out[at] = sum;
}
