// flang builds a region for the CPU as it does for a GPU, with calls of the device runtime. This is
// that runtime, over libomp. A region has one team: flang's reductions hang in libomp's leagues.
#include "base/arithmetic.h"
#include "omptarget/report.h"

#include <omp.h>

//===-- Threads -----------------------------------------------------------------------------===//

// -1 tells the thread to run the region's code.
EXPORT int32_t __kmpc_target_init(const void *kernel_environment, const void *launch_environment) {
  (void)kernel_environment, (void)launch_environment;
  return -1;
}

EXPORT void __kmpc_target_deinit(void) {}

EXPORT void __kmpc_parallel_60(const struct location *location, int32_t thread, int32_t condition,
                               int32_t threads, int32_t binding, outlined_function *function,
                               void *wrapper, void **arguments, int64_t count, int32_t is_strict) {
  (void)wrapper, (void)is_strict;
  if (count > 1)
    FATAL(location, "a parallel region has %ld arguments; flang packs them into one", count);
  if (!condition || threads > 0)
    __kmpc_push_num_threads(location, thread, condition ? threads : 1);
  if (binding >= 0)
    __kmpc_push_proc_bind(location, thread, binding);
  __kmpc_fork_call(location, 1, function, count ? arguments[0] : NULL);
}

//===-- Loops -------------------------------------------------------------------------------===//

// One of `parts` takers of a loop's iterations. With a `chunk` of 0 it takes one block of them.
struct share {
  uint64_t part, parts, chunk;
};

static const struct share everything = {0, 1, 0};

static struct share of_team(uint64_t chunk) {
  return (struct share){(uint64_t)omp_get_team_num(), (uint64_t)omp_get_num_teams(), chunk};
}

static struct share of_thread(uint64_t chunk) {
  return (struct share){(uint64_t)omp_get_thread_num(), (uint64_t)omp_get_num_threads(), chunk};
}

struct span {
  uint64_t begin, end;
};

// Gives the taker's `round`th piece of the span, or returns false if it has no more.
static bool piece_of(struct span span, struct share share, uint64_t round, struct span *out_piece) {
  uint64_t length = span.end - span.begin, first;
  uint64_t chunk = share.chunk ? share.chunk : divide_up(length, share.parts);
  if (__builtin_mul_overflow(round * share.parts + share.part, chunk, &first) || first >= length)
    return false;
  *out_piece =
      (struct span){span.begin + first, span.begin + first + smaller(chunk, length - first)};
  return true;
}

// A body takes a 32-bit or a 64-bit index, in the same register.
typedef void loop_body(uint64_t index, void *data);

static void run_loop(loop_body *body, void *data, uint64_t count, struct share team,
                     struct share thread) {
  struct span ours, mine;
  for (uint64_t outer = 0; piece_of((struct span){0, count}, team, outer, &ours); outer++) {
    for (uint64_t inner = 0; piece_of(ours, thread, inner, &mine); inner++) {
      for (uint64_t index = mine.begin; index < mine.end; index++)
        body(index, data);
    }
  }
}

// flang leaves out the barrier that ends a `do`, and does not say whether there was a `nowait`.
#define LOOPS(suffix, type)                                                                        \
  EXPORT void __kmpc_for_static_loop_##suffix(const struct location *location, loop_body *body,    \
                                              void *data, type count, type threads, type chunk) {  \
    (void)threads;                                                                                 \
    run_loop(body, data, count > 0 ? count : 0, everything, of_thread(chunk));                     \
    __kmpc_barrier(location, __kmpc_global_thread_num(location));                                  \
  }                                                                                                \
  EXPORT void __kmpc_distribute_static_loop_##suffix(                                              \
      const struct location *location, loop_body *body, void *data, type count, type chunk) {      \
    (void)location;                                                                                \
    run_loop(body, data, count > 0 ? count : 0, of_team(chunk), everything);                       \
  }                                                                                                \
  EXPORT void __kmpc_distribute_for_static_loop_##suffix(                                          \
      const struct location *location, loop_body *body, void *data, type count, type threads,      \
      type team_chunk, type thread_chunk) {                                                        \
    (void)location, (void)threads;                                                                 \
    run_loop(body, data, count > 0 ? count : 0, of_team(team_chunk), of_thread(thread_chunk));     \
  }

LOOPS(4, int32_t)
LOOPS(4u, uint32_t)
LOOPS(8, int64_t)
LOOPS(8u, uint64_t)
