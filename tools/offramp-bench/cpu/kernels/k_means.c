// The nearest centre of each point: uniform loops that read the item's own record.
#include "portable.h"

KERNEL void k_means(GLOBAL int *nearest, GLOBAL const float *points, GLOBAL const float *centres,
                    int n, int centre_count, int features) {
  int i = INDEX(0);
  if (i >= n)
    return;
  float least = 1e30f;
  int best = 0;
  for (int c = 0; c < centre_count; c++) {
    float distance = 0;
    for (int j = 0; j < features; j++) {
      float difference = points[i * features + j] - centres[c * features + j];
      distance += difference * difference;
    }
    if (distance < least) {
      least = distance;
      best = c;
    }
  }
  nearest[i] = best;
}
