#include "module.h"

#include "base/stale_pins.h"
#include "stream.h"

ol_result_t cuda_choose_code(const struct plugin_device *device, const void *image, size_t size,
                             struct cuda_choice *out_choice) {
  return cuda_image_choose(image, size, device->architecture, (unsigned)cuda.version / 1000,
                           out_choice);
}

ol_result_t cuda_load_module(const void *image, CUmodule *out_module) {
  char log[768] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  CUmodule module;
  AVOID_STALE_PINS();
  CUresult status = cuda.ModuleLoadDataEx(&module, image, COUNT_OF(options), options, values);
  if (status)
    return cuda_error(status, "cuModuleLoadDataEx", log);
  *out_module = module;
  return OL_SUCCESS;
}

// cuLaunchCooperativeKernel cannot take the arguments as one buffer.
__attribute__((noinline)) static ol_result_t launch_together(struct plugin_stream *stream,
                                                             CUfunction function,
                                                             const struct launch *shape,
                                                             void **extra) {
  CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  ol_dimensions_t groups = shape->group_count, items = shape->group_size;
  CUlaunchConfig config = {groups.x,
                           groups.y,
                           groups.z,
                           items.x,
                           items.y,
                           items.z,
                           shape->dynamic_local_memory,
                           stream->handle,
                           &cooperative,
                           1};
  return CU(LaunchKernelEx, &config, function, NULL, extra);
}

ol_result_t cuda_launch(struct plugin_stream *stream, CUfunction function,
                        const struct launch *shape, const void *arguments, size_t size) {
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &size, CU_LAUNCH_PARAM_END};
  ol_dimensions_t groups = shape->group_count, items = shape->group_size;
  if (shape->is_cooperative)
    return launch_together(stream, function, shape, size ? extra : NULL);
  CUresult status =
      cuda.LaunchKernel(function, groups.x, groups.y, groups.z, items.x, items.y, items.z,
                        shape->dynamic_local_memory, stream->handle, NULL, size ? extra : NULL);
  // The core has checked all else, but cannot know what compressed code requires.
  const char *note = status == CUDA_ERROR_INVALID_VALUE
                         ? "if the kernel requires a group size (.reqntid), GroupSize must be that"
                         : "";
  return status ? cuda_error(status, "cuLaunchKernel", note) : OL_SUCCESS;
}
