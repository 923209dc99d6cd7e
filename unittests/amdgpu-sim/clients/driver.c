#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static const uint32_t first_gpu = FIRST_GPU_ID;

int driver_file(void) {
  static int file = -1;
  if (file < 0)
    file = open("/dev/kfd", O_RDWR | O_CLOEXEC);
  return file;
}

int driver_ask(unsigned long request, void *argument) {
  return ioctl(driver_file(), request, argument) ? errno : 0;
}

void driver_must(const char *name, unsigned long request, void *argument) {
  int error = driver_ask(request, argument);
  if (!error)
    return;
  fprintf(stderr, "%s: %s\n", name, strerror(error));
  _exit(1);
}

char *driver_map(size_t size, uint32_t flags) {
  char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct kfd_ioctl_alloc_memory_of_gpu_args buffer = {
      .va_addr = (uint64_t)bytes,
      .size = size,
      .mmap_offset = (uint64_t)bytes,
      .gpu_id = first_gpu,
      .flags = flags | KFD_IOC_ALLOC_MEM_FLAGS_USERPTR | KFD_IOC_ALLOC_MEM_FLAGS_COHERENT};
  DRIVER_MUST(ALLOC_MEMORY_OF_GPU, &buffer);
  DRIVER_MUST(
      MAP_MEMORY_TO_GPU,
      &(struct kfd_ioctl_map_memory_to_gpu_args){
          .handle = buffer.handle, .device_ids_array_ptr = (uint64_t)&first_gpu, .n_devices = 1});
  return bytes;
}

void driver_unmap(const void *address) {
  DRIVER_MUST(UNMAP_MEMORY_FROM_GPU, &(struct kfd_ioctl_unmap_memory_from_gpu_args){
                                         .handle = (uint64_t)address,
                                         .device_ids_array_ptr = (uint64_t)&first_gpu,
                                         .n_devices = 1});
}
