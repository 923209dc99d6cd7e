// Normalises a row in each group. Its reduction picks items by a remainder.
#include "portable.h"

KERNEL void layer_norm(GLOBAL float *out, GLOBAL const float *in, GLOBAL const float *weights,
                       int columns) {
  LOCAL(float sums[256]);
  LOCAL(float squares[256]);
  unsigned item = ITEM(0);
  GLOBAL const float *row = in + GROUP(0) * columns;
  float sum = 0, square = 0;
  for (int column = item; column < columns; column += ITEMS(0)) {
    sum += row[column];
    square += row[column] * row[column];
  }
  sums[item] = sum;
  squares[item] = square;
  BARRIER();
  for (unsigned step = 1; step < ITEMS(0); step *= 2) {
    if (item % (2 * step) == 0) {
      sums[item] += sums[item + step];
      squares[item] += squares[item + step];
    }
    BARRIER();
  }
  float mean = sums[0] / (float)columns;
  float scale = 1 / sqrtf(squares[0] / (float)columns - mean * mean + 1e-5f);
  for (int column = item; column < columns; column += ITEMS(0))
    out[GROUP(0) * columns + column] = (row[column] - mean) * scale * weights[column];
}
