// A layer of a network, with a sum for each filter: a private array under constant loops.
#include "portable.h"

enum { FILTERS = 8, WINDOW = 3 };

KERNEL void convolution_layer(GLOBAL float *out, GLOBAL const float *in,
                              GLOBAL const float *weights, int side, int channels) {
  int x = INDEX(0), y = INDEX(1), padded = side + WINDOW - 1;
  if (x >= side || y >= side)
    return;
  float sums[FILTERS] = {0};
  for (int channel = 0; channel < channels; channel++) {
    for (int dy = 0; dy < WINDOW; dy++) {
      for (int dx = 0; dx < WINDOW; dx++) {
        float value = in[(channel * padded + y + dy) * padded + x + dx] - 0.5f;
        for (int f = 0; f < FILTERS; f++)
          sums[f] += value * weights[((f * channels + channel) * WINDOW + dy) * WINDOW + dx];
      }
    }
  }
  for (int f = 0; f < FILTERS; f++)
    out[(f * side + y) * side + x] = fmaxf(sums[f], 0.0f);
}
