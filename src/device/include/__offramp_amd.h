// AMD's part of <gpuintrin.h>.
#pragma once

#include <__offramp_gpu.h>

#define __gpu_kernel __attribute__((amdgpu_kernel, visibility("protected")))

#define __OFFRAMP_AXIS(__axis)                                                                     \
  __OFFRAMP_INLINE uint32_t __gpu_thread_id_##__axis(void) {                                       \
    return __builtin_amdgcn_workitem_id_##__axis();                                                \
  }                                                                                                \
  __OFFRAMP_INLINE uint32_t __gpu_block_id_##__axis(void) {                                        \
    return __builtin_amdgcn_workgroup_id_##__axis();                                               \
  }                                                                                                \
  __OFFRAMP_INLINE uint32_t __gpu_num_threads_##__axis(void) {                                     \
    return __builtin_amdgcn_workgroup_size_##__axis();                                             \
  }                                                                                                \
  __OFFRAMP_INLINE uint32_t __gpu_num_blocks_##__axis(void) {                                      \
    return __builtin_amdgcn_grid_size_##__axis() / __gpu_num_threads_##__axis();                   \
  }
__OFFRAMP_AXIS(x)
__OFFRAMP_AXIS(y)
__OFFRAMP_AXIS(z)
#undef __OFFRAMP_AXIS

// The barrier instructions order no memory. Without the first fence, a wave could pass while
// another's store is still on its way.
__OFFRAMP_INLINE void __gpu_sync_threads(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__OFFRAMP_INLINE void __gpu_sync_lane(uint64_t __mask) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// s_endpgm would end every lane of the wave, so offramp-cc makes this call a return from the
// kernel.
__attribute__((__noreturn__)) void __offramp_exit(void) __asm__("__offramp_exit");
__attribute__((__noreturn__)) __OFFRAMP_INLINE void __gpu_exit(void) { __offramp_exit(); }

__OFFRAMP_INLINE void __gpu_thread_suspend(void) { __builtin_amdgcn_s_sleep(2); }
__OFFRAMP_INLINE __OFFRAMP_BOOL __gpu_is_ptr_local(void *__pointer) {
  return __builtin_amdgcn_is_shared((__gpu_generic void *)__pointer);
}
__OFFRAMP_INLINE __OFFRAMP_BOOL __gpu_is_ptr_private(void *__pointer) {
  return __builtin_amdgcn_is_private((__gpu_generic void *)__pointer);
}

__OFFRAMP_INLINE uint32_t __gpu_num_lanes(void) { return __builtin_amdgcn_wavefrontsize(); }
__OFFRAMP_INLINE uint32_t __gpu_lane_id(void) {
  return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
}
__OFFRAMP_INLINE uint64_t __gpu_lane_mask(void) { return __builtin_amdgcn_read_exec(); }
__OFFRAMP_INLINE uint64_t __gpu_ballot(uint64_t __mask, __OFFRAMP_BOOL __x) {
  return __mask & __builtin_amdgcn_ballot_w64(__x);
}

__OFFRAMP_INLINE uint32_t __offramp_read_lane(uint64_t __mask, uint32_t __lane, uint32_t __x) {
#if defined(__GFX10__) || defined(__GFX11__)
  // On these, ds_bpermute does not cross between the halves of a wave of 64.
  if (__gpu_num_lanes() == 64) {
    uint32_t __value = 0;
    for (uint64_t __left = __gpu_lane_mask(); __left; __left &= __left - 1) {
      uint32_t __next = (uint32_t)__builtin_ctzll(__left);
      uint32_t __held = __builtin_amdgcn_readlane(__x, __next);
      __value = __next == __lane ? __held : __value;
    }
    return __value;
  }
#endif
  return (uint32_t)__builtin_amdgcn_ds_bpermute((int)(__lane * 4), (int)__x);
}

// v_readfirstlane is faster, but knows only the running lanes and not the mask.
__OFFRAMP_INLINE uint32_t __gpu_read_first_lane_u32(uint64_t __mask, uint32_t __x) {
  uint64_t __running = __gpu_lane_mask();
  if (!__builtin_amdgcn_ballot_w64((__running & ~__mask) != 0))
    return __builtin_amdgcn_readfirstlane(__x);
  return __offramp_read_lane(__mask, (uint32_t)__gpu_first_lane_id(__mask & __running), __x);
}

// A GPU runs one cooperative launch at a time, so they can share a word. The hidden argument
// `multigrid_sync_arg` is 0 in any other launch.
__OFFRAMP_INLINE __OFFRAMP_BOOL __offramp_join_grid(void) {
  static uint32_t __arrivals;
#ifdef __OFFRAMP_CODE_OBJECT_4
  enum { __WORD = 6 };
#else
  enum { __WORD = 11 };
#endif
  if (!((const __gpu_constant uint64_t *)__builtin_amdgcn_implicitarg_ptr())[__WORD])
    return 0;
  __OFFRAMP_MEET_AT(&__arrivals);
  return 1;
}
