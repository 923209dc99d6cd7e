// The bytes that a two-dimensional copy or fill touches on one side.
#pragma once

#include "base/range_map.h"

// `height` rows of `width` bytes, each `pitch` after the last. Rows do not overlap.
struct rows {
  uintptr_t begin;
  size_t width, height, pitch;
};

static inline struct range rows_at(struct rows rows, size_t row) {
  uintptr_t begin = rows.begin + row * rows.pitch;
  return (struct range){begin, begin + rows.width};
}

// From the first byte to the last, with the gaps.
static inline struct range rows_span(struct rows rows) {
  return (struct range){rows.begin, rows_at(rows, rows.height - 1).end};
}

static inline bool rows_equal(struct rows a, struct rows b) {
  return a.begin == b.begin && a.width == b.width && a.height == b.height && a.pitch == b.pitch;
}

// Whether they share a byte. Rows lie in ascending order, so the two lists are walked together.
static inline bool rows_overlap(struct rows a, struct rows b) {
  if (!range_overlaps(rows_span(a), rows_span(b)))
    return false;
  for (size_t i = 0, j = 0; i < a.height && j < b.height;) {
    struct range x = rows_at(a, i), y = rows_at(b, j);
    if (range_overlaps(x, y))
      return true;
    *(x.begin < y.begin ? &i : &j) += 1;
  }
  return false;
}
