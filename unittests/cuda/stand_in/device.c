// Devices, contexts and green contexts.
#include "base/macros.h"
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Taken before `lock`, to make or end a context.
static pthread_mutex_t life_lock;
static struct {
  CUcontext context;
  unsigned users;
} primaries[GPU_COUNT];

#define EXPECT_GPU(gpu) EXPECT((gpu) >= 0 && (gpu) < GPU_COUNT, INVALID_DEVICE)

CUresult DeviceGetCount(int *out_count) {
  ENTER(INIT);
  *out_count = GPU_COUNT;
  return CUDA_SUCCESS;
}

CUresult DeviceGet(CUdevice *out_gpu, int index) {
  ENTER(INIT);
  EXPECT_GPU(index);
  *out_gpu = index;
  return CUDA_SUCCESS;
}

CUresult DeviceGetName(char *out_name, int size, CUdevice gpu) {
  ENTER(INIT);
  EXPECT_GPU(gpu);
  snprintf(out_name, (size_t)size, "CUDA stand-in %d", gpu);
  return CUDA_SUCCESS;
}

CUresult DeviceGetUuid(CUuuid *out_id, CUdevice gpu) {
  ENTER(INIT);
  EXPECT_GPU(gpu);
  for (int i = 0; i < (int)sizeof out_id->bytes; i++)
    out_id->bytes[i] = (char)(0x11 * i + gpu);
  return CUDA_SUCCESS;
}

CUresult DeviceGetAttribute(int *out_value, CUdevice_attribute attribute, CUdevice gpu) {
#define IS(name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value)
  const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
      IS(MAX_THREADS_PER_BLOCK, 1024),
      IS(MAX_BLOCK_DIM_X, 1024),
      IS(MAX_BLOCK_DIM_Y, 1024),
      IS(MAX_BLOCK_DIM_Z, 64),
      IS(MAX_GRID_DIM_X, INT32_MAX),
      IS(MAX_GRID_DIM_Y, UINT16_MAX),
      IS(MAX_GRID_DIM_Z, UINT16_MAX),
      IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, LOCAL_MEMORY),
      IS(TOTAL_CONSTANT_MEMORY, 65536),
      IS(MAX_REGISTERS_PER_BLOCK, 65536),
      IS(WARP_SIZE, 32),
      IS(COOPERATIVE_LAUNCH, 1),
      IS(MAX_PITCH, MAX_PITCH),
      IS(CLOCK_RATE, 1980000),
      IS(MEMORY_CLOCK_RATE, 2619000),
      IS(GLOBAL_MEMORY_BUS_WIDTH, 5120),
      IS(L2_CACHE_SIZE, 50 << 20),
      IS(MULTIPROCESSOR_COUNT, SM_COUNT),
      IS(COMPUTE_CAPABILITY_MAJOR, ARCHITECTURE / 10),
      IS(COMPUTE_CAPABILITY_MINOR, ARCHITECTURE % 10),
      IS(PCI_BUS_ID, 0x3b + gpu),
      IS(GPU_PCI_DEVICE_ID, 0x233010de),
      IS(ECC_ENABLED, 1),
      IS(CAN_MAP_HOST_MEMORY, 1),
      IS(UNIFIED_ADDRESSING, 1),
      IS(MANAGED_MEMORY, 1),
      IS(CONCURRENT_MANAGED_ACCESS, 1),
  };
#undef IS
  ENTER(INIT);
  EXPECT_GPU(gpu);
  EXPECT(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
  *out_value = values[attribute];
  return CUDA_SUCCESS;
}

//===-- Contexts ----------------------------------------------------------------------------===//

static CUresult admit_for(CUdevice gpu, const char *name) {
  LOCK();
  CHECK(admit(NEEDS_INIT, name));
  EXPECT_GPU(gpu);
  return CUDA_SUCCESS;
}

