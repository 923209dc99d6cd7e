// Greatest common divisors: integer loops that end on the item's own data, with a branch inside.
#include "portable.h"

KERNEL void binary_gcd(GLOBAL unsigned *out, GLOBAL const unsigned *left,
                       GLOBAL const unsigned *right, int n) {
  int i = INDEX(0);
  if (i >= n)
    return;
  unsigned a = left[i] | 1, b = right[i];
  while (b != 0) {
    if ((b & 1) == 0) {
      b >>= 1;
    } else if (a > b) {
      unsigned difference = a - b;
      a = b;
      b = difference;
    } else {
      b -= a;
    }
  }
  out[i] = a;
}
