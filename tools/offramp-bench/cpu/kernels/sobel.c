// The edges of an image of bytes, with indices that are clamped.
#include "portable.h"

static int pixel(GLOBAL const unsigned char *image, int x, int y, int width, int height) {
  x = x < 0 ? 0 : x >= width ? width - 1 : x;
  y = y < 0 ? 0 : y >= height ? height - 1 : y;
  return image[y * width + x];
}

KERNEL void sobel(GLOBAL unsigned char *edges, GLOBAL const unsigned char *image, int width,
                  int height) {
  int x = INDEX(0), y = INDEX(1);
  if (x >= width || y >= height)
    return;
  int across = 0, down = 0;
  for (int k = -1; k <= 1; k++) {
    int weight = k == 0 ? 2 : 1;
    across += weight * (pixel(image, x + 1, y + k, width, height) -
                        pixel(image, x - 1, y + k, width, height));
    down += weight *
            (pixel(image, x + k, y + 1, width, height) - pixel(image, x + k, y - 1, width, height));
  }
  edges[y * width + x] = (unsigned char)min(max(across, -across) + max(down, -down), 255);
}
