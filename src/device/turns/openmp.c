// How OpenMP's threads in one AMD wave wait for each other.
#include "rounds.h"

// The stops that offramp-cc's warps/pauses.c adds.
INLINE void __turns_pause(void) { __gpu_thread_suspend(); }
INLINE void __turns_gather(void) {}

// Only reductions gather, and all the threads of a team run those. So once no lane pauses, those
// that gather are at the same stop, and the rest are at a barrier.
static INLINE bool meet(struct turn *own, const struct turn_places *) {
  enum turn_kind kind = own->kind;
  if (lanes_that(kind == TURN_PAUSE)) {
    __gpu_thread_suspend();
    return kind == TURN_PAUSE;
  }
  if (lanes_that(kind == TURN_GATHER))
    return kind == TURN_GATHER;
  __gpu_sync_threads();
  return true;
}
