// Shares the iterations of a loop among teams or threads. clang's loops count up in steps of one,
// and their bounds are inclusive.
#include "runtime.h"

enum schedule {
  STATIC_CHUNKED = 33,
  STATIC = 34,
  DYNAMIC = 35,
  GUIDED = 36,
  RUNTIME = 37,
  AUTO = 38,
  ORDERED = 32, // added to those above
  DISTRIBUTE_CHUNKED = 91,
  DISTRIBUTE = 92,
  OVER_ALL_TEAMS = 93, // clang 23's, for a combined loop that reduces
  MODIFIERS = 3 << 29,
};

// Iterations, counted from the loop's first.
struct share {
  uint64_t first, count;
  uint64_t stride; // to the next chunk
  bool is_last;
};

INLINE static uint64_t divide_up(uint64_t a, uint64_t b) { return a ? (a - 1) / b + 1 : 0; }

//===-- lastprivate in a combined loop ------------------------------------------------------===//

// In an SPMD kernel each thread has a copy of the team's lastprivate variables, from
// __kmpc_alloc_shared, and all would write theirs out if the team had the last iteration. So the
// team's flag is set only for the thread that had it. The flag has the same address in each thread.
static SHARED pointer team_is_last;

// offramp-cc adds a call of this where clang 23 has no loop over the teams.
INLINE void __offramp_omp_find_last_thread(int32_t *is_last) {
  team_is_last = is_last;
  set_state(state() | REPORTS_LAST);
}

INLINE static void leave_last_to_threads(int32_t *is_last) {
  if (!(state() & HAS_TEAM_PRIVATES) || !*is_last || __gpu_num_threads_x() == 1)
    return;
  *is_last = false;
  __offramp_omp_find_last_thread(is_last);
}

INLINE static void report_last(const int32_t *is_last) {
  if (state() & REPORTS_LAST)
    *(int32_t *)team_is_last = *is_last;
}

//===-- Static schedules --------------------------------------------------------------------===//

INLINE static struct share one_chunk(uint64_t trips, uint64_t first, uint64_t count) {
  first = smaller(first, trips);
  count = smaller(count, trips - first);
  return (struct share){first, count, trips - first, count && first + count == trips};
}

INLINE static struct share even_share(uint64_t trips, uint32_t me, uint32_t size) {
  uint64_t each = trips / size, extra = trips % size;
  return one_chunk(trips, me * each + smaller(me, extra), each + (me < extra));
}

INLINE static uint64_t product_up_to(uint64_t a, uint64_t b, uint64_t limit) {
  uint64_t product;
  return __builtin_mul_overflow(a, b, &product) ? limit : smaller(product, limit);
}

INLINE static struct share chunks_in_turn(uint64_t trips, uint64_t chunk, uint64_t me,
                                          uint64_t size) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a grid has a thread
  bool is_last = (trips - 1) / chunk % size == me;
  if (chunk == 1)
    return (struct share){me, 1, size, is_last};
  // Nothing goes further past the end than it must, where the loop's type might overflow.
  struct share share = one_chunk(trips, product_up_to(chunk, me, trips), chunk);
  return (struct share){share.first, share.count, product_up_to(chunk, size, share.stride),
                        is_last};
}

INLINE static struct share thread_share(int32_t schedule, uint64_t trips, int64_t chunk) {
  if ((schedule & ~MODIFIERS) == OVER_ALL_TEAMS) {
    // The takers that would get nothing are left out, since the loop's type might not count them.
    uint64_t me = (uint64_t)__gpu_block_id_x() * team_size() + thread_number();
    return chunks_in_turn(trips, chunk < 1 ? 1 : (uint64_t)chunk, smaller(me, trips),
                          smaller((uint64_t)__gpu_num_blocks_x() * team_size(), trips + !trips));
  }
  // The lanes of an AMD wave cannot wait for one another, so one thread keeps the order.
  if (state() & IN_DOACROSS && thread_number())
    return (struct share){trips, 0, 1, false};
  uint32_t size = state() & IN_DOACROSS ? 1 : team_size();
  return (schedule & ~MODIFIERS) == STATIC || chunk < 1
             ? even_share(trips, thread_number(), size)
             : chunks_in_turn(trips, (uint64_t)chunk, thread_number(), size);
}

