// What the test programs of this folder share.
#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

static ol_device_handle_t gpus[2], host;

static const char *outcome(ol_result_t result) { return result ? result->Details : "success"; }

#define MUST(call)                                                                                 \
  do {                                                                                             \
    ol_result_t failure = (call);                                                                  \
    if (failure) {                                                                                 \
      printf("%s: %s\n", #call, outcome(failure));                                                 \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)

static void start(void) {
  ol_platform_handle_t platform;
  MUST(olInit());
  MUST(olGetPlatformForBackend(OL_PLATFORM_BACKEND_AMDGPU, &platform));
  MUST(olGetDevices(platform, OL_DEVICE_TYPE_GPU, 2, gpus, NULL));
  MUST(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
}

static inline ol_result_t load(ol_device_handle_t gpu, const char *path,
                               ol_program_handle_t *out_program) {
  static char bytes[4 << 20];
  FILE *file = fopen(path, "rb");
  if (!file) {
    perror(path);
    exit(1);
  }
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  return olCreateProgram(gpu, bytes, size, out_program);
}

static inline ol_result_t launch(ol_queue_handle_t queue, ol_device_handle_t gpu,
                                 ol_program_handle_t program, const char *name, void *argument) {
  ol_symbol_handle_t kernel;
  ol_kernel_launch_size_args_t shape = {1, {1, 1, 1}, {1, 1, 1}, 0};
  ol_result_t result = olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &kernel);
  return result ? result : olLaunchKernel(queue, gpu, kernel, &argument, sizeof argument, &shape);
}
