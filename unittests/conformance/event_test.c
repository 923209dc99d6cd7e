// Events: status, waits, callbacks, profiling and failure.
#include "basic.h"

#include <stdatomic.h>
#include <stdlib.h>

#define STATUS(event)                                                                              \
  INFO(ol_event_status_t, olGetEventInfo, event, OL_EVENT_INFO_COMMAND_EXECUTION_STATUS)

static void check_last_command(ol_command_t expected) {
  ol_event_handle_t event = new_event(queue);
  assert_int_equal(INFO(ol_command_t, olGetEventInfo, event, OL_EVENT_INFO_COMMAND_TYPE), expected);
  OK(olReleaseEvent(event));
}

static void nothing(void *argument) { (void)argument; }

static void set_flag(ol_event_handle_t event, ol_event_status_t status, void *flag) {
  (void)event, (void)status;
  __atomic_store_n((uint32_t *)flag, 1, __ATOMIC_RELEASE);
}

TEST(an_event_describes_the_last_command) {
  char *a = allocate(OL_ALLOC_TYPE_MANAGED, 64), *b = allocate(OL_ALLOC_TYPE_DEVICE, 64);
  check_last_command(OL_COMMAND_MARKER);
  launch(queue, "do_nothing", NULL, 0);
  check_last_command(OL_COMMAND_KERNEL_LAUNCH);
  OK(olMemFill(queue, a, 1, "x", 64));
  check_last_command(OL_COMMAND_USM_FILL);
  OK(olMemcpy(queue, b, device, a, device, 64));
  check_last_command(OL_COMMAND_USM_MEMCPY);
  OK(olMemFill2D(queue, a, 16, 1, "x", 8, 2));
  check_last_command(OL_COMMAND_USM_FILL_2D);
  OK(olMemcpy2D(queue, b, device, 16, a, device, 16, 8, 2));
  check_last_command(OL_COMMAND_USM_MEMCPY_2D);
  OK(olUSMPrefetch(queue, a, 64, 0));
  check_last_command(OL_COMMAND_USM_PREFETCH);
  OK(olUSMAdvise(queue, a, 64, OL_USM_ADVICE_FLAG_DEFAULT));
  check_last_command(OL_COMMAND_USM_ADVISE);
  OK(olLaunchHostFunction(queue, nothing, NULL));
  check_last_command(OL_COMMAND_HOST_FUNCTION);
  ol_event_handle_t event = new_event(queue);
  OK(olWaitEvents(queue, &event, 1));
  check_last_command(OL_COMMAND_EVENTS_WAIT);
  OK(olReleaseEvent(event));
}

TEST(an_event_is_counted_and_answers_its_queries) {
  ol_event_handle_t event = new_event(queue);
  assert_true(INFO(bool, olGetEventInfo, event, OL_EVENT_INFO_IS_COMPLETE));
  assert_null(INFO(ol_result_t, olGetEventInfo, event, OL_EVENT_INFO_ERROR));
  assert_ptr_equal(INFO(ol_queue_handle_t, olGetEventInfo, event, OL_EVENT_INFO_QUEUE), queue);
  assert_ptr_equal(INFO(ol_context_handle_t, olGetEventInfo, event, OL_EVENT_INFO_CONTEXT),
                   default_context(device));
  OK(olRetainEvent(event));
  assert_int_equal(INFO(uint32_t, olGetEventInfo, event, OL_EVENT_INFO_REFERENCE_COUNT), 2);
  size_t size;
  FAILS(INVALID_SIZE, "PropSize == 0", olGetEventInfo(event, OL_EVENT_INFO_QUEUE, 0, &size));
  FAILS(INVALID_SIZE, "takes 8", olGetEventInfo(event, OL_EVENT_INFO_QUEUE, 1, &size));
  FAILS(INVALID_NULL_POINTER, "PropValue", olGetEventInfo(event, OL_EVENT_INFO_QUEUE, 8, NULL));
  FAILS(INVALID_NULL_POINTER, "PropSizeRet", olGetEventInfoSize(event, OL_EVENT_INFO_QUEUE, NULL));
  FAILS(INVALID_ENUMERATION, "PropName", olGetEventInfoSize(event, OL_EVENT_INFO_LAST, &size));
  OK(olDestroyEvent(event));
  OK(olSyncEvent(event));
  OK(olReleaseEvent(event));
  FAILS(INVALID_EVENT, "destroyed", olSyncEvent(event));
  FAILS(INVALID_EVENT, "destroyed", olRetainEvent(event));
  FAILS(INVALID_EVENT, "destroyed", olReleaseEvent(event));
  FAILS(INVALID_EVENT, "destroyed", olGetEventInfoSize(event, OL_EVENT_INFO_QUEUE, &size));
  FAILS(INVALID_EVENT, "destroyed",
        olGetEventProfilingInfoSize(event, OL_PROFILING_INFO_COMMAND_END, &size));
  FAILS(INVALID_EVENT, "destroyed", olGetEventNativeHandle(event, &(ol_native_handle_t){0}));
  FAILS(INVALID_EVENT, "destroyed",
        olSetEventCallback(event, OL_EVENT_STATUS_COMPLETE, set_flag, &size));
  FAILS(INVALID_NULL_POINTER, "Events", olSyncEvents(NULL, 1));
  FAILS(INVALID_EVENT, "element of Events", olWaitEvents(queue, &event, 1));
  FAILS(INVALID_EVENT, "element of Events", olSyncEvents(&event, 1));
  FAILS(INVALID_VALUE, "NumEvents == 0", olSyncEvents(&event, 0));
  FAILS(INVALID_NULL_HANDLE, "element of Events", olSyncEvents(&(ol_event_handle_t){NULL}, 1));
  FAILS(INVALID_NULL_HANDLE, "element of Events",
        olWaitEvents(queue, &(ol_event_handle_t){NULL}, 1));
}