// Without dist_schedule, clang passes the size of the block as the chunk. A number that the program
// wrote may be equal to that, but the optimiser cannot prove it so.
INLINE static bool is_default_chunk(int64_t chunk) {
  uint32_t difference = (uint32_t)chunk - __gpu_num_threads_x();
  return __builtin_constant_p(difference) && !difference;
}

INLINE static struct share team_share(int32_t schedule, uint64_t trips, int64_t chunk) {
  uint32_t me = __gpu_block_id_x(), size = __gpu_num_blocks_x();
  if ((schedule & ~MODIFIERS) == DISTRIBUTE || chunk < 1)
    return even_share(trips, me, size);
  // clang reduces over the block after each chunk, so there a team gets only one.
  if (teams_reduce && is_default_chunk(chunk)) {
    uint64_t wide = divide_up(trips, (uint64_t)chunk * size) * (uint64_t)chunk;
    return one_chunk(trips, me * wide, wide);
  }
  return chunks_in_turn(trips, (uint64_t)chunk, me, size);
}

INLINE void __kmpc_for_static_fini(loc, int32_t) {}
INLINE void __kmpc_distribute_static_fini(loc, int32_t) {}

void __kmpc_doacross_init(loc, int32_t, int32_t, const void *) { set_state(state() | IN_DOACROSS); }
void __kmpc_doacross_fini(loc, int32_t) { set_state(state() & ~IN_DOACROSS); }
void __kmpc_doacross_wait(loc, int32_t, const int64_t *) {}
void __kmpc_doacross_post(loc, int32_t, const int64_t *) {}

//===-- Dispatched schedules ----------------------------------------------------------------===//

// The team's current loop. Barriers keep one from the next.
static MESSAGE struct {
  uint64_t lower, trips, chunk;
  uint64_t next; // the first iteration that nobody has had
  int32_t schedule;
  bool is_ordered;
} loop;

static void start_loop(int32_t schedule, uint64_t lower, uint64_t trips, int64_t chunk) {
  report_last(&(int32_t){team_size() == 1});
  if (team_size() == 1)
    return;
  schedule &= ~MODIFIERS;
  bool is_ordered = schedule >= ORDERED + STATIC_CHUNKED && schedule <= ORDERED + AUTO;
  schedule -= is_ordered ? ORDERED : 0;
  if (schedule == RUNTIME) {
    struct controls own = current_controls();
    chunk = own.schedule ? own.chunk : 1;
    schedule = own.schedule == omp_sched_dynamic  ? DYNAMIC
               : own.schedule == omp_sched_guided ? GUIDED
               : chunk                            ? STATIC_CHUNKED
                                                  : STATIC;
  }
  sync_team();
  if (thread_id() == 0) {
    loop.lower = lower;
    loop.trips = trips;
    loop.chunk = chunk < 1 ? 1 : smaller((uint64_t)chunk, trips + !trips);
    loop.next = 0;
    loop.schedule = schedule;
    loop.is_ordered = is_ordered || state() & IN_DOACROSS;
  }
  sync_team();
}

static uint64_t next_iteration(void) { return *(volatile __gpu_local uint64_t *)&loop.next; }

