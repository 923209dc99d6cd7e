// A step of Gaussian elimination in tiny groups, whose x runs down the columns.
#include "portable.h"

KERNEL void elimination(GLOBAL float *out, GLOBAL const float *in, int size, int pivot) {
  int row = INDEX(0) + pivot + 1, column = INDEX(1) + pivot;
  if (row >= size || column >= size)
    return;
  out[row * size + column] =
      in[row * size + column] - in[row * size + pivot] * in[pivot * size + column];
}
