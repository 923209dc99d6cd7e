// The CUDA plugin as the core sees it.
#include "device.h"

static ol_result_t start(size_t *out_device_count) {
  int count = 0;
  TRY(cuda_open_driver());
  TRY(CU(DeviceGetCount, &count));
  *out_device_count = (size_t)count;
  return OL_SUCCESS;
}

const struct plugin cuda_plugin = {
    .name = "CUDA",
    .vendor = "NVIDIA",
    .backend = OL_PLATFORM_BACKEND_CUDA,
    .release_waits = true,
    .start = start,
    .create_device = cuda_create_device,
    .device = &cuda_device_ops,
    .memory = &cuda_memory_ops,
    .stream = &cuda_stream_ops,
    .program = &cuda_program_ops,
};
