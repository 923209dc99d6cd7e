// Usage: offramp-scale [PATTERN [DIVISOR]]
// Large numbers of everything, on the first device. Each test prints its time and its peak memory,
// so that two runs with different divisors show how they grow.
#include "support.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>

static size_t divisor = 1;
static struct devices devices;
static ol_device_handle_t device;
static ol_program_handle_t program;
static ol_symbol_handle_t kernel;
static ol_queue_handle_t queue;
static uint32_t *counter;
static sem_t gate;

static void start(void) {
  OK(olInit());
  OK(list_devices(&devices));
  device = devices.all[0];
  OK(load_kernel(device, "multiply_add", &program, &kernel));
  OK(olCreateQueue(device, &queue));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, sizeof *counter, (void **)&counter));
  *counter = 0;
  sem_init(&gate, 0, 0);
}

static void stop(void) {
  OK(olShutDown());
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%8.3f s of CPU %6ld MiB  ",
         (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
             (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
         usage.ru_maxrss / 1024);
}

static void count_up(ol_queue_handle_t on) {
  OK(multiply_add(on, device, kernel, counter, 1, 1, 1));
}

static void ten_thousand_queues_can_wait_in_one_chain(void) {
  size_t count = 10000 / divisor;
  start();
  OK(olLaunchHostFunction(queue, take, &gate));
  for (size_t i = 0; i < count; i++) {
    ol_event_handle_t before;
    OK(olCreateEvent(queue, &before));
    OK(olCreateQueue(device, &queue));
    OK(olWaitEvents(queue, &before, 1));
    count_up(queue);
  }
  post(&gate);
  OK(olSyncQueue(queue));
  MUST(*counter == count);
  stop();
}

// The queues end in the reverse of their order, so every block passes from each to the next.
static void blocks_can_be_freed_behind_ten_thousand_blocked_queues(void) {
  size_t count = 10000 / divisor;
  void **blocks = (void **)calloc(count, sizeof *blocks), *younger;
  ol_queue_handle_t *queues = (ol_queue_handle_t *)calloc(count, sizeof *queues);
  ol_event_handle_t before;
  start();
  ol_symbol_handle_t idle_kernel;
  ol_kernel_launch_size_args_t one_item = {1, {1, 1, 1}, {1, 1, 1}, 0};
  OK(olGetSymbol(program, "do_nothing", OL_SYMBOL_KIND_KERNEL, &idle_kernel));
  for (size_t i = 0; i < count; i++) {
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 64, &blocks[i]));
    OK(olCreateQueue(device, &queues[i]));
  }
  OK(olLaunchHostFunction(queue, take, &gate));
  OK(olCreateEvent(queue, &before));
  for (size_t i = 0; i < count; i++) {
    OK(olWaitEvents(queues[i], &before, 1));
    OK(olCreateEvent(queues[i], &before));
  }
  for (size_t i = count; i--;) {
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 64, &younger));
    OK(olLaunchKernel(queues[i], device, idle_kernel, NULL, 0, &one_item));
    OK(olMemFree(younger));
  }
  for (size_t i = 0; i < count; i++) {
    OK(olMemFree(blocks[i]));
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 64 << i % 12, &younger));
    OK(olMemFree(younger));
  }
  post(&gate);
  OK(olSyncEvent(before));
  ol_usm_pool_handle_t pool;
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 64, &younger));
  OK(olGetMemInfo(younger, OL_MEM_INFO_POOL, sizeof(ol_usm_pool_handle_t), (void *)&pool));
  OK(olMemFree(younger));
  for (size_t i = 0; i < count; i++)
    OK(olSyncQueue(queues[i]));
  for (size_t cached = SIZE_MAX; cached > 1 << 21;) { // all but the slab of `counter`
    OK(olTrimUSMPool(pool, 0));
    OK(olGetUSMPoolInfo(pool, OL_USM_POOL_INFO_BYTES_CACHED, sizeof cached, &cached));
  }
  free((void *)blocks);
  free((void *)queues);
  stop();
}

static void a_million_events_can_be_alive(void) {
  size_t count = 1000000 / divisor;
  ol_event_handle_t *events = (ol_event_handle_t *)calloc(count, sizeof *events);
  start();
  for (size_t i = 0; i < count; i++) {
    if (i % 10 == 0)
      count_up(queue);
    OK(olCreateEvent(queue, &events[i]));
  }
  OK(olSyncEvents(events, count));
  MUST(*counter == (count + 9) / 10);
  for (size_t i = 0; i < count; i += 2)
    OK(olReleaseEvent(events[i]));
  free((void *)events);
  stop();
}

