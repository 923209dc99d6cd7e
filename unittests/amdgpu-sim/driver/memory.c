// One sparse file holds all that the driver allocates. The simulator maps each buffer for itself,
// so ROCr's own mapping of VRAM stays as inaccessible to the CPU as it is with a small BAR.
#include "driver/memory.h"
#include "base/macros.h"
#include "driver/svm.h"
#include "gpu/coherence.h"
#include "machine.h"
#include "report.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DOORBELL_BYTES = DOORBELL_COUNT * sizeof(uint64_t) };

// Set once, when the device is first opened.
static int file = -1;
static struct stat file_status;
static uint64_t *doorbells;
static void *(*plain_memmove)(void *, const void *, size_t);

// Guarded by the engine's lock.
static struct range_map buffers;
static const struct buffer *recent[256]; // By page number.
static uint64_t file_size = DOORBELL_BYTES;
static uint64_t vram_used[MAX_GPUS];
static uint64_t allocation_count;

static void *map_file(uint64_t offset, uint64_t size) {
  if (ftruncate(file, (off_t)(offset + size)))
    return NULL;
  void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
  return bytes == MAP_FAILED ? NULL : bytes;
}

static void create_file(void) {
  file = memfd_create("amdgpu-sim", MFD_CLOEXEC);
  if (file < 0 || !(doorbells = map_file(0, DOORBELL_BYTES)))
    stop("cannot create the GPUs' memory: %s", strerror(errno));
  fstat(file, &file_status);
  plain_memmove = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "memmove");
}

int memory_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_file);
  return fcntl(file, F_DUPFD_CLOEXEC, 1);
}

bool memory_is_behind(int descriptor) {
  struct stat status;
  return !fstat(descriptor, &status) && status.st_dev == file_status.st_dev &&
         status.st_ino == file_status.st_ino;
}

uint64_t *memory_doorbells(void) { return doorbells; }
void memory_move(void *to, const void *from, size_t size) { plain_memmove(to, from, size); }

static uint64_t vram_free(unsigned gpu) {
  return ((uint64_t)settings[SETTING_MEMORY] << 20) - vram_used[gpu];
}

static bool failure_is_due(void) {
  uint64_t first = settings[SETTING_FAIL_ALLOCATION];
  allocation_count++;
  return first && allocation_count >= first &&
         allocation_count < first + settings[SETTING_FAILURES];
}

// Finds the bytes for a new buffer.
static int back(struct buffer *buffer, struct kfd_ioctl_alloc_memory_of_gpu_args *request) {
  if (request->flags & KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL) {
    buffer->bytes = (char *)doorbells;
    return 0;
  }
  if (request->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) {
    // Pinning the program's own memory fails where that cannot be written. ROCr's is spared the
    // test, since touching every page of it is slow.
    buffer->bytes = (char *)request->mmap_offset;
    bool foreign = request->mmap_offset != request->va_addr;
    return foreign && madvise(buffer->bytes, request->size, MADV_POPULATE_WRITE) ? EFAULT : 0;
  }
  if ((buffer_is_vram(buffer) && request->size > vram_free(buffer->owner)) ||
      !(buffer->bytes = map_file(file_size, request->size)))
    return ENOMEM;
  request->mmap_offset = buffer->offset = file_size;
  file_size += request->size;
  vram_used[buffer->owner] += buffer_is_vram(buffer) ? request->size : 0;
  return 0;
}

int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request) {
  struct buffer buffer = {.range = {request->va_addr, request->va_addr + request->size},
                          .flags = request->flags,
                          .owner = request->gpu_id - FIRST_GPU_ID};
  if (buffer.owner >= settings[SETTING_GPUS] || !request->va_addr || !request->size ||
      request->size % PAGE || range_map_overlapping(&buffers, buffer.range))
    return EINVAL;
  if (failure_is_due()) {
    report("injected a failure into allocation %lu", allocation_count);
    return ENOMEM;
  }
  int error = back(&buffer, request);
  if (error)
    return error;
  trace("allocation %lu: %llu bytes of %s at %#llx, flags %#x", allocation_count, request->size,
        buffer_is_vram(&buffer) ? "VRAM" : "host memory", request->va_addr, request->flags);
  struct buffer *kept = allocate(sizeof *kept);
  *kept = buffer;
  range_map_insert(&buffers, &kept->range);
  svm_forget(kept->range);
  request->handle = request->va_addr;
  return 0;
}

