// Each group's exclusive prefix sums, by a sweep up a tree in local memory and one down it.
#include "portable.h"

KERNEL void tree_scan(GLOBAL unsigned *out, GLOBAL const unsigned *in) {
  LOCAL(unsigned tree[512]);
  int item = ITEM(0), count = 2 * ITEMS(0), first = GROUP(0) * count, step = 1;
  tree[2 * item] = in[first + 2 * item];
  tree[2 * item + 1] = in[first + 2 * item + 1];
  for (int width = count / 2; width > 0; width /= 2, step *= 2) {
    BARRIER();
    if (item < width)
      tree[step * (2 * item + 2) - 1] += tree[step * (2 * item + 1) - 1];
  }
  if (item == 0)
    tree[count - 1] = 0;
  for (int width = 1; width < count; width *= 2) {
    step /= 2;
    BARRIER();
    if (item < width) {
      int left = step * (2 * item + 1) - 1, right = step * (2 * item + 2) - 1;
      unsigned held = tree[left];
      tree[left] = tree[right];
      tree[right] += held;
    }
  }
  BARRIER();
  out[first + 2 * item] = tree[2 * item];
  out[first + 2 * item + 1] = tree[2 * item + 1];
}
