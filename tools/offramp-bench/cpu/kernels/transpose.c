// A matrix transposed through a padded tile.
#include "portable.h"

enum { TILE = 32, ROWS = 8 };

KERNEL void transpose(GLOBAL float *out, GLOBAL const float *in, int side) {
  LOCAL(float tile[TILE][TILE + 1]);
  int x = ITEM(0), y = ITEM(1), left = GROUP(0) * TILE, top = GROUP(1) * TILE;
  for (int k = 0; k < TILE; k += ROWS)
    tile[y + k][x] = in[(top + y + k) * side + left + x];
  BARRIER();
  for (int k = 0; k < TILE; k += ROWS)
    out[(left + y + k) * side + top + x] = tile[x][y + k];
}
