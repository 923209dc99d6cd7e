// The plugin's own kernels. The build compiles this to PTX, which fill.c embeds.
#include "fill.h"
#include "transfer.h"

#include <gpuintrin.h>

// Items read different bytes of the pattern, which arguments would serve one at a time.
[[clang::loader_uninitialized]] static __gpu_local uint32_t
    staged[CUDA_FILL_INLINE_PATTERN / sizeof(uint32_t)];

// Fills rows with a pattern of any size.
__gpu_kernel void offramp_fill(const struct fill_arguments arguments) {
  struct fill_shape shape = arguments.shape;
  const uint8_t *pattern = (const uint8_t *)shape.target;
  if (shape.period <= CUDA_FILL_INLINE_PATTERN) {
    uint32_t item = __gpu_thread_id_y() * __gpu_num_threads_x() + __gpu_thread_id_x();
    for (uint32_t i = item; i * sizeof(uint32_t) < shape.period; i += CUDA_FILL_GROUP_ITEMS)
      staged[i] = arguments.pattern[i];
    __gpu_sync_threads();
    pattern = (const uint8_t *)staged;
  }

  uint64_t column = (uint64_t)__gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
  uint64_t row = __gpu_block_id_y() * __gpu_num_threads_y() + __gpu_thread_id_y();
  if (column < shape.columns)
    fill_column(shape, pattern, column, row, __gpu_num_blocks_y() * __gpu_num_threads_y());
}

__gpu_kernel void offramp_transfer(const struct transfer_arguments arguments) {
  transfer_item(&arguments, __gpu_block_id_x() * TRANSFER_GROUP_ITEMS + __gpu_thread_id_x());
}
