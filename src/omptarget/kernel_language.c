// What `kernel<<<...>>>(...)` calls in CUDA source built with clang's -foffload-via-llvm.
#include "omptarget/module.h"

#include "base/arithmetic.h"
#include "omptarget/tool.h"

struct dim3 {
  uint32_t x, y, z;
};

// The caller pushes it, and the kernel's stub pops it. An argument may launch a kernel in between.
struct configuration {
  struct configuration *outer;
  struct dim3 grid, block;
  size_t shared_memory;
  void *stream;
};

static _Thread_local struct configuration *innermost;

EXPORT unsigned __llvmPushCallConfiguration(struct dim3 grid, struct dim3 block,
                                            size_t shared_memory, void *stream) {
  struct configuration *configuration = allocated(malloc(sizeof *configuration));
  *configuration = (struct configuration){innermost, grid, block, shared_memory, stream};
  innermost = configuration;
  return 0;
}

EXPORT unsigned __llvmPopCallConfiguration(struct dim3 *out_grid, struct dim3 *out_block,
                                           size_t *out_shared_memory, void **out_stream) {
  struct configuration *configuration = innermost;
  if (!configuration)
    FATAL(NULL, "a kernel was called without <<<...>>>");
  *out_grid = configuration->grid;
  *out_block = configuration->block;
  *out_shared_memory = configuration->shared_memory;
  *out_stream = configuration->stream;
  innermost = configuration->outer;
  free(configuration);
  return 0;
}

// The arguments lie in one struct. clang 22 passes its size and its address, and clang 23 the
// number of its members and an array of their addresses.
struct kernel_parameters {
  uint32_t size_or_count, padding;
  void *data;
};

// The two numbers can be the same only if each parameter is one byte.
static const void *struct_of(const struct kernel_parameters *parameters, size_t size) {
  bool is_count = parameters->size_or_count < size ||
                  (size && parameters->size_or_count == size && libraries_compilers() == CLANG_23);
  return is_count ? *(void **)parameters->data : parameters->data;
}

// clang's own dim3 leaves the sides that are not given at 0.
static ol_dimensions_t dimensions_of(struct dim3 sides) {
  return (ol_dimensions_t){sides.x, (uint32_t)larger(sides.y, 1), (uint32_t)larger(sides.z, 1)};
}

// It waits for the kernel, as there is no call to wait with. The stub drops the result, so a
// failure ends the program.
EXPORT unsigned llvmLaunchKernel(const void *stub, struct dim3 grid, struct dim3 block,
                                 const struct kernel_parameters *parameters, size_t shared_memory,
                                 void *stream) {
  (void)stream;
  NOTE_CALLER();
  struct device *device = device_of_construct(NULL, DEFAULT_DEVICE);
  if (!device) {
    fatal_begin(NULL, "a kernel was launched, but the default device is the initial device");
    libraries_note_images();
    fatal_end();
  }
  if (!grid.x)
    return 0;
  device_prepare(device);
  const struct kernel *kernel = kernel_of_region(device, NULL, stub, false);
  size_t size;
  must(olGetSymbolInfo(kernel->symbol, OL_SYMBOL_INFO_KERNEL_ARGUMENT_SIZE, sizeof size, &size),
       NULL, "describe a kernel");
  ol_kernel_launch_size_args_t shape = {3, dimensions_of(grid), dimensions_of(block),
                                        shared_memory};
  unsigned teams = grid.x * shape.NumGroups.y * shape.NumGroups.z;
  struct operation operation = {.to_device = device, .requested_teams = teams, .teams = teams};
  if (has_tool) {
    tool_construct_begin(device, ompt_target);
    tool_operation_begin(&operation);
  }
  ol_result_t error = olLaunchKernel(NULL, device->handle, kernel->symbol,
                                     struct_of(parameters, size), size, &shape);
  if (error)
    FATAL(NULL, "kernel %s failed on device %d (%s): %s", kernel->name, device->number,
          device->name, error->Details);
  kernel_release(kernel);
  if (has_tool) {
    tool_operation_end(&operation, NULL);
    tool_construct_end(device, ompt_target);
  }
  return 0;
}
