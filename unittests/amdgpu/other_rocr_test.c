// The plugin on a ROCr that lies elsewhere, or answers otherwise, than the one at hand. The
// runtime's objects are linked in, so that entries of the plugin's table of functions can be
// replaced, and the linker wraps its dlopen, dlsym and access.
#include "amdgpu/amdgpu.h"
#include "amdgpu/kernels/transfer.h"
#include "base/macros.h"
#include "base/wait.h"
#include "support.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

static struct rocr real;

// Loads ROCr, so that the next start keeps whatever is then put in the table.
static void load_rocr(void) {
  OK(rocr_start());
  rocr_stop();
  real = rocr;
}

static ol_result_t start(ol_device_handle_t *out_gpu) {
  ol_platform_handle_t platform;
  OK(olInit());
  TRY(olGetPlatformForBackend(OL_PLATFORM_BACKEND_AMDGPU, &platform));
  return olGetDevices(platform, OL_DEVICE_TYPE_GPU, 1, out_gpu, NULL);
}

static ol_result_t run_a_kernel(void) {
  ol_device_handle_t gpu = NULL;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  uint32_t *value;
  TRY(start(&gpu));
  TRY(load_kernel(gpu, "multiply_add", &program, &kernel));
  OK(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, sizeof *value, (void **)&value));
  *value = 4;
  OK(multiply_add(NULL, gpu, kernel, value, 1, 10, 2));
  MUST(*value == 42);
  return olShutDown();
}

static void must_fail(ol_errc_t code, const char *words, ol_result_t result) {
  snprintf(failure_context, sizeof failure_context, "%s", result ? result->Details : "Success.");
  MUST(result && result->Code == code && strstr(result->Details, words));
  OK(olShutDown());
}

//===-- Finding the library -----------------------------------------------------------------===//

#define LIBRARY "libhsa-runtime64.so.1"

// The one path under which ROCr is found.
static const char *rocr_path = LIBRARY;

// NOLINTBEGIN(misc-use-internal-linkage): the linker calls for these.
void *__real_dlopen(const char *path, int flags);
void *__wrap_dlopen(const char *path, int flags) {
  if (path && strstr(path, LIBRARY))
    path = strcmp(path, rocr_path) == 0 ? LIBRARY : "/dev/null/" LIBRARY;
  return __real_dlopen(path, flags);
}

int __real_access(const char *path, int mode);
int __wrap_access(const char *path, int mode) {
  if (strstr(path, LIBRARY))
    return strcmp(path, rocr_path) == 0 ? 0 : -1;
  return __real_access(path, mode);
}
// NOLINTEND(misc-use-internal-linkage)

static void rocr_is_found_where_amd_installs_it(void) {
  rocr_path = "/usr/elsewhere/" LIBRARY;
  must_fail(OL_ERRC_NOT_FOUND, "put its folder on LD_LIBRARY_PATH", run_a_kernel());
  rocr_path = "/opt/rocm/lib/" LIBRARY;
  OK(run_a_kernel());
}

//===-- Refusals ----------------------------------------------------------------------------===//

static hsa_status_t refusal;

static hsa_status_t refuse_handler(hsa_amd_system_event_callback_t handler, void *argument) {
  (void)handler, (void)argument;
  return refusal;
}

static void an_event_handler_that_is_already_there_stays(void) {
  load_rocr();
  rocr.amd_register_system_event_handler = refuse_handler;
  refusal = HSA_STATUS_ERROR;
  OK(run_a_kernel());
  refusal = HSA_STATUS_ERROR_INVALID_ARGUMENT;
  must_fail(OL_ERRC_BACKEND_FAILURE, "hsa_amd_register_system_event_handler", run_a_kernel());
}

static hsa_status_t refuse_freeze(hsa_executable_t executable, const char *options) {
  (void)executable, (void)options;
  return refusal;
}

static void a_failure_to_freeze_names_its_cause(void) {
  static const struct {
    hsa_status_t status;
    ol_errc_t code;
    const char *words;
  } cases[] = {
      {HSA_STATUS_ERROR_OUT_OF_RESOURCES, OL_ERRC_OUT_OF_RESOURCES, "hsa_executable_freeze"},
      {HSA_STATUS_ERROR_VARIABLE_UNDEFINED, OL_ERRC_INVALID_BINARY, "it does not define"},
      {HSA_STATUS_ERROR_INVALID_EXECUTABLE, OL_ERRC_INVALID_BINARY, "INVALID_EXECUTABLE"},
  };
  load_rocr();
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ol_device_handle_t gpu = NULL;
    ol_program_handle_t program;
    ol_symbol_handle_t kernel;
    OK(start(&gpu));
    OK(load_kernel(gpu, "multiply_add", &program, &kernel)); // opens the GPU
    rocr.executable_freeze = refuse_freeze;
    refusal = cases[i].status;
    must_fail(cases[i].code, cases[i].words, load_kernel(gpu, "multiply_add", &program, &kernel));
    rocr = real;
  }
}

