// What only flang calls. It passes a loop's body as a function of the iteration, counted from 0.
#include "runtime.h"

//===-- Loops -------------------------------------------------------------------------------===//

// A body's index has the type of the loop's count.
struct body {
  void *function, *data;
  bool is_wide;
};

INLINE static void run_iteration(struct body body, uint64_t index) {
  if (body.is_wide)
    ((void (*)(uint64_t, void *))body.function)(index, body.data);
  else
    ((void (*)(uint32_t, void *))body.function)((uint32_t)index, body.data);
}

// Runs the chunks of taker `me`, where `size` takers have their turns.
INLINE static void run_chunks(struct body body, uint64_t begin, uint64_t end, uint64_t chunk,
                              uint64_t me, uint64_t size) {
  if (chunk <= 1) {
    // A thread has few iterations, and counting them takes a division.
#pragma clang loop unroll(disable)
    for (uint64_t index = begin + me; index < end; index += size)
      run_iteration(body, index);
    return;
  }
  for (uint64_t first = begin + me * chunk; first < end; first += size * chunk) {
    for (uint64_t index = first; index < smaller(first + chunk, end); index++)
      run_iteration(body, index);
  }
}

// A chunk of 0 leaves the choice to us.
INLINE static void run_combined(struct body body, uint64_t count, uint64_t team_chunk,
                                uint64_t thread_chunk) {
  uint64_t team = __gpu_block_id_x(), teams = __gpu_num_blocks_x();
  uint64_t me = thread_number(), size = team_size();
  if (!team_chunk) {
    run_chunks(body, 0, count, thread_chunk, team * size + me, teams * size);
    return;
  }
  for (uint64_t first = team * team_chunk; first < count; first += teams * team_chunk)
    run_chunks(body, first, smaller(first + team_chunk, count), thread_chunk, me, size);
}

#define BODY(Count) ((struct body){function, data, sizeof(Count) == sizeof(uint64_t)})
#define AT_LEAST_0(count) ((count) > 0 ? (uint64_t)(count) : 0)

// flang leaves out the barrier that ends a `do`, and does not say whether there was a `nowait`.
// offramp-cc gives the loop over teams its name here. LLVM's optimiser knows flang's, and would let
// each thread of a team run the whole of the team's share.
// The parameters must have exactly the types that flang declares, or these would not be inlined.
#define LOOPS(suffix, Count)                                                                       \
  INLINE void __kmpc_for_static_loop_##suffix(loc, void *function, void *data, Count count, Count, \
                                              Count chunk, uint8_t) {                              \
    run_chunks(BODY(Count), 0, AT_LEAST_0(count), chunk, thread_number(), team_size());            \
    sync_team();                                                                                   \
  }                                                                                                \
  INLINE void __offramp_omp_distribute_static_loop_##suffix(loc, void *function, void *data,       \
                                                            Count count, Count chunk, uint8_t) {   \
    keep_generic();                                                                                \
    run_chunks(BODY(Count), 0, AT_LEAST_0(count), chunk, __gpu_block_id_x(),                       \
               __gpu_num_blocks_x());                                                              \
  }                                                                                                \
  INLINE void __kmpc_distribute_for_static_loop_##suffix(loc, void *function, void *data,          \
                                                         Count count, Count, Count team_chunk,     \
                                                         Count thread_chunk, uint8_t) {            \
    run_combined(BODY(Count), AT_LEAST_0(count), team_chunk, thread_chunk);                        \
  }

LOOPS(4, int32_t)
LOOPS(4u, uint32_t)
LOOPS(8, int64_t)
LOOPS(8u, uint64_t)

//===-- Parallel regions of a generic kernel ------------------------------------------------===//

INLINE void __offramp_omp_sync_block(void) { __gpu_sync_threads(); }

// offramp-cc calls this in place of __kmpc_parallel_60, once it has put the main thread's variables
// where the workers can reach them. Only the struct of the region's arguments is still to move, and
// the place of the wrapper has its size.
INLINE void __offramp_omp_parallel_on_workers(loc location, int32_t gtid, int32_t is_wanted,
                                              int32_t threads, int32_t binding, void *function,
                                              void *size, void **arguments, size_t,
                                              int32_t is_strict) {
  parallel_with_block(location, gtid, is_wanted, threads, binding, function,
                      size ? arguments[0] : NULL, (size_t)size, is_strict);
}
