// What the tests of C++ in kernels share with their kernels.
#pragma once

#include <stdint.h>

// Passed to a template by value: one that fits in registers, and one that does not.
struct small_offset {
  int16_t value[3];
};
struct large_offset {
  int32_t value[7];
};

struct fast_numbers {
  uint_fast8_t tiny;
  int_fast16_t small;
  uint_fast32_t medium;
  uint32_t last;
};
