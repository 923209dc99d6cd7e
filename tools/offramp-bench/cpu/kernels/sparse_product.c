// A sparse matrix by a vector, an item to a row: short, uneven loops that are full of gathers.
#include "portable.h"

KERNEL void sparse_product(GLOBAL float *y, GLOBAL const int *starts, GLOBAL const int *columns,
                           GLOBAL const float *values, GLOBAL const float *x, int rows) {
  int row = INDEX(0);
  if (row < rows) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++)
      sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}
