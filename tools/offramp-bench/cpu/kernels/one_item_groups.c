// A sum of vectors with one item in each group, as in a first program.
#include "portable.h"

KERNEL void one_item_groups(GLOBAL float *out, GLOBAL const float *a, GLOBAL const float *b,
                            int n) {
  int i = GROUP(0);
  out[i] = a[i] + b[i];
}
