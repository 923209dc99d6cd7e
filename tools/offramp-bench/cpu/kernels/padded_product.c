// A sparse matrix by a vector, with rows padded to one length and stored by columns.
#include "portable.h"

KERNEL void padded_product(GLOBAL float *out, GLOBAL const int *columns, GLOBAL const float *values,
                           GLOBAL const float *vector, int rows, int length) {
  int row = INDEX(0);
  if (row >= rows)
    return;
  float sum = 0;
  for (int k = 0; k < length; k++) {
    float value = values[k * rows + row];
    if (value > 0.1f)
      sum += value * vector[columns[k * rows + row]];
  }
  out[row] = sum;
}
