// Usage: amdgpu-sim --no-peer --memory=16 [--svm] kfd-requests [starve]
// Sends the driver good requests, and others that differ in one field, and checks each answer.
#include "base/macros.h"
#include "driver.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { NO_GPU = FIRST_GPU_ID + MAX_GPUS, UNUSED_ID = 77, VRAM_SIZE = 16 << 20 };

static unsigned request_count, wrong_count;

static void expect(int wanted, int error, const char *what) {
  request_count++;
  wrong_count += error != wanted;
  if (error != wanted)
    printf("%s gives %s and not %s\n", what, strerrorname_np(error), strerrorname_np(wanted));
}

#define GIVES(wanted, name, request)                                                               \
  expect(wanted, driver_ask(AMDKFD_IOC_##name, &(request)), #name " of " #request)

// Leaves `request` as it was.
#define WITH(field, value, wanted, name, request)                                                  \
  do {                                                                                             \
    __typeof__(request) changed = (request);                                                       \
    changed.field = (value);                                                                       \
    expect(wanted, driver_ask(AMDKFD_IOC_##name, &changed), #name " with " #field " = " #value);   \
  } while (0)

// How many times the request is granted before it is refused for want of room.
static unsigned exhaust(unsigned long request, void *argument) {
  unsigned granted = 0;
  int error;
  while (!(error = driver_ask(request, argument)))
    granted++;
  expect(ENOMEM, error, "one request too many");
  return granted;
}

static uint64_t map_pages(size_t count, int protection) {
  return (uint64_t)mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void try_features(void) {
  struct kfd_ioctl_set_xnack_mode_args xnack = {0};
  WITH(xnack_enabled, 1, EPERM, SET_XNACK_MODE, xnack);
  GIVES(0, SET_XNACK_MODE, xnack);

  struct kfd_ioctl_import_dmabuf_args import = {0};
  GIVES(EINVAL, IMPORT_DMABUF, import);
  expect(EINVAL, driver_ask(AMDKFD_IO(0xff), NULL), "the last ioctl number");

  static const char *const missing[] = {"nodes/3/properties", "nodes/1/name"};
  for (size_t i = 0; i < COUNT_OF(missing); i++) {
    char path[128];
    snprintf(path, sizeof path, "/sys/devices/virtual/kfd/kfd/topology/%s", missing[i]);
    FILE *file = fopen(path, "r");
    expect(ENOENT, file ? fclose(file) : errno, path);
  }
}

static void try_memory(void) {
  struct kfd_ioctl_alloc_memory_of_gpu_args vram = {.va_addr = UINT64_C(1) << 40,
                                                    .size = VRAM_SIZE,
                                                    .gpu_id = FIRST_GPU_ID,
                                                    .flags = KFD_IOC_ALLOC_MEM_FLAGS_VRAM};
  WITH(gpu_id, NO_GPU, EINVAL, ALLOC_MEMORY_OF_GPU, vram);
  WITH(va_addr, 0, EINVAL, ALLOC_MEMORY_OF_GPU, vram);
  WITH(size, 0, EINVAL, ALLOC_MEMORY_OF_GPU, vram);
  WITH(size, PAGE + 1, EINVAL, ALLOC_MEMORY_OF_GPU, vram);
  WITH(size, VRAM_SIZE + PAGE, ENOMEM, ALLOC_MEMORY_OF_GPU, vram);
  GIVES(0, ALLOC_MEMORY_OF_GPU, vram);
  WITH(va_addr, vram.va_addr + PAGE, EINVAL, ALLOC_MEMORY_OF_GPU, vram);

  struct kfd_ioctl_alloc_memory_of_gpu_args host = {.va_addr = vram.va_addr + VRAM_SIZE,
                                                    .size = PAGE,
                                                    .gpu_id = FIRST_GPU_ID,
                                                    .flags = KFD_IOC_ALLOC_MEM_FLAGS_GTT};
  WITH(size, UINT64_C(1) << 62, ENOMEM, ALLOC_MEMORY_OF_GPU, host);
  WITH(size, UINT64_C(1) << 63, ENOMEM, ALLOC_MEMORY_OF_GPU, host);
  GIVES(0, ALLOC_MEMORY_OF_GPU, host);

  struct kfd_ioctl_alloc_memory_of_gpu_args pinned = {.va_addr = host.va_addr + PAGE,
                                                      .size = PAGE,
                                                      .mmap_offset = map_pages(1, PROT_WRITE),
                                                      .gpu_id = FIRST_GPU_ID,
                                                      .flags = KFD_IOC_ALLOC_MEM_FLAGS_USERPTR};
  WITH(mmap_offset, map_pages(1, PROT_READ), EFAULT, ALLOC_MEMORY_OF_GPU, pinned);
  GIVES(0, ALLOC_MEMORY_OF_GPU, pinned);

  static const uint32_t owner = FIRST_GPU_ID, peer = FIRST_GPU_ID + 1, nobody = NO_GPU;
  struct kfd_ioctl_map_memory_to_gpu_args map = {
      .handle = vram.handle, .device_ids_array_ptr = (uint64_t)&owner, .n_devices = 1};
  WITH(handle, PAGE, EINVAL, MAP_MEMORY_TO_GPU, map);
  WITH(device_ids_array_ptr, (uint64_t)&peer, EINVAL, MAP_MEMORY_TO_GPU, map);
  GIVES(0, MAP_MEMORY_TO_GPU, map);

  struct kfd_ioctl_unmap_memory_from_gpu_args unmap = {
      .handle = host.handle, .device_ids_array_ptr = (uint64_t)&peer, .n_devices = 1};
  WITH(device_ids_array_ptr, (uint64_t)&nobody, EINVAL, UNMAP_MEMORY_FROM_GPU, unmap);
  GIVES(0, UNMAP_MEMORY_FROM_GPU, unmap);

  struct kfd_ioctl_get_available_memory_args available = {.gpu_id = FIRST_GPU_ID};
  WITH(gpu_id, NO_GPU, EINVAL, AVAILABLE_MEMORY, available);
  GIVES(0, AVAILABLE_MEMORY, available);

  struct kfd_ioctl_free_memory_of_gpu_args release = {vram.handle};
  GIVES(0, FREE_MEMORY_OF_GPU, release);
  GIVES(EINVAL, FREE_MEMORY_OF_GPU, release);
}

static void try_svm(void) {
  uint64_t pages = map_pages(3, PROT_WRITE);
  munmap((void *)(pages + 2 * PAGE), PAGE);
  union {
    struct kfd_ioctl_svm_args range;
    char room[sizeof(struct kfd_ioctl_svm_args) + sizeof(struct kfd_ioctl_svm_attribute)];
  } svm = {{.start_addr = pages, .size = PAGE, .op = KFD_IOCTL_SVM_OP_SET_ATTR, .nattr = 1}};
  svm.range.attrs[0] = (struct kfd_ioctl_svm_attribute){KFD_IOCTL_SVM_ATTR_ACCESS, FIRST_GPU_ID};
  if (!getenv("AMDGPU_SIM_SVM")) {
    GIVES(EINVAL, SVM, svm);
    return;
  }
  WITH(range.op, KFD_IOCTL_SVM_OP_GET_ATTR, EINVAL, SVM, svm);
  WITH(range.start_addr, pages + 1, EINVAL, SVM, svm);
  WITH(range.size, 0, EINVAL, SVM, svm);
  WITH(range.size, PAGE + 1, EINVAL, SVM, svm);
  WITH(range.size, 3 * PAGE, EFAULT, SVM, svm);
  WITH(range.attrs[0].type, KFD_IOCTL_SVM_ATTR_GRANULARITY + 1, EINVAL, SVM, svm);
  WITH(range.attrs[0].value, NO_GPU, EINVAL, SVM, svm);
  GIVES(0, SVM, svm);
}

static int wait_for(uint32_t id, uint32_t milliseconds) {
  struct kfd_event_data event = {.event_id = id};
  return driver_ask(AMDKFD_IOC_WAIT_EVENTS,
                    &(struct kfd_ioctl_wait_events_args){
                        .events_ptr = (uint64_t)&event, .num_events = 1, .timeout = milliseconds});
}

static void *wait_until_refused(void *id) {
  int error;
  while (!(error = wait_for((uintptr_t)id, UINT32_MAX)))
    continue;
  return (void *)(intptr_t)error;
}

static void try_events(void) {
  struct kfd_ioctl_create_event_args signal = {.event_type = KFD_IOC_EVENT_SIGNAL};
  GIVES(ENOMEM, CREATE_EVENT, signal); // There are no mailboxes yet.
  signal.event_page_offset =
      (uint64_t)driver_map(KFD_SIGNAL_EVENT_LIMIT * sizeof(uint64_t), BUFFER_WRITABLE);
  GIVES(0, CREATE_EVENT, signal);

  struct kfd_ioctl_set_event_args event = {.event_id = signal.event_id};
  WITH(event_id, UINT32_MAX, EINVAL, SET_EVENT, event);
  WITH(event_id, UNUSED_ID, EINVAL, SET_EVENT, event);
  WITH(event_id, UNUSED_ID, EINVAL, RESET_EVENT, event);
  WITH(event_id, UNUSED_ID, EINVAL, DESTROY_EVENT, event);
  GIVES(0, SET_EVENT, event);
  GIVES(0, RESET_EVENT, event);

  pthread_t waiter;
  void *error;
  pthread_create(&waiter, NULL, wait_until_refused, (void *)(uintptr_t)event.event_id);
  expect(0, wait_for(event.event_id, 20), "a wait that times out");
  GIVES(0, DESTROY_EVENT, event);
  pthread_join(waiter, &error);
  expect(EIO, (int)(intptr_t)error, "a wait whose event is destroyed");
  expect(EIO, wait_for(UNUSED_ID, 0), "a wait for no event");

  exhaust(AMDKFD_IOC_CREATE_EVENT,
          &(struct kfd_ioctl_create_event_args){.event_type = KFD_IOC_EVENT_MEMORY});
}

static void try_queues(void) {
  struct kfd_ioctl_create_queue_args queue = {
      .gpu_id = FIRST_GPU_ID, .queue_type = KFD_IOC_QUEUE_TYPE_SDMA, .ring_size = PAGE};
  WITH(gpu_id, NO_GPU, EINVAL, CREATE_QUEUE, queue);
  WITH(queue_type, KFD_IOC_QUEUE_TYPE_COMPUTE, EINVAL, CREATE_QUEUE, queue);
  WITH(queue_type, KFD_IOC_QUEUE_TYPE_SDMA_XGMI + 1, EINVAL, CREATE_QUEUE, queue);
  WITH(ring_size, 0, EINVAL, CREATE_QUEUE, queue);
  WITH(ring_size, 3 * PAGE, EINVAL, CREATE_QUEUE, queue);
  GIVES(0, CREATE_QUEUE, queue);

  struct kfd_ioctl_update_queue_args update = {.queue_id = queue.queue_id};
  WITH(queue_id, UINT32_MAX, EINVAL, UPDATE_QUEUE, update);
  WITH(queue_id, UNUSED_ID, EINVAL, UPDATE_QUEUE, update);
  GIVES(0, UPDATE_QUEUE, update);

  struct kfd_ioctl_destroy_queue_args destroy = {.queue_id = queue.queue_id};
  GIVES(0, DESTROY_QUEUE, destroy);
  GIVES(EINVAL, DESTROY_QUEUE, destroy);

  printf("room for %u queues\n", exhaust(AMDKFD_IOC_CREATE_QUEUE, &queue));
}

// Leaves the simulator no address space for its thread, and then for its records of buffers.
static void starve(void) {
  struct kfd_ioctl_create_queue_args queue = {
      .gpu_id = FIRST_GPU_ID, .queue_type = KFD_IOC_QUEUE_TYPE_SDMA, .ring_size = PAGE};
  struct kfd_ioctl_alloc_memory_of_gpu_args buffer = {
      .size = PAGE, .gpu_id = FIRST_GPU_ID, .flags = KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL};
  driver_file();
  setrlimit(RLIMIT_AS, &(struct rlimit){0});
  fprintf(stderr, "queue: %s\n", strerror(driver_ask(AMDKFD_IOC_CREATE_QUEUE, &queue)));
  for (buffer.va_addr = PAGE;; buffer.va_addr += PAGE)
    DRIVER_MUST(ALLOC_MEMORY_OF_GPU, &buffer);
}

int main(int argc, char **argv) {
  if (argc > 1 && !strcmp(argv[1], "starve"))
    starve();
  try_features();
  try_memory();
  try_svm();
  try_events();
  try_queues();
  printf("%u requests, %u wrong\n", request_count, wrong_count);
  return wrong_count != 0;
}
