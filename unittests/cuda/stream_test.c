// Enqueueing, waiting, timing and faults.
#include "base/macros.h"
#include "base/wait.h"
#include "helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CAPTURE_MAX = 64 * KIB }; // the largest source that travels in a command

static uint64_t time_of(ol_event_handle_t event, ol_profiling_info_t name) {
  return INFO(uint64_t, olGetEventProfilingInfo, event, name);
}

static void record(ol_native_handle_t stream, void *event) {
  DRIVER_STATUS(EventRecord, 2000, event, (CUstream)stream);
}

CUDA_TEST(kernel_is_timed_within_5_percent_of_the_drivers_events) {
  ol_program_handle_t program = load_image("ptx");
  ol_symbol_handle_t slow = kernel_of(program, "take_nanoseconds");
  need_real_gpu("keep time on a busy machine");
  ol_queue_handle_t timed = new_queue(device, OL_QUEUE_FLAG_PROFILING_ENABLE);
  driver_use(device);
  CUevent marks[2];
  DRIVER(EventCreate, 2000, &marks[0], CU_EVENT_DEFAULT);
  DRIVER(EventCreate, 2000, &marks[1], CU_EVENT_DEFAULT);

  uint64_t duration = 10000000, before = now_ns();
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchNativeCommand(timed, record, marks[0]));
  OK(olLaunchKernel(timed, device, slow, &duration, sizeof duration, &shape));
  ol_event_handle_t event = new_event(timed);
  OK(olLaunchNativeCommand(timed, record, marks[1]));
  OK(olSyncQueue(timed));
  uint64_t after = now_ns();

  float milliseconds = 0;
  DRIVER(EventElapsedTime, 2000, &milliseconds, marks[0], marks[1]);
  uint64_t start = time_of(event, OL_PROFILING_INFO_COMMAND_START);
  uint64_t end = time_of(event, OL_PROFILING_INFO_COMMAND_END),
           theirs = (uint64_t)(milliseconds * 1e6);
  assert_in_range(end - start, theirs / 100 * 95, theirs / 100 * 105);
  assert_in_range(start, before, end);
  assert_in_range(end, start, after);
  DRIVER(EventDestroy, 4000, marks[0]);
  DRIVER(EventDestroy, 4000, marks[1]);
  OK(olDestroyEvent(event));
  OK(olDestroyQueue(timed));
  OK(olDestroyProgram(program));
}

static uint64_t thread_cpu_ns(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

CUDA_TEST(long_wait_sleeps) {
  ol_program_handle_t program = load_image("ptx");
  uint64_t duration = 200000000;
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(queue, device, kernel_of(program, "take_nanoseconds"), &duration,
                    sizeof duration, &shape));
  uint64_t before = thread_cpu_ns();
  OK(olSyncQueue(queue));
  assert_in_range(thread_cpu_ns() - before, 0, duration / 4);
  OK(olDestroyProgram(program));
}

// The kernel ends only after the last enqueue has returned, so one that blocked would hang.
static void flood(ol_queue_flags_t flags, size_t data_size, uint32_t rounds) {
  static char data[CAPTURE_MAX];
  ol_queue_handle_t flooded = new_queue(device, flags);
  uint32_t *count = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  char *own = allocate(OL_ALLOC_TYPE_DEVICE, 2 * sizeof data),
       *pinned = allocate(OL_ALLOC_TYPE_HOST, 64);
  char *shared = allocate(OL_ALLOC_TYPE_MANAGED, sizeof data);
  data[0] = 1;
  kernel("multiply_add");
  uint32_t *flag = keep_busy(flooded);
  for (uint32_t i = 0; i < rounds; i++) {
    OK(olMemcpy(flooded, i % 2 ? own : shared, device, data, host, data_size));
    step(flooded, count, 1, 1);
    OK(olMemFill(flooded, own, data_size, data, 2 * data_size));
    OK(olMemcpy2D(flooded, pinned, host, 8, i % 2 ? own : shared, device, 16, 4, 4));
    OK(olUSMPrefetch(flooded, shared, sizeof data, 0));
    OK(olDestroyEvent(new_event(flooded)));
  }
  set_flag(flag);
  OK(olSyncQueue(flooded));
  assert_int_equal(read_word(count), rounds);
  OK(olDestroyQueue(flooded));
}

CUDA_TEST(launches_behind_a_running_kernel_never_block) {
  enum { LAUNCHES = 5000 };
  uint32_t *count = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  kernel("multiply_add");
  uint32_t *flag = keep_busy(queue);
  for (uint32_t i = 0; i < LAUNCHES; i++) {
    step(queue, count, 1, 1);
    OK(olDestroyEvent(new_event(queue)));
  }
  set_flag(flag);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(count), LAUNCHES);
}

