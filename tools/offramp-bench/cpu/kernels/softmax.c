// The softmax of each row, scaled by its length. Warps take the rows in turn, and shuffle.
#include "portable.h"

KERNEL void softmax(GLOBAL float *out, GLOBAL const float *in, int rows, int columns) {
  int lane = LANE(), lanes = LANES();
  for (int row = INDEX(0) / lanes; row < rows; row += GRID(0) / lanes) {
    GLOBAL const float *values = in + row * columns;
    float most = -1e30f, sum = 0;
    for (int column = lane; column < columns; column += lanes)
      most = fmaxf(most, values[column]);
    for (int offset = lanes / 2; offset > 0; offset /= 2)
      most = fmaxf(most, SHUFFLE(most, lane ^ offset));
    for (int column = lane; column < columns; column += lanes)
      sum += expf(values[column] - most);
    for (int offset = lanes / 2; offset > 0; offset /= 2)
      sum += SHUFFLE(sum, lane ^ offset);
    float scale = (float)columns / sum;
    for (int column = lane; column < columns; column += lanes)
      out[row * columns + column] = expf(values[column] - most) * scale;
  }
}