TEST(an_event_s_status_follows_its_command) {
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  struct gate *gate = block_queue(queue);
  ol_event_handle_t function = new_event(queue);
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  ol_event_handle_t event = new_event(queue);
  await(&gate->entered);
  ol_event_status_t while_blocked[] = {STATUS(function), STATUS(event)};
  open_gate(gate);
  // Only the host shows that a kernel has started.
  ol_event_status_t furthest = device == host ? OL_EVENT_STATUS_RUNNING : OL_EVENT_STATUS_SUBMITTED;
  while (STATUS(event) > furthest && STATUS(event) != OL_EVENT_STATUS_ERROR)
    continue;
  ol_event_status_t while_running[] = {STATUS(function), STATUS(event)};
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncEvents((ol_event_handle_t[]){event, function}, 2));
  assert_int_equal(while_blocked[0], OL_EVENT_STATUS_RUNNING);
  assert_int_equal(while_blocked[1], OL_EVENT_STATUS_QUEUED);
  assert_int_equal(while_running[0], OL_EVENT_STATUS_COMPLETE);
  assert_int_not_equal(while_running[1], OL_EVENT_STATUS_COMPLETE);
  assert_int_equal(STATUS(event), OL_EVENT_STATUS_COMPLETE);
  OK(olReleaseEvent(function));
  OK(olReleaseEvent(event));
}

TEST(a_second_sync_after_an_event_wait_still_waits) {
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  ol_queue_handle_t other = new_queue(device, 0);
  for (uint32_t round = 0; round < 20; round++) {
    step(other, value, 0, round);
    ol_event_handle_t event = new_event(other);
    OK(olWaitEvents(queue, &event, 1));
    if (round % 2)
      OK(olSyncEvent(event));
    OK(olDestroyEvent(event));
    step(queue, value, 2, 0);
    OK(olSyncQueue(queue));
    step(queue, value, 1, 1);
    OK(olSyncQueue(queue));
    OK(olSyncQueue(queue));
    assert_int_equal(read_word(value), 2 * round + 1);
  }
  OK(olDestroyQueue(other));
}

TEST(a_chain_of_host_device_and_host_kernels_needs_one_sync) {
  uint32_t *value = new_word(OL_ALLOC_TYPE_HOST, 1);
  ol_queue_handle_t first = new_queue(host, 0), last = new_queue(host, 0);
  ol_symbol_handle_t on_host = kernel_on(host, "multiply_add");
  kernel("multiply_add");
  struct gate *gate = block_queue(first);
  OK(multiply_add(first, host, on_host, (struct multiply_add_arguments){value, 1, 10, 2}));
  ol_event_handle_t events[2] = {new_event(first)};
  OK(olWaitEvents(queue, &events[0], 1));
  step(queue, value, 10, 3);
  events[1] = new_event(queue);
  OK(olWaitEvents(last, events, 2));
  OK(multiply_add(last, host, on_host, (struct multiply_add_arguments){value, 1, 10, 4}));
  open_gate(gate);
  OK(olSyncQueue(last));
  assert_int_equal(*value, 1234);
  for (size_t i = 0; i < 2; i++) {
    OK(olReleaseEvent(events[i]));
    OK(olDestroyQueue(i ? first : last));
  }
}

