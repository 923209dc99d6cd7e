// Allocating and pinning memory.
#include "base/stale_pins.h"
#include "chain.h"

#include <stdlib.h>

// The ranges that we registered. Others that we were asked to pin were the driver's already.
static pthread_mutex_t pins_lock;
static struct range_map pins; // guarded by pins_lock

static ol_result_t allocate_on_host(const struct allocation_request *request, void **out_address) {
  const unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  // A GPU may know write-combined memory by another address, and users have only one to give it.
  if (request->write_combined) {
    CUdeviceptr alias;
    TRY(CU(MemHostAlloc, out_address, request->size, flags | CU_MEMHOSTALLOC_WRITECOMBINED));
    if (!cuda.MemHostGetDevicePointer(&alias, *out_address, 0) &&
        alias == (CUdeviceptr)*out_address)
      return OL_SUCCESS;
    cuda.MemFreeHost(*out_address);
  }
  return CU(MemHostAlloc, out_address, request->size, flags);
}

static ol_result_t allocate(struct plugin_device *device, const struct allocation_request *request,
                            void **out_address) {
  IN_CONTEXT(device->context);
  AVOID_STALE_PINS();
  if (request->type == OL_ALLOC_TYPE_HOST)
    return allocate_on_host(request, out_address);
  CUdeviceptr address;
  TRY(request->type == OL_ALLOC_TYPE_DEVICE
          ? CU(MemAlloc, &address, request->size)
          : CU(MemAllocManaged, &address, request->size, CU_MEM_ATTACH_GLOBAL));
  *out_address = (void *)address;
  return OL_SUCCESS;
}

static void release(struct plugin_device *device, ol_alloc_type_t type, void *address) {
  IN_CONTEXT(device->context);
  if (type == OL_ALLOC_TYPE_HOST)
    cuda.MemFreeHost(address);
  else
    cuda.MemFree((CUdeviceptr)address);
}

static bool is_device_memory(struct plugin_device *device, const void *address) {
  struct pointer_info info;
  // Taking a GPU's memory for the host's would crash, so one failure is not taken for an answer.
  if (cuda_look_up(address, &info))
    cuda_look_up(address, &info);
  return info.type == CU_MEMORYTYPE_DEVICE && info.ordinal == device->handle;
}

static bool is_pinned_or_managed(const void *address) {
  struct pointer_info info;
  return !cuda_look_up(address, &info) && info.type;
}

static ol_result_t register_range(void *address, size_t size) {
  const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  CUresult status = cuda.MemHostRegister(address, size, flags);
  // Constants and files mapped for reading can be pinned only as such.
  if ((status == CUDA_ERROR_INVALID_VALUE || status == CUDA_ERROR_OPERATING_SYSTEM) &&
      !cuda.MemHostRegister(address, size, flags | CU_MEMHOSTREGISTER_READ_ONLY))
    return OL_SUCCESS;
  if (status == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "a part of the %zu bytes at %p is registered with CUDA already", size, address);
  if (status == CUDA_ERROR_INVALID_VALUE)
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "cuMemHostRegister: the %zu bytes at %p are not memory that can be pinned", size,
                address);
  return cuda_result(status, "cuMemHostRegister");
}

static ol_result_t add_pin(void *address, size_t size) {
  TRY(register_range(address, size));
  struct range *range = malloc(sizeof *range);
  if (range) {
    *range = (struct range){(uintptr_t)address, (uintptr_t)address + size};
    pthread_mutex_lock(&pins_lock);
    bool is_noted = range_map_insert(&pins, range) == range;
    pthread_mutex_unlock(&pins_lock);
    if (is_noted)
      return OL_SUCCESS;
  }
  free(range);
  cuda.MemHostUnregister(address);
  return out_of_memory();
}

static void unpin(struct plugin_device *device, void *address) {
  pthread_mutex_lock(&pins_lock);
  struct range *range = range_map_at(&pins, address);
  if (range)
    range_map_remove(&pins, range);
  pthread_mutex_unlock(&pins_lock);
  if (range) {
    IN_CONTEXT(device->context);
    cuda.MemHostUnregister(address);
    free(range);
  }
}

static ol_result_t pin(struct plugin_device *device, void *address, size_t size, void **out_alias) {
  IN_CONTEXT(device->context);
  CUdeviceptr alias = (CUdeviceptr)address;
  struct pointer_info info;
  TRY(cuda_look_up(address, &info));
  if (info.type == CU_MEMORYTYPE_DEVICE && !info.is_managed)
    return fail(OL_ERRC_INVALID_ARGUMENT, "%p is a GPU's own memory, not the host's", address);
  if (!info.type || alias + size > info.start + info.size)
    TRY(add_pin(address, size));
  ol_result_t result =
      info.is_managed ? OL_SUCCESS : CU(MemHostGetDevicePointer, &alias, address, 0);
  if (result)
    unpin(device, address);
  else
    *out_alias = (void *)alias;
  return result;
}

const struct plugin_memory_ops cuda_memory_ops = {
    .allocate = allocate,
    .free = release,
    .pin = pin,
    .unpin = unpin,
    .is_device_memory = is_device_memory,
    .is_pinned_or_managed = is_pinned_or_managed,
    .cached_bytes = cuda_chains_bytes,
    .empty_cache = cuda_chains_empty,
    .restore_cache = cuda_chains_restore,
};
