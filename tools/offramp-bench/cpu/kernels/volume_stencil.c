// Diffusion in a volume. Each item walks along z, and keeps three values as it goes.
#include "portable.h"

KERNEL void volume_stencil(GLOBAL float *out, GLOBAL const float *in, int width, int height,
                           int depth) {
  int x = INDEX(0), y = INDEX(1), plane = width * height, at = y * width + x;
  int west = x == 0 ? at : at - 1, east = x == width - 1 ? at : at + 1;
  int north = y == 0 ? at : at - width, south = y == height - 1 ? at : at + width;
  float below = in[at], here = below;
  for (int z = 0; z < depth; z++) {
    float above = z + 1 < depth ? in[at + plane] : here;
    out[at] = 0.4f * here + 0.1f * (in[west] + in[east] + in[north] + in[south] + below + above);
    below = here;
    here = above;
    at += plane, west += plane, east += plane, north += plane, south += plane;
  }
}