struct log {
  ol_event_status_t statuses[8];
  size_t count;
  ol_result_t trouble;
  sem_t called;
};

static void log_status(ol_event_handle_t event, ol_event_status_t status, void *argument) {
  struct log *log = argument;
  bool is_complete;
  if (!log->trouble)
    log->trouble = olGetEventInfo(event, OL_EVENT_INFO_IS_COMPLETE, 1, &is_complete);
  log->statuses[log->count++] = status;
  sem_post(&log->called);
}

static void set_three_callbacks(ol_event_handle_t event, struct log *log) {
  sem_init(&log->called, 0, 0);
  OK(olSetEventCallback(event, OL_EVENT_STATUS_COMPLETE, log_status, log));
  OK(olSetEventCallback(event, OL_EVENT_STATUS_SUBMITTED, log_status, log));
  OK(olSetEventCallback(event, OL_EVENT_STATUS_RUNNING, log_status, log));
}

static void await_calls(struct log *log, size_t count) {
  for (size_t i = 0; i < count; i++)
    await(&log->called);
  assert_int_equal(log->count, count);
  OK(log->trouble);
}

TEST(callbacks_run_once_each_in_status_order_also_after_a_release) {
  struct gate *gate = block_queue(queue);
  launch(queue, "do_nothing", NULL, 0);
  ol_event_handle_t event = new_event(queue);
  struct log log = {0};
  set_three_callbacks(event, &log);
  FAILS(UNSUPPORTED, "QUEUED", olSetEventCallback(event, OL_EVENT_STATUS_QUEUED, log_status, &log));
  FAILS(UNSUPPORTED, "ERROR", olSetEventCallback(event, OL_EVENT_STATUS_ERROR, log_status, &log));
  FAILS(INVALID_ENUMERATION, "Status",
        olSetEventCallback(event, OL_EVENT_STATUS_LAST, log_status, &log));
  FAILS(INVALID_NULL_POINTER, "Callback",
        olSetEventCallback(event, OL_EVENT_STATUS_COMPLETE, NULL, &log));
  OK(olReleaseEvent(event));
  FAILS(INVALID_EVENT, "destroyed", olReleaseEvent(event));
  open_gate(gate);
  await_calls(&log, 3);
  assert_int_equal(log.statuses[0], OL_EVENT_STATUS_SUBMITTED);
  assert_int_equal(log.statuses[1], OL_EVENT_STATUS_RUNNING);
  assert_int_equal(log.statuses[2], OL_EVENT_STATUS_COMPLETE);
}

static void release_own_event(ol_event_handle_t event, ol_event_status_t status, void *argument) {
  struct log *log = argument;
  log->trouble = olSyncQueue(queue);
  log->trouble = log->trouble ? log->trouble : olReleaseEvent(event);
  log->statuses[log->count++] = status;
  sem_post(&log->called);
}

TEST(a_late_callback_runs_and_may_release_its_event) {
  launch(queue, "do_nothing", NULL, 0);
  ol_event_handle_t event = new_event(queue);
  OK(olSyncEvent(event));
  struct log log = {0};
  sem_init(&log.called, 0, 0);
  OK(olSetEventCallback(event, OL_EVENT_STATUS_SUBMITTED, release_own_event, &log));
  await_calls(&log, 1);
  assert_int_equal(log.statuses[0], OL_EVENT_STATUS_SUBMITTED);
  FAILS(INVALID_EVENT, "destroyed", olReleaseEvent(event));
}

TEST(the_host_calls_back_while_a_kernel_is_running) {
  if (device != host)
    SKIP("a GPU does not show that a kernel has started");
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  ol_event_handle_t event = new_event(queue);
  OK(olSetEventCallback(event, OL_EVENT_STATUS_RUNNING, set_flag, flag));
  OK(olSyncEvent(event));
  OK(olReleaseEvent(event));
}

