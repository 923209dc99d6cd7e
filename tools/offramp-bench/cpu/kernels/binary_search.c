// The place of each key in a sorted table: a loop of dependent gathers.
#include "portable.h"

KERNEL void binary_search(GLOBAL int *places, GLOBAL const unsigned *keys,
                          GLOBAL const unsigned *table, int n, int length) {
  int i = INDEX(0);
  if (i >= n)
    return;
  unsigned key = keys[i];
  int low = 0, high = length;
  while (low < high) {
    int middle = (low + high) / 2;
    if (table[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  places[i] = low;
}
