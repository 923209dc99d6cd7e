// Enough of the CUDA runtime's names for most host code to be read at the first attempt, and for a
// kernel that is passed to one of its functions to be instantiated. Nothing here runs, so
// functions take any arguments, and the enumerators' values mean nothing.
#pragma once

// Sources test these to learn that the runtime's header is there.
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__
#define CUDART_CB
#define CUDARTAPI

typedef enum cudaError {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorNotReady,
} cudaError_t;
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
enum cudaDeviceAttr {
  cudaDevAttrClockRate,
  cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor,
  cudaDevAttrComputeMode,
  cudaDevAttrMaxSharedMemoryPerBlock,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrMaxThreadsPerBlock,
  cudaDevAttrMultiProcessorCount,
};
enum cudaComputeMode { cudaComputeModeDefault, cudaComputeModeProhibited };
enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaFuncAttributePreferredSharedMemoryCarveout,
};
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1 };
enum { cudaStreamDefault, cudaStreamNonBlocking, cudaEventDisableTiming, cudaHostAllocDefault };

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef struct cudaArray *cudaArray_t;
typedef struct cudaMipmappedArray *cudaMipmappedArray_t;
typedef struct cudaGraphicsResource *cudaGraphicsResource_t;
extern const cudaStream_t cudaStreamPerThread;

// Kernels take these two as parameters.
struct cudaExtent {
  size_t width, height, depth;
};
struct cudaPitchedPtr {
  void *ptr;
  size_t pitch, xsize, ysize;
};

struct cudaDeviceProp {
  char name[256];
  size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerBlockOptin,
      sharedMemPerMultiprocessor;
  int major, minor, multiProcessorCount, warpSize, regsPerBlock, l2CacheSize, maxThreadsPerBlock,
      maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3], cooperativeLaunch,
      managedMemory;
};
struct cudaFuncAttributes {
  size_t sharedSizeBytes;
  int maxThreadsPerBlock, numRegs;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

// clang turns <<<>>> into a call of this.
cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
const char *cudaGetErrorName(cudaError_t), *cudaGetErrorString(cudaError_t);

// Without a body, it could take no argument of a local or unnamed type.
#define __OFFRAMP_CALL(__name)                                                                     \
  template <class... _Types> cudaError_t cuda##__name(const _Types &...) { return cudaSuccess; }
#define __OFFRAMP_CALLS(__a, __b, __c, __d)                                                        \
  __OFFRAMP_CALL(__a) __OFFRAMP_CALL(__b) __OFFRAMP_CALL(__c) __OFFRAMP_CALL(__d)
__OFFRAMP_CALLS(GetLastError, PeekAtLastError, DeviceSynchronize, DeviceReset)
__OFFRAMP_CALLS(GetDevice, SetDevice, GetDeviceCount, GetDeviceProperties)
__OFFRAMP_CALLS(Malloc, MallocHost, MallocManaged, MallocPitch)
__OFFRAMP_CALLS(Free, FreeHost, HostAlloc, MemGetInfo)
__OFFRAMP_CALLS(Memcpy, MemcpyAsync, Memcpy2D, MemcpyToSymbol)
__OFFRAMP_CALLS(Memset, MemsetAsync, MemcpyFromSymbol, GetSymbolAddress)
__OFFRAMP_CALLS(StreamCreate, StreamCreateWithFlags, StreamDestroy, StreamSynchronize)
__OFFRAMP_CALLS(EventCreate, EventCreateWithFlags, EventDestroy, EventSynchronize)
__OFFRAMP_CALLS(EventRecord, EventElapsedTime, StreamWaitEvent, DeviceGetAttribute)
__OFFRAMP_CALLS(LaunchKernel, LaunchKernelEx, LaunchCooperativeKernel, FuncGetAttributes)
__OFFRAMP_CALLS(FuncSetAttribute, FuncSetCacheConfig, OccupancyMaxPotentialBlockSize,
                OccupancyMaxActiveBlocksPerMultiprocessor)
#undef __OFFRAMP_CALLS
#undef __OFFRAMP_CALL
