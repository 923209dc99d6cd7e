// The CUDA driver: its entry points, its errors, and the calling thread's current context.
#pragma once

#include "plugin.h"

#include <cudaTypedefs.h>

// Each entry point, without its "cu", and the release whose signature we use.
#define CUDA_REQUIRED(X)                                                                           \
  X(CtxEnablePeerAccess, 4000)                                                                     \
  X(CtxGetCurrent, 4000)                                                                           \
  X(CtxGetLimit, 3010)                                                                             \
  X(CtxGetStreamPriorityRange, 5050)                                                               \
  X(CtxSetCurrent, 4000)                                                                           \
  X(CtxSetLimit, 3010)                                                                             \
  X(DeviceGet, 2000)                                                                               \
  X(DeviceGetAttribute, 2000)                                                                      \
  X(DeviceGetCount, 2000)                                                                          \
  X(DeviceGetName, 2000)                                                                           \
  X(DeviceGetUuid, 11040)                                                                          \
  X(DevicePrimaryCtxRelease, 11000)                                                                \
  X(DevicePrimaryCtxRetain, 7000)                                                                  \
  X(DeviceTotalMem, 3020)                                                                          \
  X(DriverGetVersion, 2020)                                                                        \
  X(EventCreate, 2000)                                                                             \
  X(EventDestroy, 4000)                                                                            \
  X(EventElapsedTime, 2000)                                                                        \
  X(EventQuery, 2000)                                                                              \
  X(EventRecord, 2000)                                                                             \
  X(EventSynchronize, 2000)                                                                        \
  X(FuncGetAttribute, 2020)                                                                        \
  X(FuncSetAttribute, 9000)                                                                        \
  X(GetErrorName, 6000)                                                                            \
  X(GetErrorString, 6000)                                                                          \
  X(GraphCreate, 10000)                                                                            \
  X(GraphDestroy, 10000)                                                                           \
  X(GraphExecDestroy, 10000)                                                                       \
  X(GraphInstantiateWithFlags, 11040)                                                              \
  X(GraphLaunch, 10000)                                                                            \
  X(Init, 2000)                                                                                    \
  X(LaunchKernel, 4000)                                                                            \
  X(MemAdvise, 8000)                                                                               \
  X(MemAlloc, 3020)                                                                                \
  X(MemAllocManaged, 6000)                                                                         \
  X(MemFree, 3020)                                                                                 \
  X(MemFreeHost, 2000)                                                                             \
  X(MemGetInfo, 3020)                                                                              \
  X(MemHostAlloc, 2020)                                                                            \
  X(MemHostGetDevicePointer, 3020)                                                                 \
  X(MemHostRegister, 6050)                                                                         \
  X(MemHostUnregister, 4000)                                                                       \
  X(MemPrefetchAsync, 8000)                                                                        \
  X(Memcpy2DAsync, 3020)                                                                           \
  X(Memcpy3DPeerAsync, 4000)                                                                       \
  X(MemcpyAsync, 4000)                                                                             \
  X(MemcpyHtoDAsync, 3020)                                                                         \
  X(MemsetD32Async, 3020)                                                                          \
  X(MemsetD8Async, 3020)                                                                           \
  X(ModuleGetFunction, 2000)                                                                       \
  X(ModuleGetGlobal, 3020)                                                                         \
  X(ModuleLoadDataEx, 2010)                                                                        \
  X(ModuleUnload, 2000)                                                                            \
  X(OccupancyMaxPotentialBlockSize, 6050)                                                          \
  X(PointerGetAttributes, 7000)                                                                    \
  X(StreamCreateWithPriority, 5050)                                                                \
  X(StreamDestroy, 4000)                                                                           \
  X(StreamGetCtx, 9020)                                                                            \
  X(StreamQuery, 2000)                                                                             \
  X(StreamSynchronize, 2000)                                                                       \
  X(StreamWaitEvent, 3020)

// Each of these is NULL if the driver is older than its release, or lacks it on this platform.
#define CUDA_OPTIONAL(X)                                                                           \
  X(CtxFromGreenCtx, 12040)                                                                        \
  X(DevResourceGenerateDesc, 12040)                                                                \
  X(DevSmResourceSplitByCount, 12040)                                                              \
  X(DeviceGetDevResource, 12040)                                                                   \
  X(FuncGetName, 12030)                                                                            \
  X(FuncGetParamInfo, 12040)                                                                       \
  X(GraphAddKernelNode, 12000)                                                                     \
  X(GraphExecKernelNodeSetParams, 12000)                                                           \
  X(GreenCtxCreate, 12040)                                                                         \
  X(GreenCtxDestroy, 12040)                                                                        \
  X(GreenCtxStreamCreate, 12050)                                                                   \
  X(LaunchKernelEx, 11060)                                                                         \
  X(ModuleEnumerateFunctions, 12040)                                                               \
  X(ModuleGetFunctionCount, 12040)                                                                 \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050)                                               \
  X(StreamWriteValue32, 11070)

// Written only by `cuda_open_driver`, while there is no device.
extern struct cuda_driver {
#define X(name, release) PFN_cu##name##_v##release name;
  CUDA_REQUIRED(X)
  CUDA_OPTIONAL(X)
#undef X
  int version; // 12080 for CUDA 12.8
} cuda;

// Loads and initialises the driver, or says why that cannot be done.
ol_result_t cuda_open_driver(void);

// Whether the GPU has stopped, after which the context answers every call with `status`.
bool cuda_is_fault(CUresult status);
// `note` says more about the cause, or is empty.
ol_result_t cuda_error(CUresult status, const char *call, const char *note)
    __attribute__((returns_nonnull, cold));

static inline ol_result_t cuda_result(CUresult status, const char *call) {
  return status ? cuda_error(status, call, "") : OL_SUCCESS;
}

// Calls the driver, and gives an `ol_result_t`.
#define CU(name, ...) cuda_result(cuda.name(__VA_ARGS__), "cu" #name)

// What the driver knows about an address. The type is 0 if it is ordinary host memory.
struct pointer_info {
  unsigned type, is_managed;
  int ordinal;
  CUdeviceptr start;
  size_t size;
};

ol_result_t cuda_look_up(const void *address, struct pointer_info *info);

struct context_visit {
  CUcontext before, during;
};

// These fail only once the driver is gone, which the call between them reports.
static inline struct context_visit cuda_enter(CUcontext context) {
  struct context_visit visit = {.during = context};
  cuda.CtxGetCurrent(&visit.before);
  if (visit.before != context)
    cuda.CtxSetCurrent(context);
  return visit;
}

static inline void cuda_leave(const struct context_visit *visit) {
  if (visit->before != visit->during)
    cuda.CtxSetCurrent(visit->before);
}

// Makes a context current until the end of the block.
#define IN_CONTEXT(context)                                                                        \
  __attribute__((cleanup(cuda_leave), unused)) const struct context_visit context_visit =          \
      cuda_enter(context)
