// The nearest of some binary descriptors, by counting the bits that differ.
#include "portable.h"

KERNEL void hamming(GLOBAL int *out, GLOBAL const unsigned *q, GLOBAL const unsigned *t, int n) {
  int i = INDEX(0), best = 999, at = 0;
  unsigned d[8];
  for (int k = 0; k < 8; k++)
    d[k] = q[i * 8 + k];
  for (int j = 0; j < n; j++) {
    int s = 0;
    for (int k = 0; k < 8; k++)
      s += POPCOUNT(d[k] ^ t[j * 8 + k]);
    if (s < best)
      best = s, at = j;
  }
  out[i] = at;
}
