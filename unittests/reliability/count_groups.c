#include <gpuintrin.h>

// The last item of each group counts it in its row.
__gpu_kernel void count_groups(unsigned *counts) {
  if (__gpu_thread_id_x() + 1 == __gpu_num_threads_x())
    __atomic_fetch_add(&counts[__gpu_block_id_y()], 1, __ATOMIC_RELAXED);
}
