// The GPU rows other than those of cuda_launch_rows.c, against the CUDA Driver API.
#include "base/macros.h"
#include "cuda_driver.h"
#include "launches.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE = 256 * MIB };

struct state {
  struct launcher launcher;
  CUfunction kernel; // the driver's copy of the launcher's
  char *on_device, *pinned, *pageable;
  // Of the row at hand.
  size_t size, pattern_size;
  char *on_host;
  bool is_upload;
  size_t calls;
};

static void driver_launch(struct state *state) {
  void *arguments[] = {(void *)&state->launcher.counter};
  CU(cuLaunchKernel(state->kernel, 1, 1, 1, 1, 1, 1, 0, driver.stream, arguments, NULL));
}

static void driver_sync(void) { CU(cuStreamSynchronize(driver.stream)); }
static void our_sync(const struct state *state) { CHECK(olSyncQueue(state->launcher.queue)); }

static void count_call(void *state) { ((struct state *)state)->calls++; }

// Checks that the kernel and the host function ran `count` times, and passes the time on.
static double called(struct state *state, size_t count, double each) {
  EXPECT(state->calls == count);
  state->calls = 0;
  launcher_check(&state->launcher, count);
  return each;
}

static void our_chain_link(struct state *state) {
  launcher_launch(&state->launcher);
  CHECK(olLaunchHostFunction(state->launcher.queue, count_call, state));
}

static double our_chain(void *state, size_t count) {
  return called(state, count, TIME(count, our_chain_link(state), our_sync(state)));
}

static void driver_chain_link(struct state *state) {
  driver_launch(state);
  CU(cuLaunchHostFunc(driver.stream, count_call, state));
}

static double driver_chain(void *state, size_t count) {
  return called(state, count, TIME_DRIVER(count, driver_chain_link(state), driver_sync()));
}

static double our_allocation(const struct state *state, ol_alloc_type_t type, size_t count) {
  void *block;
  return TIME(count, CHECK(olMemAlloc(gpu, type, state->size, &block)); CHECK(olMemFree(block)), );
}

static double our_device_allocation(void *state, size_t count) {
  return our_allocation(state, OL_ALLOC_TYPE_DEVICE, count);
}

static double our_pinned_allocation(void *state, size_t count) {
  return our_allocation(state, OL_ALLOC_TYPE_HOST, count);
}

// Both of the driver's keep a small block live, which is what lets it cache.
static double driver_device_allocation(void *argument, size_t count) {
  const struct state *state = argument;
  static CUdeviceptr kept;
  CUdeviceptr block;
  if (!kept)
    (void)TIME_DRIVER(1, CU(cuMemAllocAsync(&kept, 64, driver.stream)), driver_sync());
  return TIME_DRIVER(count, CU(cuMemAllocAsync(&block, state->size, driver.stream));
                     CU(cuMemFreeAsync(block, driver.stream)), driver_sync());
}

static double driver_pinned_allocation(void *argument, size_t count) {
  const struct state *state = argument;
  static void *kept;
  void *block;
  if (!kept)
    (void)TIME_DRIVER(1, CU(cuMemAllocHost(&kept, 64)), );
  return TIME_DRIVER(count, CU(cuMemAllocHost(&block, state->size)); CU(cuMemFreeHost(block)), );
}

// Puts a new byte at both ends of the source, or checks that the target has it.
static void stamp(const struct state *state, bool is_checking) {
  static char mark;
  mark = (char)(mark + !is_checking);
  bool is_on_device = state->is_upload == is_checking;
  ol_device_handle_t side = is_on_device ? gpu : host;
  for (size_t i = 0; i < 2; i++) {
    char *end = (is_on_device ? state->on_device : state->on_host) + i * (state->size - 1);
    char found = 0;
    CHECK(is_checking ? olMemcpy(NULL, &found, host, end, side, 1)
                      : olMemcpy(NULL, end, side, &mark, host, 1));
    EXPECT(!is_checking || found == mark);
  }
}

static void our_copy_round(const struct state *state) {
  ol_queue_handle_t queue = state->launcher.queue;
  if (state->is_upload)
    CHECK(olMemcpy(queue, state->on_device, gpu, state->on_host, host, state->size));
  else
    CHECK(olMemcpy(queue, state->on_host, host, state->on_device, gpu, state->size));
  our_sync(state);
}

static double our_copy(void *state, size_t count) {
  stamp(state, false);
  double each = TIME(count, our_copy_round(state), );
  stamp(state, true);
  return each;
}

static void driver_copy_round(const struct state *state) {
  CUdeviceptr on_device = (CUdeviceptr)state->on_device;
  if (state->is_upload)
    CU(cuMemcpyHtoDAsync(on_device, state->on_host, state->size, driver.stream));
  else
    CU(cuMemcpyDtoHAsync(state->on_host, on_device, state->size, driver.stream));
  driver_sync();
}

