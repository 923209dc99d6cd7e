// A filter of a signal: a uniform loop with a light body.
#include "portable.h"

KERNEL void fir_filter(GLOBAL float *out, GLOBAL const float *signal, GLOBAL const float *taps,
                       int n, int tap_count) {
  int i = INDEX(0);
  if (i < n) {
    float sum = 0;
    for (int k = 0; k < tap_count; k++)
      sum += taps[k] * signal[i + k];
    out[i] = sum;
  }
}
