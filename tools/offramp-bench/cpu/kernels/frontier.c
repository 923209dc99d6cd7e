// A level of a breadth-first search, in which few items have anything to do.
#include "portable.h"

KERNEL void frontier(GLOBAL int *reached, GLOBAL const int *starts, GLOBAL const int *neighbours,
                     GLOBAL const int *levels, int nodes) {
  int node = INDEX(0);
  if (node < nodes && levels[node] == 5)
    for (int edge = starts[node]; edge < starts[node + 1]; edge++)
      if (levels[neighbours[edge]] > 5)
        reached[neighbours[edge]] = 6;
}
