#include "described.h"

#include <gpuintrin.h>

__gpu_kernel void weigh(char small, double *out, struct triple triple, float scale, long large) {
  *out = (small + triple.parts[0] + 10 * triple.parts[1] + 100 * triple.parts[2]) * (double)scale +
         (double)large;
}

// In each round, every group takes over its neighbour's value and adds 1. Without the barriers, a
// group would read a value that is a round too old or too new.
__gpu_kernel void pass_around(unsigned *values, unsigned rounds) {
  unsigned groups = __gpu_num_blocks_x(), own = __gpu_block_id_x();
  for (unsigned round = 0; round < rounds; round++) {
    unsigned taken = values[(own + 1) % groups];
    offramp_sync_grid();
    if (__gpu_thread_id_x() == __gpu_num_threads_x() - 1)
      values[own] = taken + 1;
    offramp_sync_grid();
  }
}

__gpu_kernel void leave_early(int by_trap) {
  if (__gpu_block_id_x() != 1)
    offramp_sync_grid();
  else if (by_trap)
    __builtin_trap();
}
