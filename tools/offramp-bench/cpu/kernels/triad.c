// STREAM's triad, which waits for memory.
#include "portable.h"

KERNEL void triad(GLOBAL float *out, GLOBAL const float *a, GLOBAL const float *b, unsigned n) {
  unsigned i = INDEX(0);
  if (i < n)
    out[i] = a[i] + 3.0f * b[i];
}
