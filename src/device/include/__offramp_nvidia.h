// NVIDIA's part of <gpuintrin.h>.
#pragma once

#include <__offramp_gpu.h>

#define __gpu_kernel __attribute__((nvptx_kernel, visibility("protected")))

#define __OFFRAMP_AXIS(__axis)                                                                     \
  __OFFRAMP_INLINE uint32_t __gpu_thread_id_##__axis(void) {                                       \
    return (uint32_t)__nvvm_read_ptx_sreg_tid_##__axis();                                          \
  }                                                                                                \
  __OFFRAMP_INLINE uint32_t __gpu_block_id_##__axis(void) {                                        \
    return (uint32_t)__nvvm_read_ptx_sreg_ctaid_##__axis();                                        \
  }                                                                                                \
  __OFFRAMP_INLINE uint32_t __gpu_num_threads_##__axis(void) {                                     \
    return (uint32_t)__nvvm_read_ptx_sreg_ntid_##__axis();                                         \
  }                                                                                                \
  __OFFRAMP_INLINE uint32_t __gpu_num_blocks_##__axis(void) {                                      \
    return (uint32_t)__nvvm_read_ptx_sreg_nctaid_##__axis();                                       \
  }
__OFFRAMP_AXIS(x)
__OFFRAMP_AXIS(y)
__OFFRAMP_AXIS(z)
#undef __OFFRAMP_AXIS

__OFFRAMP_INLINE void __gpu_sync_threads(void) { __syncthreads(); }
// LLVM takes its own intrinsic to leave memory unread, and so drops stores that come before it.
__attribute__((__noreturn__)) __OFFRAMP_INLINE void __gpu_exit(void) {
  __asm__ __volatile__("exit;" ::: "memory");
  __builtin_unreachable();
}
__OFFRAMP_INLINE void __gpu_thread_suspend(void) {
#if __CUDA_ARCH__ >= 700
  __asm__ __volatile__("nanosleep.u32 64;" ::: "memory");
#endif
}
__OFFRAMP_INLINE __OFFRAMP_BOOL __gpu_is_ptr_local(void *__pointer) {
  return __nvvm_isspacep_shared(__pointer);
}
__OFFRAMP_INLINE __OFFRAMP_BOOL __gpu_is_ptr_private(void *__pointer) {
  return __nvvm_isspacep_local(__pointer);
}

__OFFRAMP_INLINE uint32_t __gpu_num_lanes(void) { return 32; }
__OFFRAMP_INLINE uint32_t __gpu_lane_id(void) { return (uint32_t)__nvvm_read_ptx_sreg_laneid(); }
__OFFRAMP_INLINE uint64_t __gpu_lane_mask(void) { return __nvvm_activemask(); }
__OFFRAMP_INLINE void __gpu_sync_lane(uint64_t __mask) { __nvvm_bar_warp_sync((uint32_t)__mask); }

// The instruction also reports lanes that vote at the same time under another mask.
__OFFRAMP_INLINE uint64_t __gpu_ballot(uint64_t __mask, __OFFRAMP_BOOL __x) {
  return (uint32_t)__mask & __nvvm_vote_ballot_sync((uint32_t)__mask, __x);
}

__OFFRAMP_INLINE uint32_t __offramp_read_lane(uint64_t __mask, uint32_t __lane, uint32_t __x) {
  return (uint32_t)__nvvm_shfl_sync_idx_i32((uint32_t)__mask, (int)__x, (int)__lane, 31);
}

__OFFRAMP_INLINE uint32_t __gpu_read_first_lane_u32(uint64_t __mask, uint32_t __x) {
  return __offramp_read_lane(__mask, (uint32_t)__builtin_ctz((uint32_t)__mask), __x);
}

// The driver gives a cooperative launch a workspace, whose second word is for this.
__OFFRAMP_INLINE __OFFRAMP_BOOL __offramp_join_grid(void) {
  uint32_t __high, __low;
  __asm__("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(__high), "=r"(__low));
  uint32_t *__workspace = (uint32_t *)((uint64_t)__high << 32 | __low);
  if (__workspace)
    __OFFRAMP_MEET_AT(__workspace + 1);
  return __workspace;
}
