// <gpuintrin.h> for every device. It has the names of clang's header and stands in for it, because
// clang 22's gives wrong results for scans, for masks that leave lanes out and for AMD's barrier.
//
// A mask names the lanes that make a call together. Each of them passes the same mask, and other
// lanes may make the same call at the same time with a mask of their own.
#ifndef __GPUINTRIN_H
#define __GPUINTRIN_H

#include <stdint.h>

#define __GPU_X_DIM 0
#define __GPU_Y_DIM 1
#define __GPU_Z_DIM 2

#define __OFFRAMP_INLINE __attribute__((__always_inline__, __nodebug__)) static __inline__
#ifdef __cplusplus
#define __OFFRAMP_BOOL bool
#else
#define __OFFRAMP_BOOL _Bool
#endif

// The lowest lane of a mask.
__OFFRAMP_INLINE uint64_t __gpu_first_lane_id(uint64_t __mask) {
  return (uint64_t)(__builtin_ffsll((long long)__mask) - 1);
}

// A device's header has the qualifiers, the ids, the barriers, __gpu_ballot,
// __gpu_read_first_lane_u32, __offramp_read_lane, which reads any one lane of the mask, and
// __offramp_join_grid, with which one item of each group waits for the other groups.
#if defined(__NVPTX__)
#include <__offramp_nvidia.h>
#elif defined(__AMDGPU__)
#include <__offramp_amd.h>
#else
#include <__offramp_host.h>
#endif

#define __OFFRAMP_BY_AXIS(__name, __beyond)                                                        \
  __OFFRAMP_INLINE uint32_t __name(int __axis) {                                                   \
    return __axis == 0   ? __name##_x()                                                            \
           : __axis == 1 ? __name##_y()                                                            \
           : __axis == 2 ? __name##_z()                                                            \
                         : __beyond;                                                               \
  }
__OFFRAMP_BY_AXIS(__gpu_thread_id, 0)
__OFFRAMP_BY_AXIS(__gpu_block_id, 0)
__OFFRAMP_BY_AXIS(__gpu_num_threads, 1)
__OFFRAMP_BY_AXIS(__gpu_num_blocks, 1)
#undef __OFFRAMP_BY_AXIS

__OFFRAMP_INLINE __OFFRAMP_BOOL __gpu_is_first_in_lane(uint64_t __mask) {
  return __gpu_lane_id() == __gpu_first_lane_id(__mask);
}

__OFFRAMP_INLINE uint64_t __gpu_read_first_lane_u64(uint64_t __mask, uint64_t __x) {
  uint64_t __high = __gpu_read_first_lane_u32(__mask, (uint32_t)(__x >> 32));
  return __high << 32 | __gpu_read_first_lane_u32(__mask, (uint32_t)__x);
}

// The lanes fall into runs of __width, a power of two. Each reads lane __index modulo __width of
// its own run, and gets 0 if that lane is not in the mask.
__OFFRAMP_INLINE uint32_t __gpu_shuffle_idx_u32(uint64_t __mask, uint32_t __index, uint32_t __x,
                                                uint32_t __width) {
  uint32_t __within = (__width - 1) & (__gpu_num_lanes() - 1);
  uint32_t __source = (__gpu_lane_id() & ~__within) | (__index & __within);
  uint32_t __value = __offramp_read_lane(__mask, __source, __x);
  // The first test lets a constant mask of all lanes cost nothing.
  uint64_t __absent = ~__mask << (64 - __gpu_num_lanes());
  return __value & -((uint32_t)!__absent | ((uint32_t)(__mask >> __source) & 1));
}

__OFFRAMP_INLINE uint64_t __gpu_shuffle_idx_u64(uint64_t __mask, uint32_t __index, uint64_t __x,
                                                uint32_t __width) {
  uint64_t __high = __gpu_shuffle_idx_u32(__mask, __index, (uint32_t)(__x >> 32), __width);
  return __high << 32 | __gpu_shuffle_idx_u32(__mask, __index, (uint32_t)__x, __width);
}

#define __OFFRAMP_AS_BITS(__type, __suffix, __bits, __bits_suffix)                                 \
  __OFFRAMP_INLINE __type __gpu_read_first_lane_##__suffix(uint64_t __mask, __type __x) {          \
    return __builtin_bit_cast(                                                                     \
        __type, __gpu_read_first_lane_##__bits_suffix(__mask, __builtin_bit_cast(__bits, __x)));   \
  }                                                                                                \
  __OFFRAMP_INLINE __type __gpu_shuffle_idx_##__suffix(uint64_t __mask, uint32_t __index,          \
                                                       __type __x, uint32_t __width) {             \
    return __builtin_bit_cast(                                                                     \
        __type, __gpu_shuffle_idx_##__bits_suffix(__mask, __index,                                 \
                                                  __builtin_bit_cast(__bits, __x), __width));      \
  }
__OFFRAMP_AS_BITS(float, f32, uint32_t, u32)
__OFFRAMP_AS_BITS(double, f64, uint64_t, u64)
#undef __OFFRAMP_AS_BITS

