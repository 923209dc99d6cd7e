// Kernels that show what the runtime gave them.
#include <gpuintrin.h>

// The last item of the grid reports its hidden arguments.
__gpu_kernel void report_hidden(uint8_t misalign, uint32_t *report) {
  if (__gpu_block_id_x() + 1 != __gpu_num_blocks_x() ||
      __gpu_block_id_y() + 1 != __gpu_num_blocks_y() ||
      __gpu_block_id_z() + 1 != __gpu_num_blocks_z() || __gpu_thread_id_x() ||
      __gpu_thread_id_y() || __gpu_thread_id_z())
    return;
  const uint32_t __gpu_constant *hidden =
      (const uint32_t __gpu_constant *)__builtin_amdgcn_implicitarg_ptr();
  for (int i = 0; i < 32; i++)
    report[i] = hidden[i];
  report[32] = misalign;
}

// Not a tail call, and with a frame that must survive it.
static __attribute__((noinline)) uint32_t sum_down(uint32_t depth) {
  volatile uint32_t frame[64];
  frame[depth % 64] = depth;
  uint32_t below = depth ? sum_down(depth - 1) : 0;
  return below + frame[depth % 64];
}

__gpu_kernel void recurse(uint32_t *sums, uint32_t depth) {
  sums[__gpu_thread_id_x()] = sum_down(depth + __gpu_thread_id_x() % 2);
}

uint32_t constructed;
uint32_t *epitaph;
static volatile uint32_t seed = 7;

__attribute__((constructor(200))) static void construct_second(void) {
  constructed = constructed * 10 + 2;
}
__attribute__((constructor(101))) static void construct_first(void) { constructed = seed; }
__attribute__((destructor)) static void destruct(void) {
  if (epitaph)
    *epitaph = constructed;
}
