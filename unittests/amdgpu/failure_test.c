// Fails the n-th call of each of ROCr's functions, for every n. The runtime's objects are linked
// in, so that the plugin's table of ROCr's functions can be wrapped.
#include "amdgpu/kernels/transfer.h"
#include "amdgpu/rocr.h"
#include "base/macros.h"
#include "support.h"

#include <stdatomic.h>
#include <string.h>

//===-- ROCr, wrapped -----------------------------------------------------------------------===//

// Every function takes at most eight integers, pointers or handles, and returns at most one. So the
// calling convention lets one wrapper stand for any.
#define PARAMETERS                                                                                 \
  uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef uint64_t any_function(PARAMETERS);

static struct function {
  const char *name;
  bool can_fail; // it returns a status
  any_function *real;
  atomic_long successes;
  atomic_long countdown; // fails the call that takes it from 1 to 0
} functions[sizeof rocr / sizeof rocr.init];

#define INDEX(name) (offsetof(struct rocr, name) / sizeof rocr.init)

static const struct {
  size_t make, release;
} pairs[] = {
    {INDEX(init), INDEX(shut_down)},
    {INDEX(signal_create), INDEX(signal_destroy)},
    {INDEX(queue_create), INDEX(queue_destroy)},
    {INDEX(code_object_reader_create_from_memory), INDEX(code_object_reader_destroy)},
    {INDEX(executable_create_alt), INDEX(executable_destroy)},
    {INDEX(amd_memory_pool_allocate), INDEX(amd_memory_pool_free)},
    {INDEX(amd_memory_lock), INDEX(amd_memory_unlock)},
};

static uint64_t call(size_t index, PARAMETERS) {
  struct function *function = &functions[index];
  bool fails = function->countdown-- == 1, is_release = false;
  for (size_t i = 0; i < COUNT_OF(pairs); i++)
    is_release |= pairs[i].release == index;
  // A release takes effect all the same, since its caller could do no more.
  uint64_t result = !fails || is_release ? function->real(ARGUMENTS) : HSA_STATUS_ERROR;
  function->successes += (hsa_status_t)result == HSA_STATUS_SUCCESS;
  return fails ? HSA_STATUS_ERROR_OUT_OF_RESOURCES : result;
}

#define DEFINE_WRAPPER(name)                                                                       \
  static uint64_t wrapped_##name(PARAMETERS) { return call(INDEX(name), ARGUMENTS); }
ROCR_FUNCTIONS(DEFINE_WRAPPER)

static void wrap(size_t index, const char *name, any_function *wrapper) {
  any_function **slot = (any_function **)&rocr + index;
  // Those about a signal's value or a queue's indices have no way to fail. A status's text is asked
  // for only after another failure, a queue is inactivated only at exit, and a handler is needed
  // only for a long wait.
  bool can_fail = !strstr(name, "_sc") && !strstr(name, "_relaxed") &&
                  index != INDEX(amd_signal_async_handler) && index != INDEX(status_string) &&
                  index != INDEX(queue_inactivate);
  if (index == INDEX(amd_register_system_event_handler) && rocr_stays_open())
    can_fail = false; // it is not called again
  functions[index] = (struct function){.name = name, .can_fail = can_fail, .real = *slot};
  *slot = wrapper;
}

//===-- The scenario ------------------------------------------------------------------------===//

enum { WORDS = AMDGPU_COPY_ENGINE_MIN_BYTES / sizeof(uint32_t), BYTES = WORDS * sizeof(uint32_t) };

// Static, since work that a failure leaves behind goes on.
static uint32_t registered[2][WORDS];

static ol_result_t ask_about(ol_device_handle_t gpu) {
  static const ol_device_info_t names[] = {OL_DEVICE_INFO_UID, OL_DEVICE_INFO_NUM_LANES,
                                           OL_DEVICE_INFO_GLOBAL_MEM_SIZE,
                                           OL_DEVICE_INFO_USM_HOST_SUPPORT};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    uint64_t value[32] = {0};
    TRY(olGetDeviceInfo(gpu, names[i], sizeof value, value));
    MUST(*value);
  }
  return OL_SUCCESS;
}