static CUresult create_context(CUdevice gpu, CUcontext *out_context) {
  CHECK(scheduler_retain());
  pthread_mutex_lock(&lock);
  CUcontext context = *out_context = object_create(CONTEXT, sizeof *context);
  if (context) {
    context->gpu = gpu;
    context->limits[CU_LIMIT_STACK_SIZE] = KIB;
    context->limits[CU_LIMIT_MALLOC_HEAP_SIZE] = context->limits[CU_LIMIT_PRINTF_FIFO_SIZE] =
        8 * MIB;
  }
  pthread_mutex_unlock(&lock);
  if (!context)
    scheduler_release();
  return context ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void destroy_context(CUcontext context) {
  static const char *const names[] = {"contexts",
                                      "green contexts",
                                      "streams",
                                      "events",
                                      "modules",
                                      "functions",
                                      "allocations or pinned ranges",
                                      "graphs",
                                      "executable graphs"};
  pthread_mutex_lock(&lock);
  streams_end(context);
  for (size_t i = 0; i < KIND_COUNT; i++) {
    if (context->owned[i])
      misuse("a context of GPU %d ends with %zu %s left", context->gpu, context->owned[i],
             names[i]);
  }
  object_end(&context->object);
  free(context);
  pthread_mutex_unlock(&lock);
  scheduler_release();
}

CUresult DevicePrimaryCtxRetain(CUcontext *out_context, CUdevice gpu) {
  CHECK(admit_for(gpu, __func__));
  pthread_mutex_lock(&life_lock);
  CUresult status =
      primaries[gpu].users ? CUDA_SUCCESS : create_context(gpu, &primaries[gpu].context);
  primaries[gpu].users += !status;
  *out_context = primaries[gpu].context;
  pthread_mutex_unlock(&life_lock);
  return status;
}

CUresult DevicePrimaryCtxRelease(CUdevice gpu) {
  pthread_mutex_lock(&life_lock);
  if (!primaries[gpu].users)
    misuse("the primary context of GPU %d was released more often than retained", gpu);
  if (--primaries[gpu].users == 0)
    destroy_context(primaries[gpu].context);
  pthread_mutex_unlock(&life_lock);
  return CUDA_SUCCESS;
}

CUresult CtxCreate(CUcontext *out_context, unsigned flags, CUdevice gpu) {
  CHECK(admit_for(gpu, __func__));
  EXPECT(!flags, INVALID_VALUE);
  pthread_mutex_lock(&life_lock);
  CUresult status = create_context(gpu, out_context);
  pthread_mutex_unlock(&life_lock);
  return status ? status : CtxSetCurrent(*out_context);
}

CUresult CtxDestroy(CUcontext context) {
  if (current == context)
    current = NULL;
  pthread_mutex_lock(&life_lock);
  destroy_context(context);
  pthread_mutex_unlock(&life_lock);
  return CUDA_SUCCESS;
}

CUresult CtxGetCurrent(CUcontext *out_context) {
  *out_context = current;
  return CUDA_SUCCESS;
}

CUresult CtxSetCurrent(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}

CUresult CtxGetStreamPriorityRange(int *out_least, int *out_greatest) {
  ENTER(CONTEXT);
  *out_least = 0;
  *out_greatest = -5;
  return CUDA_SUCCESS;
}

CUresult CtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  ENTER(CONTEXT);
  EXPECT(!flags && object_find(peer, CONTEXT) && peer->gpu != current->gpu, INVALID_VALUE);
  EXPECT(!current->reaches_peer, PEER_ACCESS_ALREADY_ENABLED);
  current->reaches_peer = true;
  return CUDA_SUCCESS;
}

CUresult CtxGetLimit(size_t *out_value, CUlimit limit) {
  ENTER(CONTEXT);
  *out_value = current->limits[limit];
  return CUDA_SUCCESS;
}

