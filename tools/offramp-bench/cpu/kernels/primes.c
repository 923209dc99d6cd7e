// Trial division: most items leave at once, and a few go on for long.
#include "portable.h"

KERNEL void primes(GLOBAL int *out, int n) {
  unsigned i = INDEX(0);
  if (i >= n)
    return;
  unsigned v = 2 * i + 100001;
  int p = 1;
  for (unsigned d = 3; d * d <= v; d += 2)
    if (v % d == 0) {
      p = 0;
      break;
    }
  out[i] = p;
}
