// GPUs that can be listed and nothing more.
#include "fixture.h"

#undef fail

size_t mock_cuda_count;
unsigned mock_starts[OL_PLATFORM_BACKEND_LAST];

static ol_result_t start_cuda(size_t *out_count) {
  mock_starts[OL_PLATFORM_BACKEND_CUDA]++;
  *out_count = mock_cuda_count;
  return mock_cuda_count ? OL_SUCCESS : fail(OL_ERRC_BACKEND_FAILURE, "the mock driver is broken");
}

static ol_result_t start_amdgpu(size_t *out_count) {
  mock_starts[OL_PLATFORM_BACKEND_AMDGPU]++;
  *out_count = 1;
  return OL_SUCCESS;
}

static ol_result_t create(size_t index, struct plugin_device **out_device) {
  *out_device = (struct plugin_device *)(index + 1);
  return OL_SUCCESS;
}

static void destroy(struct plugin_device *gpu) { (void)gpu; }
static ol_native_handle_t native(struct plugin_device *gpu) { return (ol_native_handle_t)gpu; }

static const struct plugin_device_ops ops = {.destroy = destroy, .native = native};
static const struct plugin_memory_ops no_memory;

const struct plugin *const plugins[] = {
    &(const struct plugin){"CUDA", "Mock", OL_PLATFORM_BACKEND_CUDA, .start = start_cuda,
                           .create_device = create, .device = &ops, .memory = &no_memory},
    &(const struct plugin){"AMDGPU", "Mock", OL_PLATFORM_BACKEND_AMDGPU, .start = start_amdgpu,
                           .create_device = create, .device = &ops, .memory = &no_memory},
    &host_plugin,
    NULL,
};
