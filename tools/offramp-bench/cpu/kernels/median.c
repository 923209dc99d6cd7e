// A median filter, by an insertion sort of a private array.
#include "portable.h"

KERNEL void median(GLOBAL float *out, GLOBAL const float *in, int width, int height) {
  int x = INDEX(0), y = INDEX(1), count = 0;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
    return;
  float window[9];
  for (int j = -1; j <= 1; j++)
    for (int i = -1; i <= 1; i++)
      window[count++] = in[(y + j) * width + x + i];
  for (int k = 1; k < 9; k++) {
    float value = window[k];
    int place = k;
    for (; place > 0 && window[place - 1] > value; place--)
      window[place] = window[place - 1];
    window[place] = value;
  }
  out[y * width + x] = window[4];
}
