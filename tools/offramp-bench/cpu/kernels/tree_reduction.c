// A sum for each group: short phases between barriers.
#include "portable.h"

KERNEL void tree_reduction(GLOBAL float *out, GLOBAL const float *a, unsigned n) {
  LOCAL(float sums[256]);
  unsigned item = ITEM(0), i = INDEX(0);
  sums[item] = i < n ? a[i] : 0;
  BARRIER();
  for (unsigned stride = ITEMS(0) / 2; stride > 0; stride /= 2) {
    if (item < stride)
      sums[item] += sums[item + stride];
    BARRIER();
  }
  if (item == 0)
    out[GROUP(0)] = sums[0];
}
