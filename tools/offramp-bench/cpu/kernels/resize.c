// Enlarges an image of bytes, between the four nearest pixels.
#include "portable.h"

KERNEL void resize(GLOBAL float *out, GLOBAL const unsigned char *in, int width, int height,
                   int old_width, int old_height) {
  int x = INDEX(0), y = INDEX(1);
  if (x >= width || y >= height)
    return;
  float across = (float)x * 0.625f, down = (float)y * 0.8125f;
  int left = (int)floorf(across), top = (int)floorf(down);
  int right = min(left + 1, old_width - 1), bottom = min(top + 1, old_height - 1);
  float a = across - (float)left, b = down - (float)top;
  out[y * width + x] =
      (1 - b) * ((1 - a) * in[top * old_width + left] + a * in[top * old_width + right]) +
      b * ((1 - a) * in[bottom * old_width + left] + a * in[bottom * old_width + right]);
}
