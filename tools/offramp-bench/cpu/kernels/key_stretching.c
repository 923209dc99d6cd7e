// Rounds of a cipher for the keys in use: a uniform loop in groups that returns have thinned.
#include "portable.h"

KERNEL void key_stretching(GLOBAL unsigned *out, GLOBAL const unsigned *keys, int n, int rounds) {
  int i = INDEX(0);
  if (i >= n)
    return;
  unsigned key = keys[i];
  if (key % 16 == 0)
    return;
  unsigned a = key, b = i, sum = 0;
  for (int round = 0; round < rounds; round++) {
    sum += 0x9e3779b9U;
    a += ((b << 4) + key) ^ (b + sum) ^ ((b >> 5) + 0xc8013ea4U);
    b += ((a << 4) + 0xad90777dU) ^ (a + sum) ^ ((a >> 5) + key);
  }
  out[i] = a ^ b;
}
