// The kernels that the tests of queues, events and memory use.
#include <gpuintrin.h>
#include <stdint.h>

static uint32_t item(void) {
  return __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
}

uint32_t basic_variable[4] = {1, 2, 3, 4};

__gpu_kernel void do_nothing(void) {}

// values[i] = values[i] * factor + addend, so a sequence of launches shows its order.
__gpu_kernel void multiply_add(uint32_t *values, uint32_t count, uint32_t factor, uint32_t addend) {
  if (item() < count)
    values[item()] = values[item()] * factor + addend;
}

// Runs until the host sets `*flag`, which is in host memory.
__gpu_kernel void await_flag(uint32_t *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
    continue;
}

// Traps if `condition` is not 0.
__gpu_kernel void trap_if(uint32_t condition) {
  if (condition)
    __builtin_trap();
}
