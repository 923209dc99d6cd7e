// A matrix by a vector, with an item for each row, so that neighbouring items read far apart.
#include "portable.h"

KERNEL void row_products(GLOBAL float *out, GLOBAL const float *matrix, GLOBAL const float *vector,
                         int rows, int columns) {
  int row = INDEX(0);
  if (row < rows) {
    float sum = 0;
    for (int column = 0; column < columns; column++)
      sum += matrix[row * columns + column] * vector[column];
    out[row] = sum;
  }
}