//===-- Batches -----------------------------------------------------------------------------===//

static atomic_int rings;

// The plugin stores to no other signal while it runs.
static void count_ring(hsa_signal_t doorbell, hsa_signal_value_t value) {
  rings++;
  real.signal_store_screlease(doorbell, value);
}

static void a_batch_rings_the_doorbell_once_and_stops_at_a_trap(void) {
  static const ol_kernel_launch_size_args_t one = {1, {1, 1, 1}, {1, 1, 1}, 0};
  ol_device_handle_t gpu = NULL;
  ol_program_handle_t program;
  ol_symbol_handle_t add, trap_if;
  ol_queue_handle_t queue;
  uint32_t *counter;
  sem_t gate;
  load_rocr();
  rocr.signal_store_screlease = count_ring;
  OK(start(&gpu));
  OK(load_kernel(gpu, "multiply_add", &program, &add));
  OK(olGetSymbol(program, "trap_if", OL_SYMBOL_KIND_KERNEL, &trap_if));
  OK(olCreateQueue(gpu, &queue));
  OK(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, sizeof *counter, (void **)&counter));
  sem_init(&gate, 0, 0);
  for (uint32_t traps = 0; traps < 2; traps++) {
    *counter = 0;
    rings = 0;
    OK(olLaunchHostFunction(queue, take, &gate));
    for (uint32_t i = 0; i < 10; i++) {
      OK(olLaunchKernel(queue, gpu, trap_if, &(uint32_t){traps && i == 6}, sizeof i, &one));
      OK(multiply_add(queue, gpu, add, counter, 1, 1, 1));
    }
    post(&gate);
    ol_result_t error = olSyncQueue(queue);
    MUST(traps ? error && *counter == 6 : !error && *counter == 10 && rings == 1);
  }
  OK(olShutDown());
}

//===-- Exit --------------------------------------------------------------------------------===//

// ROCr 5.2.3 hangs here only if the heap happens to be laid out so.
static hsa_status_t destroy_queue_too_late(hsa_queue_t *queue) {
  (void)queue;
  give_up(__FILE__, __LINE__, "hsa_queue_destroy", "is called after ROCr's destructors");
}

static void shut_down_late(void) {
  rocr.queue_destroy = destroy_queue_too_late;
  OK(olShutDown());
}

static void no_queue_is_destroyed_after_rocrs_destructors(void) {
  ol_device_handle_t gpu = NULL;
  MUST(atexit(shut_down_late) == 0);
  OK(start(&gpu));
  OK(olCreateQueue(gpu, &(ol_queue_handle_t){NULL}));
}

//===-- Queries -----------------------------------------------------------------------------===//

// An attribute of every agent. With no bytes, asking for it fails.
static struct forgery {
  int attribute;
  const void *bytes;
  size_t size;
} forgery;

static hsa_status_t forge_attribute(hsa_agent_t agent, hsa_agent_info_t attribute, void *out) {
  if ((int)attribute != forgery.attribute)
    return real.agent_get_info(agent, attribute, out);
  if (!forgery.bytes)
    return HSA_STATUS_ERROR;
  memcpy(out, forgery.bytes, forgery.size);
  return HSA_STATUS_SUCCESS;
}

// The header's constant is 1, but ROCr takes it as the number of a bit.
static void an_apu_shares_the_hosts_memory(void) {
  load_rocr();
  rocr.agent_get_info = forge_attribute;
  for (uint64_t properties = 0; properties <= 2; properties++) {
    ol_device_handle_t gpu = NULL;
    bool is_unified;
    forgery = (struct forgery){ROCR_AGENT_INFO_MEMORY_PROPERTIES, &properties, sizeof properties};
    OK(start(&gpu));
    OK(olGetDeviceInfo(gpu, OL_DEVICE_INFO_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified));
    MUST(is_unified == (properties == 2));
    OK(olShutDown());
  }
}

