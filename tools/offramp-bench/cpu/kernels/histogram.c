// Counts of bytes: a grid-stride loop of atomics on local memory.
#include "portable.h"

KERNEL void histogram(GLOBAL unsigned *counts, GLOBAL const unsigned char *bytes, int n) {
  LOCAL(unsigned bins[256]);
  int item = ITEM(0);
  bins[item] = 0;
  BARRIER();
  for (int i = INDEX(0); i < n; i += GRID(0))
    ATOMIC_ADD(&bins[bytes[i]], 1U);
  BARRIER();
  ATOMIC_ADD(&counts[item], bins[item]);
}
