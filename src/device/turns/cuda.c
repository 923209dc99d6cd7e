// How the lanes of a CUDA kernel wait for each other off NVIDIA. A mask of 32 bits is a warp's, and
// one of 64 is the wave's, which may hold two warps.
#include "rounds.h"

[[noreturn]] void __assert_fail(const char *, const char *, unsigned, const char *);

static INLINE uint32_t warp_start(void) {
  return __gpu_num_lanes() > 32 ? __gpu_lane_id() & 32 : 0;
}
static INLINE uint32_t in_warp(uint64_t lanes) { return (uint32_t)(lanes >> warp_start()); }
static INLINE uint32_t read_lane(uint32_t lane, uint32_t value) {
  return __gpu_shuffle_idx_u32(UINT64_MAX, lane, value, 32);
}

// The member after this lane, going round. If each member finds its own mask there, all have it.
static INLINE uint32_t next_member(uint32_t members) {
  uint32_t own = __gpu_lane_id() & 31, later = members & ~1U << own;
  return members ? (uint32_t)__builtin_ctz(later ? later : members) : own;
}

INLINE uint32_t __turns_start(uint32_t, uint32_t, uint32_t) { return 0; }
INLINE bool __turns_has_odd_rows(void) { return __gpu_num_threads_x() % 32; }

// These two are like __turns_misses_any, for the lanes of a mask.
INLINE bool __turns_misses_named(uint64_t lanes, uint32_t mask) {
  return lanes_that(mask & in_warp(lanes & ~__gpu_lane_mask()));
}
INLINE bool __turns_misses_partners(uint64_t lanes, uint32_t mask) {
  uint32_t members = mask & in_warp(lanes);
  bool has_other_mask = read_lane(next_member(members), mask) != mask;
  return lanes_that(has_other_mask | !!(members & ~in_warp(__gpu_lane_mask())));
}

// Whether all of `members` wait as this lane does.
static INLINE bool have_come(uint32_t members, uint32_t mask, enum turn_kind kind) {
  uint32_t next = next_member(members);
  bool is_alike = (read_lane(next, mask) == mask) & (read_lane(next, kind) == kind);
  return !(members & ~in_warp(lanes_that(is_alike))) & is_alike & (kind != TURN_BARRIER);
}

INLINE void __turns_fail(const struct turn_places *places, uint32_t stop) {
  __assert_fail(places->rule, places->of_stop[stop].file, places->of_stop[stop].line,
                places->function);
}

static INLINE bool meet(struct turn *own, const struct turn_places *places) {
  const struct turn at = *own;
  uint64_t away = lanes_that(at.kind != TURN_BARRIER);
  if (!away) {
    __gpu_sync_threads();
    return true;
  }
  uint32_t members = at.mask & in_warp(__gpu_lane_mask());
  bool goes_on = have_come(members, at.mask, at.kind);
  // NVIDIA's rules would let no lane go on. But kernels get by there with a mask that names lanes
  // at a barrier, or with a __syncwarp that some lanes skip.
  if (!lanes_that(goes_on)) {
    members &= in_warp(away);
    goes_on = have_come(members, at.mask, at.kind) | (at.kind == TURN_WAIT);
  }
  if (!lanes_that(goes_on) & (at.kind != TURN_BARRIER))
    __turns_fail(places, at.stop);
  uint32_t votes = members & in_warp(lanes_that(at.value));
  uint32_t read = read_lane(at.source, at.value) & -(members >> at.source & 1);
  own->value = !goes_on ? at.value : at.kind == TURN_VOTE ? votes : read;
  return goes_on;
}
