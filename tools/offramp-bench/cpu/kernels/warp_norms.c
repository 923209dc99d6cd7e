// The length of each row of a matrix: shuffles within warps, and then across them.
#include "portable.h"

static float warp_sum(float value) {
  for (unsigned offset = LANES() / 2; offset > 0; offset /= 2)
    value += SHUFFLE(value, LANE() ^ offset);
  return value;
}

KERNEL void warp_norms(GLOBAL float *norms, GLOBAL const float *matrix, int columns) {
  LOCAL(float sums[128]);
  int item = ITEM(0), items = ITEMS(0), row = GROUP(0);
  float sum = 0;
  for (int column = item; column < columns; column += items) {
    float value = matrix[row * columns + column];
    sum += value * value;
  }
  sum = warp_sum(sum);
  if (LANE() == 0)
    sums[item / LANES()] = sum;
  BARRIER();
  sum = 0;
  for (unsigned warp = LANE(); warp < items / LANES(); warp += LANES())
    sum += sums[warp];
  sum = warp_sum(sum);
  if (item == 0)
    norms[row] = sqrtf(sum);
}