// A trap on a GPU would end its part in the suite, so the failure comes from the host.
TEST(a_failure_reaches_what_depends_on_it_until_a_sync_reports_it) {
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 1), yes = 1;
  ol_queue_handle_t failing = device == host ? queue : new_queue(host, 0);
  ol_kernel_launch_size_args_t shape = grid(4, 4);
  sem_t ran;
  sem_init(&ran, 0, 0);
  for (int is_held = 0; is_held < 2; is_held++) {
    ol_event_handle_t before = new_event(failing);
    struct gate *gate = is_held ? block_queue(failing) : NULL;
    OK(olLaunchKernel(failing, host, kernel_on(host, "trap_if"), &yes, sizeof yes, &shape));
    ol_event_handle_t cause = new_event(failing);
    if (failing != queue)
      OK(olWaitEvents(queue, &cause, 1));
    step(queue, value, 0, 99);
    OK(olLaunchHostFunction(queue, post, &ran));
    step(queue, value, 0, 99);
    ol_event_handle_t behind = new_event(queue);
    struct log log = {0};
    set_three_callbacks(behind, &log);
    if (gate)
      open_gate(gate);

    await(&ran);
    await_calls(&log, 3);
    assert_int_equal(log.statuses[2], OL_EVENT_STATUS_ERROR);
    FAILS(BACKEND_FAILURE, "trap_if",
          olSyncEvents((ol_event_handle_t[]){before, behind, cause}, 3));
    FAILS(BACKEND_FAILURE, "trap_if",
          INFO(ol_result_t, olGetEventInfo, behind, OL_EVENT_INFO_ERROR));
    assert_int_equal(STATUS(behind), OL_EVENT_STATUS_ERROR);
    assert_true(INFO(bool, olGetEventInfo, behind, OL_EVENT_INFO_IS_COMPLETE));
    OK(olSyncEvent(before));
    FAILS(BACKEND_FAILURE, "trap_if", olSyncQueue(queue));
    if (failing != queue)
      FAILS(BACKEND_FAILURE, "trap_if", olSyncQueue(failing));
    step(queue, value, 1, 1);
    OK(olSyncQueue(queue));
    assert_int_equal(read_word(value), 2 + is_held);
    OK(olReleaseEvent(before));
    OK(olReleaseEvent(cause));
    OK(olReleaseEvent(behind));
  }
  if (failing != queue)
    OK(olDestroyQueue(failing));
}

static uint64_t time_of(ol_event_handle_t event, ol_profiling_info_t moment) {
  return INFO(uint64_t, olGetEventProfilingInfo, event, moment);
}