static void a_failed_query_is_not_taken_for_zero(void) {
  static const struct {
    int attribute;
    ol_device_info_t name;
  } cases[] = {
      {HSA_AMD_AGENT_INFO_BDFID, OL_DEVICE_INFO_PCI_ADDRESS},
      {HSA_AMD_AGENT_INFO_DOMAIN, OL_DEVICE_INFO_PCI_ADDRESS},
      {HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU, OL_DEVICE_INFO_MAX_REGISTERS_PER_WORK_GROUP},
  };
  load_rocr();
  rocr.agent_get_info = forge_attribute;
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ol_device_handle_t gpu = NULL;
    uint64_t value[8];
    forgery = (struct forgery){.attribute = cases[i].attribute};
    OK(start(&gpu));
    must_fail(OL_ERRC_BACKEND_FAILURE, "hsa_agent_get_info",
              olGetDeviceInfo(gpu, cases[i].name, sizeof value, value));
  }
}

static hsa_status_t name_gfx12(hsa_isa_t isa, hsa_isa_info_t attribute, void *out) {
  static const char name[] = "amdgcn-amd-amdhsa--gfx1200";
  if (attribute != HSA_ISA_INFO_NAME)
    return real.isa_get_info_alt(isa, attribute, out);
  memcpy(out, name, sizeof name);
  return HSA_STATUS_SUCCESS;
}

static void gfx12_limits_groups_and_not_items_to_16_bits(void) {
  ol_device_handle_t gpu = NULL;
  ol_dimensions_t items;
  size_t groups[3];
  load_rocr();
  rocr.isa_get_info_alt = name_gfx12;
  rocr.agent_get_info = forge_attribute;
  forgery = (struct forgery){HSA_AGENT_INFO_GRID_MAX_DIM,
                             &(hsa_dim3_t){UINT32_MAX, UINT32_MAX, UINT32_MAX}, sizeof(hsa_dim3_t)};
  OK(start(&gpu));
  OK(olGetDeviceInfo(gpu, OL_DEVICE_INFO_MAX_WORK_GROUPS_3D, sizeof groups, groups));
  MUST(groups[0] == UINT32_MAX && groups[1] == 65535 && groups[2] == 65535);
  OK(olGetDeviceInfo(gpu, OL_DEVICE_INFO_MAX_WORK_SIZE_PER_DIMENSION, sizeof items, &items));
  MUST(items.x == UINT32_MAX && items.y == 65535 * 1024 && items.z == items.y);
  OK(olShutDown());
}

//===-- ROCm 7 ------------------------------------------------------------------------------===//

static hsa_status_t name_build_as_rocm_7(hsa_system_info_t attribute, void *out) {
  if (attribute != HSA_AMD_SYSTEM_INFO_BUILD_VERSION)
    return real.system_get_info(attribute, out);
  *(const char **)out = "\"1.18.0-rocm-rel-7.0-38-0123abc\"";
  return HSA_STATUS_SUCCESS;
}

static void the_versions_tell_releases_of_rocr_apart(void) {
  ol_device_handle_t gpu = NULL;
  char text[64];
  load_rocr();
  rocr.system_get_info = name_build_as_rocm_7;
  OK(start(&gpu));
  OK(olGetDeviceInfo(gpu, OL_DEVICE_INFO_DRIVER_VERSION, sizeof text, text));
  MUST(strcmp(text, "1.18.0") == 0);
  OK(olGetDeviceInfo(gpu, OL_DEVICE_INFO_BACKEND_RUNTIME_VERSION, sizeof text, text));
  MUST(strcmp(text, "1.18.0") == 0);
  OK(olShutDown());
}

static int openings;
static bool has_shut_down;

static hsa_status_t start_only_once(void) {
  openings++;
  return has_shut_down ? HSA_STATUS_ERROR_OUT_OF_RESOURCES : real.init();
}

static hsa_status_t shut_down_for_good(void) {
  has_shut_down = --openings == 0;
  return real.shut_down();
}

static void gpus_come_back_though_rocm_7_cannot_start_again(void) {
  load_rocr();
  rocr.system_get_info = name_build_as_rocm_7;
  openings = rocr_stays_open(); // if the real one is that new
  rocr.init = start_only_once;
  rocr.shut_down = shut_down_for_good;
  for (int i = 0; i < 3; i++)
    OK(run_a_kernel());
}

