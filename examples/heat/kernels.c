#include <gpuintrin.h>
#include <stddef.h>

// One time step for some rows of a plate: row `first` and every `stride`th after it. The first and
// last columns are the cold border, and are left alone.
__gpu_kernel void diffuse(double *restrict next, const double *restrict now, double rate,
                          unsigned width, unsigned first, unsigned stride) {
  unsigned x = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x() + 1;
  size_t at = (size_t)(first + __gpu_block_id_y() * stride) * width + x;
  if (x < width - 1) {
    double around = now[at - 1] + now[at + 1] + now[at - width] + now[at + width];
    next[at] = now[at] + rate * (around - 4 * now[at]);
  }
}
