// A switch in a loop, where each item's data picks the case.
#include "portable.h"

KERNEL void interpreter(GLOBAL unsigned *out, GLOBAL const unsigned *in, GLOBAL const int *code,
                        int n, int len) {
  int i = INDEX(0);
  if (i >= n)
    return;
  unsigned a = in[i], b = i;
  for (int k = 0; k < len; k++)
    switch ((code[k] + a) & 7) {
    case 0:
      a += b;
      break;
    case 1:
      a ^= a >> 7;
      break;
    case 2:
      b = a * 31;
      break;
    case 3:
      a = a << 3 | a >> 29;
      break;
    case 4:
      a -= 77;
      b++;
      break;
    case 5:
      if (b & 1)
        continue;
      a = ~a;
      break;
    default:
      a = a * 5 + 1;
    }
  out[i] = a + b;
}
