// Partial dot products, which one item of each group adds up in a loop.
#include "portable.h"

KERNEL void dot_product(GLOBAL float *partial, GLOBAL const float *a, GLOBAL const float *b,
                        int n) {
  LOCAL(float products[256]);
  int item = ITEM(0), i = INDEX(0);
  float sum = i < n ? a[i] * b[i] : 0;
  products[item] = sum;
  BARRIER();
  if (item == 0) {
    for (int k = 1; k < (int)ITEMS(0); k++)
      sum += products[k];
    partial[GROUP(0)] = sum;
  }
}
