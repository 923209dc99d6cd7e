// The kernels of the launch and scaling rows.
#include <gpuintrin.h>

__gpu_kernel void count(unsigned *counter) { ++*counter; }

// Enough arithmetic for each byte that no number of cores is held back by memory.
__gpu_kernel void recurrence(float *out, const float *in) {
  unsigned i = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
  float x = in[i], sum = 0;
#pragma unroll
  for (int k = 0; k < 512; k++)
    sum = sum * x + 0.5f;
  out[i] = sum;
}

// Eight kernels whose order shows in `*word`. `rounds` only takes time: it is even, and `noise`
// odd.
#define STEP(number)                                                                               \
  __gpu_kernel void step##number(unsigned *word, unsigned addend, unsigned rounds) {               \
    unsigned noise = addend | 1;                                                                   \
    for (unsigned i = 0; i < rounds; i++)                                                          \
      noise = noise * noise + 2;                                                                   \
    *word = *word * (2 * (number) + 3) + addend + (noise == rounds);                               \
  }
// clang-format off
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
    // clang-format on
