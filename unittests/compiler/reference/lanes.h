// The lane functions of <gpuintrin.h> as the manual words them, each a loop over what the lanes
// gave.
#pragma once

// No lanes are promised to run together.
static inline uint64_t __gpu_lane_mask(void) { return (uint64_t)1 << __gpu_lane_id(); }
static inline uint64_t __gpu_first_lane_id(uint64_t mask) { return __builtin_ctzll(mask); }
static inline _Bool __gpu_is_first_in_lane(uint64_t mask) {
  return __gpu_lane_id() == __gpu_first_lane_id(mask);
}

static inline void __gpu_sync_lane(uint64_t mask) { meet_lanes(mask, 0, (uint64_t[64]){0}); }

// The lanes that gave `wanted`.
static inline uint64_t lanes_that_give(uint64_t mask, uint64_t value, uint64_t wanted,
                                       uint64_t *out_members) {
  uint64_t values[64], found = 0;
  *out_members = meet_lanes(mask, value, values);
  for (int lane = 0; lane < 64; lane++)
    found |= (uint64_t)(values[lane] == wanted) << lane;
  return found & *out_members;
}

static inline uint64_t __gpu_ballot(uint64_t mask, _Bool holds) {
  return lanes_that_give(mask, holds, 1, &(uint64_t){0});
}

#define DEFINE_MATCHES(type, suffix)                                                               \
  static inline uint64_t __gpu_match_any_##suffix(uint64_t mask, type x) {                         \
    return lanes_that_give(mask, x, x, &(uint64_t){0});                                            \
  }                                                                                                \
  static inline uint64_t __gpu_match_all_##suffix(uint64_t mask, type x) {                         \
    uint64_t members, alike = lanes_that_give(mask, x, x, &members);                               \
    return alike == members ? members : 0;                                                         \
  }
DEFINE_MATCHES(uint32_t, u32)
DEFINE_MATCHES(uint64_t, u64)

// A sum of floats is the device's only if it is exact.
#define DEFINE_LANE_FUNCTIONS(type, suffix)                                                        \
  static inline type sum_of_lanes_##suffix(uint64_t mask, type x, uint32_t first, uint32_t last) { \
    union {                                                                                        \
      uint64_t bits;                                                                               \
      type value;                                                                                  \
    } word = {0};                                                                                  \
    uint64_t values[64];                                                                           \
    word.value = x;                                                                                \
    meet_lanes(mask, word.bits, values);                                                           \
    word.bits = values[first];                                                                     \
    type sum = word.value;                                                                         \
    for (uint32_t lane = first + 1; lane <= last; lane++) {                                        \
      word.bits = values[lane];                                                                    \
      sum += word.value;                                                                           \
    }                                                                                              \
    return sum;                                                                                    \
  }                                                                                                \
  static inline type __gpu_read_first_lane_##suffix(uint64_t mask, type x) {                       \
    return sum_of_lanes_##suffix(mask, x, __builtin_ctzll(mask), 0);                               \
  }                                                                                                \
  static inline type __gpu_shuffle_idx_##suffix(uint64_t mask, uint32_t index, type x,             \
                                                uint32_t width) {                                  \
    width = width < __gpu_num_lanes() ? width : __gpu_num_lanes();                                 \
    return sum_of_lanes_##suffix(mask, x, __gpu_lane_id() / width * width + index % width, 0);     \
  }                                                                                                \
  static inline type __gpu_lane_scan_##suffix(uint64_t mask, type x) {                             \
    return sum_of_lanes_##suffix(mask, x, 0, __gpu_lane_id());                                     \
  }                                                                                                \
  static inline type __gpu_lane_sum_##suffix(uint64_t mask, type x) {                              \
    return sum_of_lanes_##suffix(mask, x, 0, 63);                                                  \
  }
DEFINE_LANE_FUNCTIONS(uint32_t, u32)
DEFINE_LANE_FUNCTIONS(uint64_t, u64)
DEFINE_LANE_FUNCTIONS(float, f32)
DEFINE_LANE_FUNCTIONS(double, f64)
