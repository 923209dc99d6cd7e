// A step of all shortest paths, which stores only where a path improves.
#include "portable.h"

KERNEL void floyd(GLOBAL unsigned *out, GLOBAL const unsigned *d, unsigned n, unsigned k) {
  unsigned x = INDEX(0), y = INDEX(1), t = d[y * n + k] + d[k * n + x];
  if (t < d[y * n + x])
    out[y * n + x] = t;
}
