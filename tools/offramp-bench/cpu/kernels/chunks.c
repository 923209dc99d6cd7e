// Each item has a long stretch of its own, as code for CPUs has it.
#include "portable.h"

KERNEL void chunks(GLOBAL float *out, GLOBAL const float *in, int each) {
  int first = INDEX(0) * each;
  for (int i = first; i < first + each; i++)
    out[i] = in[i] * in[i] + 1;
}
