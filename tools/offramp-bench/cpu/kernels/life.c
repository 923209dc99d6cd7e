// A generation of Conway's game, in bytes, with indices that wrap at the edges.
#include "portable.h"

KERNEL void life(GLOBAL unsigned char *next, GLOBAL const unsigned char *cells, int width,
                 int height) {
  int x = INDEX(0), y = INDEX(1);
  int left = (x + width - 1) % width, right = (x + 1) % width;
  int up = (y + height - 1) % height, down = (y + 1) % height;
  int neighbours = cells[up * width + left] + cells[up * width + x] + cells[up * width + right] +
                   cells[y * width + left] + cells[y * width + right] + cells[down * width + left] +
                   cells[down * width + x] + cells[down * width + right];
  next[y * width + x] = neighbours == 3 || (neighbours == 2 && cells[y * width + x]);
}
