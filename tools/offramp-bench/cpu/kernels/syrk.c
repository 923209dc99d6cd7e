// A matrix by its own transpose, so that neighbouring items read different rows.
#include "portable.h"

KERNEL void syrk(GLOBAL float *c, GLOBAL const float *a, int n) {
  int j = INDEX(0), i = INDEX(1);
  if (i < n && j < n) {
    float s = 0;
    for (int k = 0; k < n; k++)
      s += a[i * n + k] * a[j * n + k];
    c[i * n + j] = s;
  }
}
