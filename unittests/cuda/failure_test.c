// What only the stand-in can bring about: a broken driver, full memory, failing calls, a leaping
// clock and a second GPU.
#include "base/macros.h"
#include "base/wait.h"
#include "helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Starts Offramp anew under a setting of the stand-in, and returns how many devices it has then.
static size_t restart_with(const char *name, const char *value) {
  size_t count = 0;
  OK(olShutDown());
  assert_int_equal(STAND_IN(live_objects)(), 0);
  setenv(name, value, true);
  OK(olInit());
  OK(olGetDevices(NULL, OL_DEVICE_TYPE_ALL, device_count, devices, &count));
  device = devices[0];
  host = devices[count - 1];
  return count;
}

static void lose_the_driver(void) {
  ol_platform_handle_t platform;
  assert_int_equal(restart_with("CUDA_STAND_IN_INIT_ERROR", "100"), 1);
  FAILS(NOT_FOUND, "CUDA_VISIBLE_DEVICES",
        olGetPlatformForBackend(OL_PLATFORM_BACKEND_CUDA, &platform));
  assert_int_equal(restart_with("CUDA_STAND_IN_INIT_ERROR", "999"), 1);
  assert_int_equal(read_word(new_word(OL_ALLOC_TYPE_DEVICE, 5)), 5);
  assert_int_equal(restart_with("CUDA_STAND_IN_INIT_ERROR", "0"), 3);
  assert_int_equal(restart_with("CUDA_STAND_IN_VERSION", "11020"), 1);
  assert_non_null(strstr(olGetPlatformForBackend(OL_PLATFORM_BACKEND_CUDA, &platform)->Details,
                         "CUDA 11.2; update"));
}

CUDA_TEST(broken_driver_says_why_and_leaves_the_host_usable) {
  need_stand_in();
  IN_NEW_PROCESS("", lose_the_driver);
}

static uint64_t free_memory(void) {
  return INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_GLOBAL_MEM_FREE);
}

static void exhaust_memory(void) {
  void *blocks[12], *large, *more;
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 4 * MIB, &blocks[i]));
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    OK(olMemFree(blocks[i]));
  assert_in_range(free_memory(), 0, 16 * MIB); // they are cached
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 48 * MIB, &large));

  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 4 * MIB, &more));
  OK(olMemFree(more));
  FAILS(OUT_OF_RESOURCES, "CUDA_ERROR_OUT_OF_MEMORY",
        olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 32 * MIB, &more));
  assert_int_equal(free_memory(), 16 * MIB);
  OK(olMemFree(large));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 32 * MIB, &more));
}

CUDA_TEST(memory_runs_out_only_after_cached_blocks_were_given_back) {
  need_stand_in();
  IN_NEW_PROCESS("CUDA_STAND_IN_MEMORY=0x4000000 OFFRAMP_POOL=1", exhaust_memory);
}

static void stream_through_memory(void) {
  static char input[4 * MIB];
  void *block;
  for (int round = 0; round < 64; round++) {
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 16 * MIB, &block));
    OK(olMemFill(queue, input, 1, "x", 1)); // so that the copy is left for its turn
    OK(olMemcpy(queue, block, device, input, host, sizeof input));
    OK(olMemFree(block));
  }
  OK(olSyncQueue(queue));

  struct gate *gate = block_queue(queue);
  for (int round = 0; round < 4; round++) {
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 16 * MIB, &block));
    OK(olMemFill(queue, block, 1, "x", 1));
    OK(olMemFree(block));
  }
  char culprit[64];
  snprintf(culprit, sizeof culprit, "CUDA queue %p", (void *)queue);
  ol_result_t shortage = olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 16 * MIB, &block);
  FAILS(OUT_OF_RESOURCES, "67108864 freed bytes are held", shortage);
  FAILS(OUT_OF_RESOURCES, culprit, shortage);
  open_gate(gate);
}

