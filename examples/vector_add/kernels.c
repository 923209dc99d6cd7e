#include <gpuintrin.h>

__gpu_kernel void add(float *sum, const float *a, const float *b, unsigned count) {
  unsigned i = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
  if (i < count)
    sum[i] = a[i] + b[i];
}
