// A step of the lattice Boltzmann method on a torus, with cells of nine values and obstacles.
#include "portable.h"

KERNEL void lattice_flow(GLOBAL float *out, GLOBAL const float *in, GLOBAL const int *is_open,
                         int width, int height) {
  const int dx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  const int back[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
  int x = INDEX(0), y = INDEX(1), cell = y * width + x;
  float f[9], density = 0, u = 0, v = 0;
  for (int k = 0; k < 9; k++) {
    f[k] = in[9 * ((y - dy[k] + height) % height * width + (x - dx[k] + width) % width) + k];
    density += f[k];
    u += (float)dx[k] * f[k];
    v += (float)dy[k] * f[k];
  }
  if (!is_open[cell]) {
    for (int k = 0; k < 9; k++)
      out[9 * cell + k] = f[back[k]];
    return;
  }
  u /= density;
  v /= density;
  for (int k = 0; k < 9; k++) {
    float along = (float)dx[k] * u + (float)dy[k] * v, weight = k == 0  ? 4.f / 9
                                                                : k < 5 ? 1.f / 9
                                                                        : 1.f / 36;
    float balance =
        weight * density * (1 + 3 * along + 4.5f * along * along - 1.5f * (u * u + v * v));
    out[9 * cell + k] = f[k] + 1.7f * (balance - f[k]);
  }
}