static double driver_copy(void *state, size_t count) {
  stamp(state, false);
  double each = TIME_DRIVER(count, driver_copy_round(state), );
  stamp(state, true);
  return each;
}

static void check_filled(const struct state *state, const void *pattern, size_t size, size_t end) {
  char last[KIB];
  CHECK(olMemcpy(NULL, last, host, state->on_device + end - size, gpu, size));
  EXPECT(memcmp(last, pattern, size) == 0);
}

static double our_fill(void *argument, size_t count) {
  const struct state *state = argument;
  static unsigned round;
  unsigned char pattern[KIB];
  round++;
  for (size_t i = 0; i < sizeof pattern; i++)
    pattern[i] = (unsigned char)(round + i + i / 256);
  size_t size = LARGE - LARGE % state->pattern_size;
  double each = TIME(
      count,
      CHECK(olMemFill(state->launcher.queue, state->on_device, state->pattern_size, pattern, size)),
      our_sync(state));
  check_filled(state, pattern, state->pattern_size, size);
  return each;
}

static double driver_fill(void *argument, size_t count) {
  const struct state *state = argument;
  static unsigned word = 0x01020304;
  word++;
  double each = TIME_DRIVER(
      count, CU(cuMemsetD32Async((CUdeviceptr)state->on_device, word, LARGE / 4, driver.stream)),
      driver_sync());
  check_filled(state, &word, sizeof word, LARGE);
  return each;
}

#define ROW(name, goal, ours, theirs) {"gpu: " name, "CUDA driver", goal, ours, theirs, 0, false}
#define COPY(name, goal, size, ...) {ROW(name, goal, our_copy, driver_copy), size, __VA_ARGS__}
#define PAGEABLE(name, size)                                                                       \
  COPY(name " pageable to the device + sync", 1.1, size, .is_upload = true),                       \
      COPY(name " to pageable + sync", 1.1, size, .is_upload = false)
#define FILL(size)                                                                                 \
  {ROW("256 MiB fill, " #size "-byte pattern", 1.25, our_fill, driver_fill), .pattern_size = (size)}

static const struct {
  struct row row;
  size_t size, pattern_size;
  bool is_upload, is_pinned;
} rows[] = {
    COPY("8 bytes to pinned + sync", 1.05, 8, .is_pinned = true),
    COPY("8 bytes to pageable + sync", 1.05, 8, .is_pinned = false),
    {.row = ROW("launch + host function, chained", 0.6, our_chain, driver_chain)},
    {ROW("alloc + free, 4 KiB", 0.25, our_device_allocation, driver_device_allocation),
     .size = 4 * KIB},
    {ROW("alloc + free, 16 MiB", 0.25, our_device_allocation, driver_device_allocation),
     .size = 16 * MIB},
    {ROW("pinned alloc + free, 1 MiB", 0.1, our_pinned_allocation, driver_pinned_allocation),
     .size = MIB},
    COPY("256 MiB pinned to the device", 1.05, LARGE, .is_upload = true, .is_pinned = true),
    COPY("256 MiB to pinned", 1.05, LARGE, .is_pinned = true),
    COPY("256 MiB pageable to the device", 0.25, LARGE, .is_upload = true),
    COPY("256 MiB to pageable", 0.4, LARGE, .is_upload = false),
    COPY("8 bytes pageable to the device + sync", 1.1, 8, .is_upload = true),
    PAGEABLE("4 KiB", 4 * KIB),
    PAGEABLE("64 KiB", 64 * KIB),
    PAGEABLE("96 KiB", 96 * KIB),
    PAGEABLE("256 KiB", 256 * KIB),
    PAGEABLE("1 MiB", MIB),
    PAGEABLE("3 MiB", 3 * MIB),
    PAGEABLE("5 MiB", 5 * MIB),
    PAGEABLE("16 MiB", 16 * MIB),
    FILL(8),
    FILL(12),
    FILL(16),
    FILL(1024),
};

static void run_rows(void) {
  struct state state = {0};
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    if (!gpu)
      skip(&rows[i].row, "there is no CUDA device");
    if (!gpu || !is_wanted(&rows[i].row))
      continue;
    if (!state.pageable) {
      state.launcher = launcher_create(gpu);
      driver_open();
      state.kernel = driver_kernel("count");
      CHECK(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, LARGE, (void **)&state.on_device));
      CHECK(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, LARGE, (void **)&state.pinned));
      state.pageable = memset(must_allocate(LARGE), 1, LARGE);
    }
    state.size = rows[i].size;
    state.pattern_size = rows[i].pattern_size;
    state.is_upload = rows[i].is_upload;
    state.on_host = rows[i].is_pinned ? state.pinned : state.pageable;
    compare(&rows[i].row, &state);
  }
  free(state.pageable);
}

static const struct row *row_at(size_t index) {
  return index < COUNT_OF(rows) ? &rows[index].row : NULL;
}

const struct suite cuda_suite = {row_at, run_rows};