static void count_on_host(void *unused) {
  (void)unused;
  ++*counter;
}

static void a_million_commands_can_wait_behind_a_host_function(void) {
  size_t count = 1000000 / divisor;
  start();
  OK(olLaunchHostFunction(queue, take, &gate));
  for (size_t i = 0; i < count; i++) {
    if (i % 10000 < 1000)
      OK(olLaunchHostFunction(queue, count_on_host, NULL));
    else
      count_up(queue);
  }
  MUST(*counter == 0);
  post(&gate);
  OK(olSyncQueue(queue));
  MUST(*counter == count);
  stop();
}

static void a_thousand_programs_need_few_open_files(void) {
  size_t count = 1000 / divisor;
  MUST(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256}));
  start();
  for (size_t i = 0; i < count; i++) {
    OK(load_kernel(device, "multiply_add", &program, &kernel));
    count_up(NULL);
  }
  MUST(*counter == count);
  stop();
}

static void a_fill_and_a_copy_can_pass_four_gibibytes(void) {
  size_t size = (((size_t)1 << 32) + 3000000) / divisor / 3 * 3;
  char *from, *to, found[3];
  start();
  uint64_t room;
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_GLOBAL_MEM_FREE, sizeof room, &room));
  if (room < size / 2 * 5)
    skip_test("the device has less than 10 GiB free");
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, size, (void **)&from));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, size, (void **)&to));
  OK(olMemFill(queue, from, 3, "abc", size));
  OK(olMemcpy(queue, to, device, from, device, size));
  OK(olSyncQueue(queue));
  for (size_t step = 0; step <= 3000; step++) {
    size_t offset = (size / 3 - 1) * step / 3000 * 3;
    OK(olMemcpy(NULL, found, devices.host, to + offset, device, sizeof found));
    MUST(memcmp(found, "abc", 3) == 0);
  }
  stop();
}

static void a_grid_can_have_more_than_four_billion_items(void) {
  start();
  OK(load_kernel(device, "count_groups", &program, &kernel));
  uint32_t rows = (uint32_t)(4100 / divisor), *counts;
  OK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, rows * sizeof *counts, (void **)&counts));
  memset(counts, 0, rows * sizeof *counts);
  ol_kernel_launch_size_args_t grid = {2, {1024, rows, 1}, {1024, 1, 1}, 0};
  OK(olLaunchKernel(NULL, device, kernel, (void *)&counts, sizeof counts, &grid));
  for (uint32_t row = 0; row < rows; row++)
    MUST(counts[row] == 1024);
  stop();
}

static void *make_errors(void *first) {
  for (size_t i = 0; i < 250000 / divisor; i++) {
    ol_result_t error = olMemFree((char *)first + i);
    MUST(error->Code == OL_ERRC_INVALID_ARGUMENT && *error->Details);
  }
  return NULL;
}

static void a_million_different_errors_take_no_more_memory(void) {
  start();
  ol_result_t early = olMemFree((void *)1);
  size_t before = mallinfo2().uordblks;
  pthread_t threads[4];
  for (uintptr_t i = 0; i < 4; i++)
    MUST(!pthread_create(&threads[i], NULL, make_errors, (void *)(2 + (i << 20))));
  for (size_t i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
  MUST(mallinfo2().uordblks < before + 64 * 1024);
  MUST(olMemFree((void *)1) == early && strstr(early->Details, "0x1:"));
  MUST(strstr(olMemFree((void *)0x7654321)->Details, "too many different errors"));
  stop();
}

int main(int argc, char **argv) {
  static const struct named_test tests[] = {
      NAMED(ten_thousand_queues_can_wait_in_one_chain),
      NAMED(blocks_can_be_freed_behind_ten_thousand_blocked_queues),
      NAMED(a_million_events_can_be_alive),
      NAMED(a_million_commands_can_wait_behind_a_host_function),
      NAMED(a_thousand_programs_need_few_open_files),
      NAMED(a_fill_and_a_copy_can_pass_four_gibibytes),
      NAMED(a_grid_can_have_more_than_four_billion_items),
      NAMED(a_million_different_errors_take_no_more_memory),
  };
  divisor = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
  MUST(divisor >= 1 && divisor <= 100);
  return run_each_in_a_process(tests, sizeof tests / sizeof *tests, argc > 1 ? argv[1] : NULL);
}
