// What the tests of the kernels' C library share with their kernels.
#pragma once

#include <stdint.h>

struct atomic_totals {
  uint64_t wide_sum, wide_maximum;
  double double_sum;
  float float_sum;
  uint32_t narrow_sum, bits, swapped, from_local;
  int32_t minimum;
  uint16_t half_words[2];
  uint8_t bytes[4];
};

// The arguments of one printf, which the host gives to its own as well.
#define EVERY_CONVERSION                                                                           \
  "%d %i %u %5d|%-5d|%+d %05d %x %#X %#o %hhd %hu %ld %llu %zu %c %% %f %.3e %10.2g %a %G "        \
  "%s|%8s|%-8s|%.3s|%*d|%.*f|%.*s|%p\n",                                                           \
      -1, INT32_MIN, UINT32_MAX, 42, 42, 42, -42, 0xbeefU, 0xbeefU, 8U, (signed char)-3,           \
      (unsigned short)65535, -5000000000L, 18000000000000000000ULL, sizeof(double), 'z', 1.5,      \
      12345.678, 0.000123, 0.75, 1e100, "a string of more than one word", "right", "left",         \
      "clipped", -4, 7, 2, 3.14159, 8, "exactly8 and more", (void *)0x1234