TEST(every_kind_of_command_has_five_ordered_times_on_the_host_s_clock) {
  // A device's clock is matched to the host's only so closely.
  enum { COUNT = 6, SLACK_NS = 20000000 };
  ol_queue_handle_t timed = new_queue(device, OL_QUEUE_FLAG_PROFILING_ENABLE);
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 0), result;
  kernel("multiply_add");
  ol_event_handle_t events[COUNT];
  uint64_t begin = monotonic_ns(), unused;
  events[0] = new_event(timed);
  step(timed, value, 1, 1);
  events[1] = new_event(timed);
  struct gate *gate = block_queue(timed);
  events[2] = new_event(timed);
  OK(olMemFill(timed, value, 1, "x", 4));
  events[3] = new_event(timed);
  OK(olMemcpy(timed, &result, host, value, device, 4));
  events[4] = new_event(timed);
  OK(olWaitEvents(timed, events, 1));
  events[5] = new_event(timed);
  await(&gate->entered);
  FAILS(PROFILING_INFO_NOT_AVAILABLE, "not finished",
        olGetEventProfilingInfo(events[3], OL_PROFILING_INFO_COMMAND_END, 8, &unused));
  uint64_t opened = monotonic_ns();
  open_gate(gate);
  OK(olSyncQueue(timed));
  uint64_t end = monotonic_ns() + SLACK_NS;

  for (size_t i = 0; i < COUNT; i++) {
    uint64_t previous = begin;
    for (ol_profiling_info_t moment = 0; moment < OL_PROFILING_INFO_LAST; moment++) {
      assert_in_range(time_of(events[i], moment), previous, end);
      previous = time_of(events[i], moment);
    }
  }
  assert_in_range(opened, time_of(events[2], OL_PROFILING_INFO_COMMAND_START),
                  time_of(events[2], OL_PROFILING_INFO_COMMAND_END));
  assert_in_range(opened, time_of(events[3], OL_PROFILING_INFO_COMMAND_QUEUED),
                  time_of(events[3], OL_PROFILING_INFO_COMMAND_SUBMIT));
  float elapsed, expected = (float)(time_of(events[4], OL_PROFILING_INFO_COMMAND_END) -
                                    time_of(events[2], OL_PROFILING_INFO_COMMAND_END)) /
                            1e6F;
  OK(olGetEventElapsedTime(events[2], events[4], &elapsed));
  assert_float_equal(elapsed, expected, 1e-3F);
  FAILS(INVALID_SIZE, "PropSize == 0",
        olGetEventProfilingInfo(events[0], OL_PROFILING_INFO_COMMAND_END, 0, &unused));
  size_t size;
  OK(olGetEventProfilingInfoSize(events[0], OL_PROFILING_INFO_COMMAND_COMPLETE, &size));
  assert_int_equal(size, sizeof(uint64_t));

  ol_event_handle_t plain = new_event(queue);
  FAILS(PROFILING_INFO_NOT_AVAILABLE, "PROFILING_ENABLE",
        olGetEventProfilingInfo(plain, OL_PROFILING_INFO_COMMAND_END, 8, &unused));
  FAILS(PROFILING_INFO_NOT_AVAILABLE, "PROFILING_ENABLE",
        olGetEventElapsedTime(events[0], plain, &elapsed));
  OK(olReleaseEvent(plain));
  for (size_t i = 0; i < COUNT; i++)
    OK(olReleaseEvent(events[i]));
  OK(olDestroyQueue(timed));
}

TEST(a_failed_command_has_no_times) {
  ol_queue_handle_t timed = new_queue(device, OL_QUEUE_FLAG_PROFILING_ENABLE),
                    failing = new_queue(host, 0);
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 0), yes = 1;
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(failing, host, kernel_on(host, "trap_if"), &yes, sizeof yes, &shape));
  ol_event_handle_t cause = new_event(failing);
  OK(olWaitEvents(timed, &cause, 1));
  step(timed, value, 1, 1);
  ol_event_handle_t skipped = new_event(timed);
  FAILS(BACKEND_FAILURE, "trap_if", olSyncQueue(timed));
  uint64_t unused;
  FAILS(PROFILING_INFO_NOT_AVAILABLE, "failed",
        olGetEventProfilingInfo(skipped, OL_PROFILING_INFO_COMMAND_END, 8, &unused));
  for (size_t i = 0; i < 2; i++) {
    OK(olReleaseEvent(i ? skipped : cause));
    OK(olDestroyQueue(i ? timed : failing));
  }
}

TEST(a_native_event_goes_out_and_comes_back_or_is_unsupported) {
  ol_event_handle_t idle = new_event(queue), imported;
  ol_native_handle_t native;
  ol_result_t refusal = olGetEventNativeHandle(idle, &native);
  OK(olReleaseEvent(idle));
  if (refusal) {
    FAILS(UNSUPPORTED, "native events", refusal);
    FAILS(UNSUPPORTED, "native events",
          olCreateEventWithNativeHandle(default_context(device), 1234, false, &imported));
    return;
  }
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  struct gate *gate = block_queue(queue);
  step(queue, value, 5, 0);
  ol_event_handle_t event = new_event(queue);
  FAILS(INVALID_EVENT, "no native handle yet", olGetEventNativeHandle(event, &native));
  open_gate(gate);
  while (STATUS(event) == OL_EVENT_STATUS_QUEUED)
    continue;
  OK(olGetEventNativeHandle(event, &native));
  FAILS(UNSUPPORTED, "Host has no native events",
        olCreateEventWithNativeHandle(default_context(host), native, false, &imported));
  OK(olCreateEventWithNativeHandle(default_context(device), native, false, &imported));
  assert_null(INFO(ol_queue_handle_t, olGetEventInfo, imported, OL_EVENT_INFO_QUEUE));
  OK(olSyncEvent(imported));
  assert_int_equal(read_word(value), 5);
  OK(olReleaseEvent(imported));
  OK(olReleaseEvent(event));
}
