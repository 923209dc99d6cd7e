// Counts particles into the cells of a grid, with atomics on global memory.
#include "portable.h"

KERNEL void binning(GLOBAL int *counts, GLOBAL const float *positions, int count, int side) {
  int i = INDEX(0);
  if (i < count)
    ATOMIC_ADD(&counts[(int)(positions[2 * i + 1] * (float)side) * side +
                       (int)(positions[2 * i] * (float)side)],
               1);
}
