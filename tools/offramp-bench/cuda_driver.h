// The peer of the GPU rows: the CUDA Driver API. Offramp's side runs with no context current, as it
// does in a program that knows nothing of CUDA.
#pragma once

#include "bench.h"

#include <cuda.h>

// cuda.h renames most of these to their current versions.
// clang-format off
#define DRIVER_FUNCTIONS(X) \
  X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuModuleLoadData) X(cuModuleGetFunction) \
  X(cuStreamCreate) X(cuStreamSynchronize) X(cuLaunchKernel) X(cuLaunchHostFunc) \
  X(cuEventCreate) X(cuEventRecord) X(cuEventSynchronize) X(cuMemAllocAsync) X(cuMemFreeAsync) \
  X(cuMemAllocHost) X(cuMemFreeHost) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) \
  X(cuMemsetD32Async) X(cuGraphCreate) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) \
  X(cuDevicePrimaryCtxRelease) X(cuDeviceGetAttribute) X(cuCtxGetLimit) X(cuCtxSetLimit) \
  X(cuStreamDestroy) X(cuStreamQuery) X(cuStreamWaitEvent) X(cuEventDestroy) X(cuEventQuery) \
  X(cuEventElapsedTime) X(cuLaunchCooperativeKernel) X(cuStreamBeginCapture) \
  X(cuStreamEndCapture) X(cuGraphGetRootNodes) X(cuGraphDestroy) X(cuGraphExecDestroy) \
  X(cuMemAlloc) X(cuMemAllocManaged) X(cuMemFree) X(cuMemGetInfo) X(cuMemcpy) X(cuMemcpyAsync) \
  X(cuMemcpy2DAsync) X(cuMemsetD2D32Async) X(cuMemHostRegister) X(cuMemHostUnregister) \
  X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemAllocFromPoolAsync) X(cuPointerGetAttribute) \
  X(cuLinkCreate) X(cuLinkAddData) X(cuLinkComplete) X(cuModuleUnload) \
  X(cuOccupancyMaxPotentialBlockSize) X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuDeviceGetDevResource) X(cuDevSmResourceSplitByCount) X(cuDevResourceGenerateDesc) \
  X(cuGreenCtxCreate) X(cuGreenCtxStreamCreate) X(cuGreenCtxDestroy)
// clang-format on
#define DECLARE(name) __typeof__(name) *(name);
#define CU(call) (driver.call == CUDA_SUCCESS ? (void)0 : die("%s failed", #call))

extern struct driver {
  DRIVER_FUNCTIONS(DECLARE)
  // As they were first released, which every driver still has.
  CUresult (*add_kernel_node)(CUgraphNode *, CUgraph, const CUgraphNode *, size_t,
                              const CUDA_KERNEL_NODE_PARAMS_v1 *);
  CUresult (*set_kernel_node)(CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS_v1 *);
  CUresult (*prefetch)(CUdeviceptr, size_t, CUdevice, CUstream);
  CUresult (*advise)(CUdeviceptr, size_t, CUmem_advise, CUdevice);
  CUdevice device;
  CUcontext context;
  CUmodule module; // of kernels.c
  CUstream stream;
  CUevent event;
} driver;

// Finds the functions and the device. One that an old driver lacks fails when it is called.
void driver_load(void);
// Also makes the context and what follows it above. Does nothing if it is open.
void driver_open(void);
CUfunction driver_kernel(const char *name);

// Times the driver's side, with its context current.
#define TIME_DRIVER(count, statement, ...)                                                         \
  __extension__({                                                                                  \
    CU(cuCtxSetCurrent(driver.context));                                                           \
    double driver_time = TIME(count, statement, __VA_ARGS__);                                      \
    CU(cuCtxSetCurrent(NULL));                                                                     \
    driver_time;                                                                                   \
  })
