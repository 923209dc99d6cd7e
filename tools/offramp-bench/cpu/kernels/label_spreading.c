// A step of finding a graph's components: short, uneven loops that are full of gathers.
#include "portable.h"

KERNEL void label_spreading(GLOBAL int *next, GLOBAL const int *starts,
                            GLOBAL const int *neighbours, GLOBAL const int *labels, int nodes) {
  int node = INDEX(0);
  if (node >= nodes)
    return;
  int least = labels[node], end = starts[node + 1];
  for (int edge = starts[node]; edge < end; edge++) {
    int label = labels[neighbours[edge]];
    if (label < least)
      least = label;
  }
  next[node] = least;
}