static void rocm_7_limits_the_groups_of_every_gpu(void) {
  ol_device_handle_t gpu = NULL;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  ol_dimensions_t items;
  load_rocr();
  rocr.agent_get_info = forge_attribute;
  forgery = (struct forgery){HSA_AGENT_INFO_GRID_MAX_DIM,
                             &(hsa_dim3_t){INT32_MAX, UINT16_MAX, UINT16_MAX}, sizeof(hsa_dim3_t)};
  OK(start(&gpu));
  OK(olGetDeviceInfo(gpu, OL_DEVICE_INFO_MAX_WORK_SIZE_PER_DIMENSION, sizeof items, &items));
  MUST(items.x == UINT32_MAX && items.y == 65535 * 1024 && items.z == items.y);
  OK(load_kernel(gpu, "do_nothing", &program, &kernel));
  OK(olLaunchKernel(NULL, gpu, kernel, NULL, 0,
                    &(ol_kernel_launch_size_args_t){2, {1, 65, 1}, {1, 1024, 1}, 0}));
  must_fail(OL_ERRC_INVALID_SIZE, "x 65535 x 65535",
            olLaunchKernel(NULL, gpu, kernel, NULL, 0,
                           &(ol_kernel_launch_size_args_t){2, {1, 65536, 1}, {1, 1, 1}, 0}));
}

static size_t tick_ns(const void *frequency) {
  ol_device_handle_t gpu = NULL;
  size_t tick;
  forgery = (struct forgery){ROCR_AGENT_INFO_TIMESTAMP_FREQUENCY, frequency, sizeof(uint64_t)};
  OK(start(&gpu));
  OK(olGetDeviceInfo(gpu, OL_DEVICE_INFO_PROFILING_TIMER_RESOLUTION, sizeof tick, &tick));
  OK(olShutDown());
  return tick;
}

static void the_timer_s_rate_is_rocr_s_or_else_the_architecture_s(void) {
  load_rocr();
  rocr.agent_get_info = forge_attribute;
  MUST(tick_ns(&(uint64_t){50000000}) == 20);
  MUST(tick_ns(NULL) == 40);
  rocr.isa_get_info_alt = name_gfx12;
  MUST(tick_ns(NULL) == 10);
}

static void *sync_queue(void *queue) {
  OK(olSyncQueue(queue));
  return NULL;
}

// More queues than can lease an HSA queue, each with a thread that sleeps on it. They end in the
// opposite order, each while the others still run.
static void wait_long_on_many_queues(void) {
  enum { QUEUES = 7, LONG_NS = 150000000 };
  ol_device_handle_t gpu = NULL;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  pthread_t threads[QUEUES];
  uint32_t *flags;
  OK(start(&gpu));
  OK(load_kernel(gpu, "await_flag", &program, &kernel));
  OK(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, QUEUES * sizeof *flags, (void **)&flags));
  for (size_t i = 0; i < QUEUES; i++) {
    ol_queue_handle_t queue;
    uint32_t *flag = memset(&flags[i], 0, sizeof *flag);
    OK(olCreateQueue(gpu, &queue));
    OK(olLaunchKernel(queue, gpu, kernel, (void *)&flag, sizeof flag,
                      &(ol_kernel_launch_size_args_t){1, {1, 1, 1}, {1, 1, 1}, 0}));
    MUST(pthread_create(&threads[i], NULL, sync_queue, queue) == 0);
  }
  sleep_ns(LONG_NS);
  for (size_t i = QUEUES; i--;) {
    __atomic_store_n(&flags[i], 1, __ATOMIC_RELEASE);
    pthread_join(threads[i], NULL);
  }
  OK(olShutDown());
}

// ROCm 7's overruns its arrays on a timeout, and for any signal but the first.
static uint32_t wait_as_rocm_7(void) {
  give_up(__FILE__, __LINE__, "a wait for several signals", "would corrupt memory");
}

// NOLINTBEGIN(misc-use-internal-linkage): the linker calls for this.
void *__real_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name) {
  return strstr(name, "_wait_any") ? (void *)wait_as_rocm_7 : __real_dlsym(library, name);
}
// NOLINTEND(misc-use-internal-linkage)

static atomic_uint wake_ups;
static _Atomic(hsa_amd_signal_handler) plugins_handler;

static bool count_wake_up(hsa_signal_value_t value, void *argument) {
  wake_ups++;
  return plugins_handler(value, argument);
}

static hsa_status_t add_counted_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                        hsa_signal_value_t value, hsa_amd_signal_handler handler,
                                        void *argument) {
  plugins_handler = handler;
  return refusal ? refusal
                 : real.amd_signal_async_handler(signal, condition, value, count_wake_up, argument);
}

static void long_waits_end_by_a_handler_and_not_by_wait_any(void) {
  load_rocr();
  rocr.amd_signal_async_handler = add_counted_handler;
  wait_long_on_many_queues();
  MUST(wake_ups);
}

static void waits_end_though_rocr_takes_no_handler(void) {
  load_rocr();
  rocr.amd_signal_async_handler = add_counted_handler;
  refusal = HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  wait_long_on_many_queues();
}

