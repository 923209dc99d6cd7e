// A vector by a matrix, an item to a column: a uniform loop with a light body.
#include "portable.h"

KERNEL void column_products(GLOBAL float *out, GLOBAL const float *matrix,
                            GLOBAL const float *vector, int columns, int rows) {
  int column = INDEX(0);
  if (column < columns) {
    float sum = 0;
    for (int row = 0; row < rows; row++)
      sum += vector[row] * matrix[row * columns + column];
    out[column] = sum;
  }
}
