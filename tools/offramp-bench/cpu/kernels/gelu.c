// An activation function, with a 64-bit index.
#include "portable.h"

KERNEL void gelu(GLOBAL float *out, GLOBAL const float *in, int n) {
  size_t i = (size_t)GROUP(0) * ITEMS(0) + ITEM(0);
  if (i < n) {
    float x = in[i] * 4 - 2;
    out[i] = 0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
  }
}
