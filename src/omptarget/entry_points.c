// What compiled constructs call.
//
// For `nowait`, libomp has made a task and resolved its dependences by now, so those forms simply
// block the thread that runs the task.
#include "omptarget/region.h"
#include "omptarget/tool.h"

#include <string.h>

//===-- Target regions ----------------------------------------------------------------------===//

static struct launch_request request_of(int32_t teams, int32_t threads, uint64_t trip_count) {
  return (struct launch_request){.teams = {teams < 0 ? 1 : (uint32_t)teams},
                                 .threads = {threads < 0 ? 0 : (uint32_t)threads},
                                 .trip_count = trip_count};
}

EXPORT int __tgt_target_kernel(const struct location *location, int64_t device, int32_t teams,
                               int32_t threads, const void *region,
                               const struct kernel_arguments *arguments) {
  NOTE_CALLER();
  if (arguments->version > ARGUMENTS_OF_CLANG_22 && arguments->version != ARGUMENTS_OF_CLANG_23)
    FATAL(location,
          "this region's arguments have version %u; clang 22's have %d, and clang 23's %d",
          arguments->version, ARGUMENTS_OF_CLANG_22, ARGUMENTS_OF_CLANG_23);
  struct launch_request request = request_of(teams, threads, arguments->trip_count);
  if (arguments->version > 1) {
    memcpy(&request.teams[1], &arguments->teams[1], 2 * sizeof(uint32_t));
    memcpy(&request.threads[1], &arguments->threads[1], 2 * sizeof(uint32_t));
    request.dynamic_memory = arguments->dynamic_memory;
    request.is_deferred = arguments->flags & KERNEL_NOWAIT;
    request.has_environment = arguments->version >= ARGUMENTS_OF_CLANG_22;
    request.is_from_clang_23 = arguments->version == ARGUMENTS_OF_CLANG_23;
  }
  struct clauses clauses = {arguments->count, arguments->bases, arguments->begins, arguments->sizes,
                            arguments->types, arguments->names, arguments->mappers};
  clauses.count -= request.is_from_clang_23 && clauses.count; // the placeholder
  return region_run(location, device, region, &clauses, &request);
}

// Older front ends announce the trip count of the next region.
static _Thread_local uint64_t next_trip_count;

EXPORT void __kmpc_push_target_tripcount_mapper(const struct location *location, int64_t device,
                                                uint64_t trip_count) {
  (void)location, (void)device;
  next_trip_count = trip_count;
}

EXPORT void __kmpc_push_target_tripcount(int64_t device, uint64_t trip_count) {
  (void)device;
  next_trip_count = trip_count;
}

static int run_older(const struct location *location, int64_t device, const void *region,
                     const struct clauses *clauses, int32_t teams, int32_t threads) {
  struct launch_request request = request_of(teams, threads, next_trip_count);
  next_trip_count = 0;
  return region_run(location, device, region, clauses, &request);
}

EXPORT int __tgt_target_teams_mapper(const struct location *location, int64_t device,
                                     const void *region, CLAUSE_PARAMETERS, MAPPER_PARAMETERS,
                                     int32_t teams, int32_t threads) {
  NOTE_CALLER();
  return run_older(location, device, region, CLAUSES(names, mappers), teams, threads);
}

EXPORT int __tgt_target_mapper(const struct location *location, int64_t device, const void *region,
                               CLAUSE_PARAMETERS, MAPPER_PARAMETERS) {
  NOTE_CALLER();
  return run_older(location, device, region, CLAUSES(names, mappers), NOT_A_TEAMS_REGION, 0);
}

EXPORT int __tgt_target_teams(int64_t device, const void *region, CLAUSE_PARAMETERS, int32_t teams,
                              int32_t threads) {
  NOTE_CALLER();
  return run_older(NULL, device, region, CLAUSES(NULL, NULL), teams, threads);
}

EXPORT int __tgt_target(int64_t device, const void *region, CLAUSE_PARAMETERS) {
  NOTE_CALLER();
  return run_older(NULL, device, region, CLAUSES(NULL, NULL), NOT_A_TEAMS_REGION, 0);
}

// A `nowait` form only has more parameters at the end, for dependences that are already met.
ALIAS(__tgt_target_kernel_nowait, __tgt_target_kernel);
ALIAS(__tgt_target_teams_nowait_mapper, __tgt_target_teams_mapper);
ALIAS(__tgt_target_nowait_mapper, __tgt_target_mapper);
ALIAS(__tgt_target_teams_nowait, __tgt_target_teams);
ALIAS(__tgt_target_nowait, __tgt_target);

//===-- Data constructs ---------------------------------------------------------------------===//

#define DATA_ENTRY_POINTS(name, step)                                                              \
  EXPORT void __tgt_target_data_##name##_mapper(const struct location *location, int64_t device,   \
                                                CLAUSE_PARAMETERS, MAPPER_PARAMETERS) {            \
    NOTE_CALLER();                                                                                 \
    data_run(step, location, device, CLAUSES(names, mappers));                                     \
  }                                                                                                \
  EXPORT void __tgt_target_data_##name(int64_t device, CLAUSE_PARAMETERS) {                        \
    NOTE_CALLER();                                                                                 \
    data_run(step, NULL, device, CLAUSES(NULL, NULL));                                             \
  }                                                                                                \
  ALIAS(__tgt_target_data_##name##_nowait_mapper, __tgt_target_data_##name##_mapper);              \
  ALIAS(__tgt_target_data_##name##_nowait, __tgt_target_data_##name)

DATA_ENTRY_POINTS(begin, DATA_ENTER);
DATA_ENTRY_POINTS(end, DATA_EXIT);
DATA_ENTRY_POINTS(update, DATA_UPDATE);

// LLVM's optimiser can split a construct in two. The first half does it all.
ALIAS(__tgt_target_data_begin_mapper_issue, __tgt_target_data_begin_mapper);

EXPORT void __tgt_target_data_begin_mapper_wait(int64_t device, void *handle) {
  (void)device, (void)handle;
}

// libomp polls a task until its handle is NULL. Our constructs are complete when they return.
EXPORT void __tgt_target_nowait_query(void **handle) { *handle = NULL; }

// The library starts on first use and lasts as long as the process, so these need count nothing.
EXPORT void __tgt_rtl_init(void) { devices_open(0); }
EXPORT void __tgt_rtl_deinit(void) {}
