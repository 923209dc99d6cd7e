// What the runtime and its own kernels agree on.
#pragma once

#include "support/tuning.h"

#include <stdint.h>

enum { TRANSFER_VECTOR = 16 };

// The grid has `row_step` rows of groups. Nothing needs to be aligned.
struct transfer_arguments {
  uint64_t target, target_pitch;
  uint64_t width, height;
  uint64_t row_items, row_step; // the grid's size in items
  // A fill's source is its pattern, repeated until it is a vector longer.
  uint64_t source, source_pitch;
  uint64_t pattern_size;
  uint64_t period; // a number of bytes that is whole vectors and whole patterns
};
