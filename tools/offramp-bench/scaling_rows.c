// The rows whose peer is Offramp itself at a smaller scale: fewer cores, threads or allocations.
#include "base/macros.h"
#include "launches.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

//===-- Cores -------------------------------------------------------------------------------===//

enum { ITEMS = 1 << 20, GROUP = 256 };

struct recurrence {
  float *out, *in;
};

static ol_device_handle_t one_core;

static double run_recurrence(ol_device_handle_t device, struct recurrence *arrays, size_t count) {
  ol_symbol_handle_t kernel = bench_kernel(host, "recurrence");
  ol_kernel_launch_size_args_t grid = {1, {ITEMS / GROUP, 1, 1}, {GROUP, 1, 1}, 0};
  double each =
      TIME(count, CHECK(olLaunchKernel(NULL, device, kernel, arrays, sizeof *arrays, &grid)), );
  for (size_t i = 0; i < ITEMS; i += 2099) {
    EXPECT(fabs(arrays->out[i] - 0.5 / (1 - arrays->in[i])) < 1e-4); // the sum of the series
    arrays->out[i] = NAN;
  }
  return each;
}

static double on_every_core(void *arrays, size_t count) {
  return run_recurrence(host, arrays, count);
}

static double on_one_core(void *arrays, size_t count) {
  return run_recurrence(one_core, arrays, count);
}

static size_t count_physical_cores(uint32_t compute_units) {
  ol_device_partition_property_t by_cache = {OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                                             OL_DEVICE_AFFINITY_DOMAIN_FLAG_L1_CACHE};
  size_t cores = 1;
  olPartitionDevice(host, &by_cache, 1, 0, NULL, &cores);
  return cores < compute_units ? cores : compute_units;
}

// Its goal depends on the machine.
static struct row cores_row = {.name = "scaling: compute-bound kernel on every core",
                               .peer = "one core",
                               .ours = on_every_core,
                               .theirs = on_one_core};

static void compare_cores(uint32_t compute_units) {
  if (compute_units < 2)
    skip(&cores_row, "there is only one core");
  if (compute_units < 2 || !is_wanted(&cores_row))
    return;
  size_t cores = count_physical_cores(compute_units);
  cores_row.goal = 1 / (0.75 * (double)(cores < 16 ? cores : 16));
  ol_device_partition_property_t one = {OL_DEVICE_PARTITION_BY_COUNTS, 1};
  CHECK(olPartitionDevice(host, &one, 1, 1, &one_core, NULL));
  struct recurrence arrays = {must_allocate(ITEMS * sizeof(float)),
                              must_allocate(ITEMS * sizeof(float))};
  for (size_t i = 0; i < ITEMS; i++)
    arrays.in[i] = (float)(i % 900) / 1000;
  compare(&cores_row, &arrays);
  free(arrays.out);
  free(arrays.in);
  CHECK(olReleaseDevice(one_core));
}

//===-- Threads -----------------------------------------------------------------------------===//

enum { MAX_THREADS = 8 };

struct crowd {
  size_t size, count;
  pthread_barrier_t start;
  struct member {
    struct launcher launcher;
    struct crowd *crowd;
    double each;
  } members[MAX_THREADS];
};

static void *take_part(void *argument) {
  struct member *member = argument;
  pthread_barrier_wait(&member->crowd->start);
  member->each = launch_and_sync(&member->launcher, member->crowd->count);
  return NULL;
}

static double run_crowd(struct crowd *crowd, size_t size, size_t count) {
  pthread_t threads[MAX_THREADS];
  crowd->count = count;
  pthread_barrier_init(&crowd->start, NULL, (unsigned)size);
  for (size_t i = 0; i < size; i++) {
    if (pthread_create(&threads[i], NULL, take_part, &crowd->members[i]) != 0)
      die("cannot start a thread");
  }
  double sum = 0;
  for (size_t i = 0; i < size; i++) {
    pthread_join(threads[i], NULL);
    sum += crowd->members[i].each;
  }
  pthread_barrier_destroy(&crowd->start);
  return sum / (double)size;
}

static double together(void *crowd, size_t count) {
  return run_crowd(crowd, ((struct crowd *)crowd)->size, count);
}

static double alone(void *crowd, size_t count) { return run_crowd(crowd, 1, count); }

static const struct row threads_row = {.name = "scaling: launch + sync, a queue per thread",
                                       .peer = "one thread",
                                       .ours = together,
                                       .theirs = alone};

