// Offramp beside the application's own use of the driver.
#include "helpers.h"

#include <string.h>

static CUstream native_stream(ol_queue_handle_t of) {
  ol_native_handle_t native = 0;
  OK(olGetQueueNativeHandle(of, &native));
  return (CUstream)native;
}

static CUstream new_stream(void) {
  CUstream stream = NULL;
  DRIVER(StreamCreateWithPriority, 5050, &stream, CU_STREAM_NON_BLOCKING, 0);
  return stream;
}

static void assert_current_is(CUcontext wanted) {
  CUcontext current = NULL;
  DRIVER(CtxGetCurrent, 4000, &current);
  assert_ptr_equal(current, wanted);
}

static void leave_no_context(ol_native_handle_t stream, void *unused) {
  (void)stream, (void)unused;
  DRIVER_STATUS(CtxSetCurrent, 4000, NULL);
}

static void use_much_of_the_api(void) {
  static char pinned[5000];
  void *alias;
  ol_program_handle_t program = load_kernels(device);
  ol_queue_handle_t timed = new_queue(device, OL_QUEUE_FLAG_PROFILING_ENABLE);
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  step(timed, word, 2, 3);
  OK(olMemRegister(device, pinned, sizeof pinned, 0, &alias));
  OK(olMemFill(timed, allocate(OL_ALLOC_TYPE_MANAGED, 300), 3, "abc", 300));
  OK(olLaunchNativeCommand(timed, leave_no_context, NULL));
  ol_event_handle_t event = new_event(timed);
  OK(olSyncEvent(event));
  assert_int_equal(read_word(word), 5);
  assert_true(INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_GLOBAL_MEM_FREE) > 0);
  OK(olMemUnregister(device, pinned));
  OK(olDestroyEvent(event));
  OK(olDestroyQueue(timed));
  OK(olDestroyProgram(program));
}

CUDA_TEST(callers_context_stays_current) {
  use_much_of_the_api();
  assert_current_is(NULL);

  CUcontext own = NULL;
  DRIVER(CtxCreate, 3020, &own, 0, 0);
  use_much_of_the_api();
  assert_current_is(own);
  DRIVER(CtxDestroy, 4000, own);
}

CUDA_TEST(native_stream_waits_for_an_exported_event) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 1), *seen = new_word(OL_ALLOC_TYPE_HOST, 0);
  kernel("multiply_add");
  driver_use(device);
  CUstream stream = new_stream();
  uint32_t *flag = keep_busy(queue);
  step(queue, word, 10, 2);
  ol_event_handle_t event = new_event(queue);
  ol_native_handle_t native;
  OK(olGetEventNativeHandle(event, &native));
  DRIVER(StreamWaitEvent, 3020, stream, (CUevent)native, 0);
  DRIVER(MemcpyAsync, 4000, (CUdeviceptr)seen, (CUdeviceptr)word, sizeof *word, stream);
  CUresult early = DRIVER_STATUS(StreamQuery, 2000, stream);
  set_flag(flag);
  DRIVER(StreamSynchronize, 2000, stream);
  assert_int_equal(early, CUDA_ERROR_NOT_READY);
  assert_int_equal(*seen, 12);
  DRIVER(StreamDestroy, 4000, stream);
  OK(olDestroyEvent(event));
}

CUDA_TEST(queue_waits_for_an_imported_event_on_an_imported_stream) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  kernel("multiply_add");
  driver_use(device);
  CUstream stream = new_stream();
  CUevent native = NULL;
  DRIVER(EventCreate, 2000, &native, CU_EVENT_DISABLE_TIMING);
  ol_queue_handle_t wrapper;
  OK(olCreateQueueWithNativeHandle(device, (ol_native_handle_t)stream, false, NULL, &wrapper));
  assert_ptr_equal(native_stream(wrapper), stream);

  uint32_t *flag = keep_busy(wrapper);
  DRIVER(MemsetD32Async, 3020, (CUdeviceptr)word, 4, 1, stream);
  DRIVER(EventRecord, 2000, native, stream);
  ol_event_handle_t event;
  OK(olCreateEventWithNativeHandle(default_context(device), (ol_native_handle_t)native, true,
                                   &event));
  OK(olWaitEvents(queue, &event, 1));
  step(queue, word, 10, 2);
  bool was_complete = INFO(bool, olGetEventInfo, event, OL_EVENT_INFO_IS_COMPLETE);
  set_flag(flag);
  OK(olSyncQueue(queue));
  assert_false(was_complete);
  assert_int_equal(read_word(word), 42);

  OK(olDestroyEvent(event));
  OK(olSyncQueue(wrapper));
  OK(olDestroyQueue(wrapper));
  DRIVER(StreamDestroy, 4000, stream); // it is still ours
}