//===-- A slow copy engine ------------------------------------------------------------------===//

static _Atomic uint64_t copy_signal;

// The copy ends when the test lowers its signal.
static hsa_status_t hold_copy(void *target, hsa_agent_t target_agent, const void *source,
                              hsa_agent_t source_agent, size_t size, uint32_t gate_count,
                              const hsa_signal_t *gates, hsa_signal_t signal) {
  (void)target, (void)target_agent, (void)source, (void)source_agent, (void)size;
  (void)gate_count, (void)gates;
  copy_signal = signal.handle;
  return HSA_STATUS_SUCCESS;
}

static void end_copy(void) { rocr.signal_store_screlease((hsa_signal_t){copy_signal}, 0); }

// A stream of the plugin's, past the core, with such a copy in flight.
static struct plugin_stream *start_held_copy(void) {
  enum { SIZE = AMDGPU_COPY_ENGINE_MIN_BYTES };
  ol_device_handle_t gpu = NULL;
  struct plugin_stream *stream;
  char *on_gpu, *on_host;
  load_rocr();
  rocr.amd_memory_async_copy = hold_copy;
  OK(start(&gpu));
  OK(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, SIZE, (void **)&on_gpu));
  OK(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, SIZE, (void **)&on_host));
  struct plugin_device *device = amdgpu_system.gpus[0];
  struct transfer copy = {{on_gpu, SIZE, device}, {on_host, SIZE, NULL}, SIZE, .height = 1};
  OK(amdgpu_stream_ops.create(device, &(struct stream_options){.priority = PRIORITY_NORMAL},
                              &stream));
  OK(amdgpu_stream_ops.submit(stream, &(struct command){COMMAND_COPY, .transfer = copy}));
  MUST(copy_signal);
  return stream;
}

static void count(void *counter) { ++*(atomic_uint *)counter; }

static void a_pending_fence_that_is_released_notifies_nobody(void) {
  const struct plugin_stream_ops *ops = &amdgpu_stream_ops;
  struct plugin_stream *stream = start_held_copy();
  struct plugin_fence *fences[2];
  atomic_uint counts[2] = {0};
  for (size_t i = 0; i < 2; i++) {
    OK(ops->record(stream, false, &fences[i]));
    ops->fence_notify(fences[i], count, &counts[i]);
  }
  ops->fence_release(fences[0]);
  end_copy();
  OK(ops->sync(stream));
  ops->fence_release(fences[1]);
  ops->destroy(stream);
  MUST(counts[0] == 0 && counts[1] == 1);
  OK(olShutDown());
}

static void a_query_does_not_wait_for_the_copies_of_a_lost_gpu(void) {
  const struct plugin_stream_ops *ops = &amdgpu_stream_ops;
  struct plugin_stream *stream = start_held_copy();
  bool is_done = true;
  schedule_lose_device(stream->device, fail(OL_ERRC_BACKEND_FAILURE, "lost"));
  OK(ops->query(stream, &is_done));
  MUST(!is_done);
  FAILS(BACKEND_FAILURE, ops->sync(stream));
  ops->destroy(stream);
  OK(olShutDown());
}

int main(int argc, char **argv) {
  static const struct named_test tests[] = {
      NAMED(rocr_is_found_where_amd_installs_it),
      NAMED(an_event_handler_that_is_already_there_stays),
      NAMED(a_failure_to_freeze_names_its_cause),
      NAMED(a_batch_rings_the_doorbell_once_and_stops_at_a_trap),
      NAMED(no_queue_is_destroyed_after_rocrs_destructors),
      NAMED(an_apu_shares_the_hosts_memory),
      NAMED(a_failed_query_is_not_taken_for_zero),
      NAMED(gfx12_limits_groups_and_not_items_to_16_bits),
      NAMED(the_versions_tell_releases_of_rocr_apart),
      NAMED(gpus_come_back_though_rocm_7_cannot_start_again),
      NAMED(rocm_7_limits_the_groups_of_every_gpu),
      NAMED(the_timer_s_rate_is_rocr_s_or_else_the_architecture_s),
      NAMED(long_waits_end_by_a_handler_and_not_by_wait_any),
      NAMED(waits_end_though_rocr_takes_no_handler),
      NAMED(a_pending_fence_that_is_released_notifies_nobody),
      NAMED(a_query_does_not_wait_for_the_copies_of_a_lost_gpu),
  };
  return run_each_in_a_process(tests, COUNT_OF(tests), argc > 1 ? argv[1] : NULL);
}
