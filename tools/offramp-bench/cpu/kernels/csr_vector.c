// A sparse matrix by a vector, with 32 items for each row.
#include "portable.h"

KERNEL void csr_vector(GLOBAL float *out, GLOBAL const int *starts, GLOBAL const int *cols,
                       GLOBAL const float *vals, GLOBAL const float *x, int n) {
  LOCAL(float part[128]);
  int t = ITEM(0), lane = t & 31, row = INDEX(0) / 32;
  float s = 0;
  if (row < n)
    for (int j = starts[row] + lane; j < starts[row + 1]; j += 32)
      s += vals[j] * x[cols[j]];
  part[t] = s;
  BARRIER();
  for (int o = 16; o; o /= 2) {
    if (lane < o)
      part[t] += part[t + o];
    BARRIER();
  }
  if (lane == 0 && row < n)
    out[row] = part[t];
}
