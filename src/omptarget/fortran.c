#include "omptarget/fortran.h"

#include "base/arithmetic.h"
#include "omptarget/initial_thread.h"
#include "omptarget/settings.h"

#include <omp.h>

//===-- Teams -------------------------------------------------------------------------------===//

// Each team is an initial thread of libomp's, since flang's reductions hang in libomp's leagues.
struct league {
  uint32_t teams;
  uint32_t threads; // of a parallel region with no clause, or 0 for libomp's choice
  uint32_t thread_limit;
  atomic_ullong next_team;
  pthread_mutex_t reduction_lock;
  team_launcher *launch;
  void *argument;
};

struct team {
  struct league *league;
  uint32_t number;
};

// NULL outside flang's regions, as in those from C that share their image.
static _Thread_local const struct team *own_team;

static ol_result_t run_teams(void *argument) {
  struct league *league = argument;
  ol_result_t error = OL_SUCCESS;
  for (uint64_t number; !error && (number = league->next_team++) < league->teams;)
    error = league->launch(league->argument, (uintptr_t)&(struct team){league, (uint32_t)number});
  return error;
}

// flang puts a limit that is a constant only in the kernel's environment, and else 256 there.
static uint32_t choose_thread_limit(const struct kernel *kernel, uint32_t clause) {
  int32_t most = kernel->environment.max_threads;
  uint64_t limit = most > 0 ? (uint64_t)most : (uint64_t)omp_get_thread_limit();
  return clause ? clause
                : (uint32_t)(settings.default_threads ? smaller(settings.default_threads, limit)
                                                      : limit);
}

ol_result_t fortran_run_teams(const struct kernel *kernel, const struct launch_request *request,
                              team_launcher *launch, void *argument) {
  uint64_t cores = (uint64_t)omp_get_max_threads();
  uint64_t teams = request->teams[0] ? request->teams[0] : larger(settings.default_teams, 1);
  uint64_t runners = smaller(teams, cores);
  struct league league = {.teams = (uint32_t)teams,
                          .threads = runners > 1 ? (uint32_t)(cores / runners) : 0,
                          .thread_limit = choose_thread_limit(kernel, request->threads[0]),
                          .reduction_lock = PTHREAD_MUTEX_INITIALIZER,
                          .launch = launch,
                          .argument = argument};
  return initial_threads_run(
      runners,
      &(struct initial_task){run_teams, &league, .may_set_controls = kernel->may_set_controls});
}

// -1 tells the thread to run the region's code.
EXPORT int32_t __kmpc_target_init(const void *kernel_environment, const struct team *team) {
  (void)kernel_environment;
  own_team = team;
  return -1;
}

EXPORT void __kmpc_target_deinit(void) { own_team = NULL; }

static int team_number(void) { return own_team ? (int)own_team->number : omp_get_team_num(); }
static int team_count(void) {
  return own_team ? (int)own_team->league->teams : omp_get_num_teams();
}

static int thread_limit(void) {
  return own_team ? (int)own_team->league->thread_limit : omp_get_thread_limit();
}

//===-- Reductions --------------------------------------------------------------------------===//

static bool has_rivals(void) { return own_team && own_team->league->teams > 1; }

// libomp would let the one thread of each team update the original at once. Here each thread gets
// 1, and so updates it, under the league's lock. flang puts a barrier of its own after that.
#define REDUCTION(name, end_name)                                                                  \
  static int32_t own##name(const struct location *location, int32_t thread, int32_t count,         \
                           size_t size, void *list, void *combine, void *lock) {                   \
    if (!has_rivals())                                                                             \
      return name(location, thread, count, size, list, combine, lock);                             \
    pthread_mutex_lock(&own_team->league->reduction_lock);                                         \
    return 1;                                                                                      \
  }                                                                                                \
  static void own##end_name(const struct location *location, int32_t thread, void *lock) {         \
    if (has_rivals())                                                                              \
      pthread_mutex_unlock(&own_team->league->reduction_lock);                                     \
    else                                                                                           \
      end_name(location, thread, lock);                                                            \
  }

REDUCTION(__kmpc_reduce, __kmpc_end_reduce)
REDUCTION(__kmpc_reduce_nowait, __kmpc_end_reduce_nowait)

void fortran_bind_routines(struct elf_image *image, char *bytes) {
  const struct {
    const char *name;
    uintptr_t address;
  } routines[] = {{"omp_get_team_num", (uintptr_t)team_number},
                  {"omp_get_num_teams", (uintptr_t)team_count},
                  {"omp_get_thread_limit", (uintptr_t)thread_limit},
                  {"__kmpc_reduce", (uintptr_t)own__kmpc_reduce},
                  {"__kmpc_end_reduce", (uintptr_t)own__kmpc_end_reduce},
                  {"__kmpc_reduce_nowait", (uintptr_t)own__kmpc_reduce_nowait},
                  {"__kmpc_end_reduce_nowait", (uintptr_t)own__kmpc_end_reduce_nowait}};
  if (!elf_image_define_import(image, NULL, "__kmpc_target_init", 0))
    return;
  for (size_t i = 0; i < COUNT_OF(routines); i++)
    elf_image_define_import(image, bytes, routines[i].name, routines[i].address);
}

//===-- Threads -----------------------------------------------------------------------------===//

struct parallel_region {
  outlined_function *function;
  void *argument;
  const struct team *team;
};

static void join_team(int32_t *thread, int32_t *bound, void *argument) {
  const struct parallel_region *region = argument;
  const struct team *outer = own_team;
  own_team = region->team;
  region->function(thread, bound, region->argument);
  __kmpc_barrier(&nowhere, *thread); // at which the team's last tasks run
  own_team = outer;
}

EXPORT void __kmpc_parallel_60(const struct location *location, int32_t thread, int32_t condition,
                               int32_t threads, int32_t binding, outlined_function *function,
                               void *wrapper, void **arguments, int64_t count, int32_t is_strict) {
  (void)wrapper, (void)is_strict;
  if (count > 1)
    FATAL(location, "a parallel region has %ld arguments; flang packs them into one", count);
  if (own_team) {
    const struct league *league = own_team->league;
    if (threads <= 0)
      threads = league->threads ? (int32_t)league->threads : omp_get_max_threads();
    threads = (int32_t)smaller((uint64_t)threads, league->thread_limit);
  }
  if (!condition || threads > 0)
    __kmpc_push_num_threads(location, thread, condition ? threads : 1);
  if (binding >= 0)
    __kmpc_push_proc_bind(location, thread, binding);
  struct parallel_region region = {function, count ? arguments[0] : NULL, own_team};
  __kmpc_fork_call(location, 1, own_team ? join_team : function,
                   own_team ? &region : region.argument);
}

//===-- Loops -------------------------------------------------------------------------------===//

// One of `parts` takers of a loop's iterations. With a `chunk` of 0 it takes one block of them.
struct share {
  uint64_t part, parts, chunk;
};

static const struct share everything = {0, 1, 0};

static struct share of_team(uint64_t chunk) {
  return (struct share){(uint64_t)team_number(), (uint64_t)team_count(), chunk};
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