static struct buffer *buffer_holding(uint64_t address) {
  return (struct buffer *)range_map_at(&buffers, (void *)address);
}

int memory_free(struct kfd_ioctl_free_memory_of_gpu_args *request) {
  struct buffer *buffer = buffer_holding(request->handle);
  if (!buffer)
    return EINVAL;
  trace("freed %#lx", buffer->range.begin);
  coherence_forget(buffer->range);
  memory_withdraw(buffer);
  uint64_t size = buffer->range.end - buffer->range.begin;
  if (buffer->offset) {
    munmap(buffer->bytes, size);
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)buffer->offset, (off_t)size);
  }
  vram_used[buffer->owner] -= buffer_is_vram(buffer) ? size : 0;
  free(buffer);
  return 0;
}

static int set_mapped(uint64_t handle, uint64_t ids, uint32_t count, uint32_t *done, bool mapped) {
  struct buffer *buffer = buffer_holding(handle);
  for (; *done < count; ++*done) {
    unsigned gpu = ((const uint32_t *)ids)[*done] - FIRST_GPU_ID;
    if (!buffer || gpu >= settings[SETTING_GPUS] ||
        (buffer_is_vram(buffer) && gpu != buffer->owner && settings[SETTING_NO_PEER]))
      return EINVAL;
    if (mapped && !(buffer->mapped >> gpu & 1) && !buffer_is_vram(buffer) &&
        buffer_is_coarse(buffer))
      coherence_host_wrote(gpu, buffer->range);
    buffer->mapped = (buffer->mapped & ~(1u << gpu)) | mapped << gpu;
  }
  return 0;
}

int memory_map(struct kfd_ioctl_map_memory_to_gpu_args *request) {
  return set_mapped(request->handle, request->device_ids_array_ptr, request->n_devices,
                    &request->n_success, true);
}

int memory_unmap(struct kfd_ioctl_unmap_memory_from_gpu_args *request) {
  return set_mapped(request->handle, request->device_ids_array_ptr, request->n_devices,
                    &request->n_success, false);
}

int memory_available(struct kfd_ioctl_get_available_memory_args *request) {
  unsigned gpu = request->gpu_id - FIRST_GPU_ID;
  if (gpu >= settings[SETTING_GPUS])
    return EINVAL;
  request->available = vram_free(gpu);
  return 0;
}

void memory_lend(struct buffer *buffer, void *bytes, size_t size) {
  // Far above any address that a process can have, so that it meets none of ROCr's.
  uint64_t address = (uint64_t)bytes | UINT64_C(0xffff) << 48;
  *buffer = (struct buffer){.range = {address, address + size},
                            .bytes = bytes,
                            .flags = KFD_IOC_ALLOC_MEM_FLAGS_COHERENT,
                            .mapped = ~0u};
  range_map_insert(&buffers, &buffer->range);
}

void memory_withdraw(struct buffer *buffer) {
  range_map_remove(&buffers, &buffer->range);
  for (size_t i = 0; i < COUNT_OF(recent); i++)
    recent[i] = recent[i] == buffer ? NULL : recent[i];
}

const struct buffer *memory_find(unsigned gpu, uint64_t address) {
  const struct buffer **slot = &recent[address / PAGE % COUNT_OF(recent)];
  if (!*slot || address < (*slot)->range.begin || address >= (*slot)->range.end)
    *slot = buffer_holding(address);
  if (!*slot)
    return svm_find(gpu, address);
  return (*slot)->mapped >> gpu & 1 ? *slot : NULL;
}

void *memory_at(unsigned gpu, uint64_t address, size_t size) {
  const struct buffer *buffer = memory_find(gpu, address);
  return buffer && size <= buffer->range.end - address ? buffer_at(buffer, address) : NULL;
}
