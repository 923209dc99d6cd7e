// Unfolds an image for a convolution: a flat index, moving pointers and padded edges.
#include "portable.h"

KERNEL void im2col(GLOBAL float *col, GLOBAL const float *im, int n, int side, int k, int pad) {
  for (int index = INDEX(0); index < n; index += GRID(0)) {
    int w = index % side, h = index / side % side, c = index / side / side;
    GLOBAL float *to = col + (c * k * k * side + h) * side + w;
    GLOBAL const float *from = im + (c * side + h - pad) * side + w - pad;
    for (int i = 0; i < k; i++)
      for (int j = 0; j < k; j++) {
        int y = h - pad + i, x = w - pad + j;
        *to = y >= 0 && x >= 0 && y < side && x < side ? from[i * side + j] : 0;
        to += side * side;
      }
  }
}
