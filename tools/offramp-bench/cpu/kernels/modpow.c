// Powers modulo a number, with 64-bit remainders.
#include "portable.h"

KERNEL void modpow(GLOBAL unsigned *out, GLOBAL const unsigned *in, int n, unsigned m) {
  int i = INDEX(0);
  if (i >= n)
    return;
  unsigned long r = 1, b = i + 2;
  for (unsigned e = in[i]; e; e >>= 1) {
    if (e & 1)
      r = r * b % m;
    b = b * b % m;
  }
  out[i] = (unsigned)r;
}
