// Pixels of three bytes become one.
#include "portable.h"

KERNEL void grey(GLOBAL unsigned char *out, GLOBAL const unsigned char *in, int width, int height) {
  int x = INDEX(0), y = INDEX(1);
  if (x < width && y < height) {
    int at = y * width + x;
    out[at] = (unsigned char)((77 * in[3 * at] + 150 * in[3 * at + 1] + 29 * in[3 * at + 2]) >> 8);
  }
}
