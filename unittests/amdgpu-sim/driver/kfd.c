#include "driver/kfd.h"
#include "base/macros.h"
#include "driver/events.h"
#include "driver/memory.h"
#include "driver/svm.h"
#include "gpu/engine.h"
#include "machine.h"
#include "report.h"

#include <errno.h>

// For requests that change nothing that is simulated.
static int accept(void *request) {
  (void)request;
  return 0;
}

static int get_version(struct kfd_ioctl_get_version_args *request) {
  *request = (struct kfd_ioctl_get_version_args){.major_version = 1, .minor_version = 11};
  return 0;
}

static int get_clocks(struct kfd_ioctl_get_clock_counters_args *request) {
  request->cpu_clock_counter = nanoseconds(CLOCK_MONOTONIC_RAW);
  request->system_clock_counter = nanoseconds(CLOCK_BOOTTIME);
  request->system_clock_freq = 1000000000;
  request->gpu_clock_counter = request->system_clock_counter / NANOSECONDS_PER_TICK;
  return 0;
}

static int get_apertures(struct kfd_ioctl_get_process_apertures_new_args *request) {
  struct kfd_process_device_apertures *out = (void *)request->kfd_process_device_apertures_ptr;
  for (unsigned gpu = 0; gpu < request->num_of_nodes && gpu < settings[SETTING_GPUS]; gpu++)
    out[gpu] = (struct kfd_process_device_apertures){
        .lds_base = (uint64_t)LOCAL_APERTURE << 32,
        .lds_limit = (uint64_t)LOCAL_APERTURE << 32 | UINT32_MAX,
        .scratch_base = (uint64_t)PRIVATE_APERTURE << 32,
        .scratch_limit = (uint64_t)PRIVATE_APERTURE << 32 | UINT32_MAX,
        .gpuvm_base = 0x10000,
        .gpuvm_limit = (UINT64_C(1) << 47) - 1,
        .gpu_id = FIRST_GPU_ID + gpu};
  request->num_of_nodes = settings[SETTING_GPUS];
  return 0;
}

static int set_xnack(struct kfd_ioctl_set_xnack_mode_args *request) {
  if (request->xnack_enabled > 0)
    return EPERM;
  request->xnack_enabled = 0;
  return 0;
}

enum locking {
  UNLOCKED,
  LOCKED, // Runs under the engine's lock.
  WAKING, // A sign that the program has rung a doorbell or lowered a signal.
};

#define IOCTL(name, handler, locking)                                                              \
  [_IOC_NR(AMDKFD_IOC_##name)] = {(int (*)(void *))(handler), locking}

static const struct {
  int (*handle)(void *request);
  enum locking locking;
} ioctls[] = {
    IOCTL(GET_VERSION, get_version, UNLOCKED),
    IOCTL(GET_CLOCK_COUNTERS, get_clocks, UNLOCKED),
    IOCTL(GET_PROCESS_APERTURES_NEW, get_apertures, UNLOCKED),
    IOCTL(SET_XNACK_MODE, set_xnack, UNLOCKED),
    IOCTL(ACQUIRE_VM, accept, UNLOCKED),
    IOCTL(SET_MEMORY_POLICY, accept, UNLOCKED),
    IOCTL(SET_SCRATCH_BACKING_VA, accept, UNLOCKED),
    IOCTL(SET_TRAP_HANDLER, accept, UNLOCKED),
    IOCTL(SET_CU_MASK, accept, UNLOCKED),
    IOCTL(GET_TILE_CONFIG, accept, UNLOCKED),
    IOCTL(ALLOC_MEMORY_OF_GPU, memory_allocate, LOCKED),
    IOCTL(FREE_MEMORY_OF_GPU, memory_free, LOCKED),
    IOCTL(MAP_MEMORY_TO_GPU, memory_map, LOCKED),
    IOCTL(UNMAP_MEMORY_FROM_GPU, memory_unmap, LOCKED),
    IOCTL(AVAILABLE_MEMORY, memory_available, LOCKED),
    IOCTL(SVM, svm_set_attributes, LOCKED),
    IOCTL(CREATE_QUEUE, engine_create_queue, LOCKED),
    IOCTL(UPDATE_QUEUE, engine_update_queue, LOCKED),
    IOCTL(DESTROY_QUEUE, engine_destroy_queue, UNLOCKED),
    IOCTL(CREATE_EVENT, event_create, LOCKED),
    IOCTL(DESTROY_EVENT, event_destroy, UNLOCKED),
    IOCTL(SET_EVENT, event_set, WAKING),
    IOCTL(RESET_EVENT, event_reset, UNLOCKED),
    IOCTL(WAIT_EVENTS, events_wait, WAKING),
};

int kfd_ioctl(unsigned number, void *request) {
  if (number >= COUNT_OF(ioctls) || !ioctls[number].handle) {
    trace("ioctl %#x is not simulated", number);
    return EINVAL;
  }
  enum locking locking = ioctls[number].locking;
  if (locking == WAKING)
    engine_wake();
  if (locking == LOCKED)
    engine_lock();
  int error = ioctls[number].handle(request);
  if (locking == LOCKED)
    engine_unlock();
  if (error)
    trace("ioctl %#x fails with error %d", number, error);
  return error;
}
