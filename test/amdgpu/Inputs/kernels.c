#include <gpuintrin.h>

#ifndef MARK
#define MARK 1
#endif

__gpu_kernel void mark(uint32_t *word) { *word = MARK; }
__gpu_kernel void trap(void *unused) { __builtin_trap(); }
__gpu_kernel void await_flag(uint32_t *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
    continue;
}

#ifdef CONSTRUCTOR
volatile uint32_t constructed;
__attribute__((constructor)) static void construct(void) { constructed = 1; }
#endif
