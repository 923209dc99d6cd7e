// The block's barriers, and ways to pause and to stop.
#pragma once

namespace __offramp {
// Any thread may have ended, so each clears the count. The first barrier waits for the readers of
// the last one.
__OFFRAMP_IN_BLOCK int __count_in_block(bool __holds) {
  __shared__ int __count;
  __gpu_sync_threads();
  __atomic_store_n(&__count, 0, __ATOMIC_RELAXED);
  __gpu_sync_threads();
  if (__holds)
    __atomic_fetch_add(&__count, 1, __ATOMIC_RELAXED);
  __gpu_sync_threads();
  return __count;
}
} // namespace __offramp

// clang has a built-in function of this name, for NVIDIA alone.
#define __syncthreads __offramp_syncthreads
__OFFRAMP_DEVICE void __syncthreads() { __gpu_sync_threads(); }

#define __OFFRAMP_VOTE(__name, __native, ...)                                                      \
  __OFFRAMP_DEVICE int __name(int __holds) {                                                       \
    return __OFFRAMP_NATIVE_OR(__native(__holds), __VA_ARGS__);                                    \
  }
__OFFRAMP_VOTE(__syncthreads_count, __nvvm_bar0_popc, __offramp::__count_in_block(__holds))
__OFFRAMP_VOTE(__syncthreads_or, __nvvm_bar0_or, __offramp::__count_in_block(__holds) != 0)
__OFFRAMP_VOTE(__syncthreads_and, __nvvm_bar0_and, __offramp::__count_in_block(!__holds) == 0)
#undef __OFFRAMP_VOTE

// These matter only to a launch that may overlap the one before it, and Offramp makes none.
__OFFRAMP_DEVICE void cudaGridDependencySynchronize() {}
__OFFRAMP_DEVICE void cudaTriggerProgrammaticLaunchCompletion() {}

__OFFRAMP_DEVICE void __nanosleep(unsigned __time) {
#if defined(__NVPTX__) && __CUDA_ARCH__ >= 700
  __asm__ __volatile__("nanosleep.u32 %0;" : : "r"(__time));
#else
  __gpu_thread_suspend();
#endif
}
__attribute__((__noreturn__)) __OFFRAMP_DEVICE void __trap() { __builtin_trap(); }