CUDA_TEST(the_allocator_waits_for_copies_and_names_a_queue_that_it_cannot_wait_for) {
  need_stand_in();
  IN_NEW_PROCESS("CUDA_STAND_IN_MEMORY=0x4000000 OFFRAMP_POOL=1", stream_through_memory);
}

static void time_20_microseconds(ol_queue_handle_t timed, ol_symbol_handle_t slow, uint64_t leap) {
  uint64_t duration = 20000, before = now_ns(), times[5];
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  uint32_t *flag = keep_busy(timed); // so that the command and its events run back to back
  OK(olLaunchKernel(timed, device, slow, &duration, sizeof duration, &shape));
  ol_event_handle_t event = new_event(timed);
  OK(olQueryQueue(timed, NULL));
  STAND_IN(advance_clock)(leap);
  set_flag(flag);
  OK(olSyncEvent(event));
  for (ol_profiling_info_t name = 0; name < COUNT_OF(times); name++) {
    times[name] = INFO(uint64_t, olGetEventProfilingInfo, event, name);
    assert_in_range(times[name], name ? times[name - 1] : before, now_ns());
  }
  assert_in_range(times[OL_PROFILING_INFO_COMMAND_END] - times[OL_PROFILING_INFO_COMMAND_START],
                  18000, 22000);
  OK(olDestroyEvent(event));
}

CUDA_TEST(short_command_is_timed_closely_with_the_clock_a_week_ahead) {
  need_stand_in();
  const uint64_t week = (uint64_t)7 * 24 * 3600 * 1000000000;
  ol_program_handle_t program = load_image("ptx");
  ol_symbol_handle_t slow = kernel_of(program, "take_nanoseconds");
  ol_queue_handle_t timed = new_queue(device, OL_QUEUE_FLAG_PROFILING_ENABLE);
  time_20_microseconds(timed, slow, 0);
  STAND_IN(advance_clock)(week);
  time_20_microseconds(timed, slow, 0);
  time_20_microseconds(timed, slow, week); // while it is queued
  OK(olDestroyQueue(timed));
  OK(olDestroyProgram(program));
}

static void construct_and_destruct(void) {
  static const char *const order[] = {"construct_first", "construct_second", "construct_last",
                                      "destruct_first", "destruct_last"};
  char log[4096];
  const char *at = log;
  OK(olDestroyProgram(load_image("ptx")));
  STAND_IN(take_call_log)(log, sizeof log);
  for (size_t i = 0; i < COUNT_OF(order); i++, at = strchrnul(at, '\n') + 1)
    assert_int_equal(strncmp(at + strlen("__init_array_object_"), order[i], strlen(order[i])), 0);
  assert_string_equal(at, "");
}

CUDA_TEST(constructors_run_by_priority_and_destructors_in_reverse) {
  need_stand_in();
  IN_NEW_PROCESS("", construct_and_destruct);
}

CUDA_TEST(rows_are_copied_between_gpus) {
  need_stand_in();
  ol_device_handle_t other = devices[device == devices[0]];
  char *near = allocate(OL_ALLOC_TYPE_DEVICE, 12), *far, seen[12];
  OK(olMemAlloc(other, OL_ALLOC_TYPE_DEVICE, 12, (void **)&far));
  OK(olMemcpy(queue, near, device, "abcdefghijkl", host, 12));
  OK(olMemcpy(queue, far, other, "............", host, 12));
  OK(olMemcpy2D(queue, far, other, 4, near, device, 3, 2, 3));
  OK(olMemcpy(queue, near, device, far, other, 12));
  OK(olMemcpy(queue, seen, host, near, device, 12));
  OK(olSyncQueue(queue));
  assert_memory_equal(seen, "ab..de..gh..", 12);
  OK(olMemFree(far));
}

