// Starting and stopping the AMDGPU plugin, and hearing of faults.
#include "amdgpu.h"

// After a memory fault or a reset, the kernel driver never again runs this process's queues on that
// GPU, even new ones. So these outlast `stop`. amdgpu_system.lock guards them.
static struct {
  uint32_t node;
  ol_result_t fault;
} halted[MAX_GPUS];
static size_t halted_count;

static ol_result_t describe_fault(const hsa_amd_event_t *event) {
  static const struct {
    uint32_t reasons;
    const char *text;
  } causes[] = {
      {HSA_AMD_MEMORY_FAULT_DRAMECC | HSA_AMD_MEMORY_FAULT_SRAMECC, "an uncorrectable ECC error"},
      {(uint32_t)HSA_AMD_MEMORY_FAULT_HANG, "the GPU hung"},
      {HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT, "nothing is mapped there"},
      {HSA_AMD_MEMORY_FAULT_READ_ONLY, "the page is read-only"},
      {HSA_AMD_MEMORY_FAULT_NX, "the page is not executable"},
      {HSA_AMD_MEMORY_FAULT_HOST_ONLY, "the page is the host's alone"},
  };
  if (event->event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT)
    return fail(OL_ERRC_BACKEND_FAILURE, "the GPU was reset after a hardware exception");
  size_t i = 0;
  while (i < COUNT_OF(causes) && !(event->memory_fault.fault_reason_mask & causes[i].reasons))
    i++;
  return fail(OL_ERRC_BACKEND_FAILURE, "the GPU had a memory fault at %#lx: %s",
              event->memory_fault.virtual_address,
              i < COUNT_OF(causes) ? causes[i].text : "the driver gives no reason");
}

// ROCr aborts the process unless some handler succeeds. This one outlives `stop` if ROCr stays
// open, and leaves the faults of GPUs that Offramp is not using to the application.
static hsa_status_t on_system_event(const hsa_amd_event_t *event, void *unused) {
  (void)unused;
  if ((int)event->event_type > ROCR_HW_EXCEPTION_EVENT)
    return HSA_STATUS_ERROR;
  hsa_status_t status = HSA_STATUS_ERROR;
  pthread_mutex_lock(&amdgpu_system.lock);
  for (size_t i = 0; i < amdgpu_system.gpu_count; i++) {
    struct plugin_device *device = amdgpu_system.gpus[i];
    // Both kinds of event start with their agent.
    if (device->is_open && device->agent.handle == event->memory_fault.agent.handle) {
      ol_result_t fault = describe_fault(event);
      schedule_lose_device(device, fault);
      if (halted_count < COUNT_OF(halted)) {
        halted[halted_count].node = device->node;
        halted[halted_count++].fault = fault;
      }
      status = HSA_STATUS_SUCCESS;
    }
  }
  pthread_mutex_unlock(&amdgpu_system.lock);
  return status;
}

static ol_result_t listen_for_faults(void) {
  static bool is_listening_for_good;
  if (is_listening_for_good)
    return OL_SUCCESS;
  hsa_status_t status = rocr.amd_register_system_event_handler(on_system_event, NULL);
  is_listening_for_good = status == HSA_STATUS_SUCCESS && rocr_stays_open();
  // HSA may take only one handler. The application's, or ours from an earlier start, then stays.
  return status == HSA_STATUS_ERROR ? OL_SUCCESS
                                    : rocr_check("amd_register_system_event_handler", status);
}

static void stop(void) {
  amdgpu_forget_gpus();
  rocr_stop();
}

static ol_result_t start(size_t *out_device_count) {
  TRY(rocr_start());
  ol_result_t result = amdgpu_find_gpus();
  if (!result)
    result = listen_for_faults();
  if (result)
    stop();
  *out_device_count = amdgpu_system.gpu_count;
  return result;
}

static ol_result_t create_device(size_t index, struct plugin_device **out_device) {
  struct plugin_device *device = *out_device = amdgpu_system.gpus[index];
  pthread_mutex_lock(&amdgpu_system.lock);
  for (size_t i = 0; i < halted_count; i++) {
    if (halted[i].node == device->node)
      device->schedule.loss =
          fail(OL_ERRC_BACKEND_FAILURE, "only a new process can use this GPU again, since %s",
               halted[i].fault->Details);
  }
  pthread_mutex_unlock(&amdgpu_system.lock);
  return OL_SUCCESS;
}

const struct plugin amdgpu_plugin = {
    .name = "AMDGPU",
    .vendor = "AMD",
    .backend = OL_PLATFORM_BACKEND_AMDGPU,
    .start = start,
    .create_device = create_device,
    .stop = stop,
    .device = &amdgpu_device_ops,
    .memory = &amdgpu_memory_ops,
    .stream = &amdgpu_stream_ops,
    .program = &amdgpu_program_ops,
};
