// With these names, one text is both C for offramp-cc and OpenCL C for the peers. Each side gets
// the spelling that its own users would write.
#ifndef PORTABLE_H
#define PORTABLE_H

#ifdef __OPENCL_C_VERSION__

#define KERNEL __kernel
#define GLOBAL __global
#define LOCAL(declaration) __local declaration
#define ITEM(side) ((unsigned)get_local_id(side))
#define ITEMS(side) ((unsigned)get_local_size(side))
#define GROUP(side) ((unsigned)get_group_id(side))
#define INDEX(side) ((unsigned)get_global_id(side))
#define GRID(side) ((unsigned)get_global_size(side))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD(address, value) atomic_add(address, value)
// A peer chooses its own number of lanes. Asked for 32, both are hundreds of times slower.
#define LANES() get_sub_group_size()
#define LANE() get_sub_group_local_id()
#define SHUFFLE(value, lane) sub_group_shuffle(value, lane)
#define POPCOUNT(value) popcount(value)
#define cosf cos
#define erff erf
#define expf exp
#define fabsf fabs
#define floorf floor
#define fmaxf fmax
#define fminf fmin
#define logf log
#define sinf sin
#define sqrtf sqrt
#define tanhf tanh

#else

#include <gpuintrin.h>
#include <math.h>
#include <stddef.h>

#define KERNEL __gpu_kernel
#define GLOBAL
#define LOCAL(declaration) static __gpu_local declaration
#define ITEM(side) __gpu_thread_id(side)
#define ITEMS(side) __gpu_num_threads(side)
#define GROUP(side) __gpu_block_id(side)
#define INDEX(side) (GROUP(side) * ITEMS(side) + ITEM(side))
#define GRID(side) (__gpu_num_blocks(side) * ITEMS(side))
#define BARRIER() __gpu_sync_threads()
#define ATOMIC_ADD(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define LANES() __gpu_num_lanes()
#define LANE() __gpu_lane_id()
#define SHUFFLE(value, lane) __gpu_shuffle_idx_f32(~0ULL >> (64 - LANES()), lane, value, LANES())
#define POPCOUNT(value) __builtin_popcount(value)
typedef float float4 __attribute__((ext_vector_type(4)));
static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }

#endif
#endif