static void compare_threads(uint32_t compute_units) {
  // Half the cores, so that the workers have some too.
  struct crowd crowd = {.size = compute_units / 2 < MAX_THREADS ? compute_units / 2 : MAX_THREADS};
  if (crowd.size < 2)
    skip(&threads_row, "there are fewer than four cores");
  if (crowd.size < 2 || !is_wanted(&threads_row))
    return;
  for (size_t i = 0; i < crowd.size; i++)
    crowd.members[i] = (struct member){launcher_create(host), &crowd, 0};
  compare(&threads_row, &crowd);
}

//===-- Allocations -------------------------------------------------------------------------===//

enum { FEW = 1000, MANY = 1000000, BYTES_PER_ALLOCATION_GOAL = 128 };

struct census {
  ol_usm_pool_handle_t pool;
  char **blocks;
  size_t count;
};

static void resize(struct census *census, size_t count) {
  for (; census->count < count; census->count++) {
    CHECK(olUSMDeviceAlloc(NULL, host, NULL, census->pool, 64 + census->count % 8 * 64,
                           (void **)&census->blocks[census->count]));
  }
  while (census->count > count)
    CHECK(olMemFree(census->blocks[--census->count]));
  CHECK(olTrimUSMPool(census->pool, 0));
}

static void look_up_block(const char *block) {
  char *base;
  CHECK(olGetMemInfo(block + 9, OL_MEM_INFO_BASE, sizeof base, (void *)&base));
  EXPECT(base == block);
}

static double look_up(struct census *census, size_t live, size_t count) {
  resize(census, live);
  size_t next = 0;
  return TIME(count, look_up_block(census->blocks[next++ % FEW]), );
}

static double look_up_among_many(void *census, size_t count) {
  return look_up(census, MANY, count);
}

static double look_up_among_few(void *census, size_t count) { return look_up(census, FEW, count); }

// What the process has from malloc, less what the pool holds as blocks.
static double overhead(const struct census *census) {
  size_t in_use, cached;
  CHECK(olGetUSMPoolInfo(census->pool, OL_USM_POOL_INFO_BYTES_IN_USE, sizeof in_use, &in_use));
  CHECK(olGetUSMPoolInfo(census->pool, OL_USM_POOL_INFO_BYTES_CACHED, sizeof cached, &cached));
  struct mallinfo2 heap = mallinfo2();
  return (double)(heap.uordblks + heap.hblkhd) - (double)(in_use + cached);
}

static double bookkeeping(void *census, size_t count) {
  (void)count;
  resize(census, 0);
  double before = overhead(census);
  resize(census, MANY);
  return (overhead(census) - before) / MANY;
}

static double budget(void *census, size_t count) {
  (void)census, (void)count;
  return BYTES_PER_ALLOCATION_GOAL;
}

static const struct row lookup_row = {.name = "scaling: lookup among 1,000,000 allocations",
                                      .peer = "among 1,000",
                                      .goal = 3,
                                      .ours = look_up_among_many,
                                      .theirs = look_up_among_few,
                                      .count = 200000};
static const struct row bookkeeping_row = {.name = "scaling: bookkeeping per allocation",
                                           .peer = "a budget",
                                           .goal = 1,
                                           .ours = bookkeeping,
                                           .theirs = budget,
                                           .count = 1,
                                           .is_bytes = true};

static void compare_allocations(void) {
  struct census census = {.blocks = (char **)must_allocate(MANY * sizeof(char *))};
  ol_context_handle_t context;
  CHECK(olGetPlatformInfo(platform_of(host), OL_PLATFORM_INFO_DEFAULT_CONTEXT,
                          sizeof(ol_context_handle_t), (void *)&context));
  CHECK(olCreateUSMPool(context, NULL, &census.pool));
  compare(&lookup_row, &census);
  compare(&bookkeeping_row, &census);
  free((void *)census.blocks);
}

//===-- The suite ---------------------------------------------------------------------------===//

static const struct row *row_at(size_t index) {
  static const struct row *const rows[] = {&cores_row, &threads_row, &lookup_row, &bookkeeping_row};
  return index < COUNT_OF(rows) ? rows[index] : NULL;
}

static void run_rows(void) {
  uint32_t compute_units;
  CHECK(olGetDeviceInfo(host, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, sizeof compute_units,
                        &compute_units));
  compare_cores(compute_units);
  compare_threads(compute_units);
  compare_allocations();
}

const struct suite scaling_suite = {row_at, run_rows};
