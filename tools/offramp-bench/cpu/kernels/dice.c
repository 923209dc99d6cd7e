// Counts random points inside a circle, with a 64-bit generator and doubles.
#include "portable.h"

KERNEL void dice(GLOBAL int *out, int throws) {
  unsigned long state = INDEX(0) * 0x9e3779b97f4a7c15UL + 1;
  int hits = 0;
  for (int k = 0; k < throws; k++) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    double x = (double)(state >> 11) * 0x1p-53;
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    double y = (double)(state >> 11) * 0x1p-53;
    if (x * x + y * y < 1)
      hits++;
  }
  out[INDEX(0)] = hits;
}