// Reaches all of the plugin. What it leaves behind is for olShutDown.
static ol_result_t tour(const struct devices *devices, uint32_t *output) {
  ol_device_handle_t gpu = devices->all[0], other = devices->all[devices->count - 2], part;
  ol_device_handle_t host = devices->host;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_queue_handle_t first, second;
  ol_event_handle_t event;
  uint32_t *near, *far, *shared;
  void *alias;
  ol_queue_desc_t timed = {sizeof timed,
                           .Flags = OL_QUEUE_FLAG_PROFILING_ENABLE | OL_QUEUE_FLAG_PRIORITY_HIGH};
  TRY(ask_about(gpu));
  TRY(olPartitionDevice(gpu, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, 8}, 1,
                        1, &part, NULL));
  TRY(olCreateQueueWithDesc(part, &timed, &first));
  TRY(olCreateQueue(gpu, &second));
  TRY(load_kernel(gpu, "multiply_add", &program, &kernel));
  TRY(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, BYTES, (void **)&near));
  TRY(olMemAlloc(other, OL_ALLOC_TYPE_DEVICE, BYTES, (void **)&far));
  TRY(olMemAlloc(gpu, OL_ALLOC_TYPE_MANAGED, BYTES, (void **)&shared));
  TRY(olMemRegister(gpu, memset(output, 0, BYTES), BYTES, 0, &alias));

  TRY(olUSMAdvise(first, shared, BYTES, OL_USM_ADVICE_FLAG_SET_READ_MOSTLY));
  TRY(olUSMPrefetch(first, shared, BYTES, 0));
  TRY(olMemFill(first, shared, sizeof(uint32_t), &(uint32_t){3}, 2 * sizeof(uint32_t)));
  TRY(olMemcpy(first, far, other, shared, gpu, BYTES));
  TRY(olMemcpy(first, near, gpu, far, other, BYTES));
  TRY(multiply_add(first, part, kernel, near, 2, 2, 1));
  TRY(olCreateEvent(first, &event));
  TRY(olWaitEvents(second, &event, 1));
  TRY(olMemcpy(second, near, gpu, &(uint32_t){9}, host, sizeof(uint32_t)));
  TRY(olMemcpy(second, output, host, near, gpu, BYTES));
  TRY(olSyncQueue(second));
  TRY(olSyncQueue(first));
  MUST(output[0] == 9 && output[1] == 7);
  return olDestroyProgram(program);
}

// Returns whether the failure was reported.
static bool run_with_failure(struct function *function, long n, bool *out_was_reached) {
  struct devices devices;
  ol_platform_handle_t platform;
  snprintf(failure_context, sizeof failure_context, "Call %ld of hsa_%s failed.", n,
           function->name);
  function->countdown = n;
  OK(olInit());
  OK(list_devices(&devices));
  // A driver that fails to start takes only its own platform away.
  ol_result_t error = olGetPlatformForBackend(OL_PLATFORM_BACKEND_AMDGPU, &platform);
  if (error)
    MUST(strstr(error->Details, "hsa_"));
  else if ((error = tour(&devices, registered[0]))) {
    FAILS(OUT_OF_RESOURCES, error);
    OK(tour(&devices, registered[1]));
  }
  // The first tour's other queue may have failed too.
  ol_result_t unseen = olShutDown();
  MUST(!unseen || (error && unseen->Code == OL_ERRC_OUT_OF_RESOURCES));
  *out_was_reached = atomic_exchange(&function->countdown, 0) <= 0;
  MUST(*out_was_reached || !error);
  for (size_t i = 0; i < COUNT_OF(pairs); i++)
    MUST(functions[pairs[i].make].successes == functions[pairs[i].release].successes);
  return error;
}

int main(void) {
  struct devices devices;
  OK(olInit());
  OK(list_devices(&devices));
  MUST(devices.count == 3);
  // ROCr stays open, since starting it takes most of a run's time.
  MUST(rocr.init() == HSA_STATUS_SUCCESS);
  OK(olShutDown());
#define WRAP(name) wrap(INDEX(name), #name, wrapped_##name);
  ROCR_FUNCTIONS(WRAP)

  long calls = 0, errors = 0;
  for (struct function *function = functions; function < functions + COUNT_OF(functions);
       function++) {
    bool was_reached = function->can_fail;
    for (long n = 1; was_reached; n++) {
      errors += run_with_failure(function, n, &was_reached);
      MUST(was_reached || n > 1); // the tour uses every function
      calls += was_reached;
    }
  }
  MUST(rocr.shut_down() == HSA_STATUS_SUCCESS);
  printf("Failed each of %ld calls; %ld runs gave an error.\n", calls, errors);
  return 0;
}
