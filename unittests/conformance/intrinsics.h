// What the tests of <gpuintrin.h> share with their kernels.
#pragma once

#include <stdint.h>

enum { SHUFFLE_WIDTHS = 3, EXIT_ITEMS = 100 };

// X(type, suffix) for each type that the lane functions take.
#define LANE_TYPES(X) X(uint32_t, u32) X(uint64_t, u64) X(float, f32) X(double, f64)

// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot have any
#define LANE_FIELDS(type, suffix)                                                                  \
  struct {                                                                                         \
    type given, first, shuffled[SHUFFLE_WIDTHS], scan, sum;                                        \
  } suffix;
// NOLINTEND(bugprone-macro-parentheses)

// One item's inputs and results. The lanes of a warp that have the same team make their calls
// together, all teams at once, and those of team 0 make none.
struct lane_record {
  uint32_t team, vote, index;
  uint64_t key;
  LANE_TYPES(LANE_FIELDS)
  uint32_t lanes, lane, is_first, from_next;
  uint64_t mask, running, first_lane, ballot, any_u32, any_u64, all_u32, all_u64;
};
#undef LANE_FIELDS

// The whole warp, and two shorter runs of it.
static inline uint32_t shuffle_width(uint32_t which, uint32_t lanes) {
  uint32_t width = which == 0 ? lanes : which == 1 ? 16 : 4;
  return width < lanes ? width : lanes;
}
