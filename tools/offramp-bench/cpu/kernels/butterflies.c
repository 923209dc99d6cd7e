// One pass of a Fourier transform over pairs of real and imaginary parts.
#include "portable.h"

KERNEL void butterflies(GLOBAL float *out, GLOBAL const float *in, int pairs, int span) {
  int i = INDEX(0), k = i & (span - 1), j = (i - k) * 2 + k;
  float angle = -3.14159265f * (float)k / (float)span, c = cosf(angle), s = sinf(angle);
  float re = in[2 * (i + pairs)] * c - in[2 * (i + pairs) + 1] * s;
  float im = in[2 * (i + pairs)] * s + in[2 * (i + pairs) + 1] * c;
  float first_re = in[2 * i], first_im = in[2 * i + 1];
  out[2 * j] = first_re + re;
  out[2 * j + 1] = first_im + im;
  out[2 * (j + span)] = first_re - re;
  out[2 * (j + span) + 1] = first_im - im;
}