CUDA_TEST(small_commands_behind_a_running_kernel_never_block) { flood(0, 12, 4000); }
CUDA_TEST(large_commands_behind_a_running_kernel_never_block) { flood(0, CAPTURE_MAX, 50); }
CUDA_TEST(timed_commands_behind_a_running_kernel_never_block) {
  flood(OL_QUEUE_FLAG_PROFILING_ENABLE, 1000, 1000);
}

static void note_status(ol_event_handle_t event, ol_event_status_t status, void *semaphore) {
  (void)event;
  if (status == OL_EVENT_STATUS_ERROR)
    sem_post(semaphore);
}

static void survive(ol_symbol_handle_t faulty, const void *arguments, size_t size) {
  static sem_t called;
  sem_init(&called, 0, 0);
  ol_queue_handle_t follower = new_queue(device, 0), on_host = new_queue(host, 0);
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0), value = 0;
  kernel("multiply_add");
  uint32_t *flag = keep_busy(queue);
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(queue, device, faulty, arguments, size, &shape));
  ol_event_handle_t event = new_event(queue);
  OK(olSetEventCallback(event, OL_EVENT_STATUS_COMPLETE, note_status, &called));
  OK(olLaunchHostFunction(queue, post, &called));
  OK(olWaitEvents(follower, &event, 1));
  step(follower, word, 1, 1);
  OK(olWaitEvents(on_host, &event, 1));
  set_flag(flag);

  FAILS(BACKEND_FAILURE, "faulted", olSyncEvent(event));
  FAILS(BACKEND_FAILURE, "faulted", olSyncQueue(follower));
  FAILS(BACKEND_FAILURE, "faulted", olSyncQueue(on_host));
  await(&called);
  await(&called);
  for (int again = 0; again < 2; again++)
    FAILS(BACKEND_FAILURE, "faulted", olSyncQueue(queue));
  FAILS(BACKEND_FAILURE, "faulted", olSyncEvent(new_event(queue)));
  FAILS(BACKEND_FAILURE, "faulted", olMemcpy(NULL, &value, host, word, device, sizeof value));
  assert_false(INFO(bool, olGetDeviceInfo, device, OL_DEVICE_INFO_AVAILABLE));

  // The stand-in's second GPU and the host go on.
  for (size_t i = is_stand_in() ? 1 : device_count - 1; i < device_count; i++) {
    OK(olMemAlloc(devices[i], OL_ALLOC_TYPE_HOST, sizeof *word, (void **)&word));
    *word = 4;
    OK(multiply_add(NULL, devices[i], kernel_on(devices[i], "multiply_add"),
                    (struct multiply_add_arguments){word, 1, 10, 2}));
    assert_int_equal(*word, 42);
  }
}

static void trap(void) { survive(kernel("trap_if"), &(uint32_t){1}, sizeof(uint32_t)); }

static void touch_illegal_address(void) {
  struct multiply_add_arguments arguments = {(uint32_t *)64, 1, 1, 1};
  survive(kernel("multiply_add"), &arguments, sizeof arguments);
}

CUDA_TEST(trap_fails_every_waiter_and_shutdown_is_clean) { IN_NEW_PROCESS("", trap); }
CUDA_TEST(illegal_address_fails_every_waiter_and_shutdown_is_clean) {
  IN_NEW_PROCESS("", touch_illegal_address);
}

static void exit_with_work_pending(void) {
  static sem_t reached;
  sem_init(&reached, 0, 0);
  ol_program_handle_t program = load_image("ptx");
  uint64_t duration = 1000000;
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  for (int i = 0; i < 1000; i++) {
    OK(olLaunchKernel(queue, device, kernel_of(program, "take_nanoseconds"), &duration,
                      sizeof duration, &shape));
    OK(olLaunchHostFunction(queue, post, &reached));
  }
  await(&reached);
  exit(EXIT_SUCCESS);
}

CUDA_TEST(exit_with_work_pending_is_clean) { IN_NEW_PROCESS("", exit_with_work_pending); }

static bool stops_at_exit;

// This runs after all atexit handlers, and so after the driver's own.
__attribute__((destructor)) static void stop_at_exit(void) {
  if (!stops_at_exit)
    return;
  if (is_stand_in())
    STAND_IN(stop_context)(CUDA_ERROR_DEINITIALIZED);
  // The driver has taken the pending work along.
  ol_result_t lost = olShutDown();
  puts(!lost || strstr(lost->Details, "nothing asked") ? "shutdown returned" : lost->Details);
}

static void exit_and_then_shut_down(void) {
  kernel("multiply_add"); // its program can print, so there is a buffer to write out
  driver_use(device);
  stops_at_exit = true;
  exit_with_work_pending();
}

CUDA_TEST(shutdown_returns_even_after_the_driver_has_ended) {
  const char *output = IN_NEW_PROCESS("", exit_and_then_shut_down);
  if (!strstr(output, "shutdown returned"))
    fail_msg("%s", output);
}