CUresult CtxSetLimit(CUlimit limit, size_t value) {
  ENTER(CONTEXT);
  EXPECT(value < (limit == CU_LIMIT_STACK_SIZE ? 512 * KIB : 4096 * MIB), INVALID_VALUE);
  current->limits[limit] = (value + 15) / 16 * 16;
  return CUDA_SUCCESS;
}

//===-- Green contexts ----------------------------------------------------------------------===//

// A resource keeps a bit for each of its SMs in its padding, and a descriptor is those bits.
static CUdevResource resource_of(unsigned first, unsigned count) {
  CUdevResource resource = {.type = CU_DEV_RESOURCE_TYPE_SM, .sm.smCount = count};
  uint64_t sms = (((uint64_t)1 << count) - 1) << first;
  memcpy(resource._internal_padding, &sms, sizeof sms);
  return resource;
}

CUresult DeviceGetDevResource(CUdevice gpu, CUdevResource *out_resource, CUdevResourceType type) {
  CHECK(admit_for(gpu, __func__));
  EXPECT(type == CU_DEV_RESOURCE_TYPE_SM, INVALID_RESOURCE_TYPE);
  *out_resource = resource_of(0, SM_COUNT);
  return CUDA_SUCCESS;
}

// As on real GPUs, keeping clusters whole leaves some SMs over.
CUresult DevSmResourceSplitByCount(CUdevResource *out_groups, unsigned *count,
                                   const CUdevResource *whole, CUdevResource *out_rest,
                                   unsigned flags, unsigned least) {
  ENTER(INIT);
  bool is_fine = flags & CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING;
  unsigned size = is_fine ? 2 : 8, most = SM_COUNT / size - !is_fine;
  EXPECT(whole->sm.smCount == SM_COUNT && least <= size && !out_rest, INVALID_VALUE);
  *count = out_groups && *count < most ? *count : most;
  for (unsigned i = 0; out_groups && i < *count; i++)
    out_groups[i] = resource_of(i * size, size);
  return CUDA_SUCCESS;
}

CUresult DevResourceGenerateDesc(CUdevResourceDesc *out_description, CUdevResource *resources,
                                 unsigned count) {
  ENTER(INIT);
  uint64_t all = 0, sms;
  for (unsigned i = 0; i < count; i++, all |= sms) {
    memcpy(&sms, resources[i]._internal_padding, sizeof sms);
    EXPECT(sms && !(all & sms), INVALID_VALUE);
  }
  *out_description = (CUdevResourceDesc)all;
  return CUDA_SUCCESS;
}

CUresult GreenCtxCreate(CUgreenCtx *out_green, CUdevResourceDesc description, CUdevice gpu,
                        unsigned flags) {
  CHECK(admit_for(gpu, __func__));
  EXPECT(description && flags == CU_GREEN_CTX_DEFAULT_STREAM, INVALID_VALUE);
  pthread_mutex_lock(&life_lock);
  CUcontext before = current;
  current = primaries[gpu].users ? primaries[gpu].context : NULL;
  pthread_mutex_unlock(&life_lock);
  if (!current)
    misuse("a green context was made without the primary context");
  LOCK();
  CUgreenCtx green = *out_green = object_create(GREEN_CONTEXT, sizeof *green);
  current = before;
  EXPECT(green, OUT_OF_MEMORY);
  green->sms = (uint64_t)description;
  return CUDA_SUCCESS;
}

CUresult GreenCtxDestroy(CUgreenCtx green) {
  LOCK();
  if (!object_find(green, GREEN_CONTEXT) || green->stream_count)
    misuse("cuGreenCtxDestroy was given a green context that is gone, or that has streams");
  object_end(&green->object);
  free(green);
  return CUDA_SUCCESS;
}

CUresult CtxFromGreenCtx(CUcontext *out_context, CUgreenCtx green) {
  ENTER(INIT);
  EXPECT(object_find(green, GREEN_CONTEXT), INVALID_VALUE);
  *out_context = (CUcontext)green;
  return CUDA_SUCCESS;
}
