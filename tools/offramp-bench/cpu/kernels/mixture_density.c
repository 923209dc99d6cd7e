// The density of a mixture of Gaussians: uniform loops over the item's record, of constant size.
#include "portable.h"

enum { FEATURES = 10 };

KERNEL void mixture_density(GLOBAL float *density, GLOBAL const float *samples,
                            GLOBAL const float *means, GLOBAL const float *precisions, int n,
                            int components) {
  int i = INDEX(0);
  if (i < n) {
    float total = 0;
    for (int c = 0; c < components; c++) {
      float exponent = 0;
      for (int j = 0; j < FEATURES; j++) {
        float difference = samples[i * FEATURES + j] - means[c * FEATURES + j];
        exponent += difference * difference * precisions[c * FEATURES + j];
      }
      total += expf(-0.5f * exponent);
    }
    density[i] = total;
  }
}
