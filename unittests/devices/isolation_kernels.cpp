// Host kernels that would notice the thread that runs them, or that go astray.
#include <gpuintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

extern __gpu_local uint8_t tile[];

// Tells the test when it is destroyed.
static struct witness {
  int *destructions = nullptr;
  ~witness() {
    if (destructions)
      ++*destructions;
  }
} witness;

__attribute__((noinline)) static uint32_t descend(uint32_t depth) {
  volatile char frame[1024];
  frame[depth % sizeof frame] = 1;
  return depth ? descend(depth - 1) + frame[depth % sizeof frame] : 0;
}

extern "C" {

// Pointers that a load must set: into the program, and to another library.
double counters[2];
double *counter = &counters[1];
double (*function)(double) = tgamma;

__gpu_kernel void count_factorial(const char *number) {
  *counter += function(strtod(number, nullptr) + 1);
}

__gpu_kernel void divide(float *out, float a, float b) { out[__gpu_block_id_x()] = a / b; }

__gpu_kernel void divide_long(long double *out, uint32_t a, uint32_t b) {
  *out = static_cast<long double>(a) / b;
}

__gpu_kernel void recurse(uint32_t *depth) { *depth = descend(*depth); }

// Uses the first `size` bytes of its dynamic local memory.
__gpu_kernel void add_up_tile(uint32_t *sum, uint32_t size) {
  for (uint32_t i = __gpu_thread_id_x(); i < size; i += __gpu_num_threads_x())
    tile[i] = i % 2;
  __gpu_sync_threads();
  for (uint32_t i = __gpu_thread_id_x(); i < size; i += __gpu_num_threads_x())
    __atomic_fetch_add(sum, tile[size - 1 - i], __ATOMIC_RELAXED);
}

// The same, in a large frame and beside arrays for each item.
__gpu_kernel void add_up_tile_among_others(uint32_t *sum, uint32_t size) {
  static volatile __gpu_local uint32_t fixed[5000] __attribute__((aligned(256)));
  volatile uint32_t own[100];
  own[size % 100] = fixed[__gpu_thread_id_x()] = 0;
  for (uint32_t i = __gpu_thread_id_x(); i < size; i += __gpu_num_threads_x())
    tile[i] = i % 2;
  __gpu_sync_threads();
  for (uint32_t i = __gpu_thread_id_x(); i < size; i += __gpu_num_threads_x())
    __atomic_fetch_add(sum, tile[size - 1 - i] + own[size % 100], __ATOMIC_RELAXED);
}

// Has no dynamic local memory, but a frame whose size also varies.
__gpu_kernel void fill_private_arrays(uint32_t *sum, uint32_t index) {
  volatile uint32_t own[4096];
  for (uint32_t i = 0; i < 4096; i++)
    own[i] = 1;
  __gpu_sync_threads();
  __atomic_fetch_add(sum, own[index], __ATOMIC_RELAXED);
}

__gpu_kernel void find_local_memory(uintptr_t *out) {
  static volatile __gpu_local char fixed[64];
  fixed[0] = 1;
  *out = (uintptr_t)&fixed[0];
}

// `state` is: the count of destructions, whether this has begun, and whether it may end.
__gpu_kernel void watch(int *state) {
  witness.destructions = state;
  __atomic_store_n(&state[1], 1, __ATOMIC_SEQ_CST);
  while (!__atomic_load_n(&state[2], __ATOMIC_SEQ_CST))
    continue;
}
}
