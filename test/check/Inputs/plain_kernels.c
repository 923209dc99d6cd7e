// For mistakes.c and results*.c. Nothing is wrong with these but how they are launched.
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

// Ends when the host has set `*in`, and says that it has begun in `*out`.
__gpu_kernel void shake_hands(unsigned *out, const unsigned *in, unsigned count) {
  out[count] = 42;
  __atomic_store_n(out, 1, __ATOMIC_RELEASE);
  while (!__atomic_load_n(in, __ATOMIC_ACQUIRE))
    __gpu_thread_suspend();
}

__gpu_kernel void count_up(unsigned *out, const unsigned *in, unsigned count) {
  __atomic_fetch_add(out, count, __ATOMIC_RELAXED);
}

__gpu_kernel void add_float(unsigned *out, const unsigned *in, unsigned count) {
  __atomic_fetch_add((float *)out, 1.5F, __ATOMIC_RELAXED);
}

__gpu_kernel void set_byte(unsigned *out, const unsigned *in, unsigned count) {
  ((unsigned char *)out)[count] = 1;
}

// Takes its time, and then writes only `out[1]`.
__gpu_kernel void ponder(unsigned *out, const unsigned *in, unsigned count) {
  unsigned value = *in;
  for (unsigned i = 0; i < count; i++)
    value = value * value + i;
  out[1] = value;
}

struct vector {
  unsigned *on_host, *on_device;
  unsigned count;
};

struct job {
  struct vector out, in;
  union {
    const unsigned *table;
    unsigned long factor;
  };
};

__gpu_kernel void scale(struct job job) {
  unsigned i = __gpu_thread_id_x();
  if (i < job.out.count)
    job.out.on_device[i] = (job.in.count ? *job.table : job.factor) * job.in.on_device[i];
}
