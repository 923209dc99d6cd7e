// A pooling layer as frameworks write it: a flat index over the grid, taken apart by division.
#include "portable.h"

KERNEL void max_pooling(GLOBAL float *out, GLOBAL const float *in, int count, int side, int window,
                        int stride) {
  int pooled = side / stride;
  for (int i = INDEX(0); i < count; i += GRID(0)) {
    int left = i % pooled * stride - 1, top = i / pooled % pooled * stride - 1;
    int right = min(left + window, side), bottom = min(top + window, side);
    GLOBAL const float *plane = in + i / pooled / pooled * side * side;
    float most = -1e30f;
    for (int y = max(top, 0); y < bottom; y++)
      for (int x = max(left, 0); x < right; x++)
        if (plane[y * side + x] > most)
          most = plane[y * side + x];
    out[i] = most;
  }
}
