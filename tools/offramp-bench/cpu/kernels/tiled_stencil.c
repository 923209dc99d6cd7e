// A five-point stencil, whose edge items fetch the tile's halo.
#include "portable.h"

enum { TILE = 16 };

KERNEL void tiled_stencil(GLOBAL float *out, GLOBAL const float *a, unsigned n) {
  LOCAL(float tile[TILE + 2][TILE + 2]);
  unsigned x = ITEM(0) + 1, y = ITEM(1) + 1, column = INDEX(0), row = INDEX(1);
  unsigned i = row * n + column;
  tile[y][x] = a[i];
  if (x == 1)
    tile[y][0] = column > 0 ? a[i - 1] : 0;
  if (x == TILE)
    tile[y][TILE + 1] = column + 1 < n ? a[i + 1] : 0;
  if (y == 1)
    tile[0][x] = row > 0 ? a[i - n] : 0;
  if (y == TILE)
    tile[TILE + 1][x] = row + 1 < n ? a[i + n] : 0;
  BARRIER();
  out[i] = 0.2f * (tile[y][x] + tile[y][x - 1] + tile[y][x + 1] + tile[y - 1][x] + tile[y + 1][x]);
}
