// How the lanes of a kernel take turns, whatever they wait for. offramp-cc's warps/turns.c builds
// the calls. The file that includes this one says who goes on in each round.
#pragma once

#include "turns.h"

#include <gpuintrin.h>

#define INLINE __attribute__((always_inline))

static INLINE uint64_t lanes_that(bool holds) { return __gpu_ballot(UINT64_MAX, holds); }

INLINE uint64_t __turns_running_lanes(void) { return __gpu_lane_mask(); }

// Gives back `waits`, but by way of all the lanes.
INLINE bool __turns_join(uint32_t waits) { return lanes_that(waits) >> __gpu_lane_id() & 1; }

// It answers alike for all the lanes that call it together. `lanes` are those that the wave began
// with, so one that has returned counts as missing.
INLINE bool __turns_misses_any(uint64_t lanes) { return lanes_that(lanes != __gpu_lane_mask()); }

// Carries out the calls whose lanes have all come. Returns whether this lane goes on.
static INLINE bool meet(struct turn *own, const struct turn_places *places);

// All the lanes that have not ended call this together. A lane operation ends each round, so no
// pass can make a loop of the waiting lanes alone.
INLINE void __turns_take(struct turn *own, void (*copy)(struct turn *),
                         const struct turn_places *places) {
  __gpu_sync_lane(UINT64_MAX);
  do {
    if (meet(own, places))
      copy(own);
    __gpu_sync_lane(UINT64_MAX);
  } while (own->kind != TURN_END);
}