// Scans and sums join runs of 1, 2, 4 and more lanes in pairs. The last member of a run always
// holds the run's total. This finds that member of the other run of the pair, or else gives the
// caller's own lane.
__OFFRAMP_INLINE uint32_t __offramp_partner(uint64_t __members, uint32_t __run) {
  uint32_t __start = (__gpu_lane_id() ^ __run) & -__run;
  uint32_t __others = (uint32_t)(__members >> __start) & (~0U >> (32 - __run));
  return __others ? __start + 31 - (uint32_t)__builtin_clz(__others) : __gpu_lane_id();
}

// A scan gives each lane the sum of the mask's lanes up to and with its own. A sum is the same, to
// the last bit, in every lane.
#define __OFFRAMP_ADDITIONS(__type, __suffix)                                                      \
  __OFFRAMP_INLINE __type __gpu_lane_scan_##__suffix(uint64_t __mask, __type __x) {                \
    uint64_t __members = __gpu_ballot(__mask, 1);                                                  \
    for (uint32_t __run = 1; __run < __gpu_num_lanes(); __run *= 2) {                              \
      uint32_t __partner = __offramp_partner(__members, __run);                                    \
      __type __more = __gpu_shuffle_idx_##__suffix(__mask, __partner, __x, __gpu_num_lanes());     \
      __x = __partner < __gpu_lane_id() ? __more + __x : __x;                                      \
    }                                                                                              \
    return __x;                                                                                    \
  }                                                                                                \
  __OFFRAMP_INLINE __type __gpu_lane_sum_##__suffix(uint64_t __mask, __type __x) {                 \
    uint32_t __lanes = __gpu_num_lanes();                                                          \
    uint64_t __members = __gpu_ballot(__mask, 1), __all = ~(uint64_t)0 >> (64 - __lanes);          \
    if (__members != __all)                                                                        \
      return __gpu_shuffle_idx_##__suffix(__mask, 63 - (uint32_t)__builtin_clzll(__members),       \
                                          __gpu_lane_scan_##__suffix(__mask, __x), __lanes);       \
    for (uint32_t __run = 1; __run < __lanes; __run *= 2)                                          \
      __x += __gpu_shuffle_idx_##__suffix(__all, __gpu_lane_id() ^ __run, __x, __lanes);           \
    return __x;                                                                                    \
  }
__OFFRAMP_ADDITIONS(uint32_t, u32)
__OFFRAMP_ADDITIONS(uint64_t, u64)
__OFFRAMP_ADDITIONS(float, f32)
__OFFRAMP_ADDITIONS(double, f64)
#undef __OFFRAMP_ADDITIONS

// The lanes of the mask that hold the caller's value.
__OFFRAMP_INLINE uint64_t __gpu_match_any_u32(uint64_t __mask, uint32_t __x) {
#if defined(__NVPTX__) && __CUDA_ARCH__ >= 700
  return (uint32_t)__mask & __nvvm_match_any_sync_i32((uint32_t)__mask, __x);
#else
  uint64_t __found = 0;
  for (uint64_t __left = __gpu_ballot(__mask, 1); __left;) {
    __OFFRAMP_BOOL __is_alike =
        __x == __offramp_read_lane(__mask, (uint32_t)__builtin_ctzll(__left), __x);
    uint64_t __same = __gpu_ballot(__mask, __is_alike);
    __found = __is_alike ? __same : __found;
    __left &= ~__same;
  }
  return __found;
#endif
}

__OFFRAMP_INLINE uint64_t __gpu_match_any_u64(uint64_t __mask, uint64_t __x) {
  uint64_t __same_high = __gpu_match_any_u32(__mask, (uint32_t)(__x >> 32));
  return __same_high & __gpu_match_any_u32(__mask, (uint32_t)__x);
}

// The lanes of the mask if they all hold one value, and otherwise 0.
__OFFRAMP_INLINE uint64_t __gpu_match_all_u32(uint64_t __mask, uint32_t __x) {
  uint64_t __members = __gpu_ballot(__mask, 1);
  return __gpu_ballot(__mask, __x != __gpu_read_first_lane_u32(__mask, __x)) ? 0 : __members;
}

__OFFRAMP_INLINE uint64_t __gpu_match_all_u64(uint64_t __mask, uint64_t __x) {
  uint64_t __same_high = __gpu_match_all_u32(__mask, (uint32_t)(__x >> 32));
  return __same_high & __gpu_match_all_u32(__mask, (uint32_t)__x);
}

// The barrier for the whole grid of a cooperative launch. Every item calls it, and then sees what
// all others wrote before it. In any other launch it traps.
__OFFRAMP_INLINE void offramp_sync_grid(void) {
  __gpu_sync_threads();
  if (!(__gpu_thread_id_x() | __gpu_thread_id_y() | __gpu_thread_id_z()) && !__offramp_join_grid())
    __builtin_trap();
  __gpu_sync_threads();
}

#undef __OFFRAMP_BOOL
#undef __OFFRAMP_INLINE

#endif
