// What work_groups.cpp and its tests agree on.
#pragma once

#include <stdint.h>

struct padded {
  double real;
  uint8_t tag; // and then padding
};

struct three_bytes {
  uint8_t at[3];
};

struct mixed_arguments {
  uint64_t *out;
  uint8_t small;
  struct padded padded;
  uint16_t medium;
  struct three_bytes bytes;
  uint32_t last; // and then padding
};
