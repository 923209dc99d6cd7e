// A step of the Gray-Scott model on a torus, with indices that wrap.
#include "portable.h"

KERNEL void reaction_diffusion(GLOBAL float *next, GLOBAL const float *u, GLOBAL const float *v,
                               int width, int height) {
  int x = INDEX(0), y = INDEX(1);
  if (x < width && y < height) {
    int west = y * width + (x == 0 ? width - 1 : x - 1),
        east = y * width + (x == width - 1 ? 0 : x + 1);
    int north = (y == 0 ? height - 1 : y - 1) * width + x,
        south = (y == height - 1 ? 0 : y + 1) * width + x;
    int at = y * width + x;
    float a = u[at], b = v[at], reaction = a * b * b;
    next[at] =
        a + 0.16f * (u[west] + u[east] + u[north] + u[south] - 4 * a) - reaction + 0.035f * (1 - a);
    next[width * height + at] =
        b + 0.08f * (v[west] + v[east] + v[north] + v[south] - 4 * b) + reaction - 0.1f * b;
  }
}
