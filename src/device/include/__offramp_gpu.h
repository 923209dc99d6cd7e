// What the two vendors' parts of <gpuintrin.h> share: LLVM numbers their address spaces alike.
#pragma once

#define __gpu_generic __attribute__((address_space(0)))
#define __gpu_global __attribute__((address_space(1)))
#define __gpu_local __attribute__((address_space(3)))
#define __gpu_constant __attribute__((address_space(4)))
#define __gpu_private __attribute__((address_space(5)))

// Whether a group is the grid's first, and how many there are.
#define __OFFRAMP_IS_FIRST_GROUP (!(__gpu_block_id_x() | __gpu_block_id_y() | __gpu_block_id_z()))
#define __OFFRAMP_GROUP_COUNT (__gpu_num_blocks_x() * __gpu_num_blocks_y() * __gpu_num_blocks_z())

// Each group adds 1 to the word, but the first adds what makes the sum 2^31. So the last to come
// flips the top bit, and leaves the other bits 0 for the next time.
#define __OFFRAMP_MEET_AT(__word)                                                                  \
  do {                                                                                             \
    uint32_t __share = __OFFRAMP_IS_FIRST_GROUP ? 0x80000001U - __OFFRAMP_GROUP_COUNT : 1;         \
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);                         \
    uint32_t __before =                                                                            \
        __scoped_atomic_fetch_add(__word, __share, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);       \
    while (                                                                                        \
        !((__scoped_atomic_load_n(__word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) ^ __before) >>  \
          31))                                                                                     \
      __gpu_thread_suspend();                                                                      \
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);                         \
  } while (0)
