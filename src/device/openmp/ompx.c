// LLVM's <ompx.h>, with which an `ompx_bare` kernel sees the grid as one in CUDA does.
#include "runtime.h"

INLINE int ompx_thread_id(int dimension) { return (int)__gpu_thread_id(dimension); }
INLINE int ompx_block_dim(int dimension) { return (int)__gpu_num_threads(dimension); }
INLINE int ompx_block_id(int dimension) { return (int)__gpu_block_id(dimension); }
INLINE int ompx_grid_dim(int dimension) { return (int)__gpu_num_blocks(dimension); }

// Each orders memory as the strongest would.
INLINE void ompx_sync_block(int) { __gpu_sync_threads(); }
INLINE void ompx_sync_block_acq_rel(void) { __gpu_sync_threads(); }
INLINE void ompx_sync_block_divergent(int) { __kmpc_barrier_simple_generic(NULL, 0); }

// Lanes that take turns would not come to these calls together.
INLINE static uint64_t in_step(uint64_t mask) {
#ifdef __AMDGPU__
  __asm__ volatile(MARK_OF_LANES_IN_STEP);
#endif
  return mask;
}

INLINE uint64_t ompx_ballot_sync(uint64_t mask, int holds) {
  return __gpu_ballot(in_step(mask), holds);
}

// A lane whose source lies past its group of `width` keeps its own value.
INLINE static uint32_t source_lane(unsigned offset, int width) {
  uint32_t place = __gpu_lane_id() % (uint32_t)width;
  return offset < (uint32_t)width - place ? place + offset : place;
}

#define SHUFFLE(letter, Type, suffix)                                                              \
  INLINE Type ompx_shfl_down_sync_##letter(uint64_t mask, Type value, unsigned offset,             \
                                           int width) {                                            \
    return (Type)__gpu_shuffle_idx_##suffix(in_step(mask), source_lane(offset, width), value,      \
                                            (uint32_t)width);                                      \
  }
SHUFFLE(i, int, u32)
SHUFFLE(l, long, u64)
SHUFFLE(f, float, f32)
SHUFFLE(d, double, f64)
