// The fill kernel's arguments, and the work of one of its items.
#pragma once

#include "base/macros.h"

#include <stdint.h>

enum {
  // The group size. A fill of 256 MiB, 64: 92 us, 256: 90 us, 1,024: 93 us.
  CUDA_FILL_GROUP_ITEMS = 256,
  // A pattern of up to this size travels in the kernel's arguments, which can have 4 KiB. A short
  // fill with one of 3 KiB, 1 KiB: 16 us, 3 KiB: 3.8 us. Small patterns were no slower.
  CUDA_FILL_INLINE_PATTERN = 3 * KIB,
};

#define FILL_KERNEL_NAME "offramp_fill"
enum { FILL_VECTOR = 16 };

struct fill_shape {
  uint64_t target, pitch, width, height;
  uint64_t period; // the pattern's size
  // How many items share a row. Their vectors together are whole patterns, or cover the row.
  uint64_t columns;
};

struct fill_arguments {
  struct fill_shape shape;
  // A larger pattern is read from the start of the target.
  uint32_t pattern[CUDA_FILL_INLINE_PATTERN / sizeof(uint32_t)];
};

typedef uint8_t fill_vector __attribute__((vector_size(FILL_VECTOR), may_alias));

// The bytes of the aligned vectors in a column, for a row that starts `offset` bytes into a vector.
static inline fill_vector fill_vector_of(struct fill_shape shape, const uint8_t *pattern,
                                         uint64_t offset, uint64_t column) {
  uint64_t phase = ((column + shape.period) * FILL_VECTOR - offset) % shape.period;
  fill_vector bytes = {0};
  for (int i = 0; i < FILL_VECTOR; i++) {
    bytes[i] = pattern[phase];
    phase = phase + 1 == shape.period ? 0 : phase + 1;
  }
  return bytes;
}

// An item's stores are a whole number of patterns apart, so it works out one aligned vector and
// then only stores, also in further rows that are aligned alike. The first and the last vector of a
// row may stick out of it.
static inline void fill_column(struct fill_shape shape, const uint8_t *pattern, uint64_t column,
                               uint64_t first_row, uint64_t row_step) {
  fill_vector bytes = {0};
  for (uint64_t row = first_row, offset = FILL_VECTOR; row < shape.height; row += row_step) {
    uint64_t begin = shape.target + row * shape.pitch, end = begin + shape.width;
    if (offset != begin % FILL_VECTOR) {
      offset = begin % FILL_VECTOR;
      bytes = fill_vector_of(shape, pattern, offset, column);
    }
    for (uint64_t at = begin - offset + column * FILL_VECTOR; at < end;
         at += shape.columns * FILL_VECTOR) {
      if (at >= begin && at + FILL_VECTOR <= end) {
        *(fill_vector *)at = bytes;
        continue;
      }
      for (uint64_t byte = at < begin ? begin : at; byte < end && byte < at + FILL_VECTOR; byte++)
        *(uint8_t *)byte = pattern[(byte - begin) % shape.period];
    }
  }
}
