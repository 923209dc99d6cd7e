// A loop that ends on the item's own data.
#include "portable.h"

KERNEL void mandelbrot(GLOBAL int *counts, int width, int height, int limit) {
  int column = INDEX(0), row = INDEX(1);
  if (column >= width || row >= height)
    return;
  float cx = -2.0f + 2.75f * (float)column / (float)width;
  float cy = -1.25f + 2.5f * (float)row / (float)height;
  float x = 0, y = 0;
  int count = 0;
  while (count < limit && x * x + y * y < 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    count++;
  }
  counts[row * width + column] = count;
}