CUDA_TEST(sync_waits_for_native_work_on_an_exported_stream) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 1);
  ol_program_handle_t program = load_image("ptx");
  ol_queue_handle_t other = new_queue(device, 0);
  CUstream stream = native_stream(queue);
  driver_use(device);

  // The native work is behind a slow kernel that the queue knows nothing of.
  uint64_t duration = 50000000;
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(other, device, kernel_of(program, "take_nanoseconds"), &duration,
                    sizeof duration, &shape));
  ol_event_handle_t event = new_event(other);
  ol_native_handle_t native;
  OK(olGetEventNativeHandle(event, &native));
  DRIVER(StreamWaitEvent, 3020, stream, (CUevent)native, 0);
  DRIVER(MemsetD32Async, 3020, (CUdeviceptr)word, 9, 1, stream);
  OK(olSyncQueue(queue));
  assert_int_equal(*word, 9);

  OK(olDestroyEvent(event));
  OK(olDestroyQueue(other));
  OK(olDestroyProgram(program));
}

CUDA_TEST(imported_handles_end_with_their_wrappers_only_if_they_are_owned) {
  need_stand_in(); // a real driver cannot be asked about a handle that is gone
  driver_use(device);
  CUstream stream = new_stream();
  CUevent native = NULL;
  DRIVER(EventCreate, 2000, &native, CU_EVENT_DISABLE_TIMING);
  for (int is_owned = 0; is_owned < 2; is_owned++) {
    ol_queue_handle_t wrapper;
    ol_event_handle_t event;
    OK(olCreateQueueWithNativeHandle(device, (ol_native_handle_t)stream, is_owned, NULL, &wrapper));
    OK(olCreateEventWithNativeHandle(default_context(device), (ol_native_handle_t)native, is_owned,
                                     &event));
    OK(olDestroyEvent(event));
    OK(olDestroyQueue(wrapper));
    CUresult wanted = is_owned ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
    assert_int_equal(DRIVER_STATUS(StreamGetCtx, 9020, stream, &(CUcontext){0}), wanted);
    assert_int_equal(DRIVER_STATUS(EventQuery, 2000, native), wanted);
  }
}

static void store_seven(ol_native_handle_t stream, void *word) {
  DRIVER_STATUS(MemsetD32Async, 3020, (CUdeviceptr)word, 7, 1, (CUstream)stream);
}

CUDA_TEST(native_work_behind_a_slow_host_function_stays_in_order) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  struct gate *gate = block_queue(queue);
  step(queue, word, 0, 2);
  OK(olLaunchNativeCommand(queue, store_seven, word));
  step(queue, word, 10, 3);
  await(&gate->entered);
  assert_int_equal(read_word(word), 1);
  open_gate(gate);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(word), 73);
}

CUDA_TEST(unsuitable_native_handles_are_refused) {
  ol_queue_handle_t wrapper;
  ol_event_handle_t event;
  FAILS(INVALID_ARGUMENT, "",
        olCreateEventWithNativeHandle(default_context(device), 0, false, &event));
  FAILS(INVALID_ARGUMENT, "each thread",
        olCreateQueueWithNativeHandle(device, (ol_native_handle_t)CU_STREAM_PER_THREAD, false, NULL,
                                      &wrapper));

  CUcontext own = NULL;
  DRIVER(CtxCreate, 3020, &own, 0, 0);
  CUstream stream = new_stream();
  FAILS(INVALID_DEVICE, "context",
        olCreateQueueWithNativeHandle(device, (ol_native_handle_t)stream, true, NULL, &wrapper));
  DRIVER(StreamDestroy, 4000, stream);
  DRIVER(CtxDestroy, 4000, own);
  if (!is_stand_in()) // the real driver follows any pointer
    return;
  FAILS(INVALID_ARGUMENT, "not a live CUstream",
        olCreateQueueWithNativeHandle(device, (ol_native_handle_t)stream, false, NULL, &wrapper));
  FAILS(INVALID_ARGUMENT, "not a live CUevent",
        olCreateEventWithNativeHandle(default_context(device),
                                      (ol_native_handle_t)native_stream(queue), false, &event));
}

CUDA_TEST(priorities_reach_the_driver) {
  const ol_queue_flags_t flags[] = {OL_QUEUE_FLAG_PRIORITY_LOW, 0, OL_QUEUE_FLAG_PRIORITY_HIGH};
  int wanted[3] = {0}, priority;
  driver_use(device);
  DRIVER(CtxGetStreamPriorityRange, 5050, &wanted[0], &wanted[2]);
  for (size_t i = 0; i < 3; i++) {
    ol_queue_handle_t created = new_queue(device, flags[i]);
    DRIVER(StreamGetPriority, 5050, native_stream(created), &priority);
    assert_int_equal(priority, wanted[i]);
    OK(olDestroyQueue(created));
  }
}
