// The life of a device and of its primary context.
#include "base/stale_pins.h"
#include "chain.h"
#include "clock.h"
#include "sync.h"

#include <stdlib.h>
#include <unistd.h>

// The driver writes out its own printf's text when it is asked to wait, but not when polled.
static void flush_drivers_output(struct plugin_device *device) {
  IN_CONTEXT(device->context);
  cuda.StreamSynchronize(device->idle_stream);
}

ol_result_t cuda_create_device(size_t index, struct plugin_device **out_device) {
  struct plugin_device found = {0};
  int major, minor, sm_count;
  TRY(CU(DeviceGet, &found.handle, (int)index));
  TRY(cuda_attribute(&found, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
  TRY(cuda_attribute(&found, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
  TRY(cuda_attribute(&found, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &sm_count));
  struct plugin_device *device = malloc(sizeof *device);
  if (!device)
    return out_of_memory();
  *device = (struct plugin_device){.root = device,
                                   .handle = found.handle,
                                   .architecture = (unsigned)(10 * major + minor),
                                   .sm_count = (unsigned)sm_count,
                                   .printer = {.device = device,
                                               .memory = &cuda_memory_ops,
                                               .flush_driver = flush_drivers_output}};
  *out_device = device;
  return OL_SUCCESS;
}

static ol_result_t read_limits(const struct plugin_device *device, struct device_limits *limits) {
  *limits = (struct device_limits){
      .items_per_side = UINT64_MAX,
      .page_size = {[OL_ALLOC_TYPE_HOST] = (size_t)getpagesize(),
                    [OL_ALLOC_TYPE_DEVICE] = 2 * MIB,
                    [OL_ALLOC_TYPE_MANAGED] = 2 * MIB},
      .alignment = CUDA_ALIGNMENT,
  };
  uint32_t local_memory;
  const struct {
    CUdevice_attribute attribute;
    uint32_t *value;
  } wanted[] = {
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &limits->group_size.x},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &limits->group_size.y},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &limits->group_size.z},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &limits->group_count.x},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &limits->group_count.y},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &limits->group_count.z},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &limits->group_items},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &local_memory},
  };
  for (size_t i = 0; i < COUNT_OF(wanted); i++)
    TRY(cuda_attribute(device, wanted[i].attribute, (int *)wanted[i].value));
  limits->local_memory = local_memory;

  size_t *largest = limits->allocation_size;
  TRY(CU(DeviceTotalMem, &largest[OL_ALLOC_TYPE_DEVICE], device->handle));
  largest[OL_ALLOC_TYPE_MANAGED] = largest[OL_ALLOC_TYPE_DEVICE];
  largest[OL_ALLOC_TYPE_HOST] = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
  return OL_SUCCESS;
}

static ol_result_t set_up_context(struct plugin_device *device) {
  IN_CONTEXT(device->context);
  int *priorities = device->priorities, max_pitch, takes_hints;
  TRY(cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_PITCH, &max_pitch));
  TRY(cuda_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, &takes_hints));
  device->max_pitch = (size_t)max_pitch;
  device->takes_hints = takes_hints;
  // NORMAL stays at the driver's default, so that our streams do not outrank the application's.
  TRY(CU(CtxGetStreamPriorityRange, &priorities[PRIORITY_LOW], &priorities[PRIORITY_HIGH]));
  CUstream stream;
  TRY(CU(StreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, priorities[PRIORITY_HIGH]));
  device->idle_stream = stream;
  TRY(cuda_clock_renew(device));
  cuda_sync_words_open(device);
  // Loading code can wait for running kernels, which a fill must not. If this fails, as it does
  // without the driver's compiler, the first fill that needs the kernel tries again and says why.
  cuda_load_fill_kernel(device);
  return OL_SUCCESS;
}

static void clear_context(struct plugin_device *device) {
  IN_CONTEXT(device->context);
  spares_drop_all(&device->fences[false]);
  spares_drop_all(&device->fences[true]);
  cuda_clock_stop(device);
  spares_drop_all(&device->write_buffers);
  cuda_chains_close(device);
  cuda_sync_words_close(device);
  if (device->fill_module)
    cuda.ModuleUnload(device->fill_module);
  printer_stop(&device->printer);
  if (device->idle_stream)
    cuda.StreamDestroy(device->idle_stream);
  device->idle_stream = NULL; // opening may be tried again
}

static void close_context(struct plugin_device *device) {
  clear_context(device);
  cuda.DevicePrimaryCtxRelease(device->handle);
  device->context = NULL;
}

static ol_result_t device_open(struct plugin_device *device, struct device_limits *out_limits) {
  TRY(read_limits(device, out_limits));
  if (device != device->root)
    return cuda_open_part(device);
  device->local_memory = out_limits->local_memory;
  AVOID_STALE_PINS();
  CUcontext context;
  TRY(CU(DevicePrimaryCtxRetain, &context, device->handle));
  device->context = context;
  ol_result_t result = set_up_context(device);
  if (result)
    close_context(device);
  return result;
}

static void device_destroy(struct plugin_device *device) {
  for (size_t i = 0; i < PRIORITY_COUNT; i++)
    spares_drop_all(&device->streams[i]);
  if (device->context)
    close_context(device);
  if (device->green)
    cuda.GreenCtxDestroy(device->green);
  free(device);
}

static ol_native_handle_t native(struct plugin_device *device) {
  return (ol_native_handle_t)device->handle;
}

static ol_result_t native_context(struct plugin_device *device, void **out_context) {
  *out_context = device->root->context;
  return OL_SUCCESS;
}

const struct plugin_device_ops cuda_device_ops = {
    .open = device_open,
    .destroy = device_destroy,
    .query = cuda_query,
    .partition = cuda_partition,
    .native = native,
    .native_context = native_context,
};
