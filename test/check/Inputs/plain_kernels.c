// For mistakes.c. Nothing is wrong with these but how they are launched.
#include <gpuintrin.h>

unsigned table[4];

__gpu_kernel void twice(unsigned *out, const unsigned *in, unsigned count) {
  unsigned i = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
  if (i < count)
    out[i] = 2 * in[i];
}

__gpu_kernel void idle(unsigned *out, const unsigned *in, unsigned count) {}

__gpu_kernel void divide(unsigned *out, const unsigned *in, unsigned count) { *out = *in / count; }

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static unsigned descend(const volatile unsigned *in, unsigned depth) {
  return depth ? descend(in, depth - 1) ^ *in : 0;
}

__gpu_kernel void recurse(unsigned *out, const unsigned *in, unsigned count) {
#ifdef __x86_64__
  *out = descend(in, count);
#endif
}
