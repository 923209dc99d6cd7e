// The driver's buffers, and the page tables through which the GPUs reach them.
// But for the first two functions, the caller holds the engine's lock.
#pragma once

#include "base/range_map.h"

#include <linux/kfd_ioctl.h>
#include <stddef.h>

enum { PAGE = 4096, DOORBELL_COUNT = 1024 };
#define BUFFER_WRITABLE 0x80000000u // The kernel's own macro for it overflows an int.

struct buffer {
  struct range range; // Where the GPUs see it.
  char *bytes;        // Where the simulator does.
  uint64_t offset;    // Where it is in the device file; 0 if it is not.
  uint32_t flags;     // KFD_IOC_ALLOC_MEM_FLAGS_*
  unsigned owner;
  unsigned mapped; // One bit for each GPU.
};

// Opens the file that stands behind /dev/kfd and the render nodes.
int memory_open(void);
bool memory_is_behind(int descriptor);

// These are ioctls, and return an errno.
int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request);
int memory_free(struct kfd_ioctl_free_memory_of_gpu_args *request);
int memory_map(struct kfd_ioctl_map_memory_to_gpu_args *request);
int memory_unmap(struct kfd_ioctl_unmap_memory_from_gpu_args *request);
int memory_available(struct kfd_ioctl_get_available_memory_args *request);

// Shows a piece of the simulator's own memory to the GPUs, until it is withdrawn.
void memory_lend(struct buffer *buffer, void *bytes, size_t size);
void memory_withdraw(struct buffer *buffer);

// The doorbells of all GPUs, which lie at the start of the device file.
uint64_t *memory_doorbells(void);

// The buffer that `gpu` sees at `address`, or NULL.
const struct buffer *memory_find(unsigned gpu, uint64_t address);

// The bytes that `gpu` sees at `address`, or NULL unless one buffer holds them all.
void *memory_at(unsigned gpu, uint64_t address, size_t size);

// As memmove, but unseen by sanitizers, as a GPU's accesses are.
void memory_move(void *to, const void *from, size_t size);

static inline char *buffer_at(const struct buffer *buffer, uint64_t address) {
  return buffer->bytes + (address - buffer->range.begin);
}

static inline bool buffer_is_writable(const struct buffer *buffer) {
  return buffer->flags & BUFFER_WRITABLE;
}

// Whether a GPU may keep its bytes in a cache until a fence.
static inline bool buffer_is_coarse(const struct buffer *buffer) {
  return !(buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_COHERENT);
}

static inline bool buffer_is_vram(const struct buffer *buffer) {
  return buffer->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
}
