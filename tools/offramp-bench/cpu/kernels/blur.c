// A convolution whose indices are clamped at the image's edges.
#include "portable.h"

KERNEL void blur(GLOBAL float *out, GLOBAL const float *image, GLOBAL const float *weights,
                 int width, int height, int radius) {
  int x = INDEX(0), y = INDEX(1);
  if (x >= width || y >= height)
    return;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++) {
    for (int dx = -radius; dx <= radius; dx++) {
      int column = min(max(x + dx, 0), width - 1), row = min(max(y + dy, 0), height - 1);
      sum += image[row * width + column] * weights[(dy + radius) * (2 * radius + 1) + dx + radius];
    }
  }
  out[y * width + x] = sum;
}
