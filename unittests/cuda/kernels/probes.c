// Kernels that show what a real NVIDIA GPU did.
#include <gpuintrin.h>
#include <stdint.h>

int vprintf(const char *format, void *arguments);

uint32_t table[100] = {7, 8, 9};

#ifndef NO_CONSTRUCTORS
// Each of these adds its digit. They are out of order, so that sorting shows.
uint32_t constructed, *destructed;
static void append(volatile uint32_t *number, uint32_t digit) {
  if (number)
    *number = *number * 10 + digit;
}
__attribute__((constructor)) static void construct_last(void) { append(&constructed, 3); }
__attribute__((constructor(1000))) static void construct_second(void) { append(&constructed, 2); }
__attribute__((constructor(200))) static void construct_first(void) { append(&constructed, 1); }
__attribute__((destructor(200))) static void destruct_last(void) { append(destructed, 2); }
__attribute__((destructor)) static void destruct_first(void) { append(destructed, 1); }
#endif

// Its arguments are 9 bytes, and a struct of them is 16.
__gpu_kernel void store_byte(uint32_t *target, uint8_t value) { *target = value; }

__gpu_kernel void take_nanoseconds(uint64_t duration) {
  uint64_t start = __nvvm_read_ptx_sreg_globaltimer();
  while (__nvvm_read_ptx_sreg_globaltimer() - start < duration)
    continue;
}

__gpu_kernel void mark_sm(uint8_t *marks) { marks[__nvvm_read_ptx_sreg_smid()] = 1; }

// Each item reads what the one at the other end wrote.
__gpu_kernel void sum_local_memory(uint64_t *sum, uint32_t count) {
  extern __gpu_local uint32_t words[];
  for (uint32_t i = __gpu_thread_id_x(); i < count; i += __gpu_num_threads_x())
    words[i] = i;
  __gpu_sync_threads();
  for (uint32_t i = __gpu_thread_id_x(); i < count; i += __gpu_num_threads_x())
    __atomic_fetch_add(sum, words[count - 1 - i], __ATOMIC_RELAXED);
}

__gpu_kernel void print_greeting(void) { vprintf("hello from the GPU\n", 0); }
