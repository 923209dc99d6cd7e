// Turns an image, so that every read is a gather and some are left out.
#include "portable.h"

KERNEL void rotate_image(GLOBAL float *out, GLOBAL const float *in, int w, int h) {
  int x = INDEX(0), y = INDEX(1);
  float a = x - w / 2, b = y - h / 2;
  int u = (int)(a * 0.875f - b * 0.5f) + w / 2, v = (int)(a * 0.5f + b * 0.875f) + h / 2;
  out[y * w + x] = u >= 0 && u < w && v >= 0 && v < h ? in[v * w + u] : 0;
}