// A chunk for whichever thread asks.
static struct share take_chunk(void) {
  uint64_t count = loop.chunk;
  if (loop.schedule == GUIDED) {
    uint64_t part =
        (loop.trips - smaller(next_iteration(), loop.trips)) / (2 * (uint64_t)team_size());
    count = part > count ? part : count;
  }
  uint64_t first =
      __scoped_atomic_fetch_add(&loop.next, count, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  return one_chunk(loop.trips, first, count);
}

// This thread's chunk of a fixed schedule, after `done` others.
static struct share own_chunk(uint64_t done) {
  if (loop.schedule == STATIC)
    return done ? (struct share){0} : even_share(loop.trips, thread_id(), team_size());
  return one_chunk(loop.trips, (done * team_size() + thread_id()) * loop.chunk, loop.chunk);
}

// Returns false at the end. `*progress` is the caller's stride, which clang sets to 1 and never
// reads. It is one more than the number of chunks that the thread has had, and is negated while the
// thread has the turn of an ordered loop.
//
// The chunks of such a loop run one at a time. A thread whose turn has not come gets an empty one
// and asks again: if it waited here, it would hold up the lane of its wave whose turn it is.
__attribute__((noinline)) static bool next_share(int64_t *progress, struct share *out_share) {
  if (!loop.is_ordered && (loop.schedule == DYNAMIC || loop.schedule == GUIDED)) {
    *out_share = take_chunk();
    return out_share->count;
  }
  if (*progress < 0) {
    *progress = -*progress;
    struct share finished = own_chunk((uint64_t)*progress - 2);
    __scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP);
    *(volatile __gpu_local uint64_t *)&loop.next = finished.first + finished.count;
  }
  *out_share = own_chunk((uint64_t)*progress - 1);
  if (!out_share->count)
    return false;
  if (!loop.is_ordered) {
    ++*progress;
  } else if (next_iteration() == out_share->first) {
    __scoped_atomic_thread_fence(__ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
    *progress = -(*progress + 1);
  } else {
    *out_share = (struct share){.first = 1};
    pause();
  }
  return true;
}

void __kmpc_dispatch_deinit(loc, int32_t) {}
void __kmpc_ordered(loc, int32_t) {}
void __kmpc_end_ordered(loc, int32_t) {}

//===-- The entry points for each type of counter -------------------------------------------===//

#define TRIPS(lower, upper) ((uint64_t)(upper) - (uint64_t)(lower) + 1)

#define STATIC_INIT(name, share_of, then, Counter, Step)                                           \
  INLINE void name(loc, int32_t, int32_t schedule, int32_t *out_is_last, Counter *lower,           \
                   Counter *upper, Step *out_stride, Step, Step chunk) {                           \
    struct share share = share_of(schedule, TRIPS(*lower, *upper), chunk);                         \
    *lower = (Counter)((uint64_t)*lower + share.first);                                            \
    *upper = (Counter)((uint64_t)*lower + share.count - 1);                                        \
    *out_stride = (Step)share.stride;                                                              \
    *out_is_last = share.is_last;                                                                  \
    then(out_is_last);                                                                             \
  }

// A thread that is alone gets the whole loop, whose bounds clang has put in the variables.
#define ENTRY_POINTS(suffix, Counter, Step)                                                        \
  STATIC_INIT(__kmpc_for_static_init_##suffix, thread_share, report_last, Counter, Step)           \
  STATIC_INIT(__kmpc_distribute_static_init_##suffix, team_share, leave_last_to_threads, Counter,  \
              Step)                                                                                \
  void __kmpc_dispatch_init_##suffix(loc, int32_t, int32_t schedule, Counter lower, Counter upper, \
                                     Step, Step chunk) {                                           \
    start_loop(schedule, (uint64_t)lower, TRIPS(lower, upper), chunk);                             \
  }                                                                                                \
  int32_t __kmpc_dispatch_next_##suffix(loc, int32_t, int32_t *out_is_last, Counter *lower,        \
                                        Counter *upper, Step *stride) {                            \
    if (team_size() == 1) {                                                                        \
      *out_is_last = true;                                                                         \
      return (*stride)-- == 1;                                                                     \
    }                                                                                              \
    struct share share;                                                                            \
    int64_t progress = *stride;                                                                    \
    if (!next_share(&progress, &share))                                                            \
      return false;                                                                                \
    *stride = (Step)progress;                                                                      \
    *lower = (Counter)(loop.lower + share.first);                                                  \
    *upper = (Counter)(loop.lower + share.first + share.count - 1);                                \
    *out_is_last = share.is_last;                                                                  \
    report_last(out_is_last);                                                                      \
    return true;                                                                                   \
  }                                                                                                \
  void __kmpc_dispatch_fini_##suffix(loc, int32_t) {}

ENTRY_POINTS(4, int32_t, int32_t)
ENTRY_POINTS(4u, uint32_t, int32_t)
ENTRY_POINTS(8, int64_t, int64_t)
ENTRY_POINTS(8u, uint64_t, int64_t)