static void stop_in_each_way(void) {
  static const struct {
    CUresult status;
    const char *cause;
  } cases[] = {{CUDA_ERROR_TENSOR_MEMORY_LEAK, "a kernel faulted"},
               {CUDA_ERROR_CONTAINED, "has stopped all kernels"},
               {CUDA_ERROR_EXTERNAL_DEVICE, "has stopped all kernels"},
               {CUDA_ERROR_MPS_CLIENT_TERMINATED, "has stopped all kernels"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    restart_with("CUDA_STAND_IN_INIT_ERROR", "0");
    ol_queue_handle_t stopped = new_queue(device, 0);
    driver_use(device);
    STAND_IN(stop_context)((int)cases[i].status);
    driver_use(NULL);
    FAILS(BACKEND_FAILURE, cases[i].cause, olSyncQueue(stopped));
    assert_false(INFO(bool, olGetDeviceInfo, device, OL_DEVICE_INFO_AVAILABLE));
  }
}

CUDA_TEST(every_error_that_ends_a_context_makes_the_device_unavailable) {
  need_stand_in();
  IN_NEW_PROCESS("", stop_in_each_way);
}

#define ATTEMPT(call)                                                                              \
  do {                                                                                             \
    ol_result_t attempted = (call);                                                                \
    if (attempted)                                                                                 \
      return attempted;                                                                            \
  } while (0)

// Native handles, times, limits, and a copy in rows to the second GPU. `shared` has "Xbcabc".
static ol_result_t tour_further(ol_platform_handle_t platform, ol_device_handle_t gpu,
                                ol_symbol_handle_t kernel, void *shared) {
  ol_device_handle_t gpus[2];
  ol_context_handle_t context = default_context(gpu);
  ol_queue_handle_t timed, wrapper;
  ol_event_handle_t event, wrapped;
  ol_native_handle_t native;
  void *far, *combined;
  size_t size;
  ATTEMPT(olGetDevices(platform, OL_DEVICE_TYPE_GPU, 2, gpus, NULL));
  ATTEMPT(olGetDeviceLimit(gpu, OL_DEVICE_LIMIT_STACK_SIZE, &size));
  ATTEMPT(olSetDeviceLimit(gpu, OL_DEVICE_LIMIT_STACK_SIZE, size));
  ATTEMPT(olCalculateOptimalOccupancy(gpu, kernel, 0, &size));
  ATTEMPT(olMemAlloc(gpus[1], OL_ALLOC_TYPE_DEVICE, 4, &far));
  ATTEMPT(olUSMHostAlloc(
      context,
      &(ol_usm_desc_t){sizeof(ol_usm_desc_t), .DeviceFlags = OL_USM_DEVICE_MEM_FLAG_WRITE_COMBINED},
      NULL, 4, &combined));
  ATTEMPT(olCreateQueueWithDesc(
      gpu, &(ol_queue_desc_t){sizeof(ol_queue_desc_t), .Flags = OL_QUEUE_FLAG_PROFILING_ENABLE},
      &timed));
  ATTEMPT(olCreateQueueWithNativeHandle(gpu, (ol_native_handle_t)CU_STREAM_LEGACY, false, NULL,
                                        &wrapper));
  ATTEMPT(olUSMPrefetch(timed, shared, 6, 0));
  ATTEMPT(olMemcpy2D(timed, far, gpus[1], 2, shared, gpu, 3, 2, 2));
  ATTEMPT(olCreateEvent(timed, &event));
  ATTEMPT(olGetEventNativeHandle(event, &native));
  ATTEMPT(olCreateEventWithNativeHandle(context, native, false, &wrapped));
  ATTEMPT(olWaitEvents(wrapper, &wrapped, 1));
  ATTEMPT(olMemcpy(wrapper, combined, gpu, far, gpus[1], 4));
  ATTEMPT(olSyncQueue(wrapper));
  ATTEMPT(olSyncEvent(wrapped));
  ATTEMPT(olSyncEvent(event));
  ATTEMPT(olGetEventProfilingInfo(event, OL_PROFILING_INFO_COMMAND_END, sizeof(uint64_t),
                                  &(uint64_t){0}));
  assert_memory_equal(combined, "Xbab", 4);
  return OL_SUCCESS;
}

// Reaches most of the plugin. What it leaves behind is for olShutDown.
static ol_result_t tour(const void *image, size_t size) {
  static uint32_t pinned[1024];
  static char seen[6];
  ol_platform_handle_t platform;
  ol_device_handle_t gpu, cpu, part;
  ATTEMPT(olGetPlatformForBackend(OL_PLATFORM_BACKEND_CUDA, &platform));
  ATTEMPT(olGetDevices(platform, OL_DEVICE_TYPE_GPU, 1, &gpu, NULL));
  ATTEMPT(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &cpu, NULL));
  ATTEMPT(olGetDeviceInfo(gpu, OL_DEVICE_INFO_GLOBAL_MEM_FREE, sizeof(uint64_t), &(uint64_t){0}));
  ATTEMPT(olPartitionDevice(gpu, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, 16},
                            1, 1, &part, NULL));

  ol_program_handle_t program;
  ol_symbol_handle_t slow;
  ol_queue_handle_t timed;
  ol_event_handle_t event;
  void *shared, *alias;
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  ATTEMPT(olCreateProgram(gpu, image, size, &program));
  ATTEMPT(olGetSymbol(program, "take_nanoseconds", OL_SYMBOL_KIND_KERNEL, &slow));
  ATTEMPT(olCreateQueueWithDesc(
      part, &(ol_queue_desc_t){sizeof(ol_queue_desc_t), .Flags = OL_QUEUE_FLAG_PROFILING_ENABLE},
      &timed));
  ATTEMPT(olMemAlloc(gpu, OL_ALLOC_TYPE_MANAGED, sizeof seen, &shared));
  ATTEMPT(olMemRegister(gpu, pinned, sizeof pinned, 0, &alias));
  ATTEMPT(olLaunchKernel(timed, part, slow, &(uint64_t){0}, sizeof(uint64_t), &shape));
  ATTEMPT(olUSMAdvise(timed, shared, sizeof seen, OL_USM_ADVICE_FLAG_DEFAULT));
  ATTEMPT(olMemFill(timed, shared, 3, "abc", sizeof seen));
  ATTEMPT(olMemcpy(timed, shared, gpu, "X", cpu, 1));
  ATTEMPT(olMemcpy(timed, memset(seen, 0, sizeof seen), cpu, shared, gpu, sizeof seen));
  ATTEMPT(olCreateEvent(timed, &event));
  ATTEMPT(olSyncEvent(event));
  ATTEMPT(olSyncQueue(timed));
  assert_memory_equal(seen, "Xbcabc", sizeof seen);
  return tour_further(platform, gpu, slow, shared);
}

static void fail_each_call(void) {
  size_t size, reported = 0;
  const void *image = read_image("ptx", &size);
  for (uint64_t n = 1, calls_left = 0; !calls_left; n++) {
    OK(olShutDown());
    assert_int_equal(STAND_IN(live_objects)(), 0);
    OK(olInit());
    STAND_IN(fail_call)(n);
    ol_result_t error = tour(image, size);
    calls_left = STAND_IN(fail_call)(0);
    if (error && (calls_left || !(strstr(error->Details, "CUDA_ERROR_UNKNOWN") ||
                                  strstr(error->Details, "CUDA error 999"))))
      fail_msg("call %lu: %s", n, error->Details);
    reported += !!error;
    ol_platform_handle_t platform;
    if (!olGetPlatformForBackend(OL_PLATFORM_BACKEND_CUDA, &platform))
      OK(tour(image, size));
  }
  assert_in_range(reported, 100, SIZE_MAX);
}

CUDA_TEST(any_one_driver_call_can_fail_with_no_leak_and_no_lasting_harm) {
  need_stand_in();
  IN_NEW_PROCESS("", fail_each_call);
}
