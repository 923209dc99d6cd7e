// The host's part of <gpuintrin.h>. offramp-cc defines __OFFRAMP_LANES.
#pragma once

// Only local memory differs from any other. This spelling lets offramp-cc make its addresses
// convert to plain pointers.
#define __gpu_local __attribute__((opencl_local))
#define __gpu_private
#define __gpu_constant
#define __gpu_global
#define __gpu_generic

// This calling convention keeps each parameter whole, which gives the layout of the arguments.
#define __gpu_kernel __attribute__((device_kernel, visibility("protected")))

#ifdef __cplusplus
extern "C" {
#endif
// offramp-cc gives these their meaning. An id's index counts the words of a struct host_position,
// and the one after them is the lane.
uint32_t __offramp_id(uint32_t __index);
void __offramp_barrier(void);
// The lanes that are at one of these three calls make it together, whatever their masks say. Only a
// check of the kernel looks at those. A lane that is not there has no vote, and its value is 0.
uint64_t __offramp_ballot(uint64_t __mask, uint32_t __holds);
uint32_t __offramp_shuffle(uint64_t __mask, uint32_t __lane, uint32_t __x);
void __offramp_sync_lanes(uint64_t __mask);
__attribute__((__noreturn__)) void __offramp_exit(void);
__OFFRAMP_BOOL __offramp_is_local(void *__pointer);
__OFFRAMP_BOOL __offramp_is_private(void *__pointer);
// The runtime defines this as it loads the image; see HOST_IMAGE_AWAIT_GRID.
__attribute__((__weak__)) __OFFRAMP_BOOL __offramp_await_grid(void);
#ifdef __cplusplus
}
#endif

__OFFRAMP_INLINE uint32_t __gpu_thread_id_x(void) { return __offramp_id(0); }
__OFFRAMP_INLINE uint32_t __gpu_thread_id_y(void) { return __offramp_id(1); }
__OFFRAMP_INLINE uint32_t __gpu_thread_id_z(void) { return __offramp_id(2); }
__OFFRAMP_INLINE uint32_t __gpu_block_id_x(void) { return __offramp_id(3); }
__OFFRAMP_INLINE uint32_t __gpu_block_id_y(void) { return __offramp_id(4); }
__OFFRAMP_INLINE uint32_t __gpu_block_id_z(void) { return __offramp_id(5); }
__OFFRAMP_INLINE uint32_t __gpu_num_threads_x(void) { return __offramp_id(6); }
__OFFRAMP_INLINE uint32_t __gpu_num_threads_y(void) { return __offramp_id(7); }
__OFFRAMP_INLINE uint32_t __gpu_num_threads_z(void) { return __offramp_id(8); }
__OFFRAMP_INLINE uint32_t __gpu_num_blocks_x(void) { return __offramp_id(9); }
__OFFRAMP_INLINE uint32_t __gpu_num_blocks_y(void) { return __offramp_id(10); }
__OFFRAMP_INLINE uint32_t __gpu_num_blocks_z(void) { return __offramp_id(11); }

__OFFRAMP_INLINE void __gpu_sync_threads(void) { __offramp_barrier(); }
__OFFRAMP_INLINE __OFFRAMP_BOOL __offramp_join_grid(void) {
  return __offramp_await_grid && __offramp_await_grid();
}
__attribute__((__noreturn__)) __OFFRAMP_INLINE void __gpu_exit(void) { __offramp_exit(); }
__OFFRAMP_INLINE void __gpu_thread_suspend(void) { __builtin_ia32_pause(); }
__OFFRAMP_INLINE __OFFRAMP_BOOL __gpu_is_ptr_local(void *__pointer) {
  return __offramp_is_local(__pointer);
}
__OFFRAMP_INLINE __OFFRAMP_BOOL __gpu_is_ptr_private(void *__pointer) {
  return __offramp_is_private(__pointer);
}

__OFFRAMP_INLINE uint32_t __gpu_num_lanes(void) { return __OFFRAMP_LANES; }
__OFFRAMP_INLINE uint32_t __gpu_lane_id(void) { return __offramp_id(12); }
__OFFRAMP_INLINE uint64_t __gpu_lane_mask(void) { return __offramp_ballot(0, 1); }
__OFFRAMP_INLINE void __gpu_sync_lane(uint64_t __mask) { __offramp_sync_lanes(__mask); }
__OFFRAMP_INLINE uint64_t __gpu_ballot(uint64_t __mask, __OFFRAMP_BOOL __x) {
  return __mask & __offramp_ballot(__mask, __x);
}
__OFFRAMP_INLINE uint32_t __offramp_read_lane(uint64_t __mask, uint32_t __lane, uint32_t __x) {
  return __offramp_shuffle(__mask, __lane % __OFFRAMP_LANES, __x);
}
__OFFRAMP_INLINE uint32_t __gpu_read_first_lane_u32(uint64_t __mask, uint32_t __x) {
  return __offramp_read_lane(__mask, (uint32_t)__gpu_first_lane_id(__gpu_ballot(__mask, 1)), __x);
}
