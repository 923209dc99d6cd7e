// A forest of decision trees. Each step's address comes from the last step's data.
#include "portable.h"

KERNEL void tree_walk(GLOBAL int *out, GLOBAL const float *x, GLOBAL const int *feature,
                      GLOBAL const float *limit, int n, int trees) {
  int i = INDEX(0), s = 0;
  if (i >= n)
    return;
  for (int t = 0; t < trees; t++) {
    int node = 1;
    while (node < 1024)
      node = 2 * node + (x[i * 16 + feature[t * 1024 + node]] > limit[t * 1024 + node]);
    s += node;
  }
  out[i] = s;
}
