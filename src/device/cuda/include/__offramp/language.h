// CUDA's qualifiers and built-in variables, and what the other headers share.
//
// clang reads these headers as if for NVIDIA, whatever the device. __NVPTX__ and __AMDGPU__ tell
// which it really is.
#pragma once

#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1
#define CUDART_VERSION 12000
#define CUDA_VERSION 12000

// offramp-cc tells device code by these very spellings.
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __grid_constant__
#define __maxnreg__(__count)
#define __forceinline__ __inline__ __attribute__((__always_inline__))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(__bytes) __attribute__((__aligned__(__bytes)))
#define __builtin_align__(__bytes) __align__(__bytes)

#define __OFFRAMP_DEVICE __device__ __forceinline__ __attribute__((__nodebug__))
#define __OFFRAMP_BOTH __host__ __OFFRAMP_DEVICE

// The first for NVIDIA, which has an instruction, and the second for other devices.
#ifdef __NVPTX__
#define __OFFRAMP_NATIVE_OR(__native, ...) __native
#else
#define __OFFRAMP_NATIVE_OR(__native, ...) __VA_ARGS__
#endif

#include "../vector_types.h"

// Of <gpuintrin.h>, which offramp-cc links.
extern "C" {
__device__ unsigned __gpu_thread_id(int), __gpu_block_id(int), __gpu_num_threads(int),
    __gpu_num_blocks(int), __gpu_num_lanes(), __gpu_lane_id(),
    __gpu_shuffle_idx_u32(unsigned long, unsigned, unsigned, unsigned);
__device__ unsigned long __gpu_lane_mask(), __gpu_ballot(unsigned long, bool),
    __gpu_match_any_u32(unsigned long, unsigned);
__device__ void __gpu_sync_threads(), __gpu_sync_lane(unsigned long), __gpu_thread_suspend(),
    offramp_sync_grid();
__device__ bool __gpu_is_ptr_local(void *), __gpu_is_ptr_private(void *);
}

namespace __offramp {
// Keeps a parameter out of deduction.
template <class _Type> struct __same {
  typedef _Type __type;
};

template <class _To, class _From> __OFFRAMP_BOTH _To __as(_From __x) {
  return __builtin_bit_cast(_To, __x);
}

// These are objects and not macros, since host code has variables of the same names.
#define __OFFRAMP_INDICES(__name, __function)                                                      \
  struct __name##_t {                                                                              \
    __OFFRAMP_DEVICE static unsigned __x() { return __function(0); }                               \
    __OFFRAMP_DEVICE static unsigned __y() { return __function(1); }                               \
    __OFFRAMP_DEVICE static unsigned __z() { return __function(2); }                               \
    __declspec(property(get = __x)) unsigned x;                                                    \
    __declspec(property(get = __y)) unsigned y;                                                    \
    __declspec(property(get = __z)) unsigned z;                                                    \
    __OFFRAMP_DEVICE operator uint3() const { return {__x(), __y(), __z()}; }                      \
    __OFFRAMP_DEVICE operator dim3() const { return {__x(), __y(), __z()}; }                       \
  };
__OFFRAMP_INDICES(__thread, __gpu_thread_id)
__OFFRAMP_INDICES(__block, __gpu_block_id)
__OFFRAMP_INDICES(__threads, __gpu_num_threads)
__OFFRAMP_INDICES(__blocks, __gpu_num_blocks)
#undef __OFFRAMP_INDICES
} // namespace __offramp

// offramp-cc exports no variable of this section.
#define __OFFRAMP_BUILT_IN static const __device__ __attribute__((__section__("offramp.built-in")))
__OFFRAMP_BUILT_IN __offramp::__thread_t threadIdx = {};
__OFFRAMP_BUILT_IN __offramp::__block_t blockIdx = {};
__OFFRAMP_BUILT_IN __offramp::__threads_t blockDim = {};
__OFFRAMP_BUILT_IN __offramp::__blocks_t gridDim = {};
#undef __OFFRAMP_BUILT_IN
constexpr int warpSize = 32;

namespace __offramp {
// offramp-cc's warps/ knows this by name.
extern "C" __OFFRAMP_DEVICE unsigned __cuda_warp_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__OFFRAMP_DEVICE unsigned __rank_in_block() { return __cuda_warp_rank(); }
} // namespace __offramp
