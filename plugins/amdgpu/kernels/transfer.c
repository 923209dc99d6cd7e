// The runtime's own kernels, built for every supported GPU. They use no hidden arguments.
#include "transfer.h"

#include <gpuintrin.h>

typedef uint8_t __gpu_global byte;
typedef uint32_t vector __attribute__((vector_size(TRANSFER_VECTOR), aligned(1), may_alias));

#define KERNEL                                                                                     \
  __gpu_kernel __attribute__((amdgpu_flat_work_group_size(1, AMDGPU_TRANSFER_GROUP_ITEMS)))

static uint64_t item_in_row(void) {
  return (uint64_t)__gpu_block_id_x() * AMDGPU_TRANSFER_GROUP_ITEMS + __gpu_thread_id_x();
}

KERNEL void copy(struct transfer_arguments job) {
  uint64_t item = item_in_row(), body = job.width - job.width % TRANSFER_VECTOR;
  for (uint64_t y = __gpu_block_id_y(); y < job.height; y += job.row_step) {
    byte *target = (byte *)(job.target + y * job.target_pitch);
    const byte *source = (const byte *)(job.source + y * job.source_pitch);
    for (uint64_t x = item * TRANSFER_VECTOR; x < body; x += job.row_items * TRANSFER_VECTOR)
      *(vector __gpu_global *)(target + x) = *(const vector __gpu_global *)(source + x);
    if (body + item < job.width)
      target[body + item] = source[body + item];
  }
}

// The pattern is in host memory. An item strides by the period, so that one read serves it.
KERNEL void fill(struct transfer_arguments job) {
  uint64_t item = item_in_row(), body = job.width - job.width % TRANSFER_VECTOR;
  const byte *pattern = (const byte *)job.source;
  for (uint64_t start = item * TRANSFER_VECTOR; start < job.period && start < job.width;
       start += job.row_items * TRANSFER_VECTOR) {
    const byte *source = pattern + start % job.pattern_size;
    vector value = *(const vector __gpu_global *)source;
    for (uint64_t y = __gpu_block_id_y(); y < job.height; y += job.row_step) {
      byte *target = (byte *)(job.target + y * job.target_pitch);
      uint64_t x = start;
      for (; x < body; x += job.period)
        *(vector __gpu_global *)(target + x) = value;
      for (const byte *next = source; x < job.width; x++)
        target[x] = *next++;
    }
  }
}
