#include "../kernel_library.h"

#include <gpuintrin.h>

static __gpu_local uint32_t group_total __attribute__((loader_uninitialized));

__gpu_kernel void update_atomically(struct atomic_totals *totals) {
  uint32_t item = __gpu_thread_id(0), i = __gpu_block_id(0) * __gpu_num_threads(0) + item;
  __atomic_fetch_add(&totals->narrow_sum, i, __ATOMIC_RELAXED);
  __atomic_fetch_add(&totals->wide_sum, (uint64_t)i << 31, __ATOMIC_SEQ_CST);
  __atomic_fetch_add(&totals->float_sum, 0.5F, __ATOMIC_RELAXED);
  __atomic_fetch_sub(&totals->double_sum, i * 0.25, __ATOMIC_RELAXED);
  __atomic_fetch_max(&totals->wide_maximum, (uint64_t)i << 32, __ATOMIC_RELAXED);
  __atomic_fetch_min(&totals->minimum, -(int32_t)i, __ATOMIC_RELAXED);
  __atomic_fetch_or(&totals->bits, 1U << i % 32, __ATOMIC_RELAXED);
  __atomic_fetch_add(&totals->half_words[i % 2], 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&totals->bytes[i % 4], 1, __ATOMIC_RELAXED);
  for (uint32_t seen = 0; !__atomic_compare_exchange_n(&totals->swapped, &seen, seen + 3, 1,
                                                       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);)
    continue;

  if (item == 0)
    group_total = 0;
  __gpu_sync_threads();
  __scoped_atomic_fetch_add(&group_total, 2, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  __gpu_sync_threads();
  if (item == 0)
    __scoped_atomic_fetch_add(&totals->from_local, group_total, __ATOMIC_RELAXED,
                              __MEMORY_SCOPE_DEVICE);
}
