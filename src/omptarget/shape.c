// How many teams and threads a GPU runs for a region.
#include "omptarget/region.h"

#include "base/arithmetic.h"
#include "omptarget/settings.h"

enum {
  // A region without clauses gets this many teams at most, of this many warps. These are LLVM's
  // values, which programs are tuned to. A saxpy took 332 us, and 316 to 333 us with other values
  // from 1,600 teams or 2 warps up.
  OPENMP_TEAMS = 3200,
  OPENMP_WARPS_PER_TEAM = 4,
  // With our device runtime an SPMD loop gets more, for each compute unit. On an H200 a triad of
  // 2^25 doubles took 221 us with 3,200 teams, 199 us with 128 for each unit, 194 us with 500, and
  // 196 us with one iteration for each thread.
  LOOP_TEAMS_PER_UNIT = 512,
  // A loop that reduces gets as many as run at once, or this many if the device cannot tell. A dot
  // product of 2^25 doubles took 146 us so, and 154 us with twice as many.
  REDUCING_TEAMS_PER_UNIT = 16,
  // There a short loop has smaller teams only until each unit has this many. A dot product of
  // 65,536 doubles took 39 us in teams of one warp, and 30 us in teams of four.
  FEWEST_TEAMS_PER_UNIT = 2,
  // Fewer teams reduce large arrays, down to LLVM's number of slots.
  REDUCTION_BYTES = 1 << 20,
  FEWEST_REDUCING_TEAMS = 1024,
};

// A limit of 0 is none.
static uint64_t capped(uint64_t value, uint64_t limit) {
  return limit ? smaller(value, limit) : value;
}

static uint64_t choose_threads(const struct device *device, const struct kernel *kernel,
                               uint32_t clause) {
  const struct kernel_environment *environment = &kernel->environment;
  uint64_t threads = clause ? clause : settings.default_threads;
  // In generic mode the main thread has a warp to itself.
  if (threads && environment->mode == MODE_GENERIC)
    threads += device->lanes;
  if (!threads)
    threads = larger(OPENMP_WARPS_PER_TEAM * device->lanes,
                     environment->min_threads > 0 ? (uint64_t)environment->min_threads : 0);
  if (environment->max_threads > 0)
    threads = smaller(threads, (uint64_t)environment->max_threads);
  return larger(smaller(threads, kernel->max_threads), 1);
}

static uint64_t resident_teams(const struct device *device, struct kernel *kernel,
                               uint64_t threads) {
  atomic_ullong *cache =
      threads == MOST_REDUCING_THREADS ? &kernel->resident_large_teams : &kernel->resident_teams;
  uint64_t known = *cache;
  uint32_t teams = (uint32_t)known;
  if (known >> 32 == threads)
    return teams;
  ol_kernel_launch_size_args_t shape = {
      1, {1, 1, 1}, {(uint32_t)threads, 1, 1}, settings.dynamic_memory};
  if (olGetKernelMaxCooperativeGroupCount(device->handle, kernel->symbol, &shape, &teams) || !teams)
    teams = device->compute_units * REDUCING_TEAMS_PER_UNIT;
  *cache = threads << 32 | teams;
  return teams;
}

static uint64_t most_teams_of_loop(const struct device *device, struct kernel *kernel,
                                   uint64_t threads) {
  uint64_t slot_size = (uint64_t)kernel->environment.reduction_size, units = device->compute_units;
  if (!slot_size)
    return units * LOOP_TEAMS_PER_UNIT;
  return smaller(resident_teams(device, kernel, threads),
                 larger(REDUCTION_BYTES / slot_size, FEWEST_REDUCING_TEAMS));
}

// Large teams leave fewer values for the last one to combine. On an H200 a dot product of 2^25
// doubles took 143 us in teams of 128 threads, and 139 us in teams of 512. They are taken if as
// many threads run at once, and if no stack of shared variables would be divided among them.
static bool suits_large_teams(const struct device *device, struct kernel *kernel, uint64_t threads,
                              uint64_t trips) {
  if (!kernel->environment.reduction_size || kernel->local_memory >= SHARED_STACKS_SIZE ||
      kernel->environment.max_threads < MOST_REDUCING_THREADS ||
      kernel->max_threads < MOST_REDUCING_THREADS)
    return false;
  uint64_t at_once = resident_teams(device, kernel, threads) * threads;
  return trips >= at_once &&
         resident_teams(device, kernel, MOST_REDUCING_THREADS) * MOST_REDUCING_THREADS >= at_once;
}

// May change `*threads`: a short loop has fewer, so that it still spreads over the whole device.
static uint64_t choose_teams(const struct device *device, struct kernel *kernel,
                             const struct launch_request *request, uint64_t *threads) {
  enum kernel_mode mode = kernel->environment.mode;
  uint64_t trips = request->trip_count;
  if (mode == MODE_SPMD_WITHOUT_LOOP && trips)
    return divide_up(trips, *threads); // each thread runs one iteration, so no limit applies
  if (request->teams[0] || settings.default_teams)
    return capped(request->teams[0] ? request->teams[0] : settings.default_teams,
                  settings.max_teams);
  uint64_t most = capped(OPENMP_TEAMS, settings.max_teams);
  if (!trips)
    return most;
  if (mode != MODE_SPMD)
    return smaller(trips, most);
  uint64_t plenty = most;
  if (kernel->has_own_runtime) {
    if (!request->threads[0] && !settings.default_threads && !settings.max_teams &&
        suits_large_teams(device, kernel, *threads, trips))
      *threads = MOST_REDUCING_THREADS;
    most = capped(most_teams_of_loop(device, kernel, *threads), settings.max_teams);
    plenty = smaller(most, (uint64_t)device->compute_units * FEWEST_TEAMS_PER_UNIT);
  }
  if (!request->threads[0]) {
    uint64_t enough = larger(device->lanes, 1);
    while (enough < *threads && enough * plenty < trips)
      enough *= 2;
    *threads = smaller(*threads, enough);
  }
  return smaller(divide_up(trips, *threads), most);
}

static ol_dimensions_t as_written(const uint32_t sides[3]) {
  return (ol_dimensions_t){(uint32_t)larger(sides[0], 1), (uint32_t)larger(sides[1], 1),
                           (uint32_t)larger(sides[2], 1)};
}

ol_kernel_launch_size_args_t launch_shape(const struct device *device, struct kernel *kernel,
                                          const struct launch_request *request) {
  ol_kernel_launch_size_args_t shape = {3, as_written(request->teams), as_written(request->threads),
                                        larger(request->dynamic_memory, settings.dynamic_memory)};
  enum kernel_mode mode = kernel->environment.mode;
  if (mode == MODE_BARE)
    return shape;
  uint64_t threads = choose_threads(device, kernel, request->threads[0]);
  uint64_t teams = choose_teams(device, kernel, request, &threads);
  // CUDA counts groups in 31 bits, and HSA counts items in 32.
  uint64_t limit = device->backend == OL_PLATFORM_BACKEND_CUDA ? INT32_MAX : UINT32_MAX / threads;
  shape.NumGroups.x = (uint32_t)smaller(teams, limit);
  shape.GroupSize.x = (uint32_t)threads;
  return shape;
}
