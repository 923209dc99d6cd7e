// Barriers, constructs for one thread, and locks.
#include "runtime.h"

#include <stdio.h>

INLINE void __kmpc_barrier(loc, int32_t gtid) {
  scope_wait(SCOPE_REGION);
  if (gtid == WHOLE_BLOCK_GTID)
    __gpu_sync_threads();
  else
    sync_team();
}

INLINE void __kmpc_flush(loc) {
  __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);
}

// offramp-cc adds a call of this to the program's own loops that may wait.
INLINE void wait_for_thread(void) __asm__(WAIT_FOR_THREAD);
INLINE void wait_for_thread(void) { let_others_run(); }

// Cancellation is off, as it is on the host by default.
INLINE int32_t __kmpc_cancel(loc, int32_t, int32_t) { return false; }
INLINE int32_t __kmpc_cancellationpoint(loc, int32_t, int32_t) { return false; }
INLINE int32_t __kmpc_cancel_barrier(loc location, int32_t gtid) {
  __kmpc_barrier(location, gtid);
  return false;
}

INLINE int32_t __kmpc_masked(loc, int32_t, int32_t filter) {
  return (int32_t)thread_number() == filter;
}
INLINE int32_t __kmpc_master(loc, int32_t) { return thread_number() == 0; }
INLINE int32_t __kmpc_single(loc, int32_t) { return thread_number() == 0; }
INLINE void __kmpc_end_masked(loc, int32_t) {}
INLINE void __kmpc_end_master(loc, int32_t) {}
INLINE void __kmpc_end_single(loc, int32_t) {}

void __kmpc_error(loc, int32_t severity, const char *message) {
  enum { WARNING = 1 };
  message = message ? message : "an error directive was reached";
  if (severity != WARNING)
    REFUSE(message);
  if (state() & LEVEL || thread_id() == main_thread_id())
    printf("OpenMP: warning: %s\n", message);
}

//===-- Critical regions --------------------------------------------------------------------===//

// clang lets the lanes of a warp come to a critical region one at a time, with these two.
INLINE uint64_t __kmpc_warp_active_thread_mask(void) { return __gpu_lane_mask(); }
INLINE void __kmpc_syncwarp(uint64_t mask) { __gpu_sync_lane(mask); }

// Fences, since NVIDIA's back end drops the order of some atomic operations.
INLINE static void acquire(void) {
  __scoped_atomic_thread_fence(__ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE);
}
INLINE static void release(void) {
  __scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}
#define LOAD(word) __scoped_atomic_load_n(word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define STORE(word, value)                                                                         \
  __scoped_atomic_store_n(word, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)

// flang lets lanes come to a critical region together, so offramp-cc calls this first. In step, the
// lane that won would wait for ever for those that lost.
void __offramp_omp_before_critical(void) {
  if (!let_others_run() && __builtin_popcountll(__gpu_lane_mask()) > 1)
    REFUSE("in this region, no two threads of an AMD wave come to a critical region together; see "
           "the link's warning");
}

// Threads enter in the order of their tickets. The lock has the one that is served, then the next.
void __kmpc_critical(loc, int32_t, uint32_t *lock) {
  uint32_t ticket = __scoped_atomic_fetch_add(lock + 1, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  while (LOAD(lock) != ticket)
    pause();
  acquire();
}

void __kmpc_critical_with_hint(loc location, int32_t gtid, uint32_t *lock, uint32_t) {
  __kmpc_critical(location, gtid, lock);
}

void __kmpc_end_critical(loc, int32_t, uint32_t *lock) {
  release();
  __scoped_atomic_fetch_add(lock, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

//===-- Locks -------------------------------------------------------------------------------===//

// A lock is a word: its owner's place in the grid, above how often the owner has set it.
enum { DEPTH_BITS = 22, DEPTH = (1 << DEPTH_BITS) - 1 };

static uint64_t own_place(void) { return (uint64_t)__gpu_block_id_x() * MAX_THREADS + thread_id(); }

// A thread's own stack has no atomic operations, and no other thread can reach it.
static uint64_t read_lock(uint64_t *lock) {
  return __gpu_is_ptr_private(lock) ? *lock : LOAD(lock);
}

static void write_lock(uint64_t *lock, uint64_t word) {
  if (__gpu_is_ptr_private(lock))
    *lock = word;
  else
    STORE(lock, word);
}

// Returns the new depth, or 0.
static int try_lock(uint64_t *lock, bool may_nest) {
  keep_generic();
  uint64_t word = read_lock(lock), first = own_place() << DEPTH_BITS | 1;
  if (word && may_nest && word >> DEPTH_BITS == own_place()) {
    write_lock(lock, word + 1);
    return (int)((word + 1) & DEPTH);
  }
  if (word)
    return 0;
  if (__gpu_is_ptr_private(lock))
    *lock = first;
  else if (!__scoped_atomic_compare_exchange_n(lock, &word, first, false, __ATOMIC_RELAXED,
                                               __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE))
    return 0;
  acquire();
  return 1;
}

static void set_lock(uint64_t *lock, bool may_nest) {
  while (!try_lock(lock, may_nest)) {
    if (let_others_run())
      continue;
    // The owner would stand still for as long as another lane of its wave waits.
    uint64_t word = read_lock(lock);
    if (word && (word >> DEPTH_BITS) / __gpu_num_lanes() == own_place() / __gpu_num_lanes())
      REFUSE("in this region, no two threads of an AMD wave compete for a lock; see the link's "
             "warning");
  }
}

static void unset_lock(uint64_t *lock) {
  keep_generic();
  uint64_t word = read_lock(lock);
  release();
  write_lock(lock, (word & DEPTH) > 1 ? word - 1 : 0);
}

#define LOCK_ROUTINES(kind, may_nest)                                                              \
  void omp_init_##kind(omp_##kind##_t *lock) { *(uint64_t *)lock = 0; }                            \
  void omp_init_##kind##_with_hint(omp_##kind##_t *lock, omp_lock_hint_t) {                        \
    omp_init_##kind(lock);                                                                         \
  }                                                                                                \
  void omp_destroy_##kind(omp_##kind##_t *) {}                                                     \
  void omp_set_##kind(omp_##kind##_t *lock) { set_lock((uint64_t *)lock, may_nest); }              \
  void omp_unset_##kind(omp_##kind##_t *lock) { unset_lock((uint64_t *)lock); }                    \
  int omp_test_##kind(omp_##kind##_t *lock) { return try_lock((uint64_t *)lock, may_nest); }

LOCK_ROUTINES(lock, false)
LOCK_ROUTINES(nest_lock, true)
