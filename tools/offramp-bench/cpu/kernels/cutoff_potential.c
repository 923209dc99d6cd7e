// The potential of the atoms within a radius: a varying test inside nested uniform loops.
#include "portable.h"

KERNEL void cutoff_potential(GLOBAL float *potential, GLOBAL const float *atoms, int side, int bins,
                             int bin_size) {
  int column = INDEX(0), row = INDEX(1);
  float x = (float)column / (float)side, y = (float)row / (float)side, sum = 0;
  const float cutoff = 0.25f; // squared
  for (int bin = 0; bin < bins; bin++) {
    for (int k = 0; k < bin_size; k++) {
      GLOBAL const float *atom = atoms + 4 * (bin * bin_size + k);
      float dx = atom[0] - x, dy = atom[1] - y, dz = 0.1f + 0.2f * atom[2];
      float squared = dx * dx + dy * dy + dz * dz;
      if (squared < cutoff) {
        float fade = 1.0f - squared / cutoff;
        sum += atom[3] * fade * fade / sqrtf(squared);
      }
    }
  }
  potential[row * side + column] = sum;
}
