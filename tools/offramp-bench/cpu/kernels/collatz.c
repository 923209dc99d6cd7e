// The lengths of Collatz sequences: an uneven loop over 64-bit integers.
#include "portable.h"

KERNEL void collatz(GLOBAL int *out, int count) {
  int i = INDEX(0), steps = 0;
  if (i >= count)
    return;
  for (unsigned long n = (unsigned long)i + 1000000; n != 1; steps++)
    n = n % 2 ? 3 * n + 1 : n / 2;
  out[i] = steps;
}
