// Distances on a sphere, in doubles and in groups of 100.
#include "portable.h"

KERNEL void haversine(GLOBAL float *out, GLOBAL const float *in, int n) {
  int i = INDEX(0);
  if (i >= n)
    return;
  double a = in[2 * i], b = in[2 * i + 1], s = sin((a - 0.3) / 2), t = sin((b - 0.7) / 2);
  double h = s * s + cos(a) * cos(0.3) * t * t;
  out[i] = (float)(2 * atan2(sqrt(h), sqrt(1 - h)));
}
