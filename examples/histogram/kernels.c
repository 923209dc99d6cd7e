#include "shape.h"

#include <gpuintrin.h>
#include <stdint.h>

// A group has one item for each bin. It counts its bytes in local memory, then adds to the totals.
__gpu_kernel void count_bytes(uint64_t *totals, const uint8_t *bytes, uint32_t size) {
  static __gpu_local uint32_t counts[BINS] __attribute__((loader_uninitialized));
  uint32_t bin = __gpu_thread_id_x(), begin = __gpu_block_id_x() * BYTES_PER_GROUP;
  uint32_t end = size - begin < BYTES_PER_GROUP ? size : begin + BYTES_PER_GROUP;

  counts[bin] = 0;
  __gpu_sync_threads();
  for (uint32_t i = begin + bin; i < end; i += BINS)
    __scoped_atomic_fetch_add(&counts[bytes[i]], 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  __gpu_sync_threads();
  __scoped_atomic_fetch_add(&totals[bin], counts[bin], __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
