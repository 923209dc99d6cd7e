// A matrix product with a block of sums for each item: a private array under constant loops.
#include "portable.h"

enum { TILE = 64, DEPTH = 8, SIDE = 16, WORK = TILE / SIDE };

KERNEL void blocked_product(GLOBAL float *c, GLOBAL const float *a, GLOBAL const float *b, int n) {
  LOCAL(float left[DEPTH][TILE]);
  LOCAL(float right[DEPTH][TILE]);
  int x = ITEM(0), y = ITEM(1), item = y * SIDE + x;
  int first_column = GROUP(0) * TILE, first_row = GROUP(1) * TILE;
  float sums[WORK][WORK] = {{0}};
  for (int start = 0; start < n; start += DEPTH) {
    for (int at = item; at < DEPTH * TILE; at += SIDE * SIDE) {
      left[at % DEPTH][at / DEPTH] = a[(first_row + at / DEPTH) * n + start + at % DEPTH];
      right[at / TILE][at % TILE] = b[(start + at / TILE) * n + first_column + at % TILE];
    }
    BARRIER();
    for (int k = 0; k < DEPTH; k++)
      for (int i = 0; i < WORK; i++)
        for (int j = 0; j < WORK; j++)
          sums[i][j] += left[k][y + i * SIDE] * right[k][x + j * SIDE];
    BARRIER();
  }
  for (int i = 0; i < WORK; i++)
    for (int j = 0; j < WORK; j++)
      c[(first_row + y + i * SIDE) * n + first_column + x + j * SIDE] = sums[i][j];
}
