// The cheapest way down a grid of costs. Groups overlap, and each step leaves fewer items valid.
#include "portable.h"

KERNEL void cheapest_paths(GLOBAL int *out, GLOBAL const int *costs, int columns, int steps) {
  LOCAL(int before[256]);
  LOCAL(int after[256]);
  int item = ITEM(0), start = (256 - 2 * steps) * (int)GROUP(0) - steps, x = start + item;
  int low = max(-start, 0), high = min(255, columns - 1 - start);
  int west = max(item - 1, low), east = min(item + 1, high), is_done = 0;
  if (x >= 0 && x < columns)
    before[item] = costs[x];
  BARRIER();
  for (int step = 0; step < steps; step++) {
    is_done = 0;
    if (item > step && item < 255 - step && item >= low && item <= high) {
      is_done = 1;
      after[item] =
          min(min(before[west], before[item]), before[east]) + costs[columns * (step + 1) + x];
    }
    BARRIER();
    if (is_done)
      before[item] = after[item];
    BARRIER();
  }
  if (is_done)
    out[x] = after[item];
}
