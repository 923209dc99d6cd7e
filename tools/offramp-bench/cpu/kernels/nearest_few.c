// The distance to each point's kth nearest, from a sorted private list that seldom changes.
#include "portable.h"

KERNEL void nearest_few(GLOBAL float *out, GLOBAL const float *queries, GLOBAL const float *points,
                        int count, int point_count, int k) {
  int i = INDEX(0);
  if (i >= count)
    return;
  float best[32], x = queries[3 * i], y = queries[3 * i + 1], z = queries[3 * i + 2];
  for (int j = 0; j < k; j++)
    best[j] = 1e30f;
  for (int p = 0; p < point_count; p++) {
    float a = points[3 * p] - x, b = points[3 * p + 1] - y, c = points[3 * p + 2] - z;
    float distance = a * a + b * b + c * c;
    if (distance < best[k - 1]) {
      int place = k - 1;
      for (; place > 0 && best[place - 1] > distance; place--)
        best[place] = best[place - 1];
      best[place] = distance;
    }
  }
  out[i] = best[k - 1];
}
