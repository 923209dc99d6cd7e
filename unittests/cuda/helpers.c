#include "helpers.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHILD_VARIABLE "OFFRAMP_CUDA_TESTS_CHILD"

void *driver_symbol(const char *name) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return library ? dlsym(library, name) : NULL;
}

void *driver_function(const char *name, int release) {
  void *function = NULL;
  PFN_cuGetProcAddress_v11030 look_up = driver_symbol("cuGetProcAddress");
  assert_non_null(look_up);
  if (look_up)
    assert_int_equal(look_up(name, &function, release, CU_GET_PROC_ADDRESS_DEFAULT), CUDA_SUCCESS);
  return function;
}

CUcontext driver_use(ol_device_handle_t used) {
  CUcontext context = NULL;
  if (used) {
    ol_native_handle_t handle;
    OK(olGetDeviceNativeHandle(used, &handle));
    OK(olDestroyQueue(new_queue(used, 0))); // so that Offramp keeps the context alive
    DRIVER(DevicePrimaryCtxRetain, 7000, &context, (CUdevice)handle);
    DRIVER(DevicePrimaryCtxRelease, 11000, (CUdevice)handle);
  }
  DRIVER(CtxSetCurrent, 4000, context);
  return context;
}

bool is_stand_in(void) { return driver_symbol("stand_in_fail_call"); }

void need_stand_in(void) {
  if (!is_stand_in())
    SKIP("only the stand-in driver can be made to do this");
}

void need_real_gpu(const char *what) {
  if (is_stand_in())
    SKIP("only a real GPU can %s", what);
}

static const char *own_path(void) {
  static char path[PATH_MAX];
  assert_non_null(realpath("/proc/self/exe", path));
  return path;
}

const void *read_image(const char *format, size_t *out_size) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s.%s", own_path(), format);
  if (access(path, F_OK) != 0)
    SKIP("building the %s takes the CUDA toolkit", format);
  return read_test_file(strrchr(path, '/') + 1, out_size);
}

ol_program_handle_t load_image(const char *format) {
  size_t size;
  const void *image = read_image(format, &size);
  char architecture[32];
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_ARCHITECTURE, sizeof architecture, architecture));
  if (strstr(format, "cubin") && strncmp(format, architecture, strlen(architecture)) != 0)
    SKIP("the GPU is %s", architecture);
  ol_program_handle_t program = NULL;
  OK(olCreateProgram(device, image, size, &program));
  return program;
}

ol_symbol_handle_t kernel_of(ol_program_handle_t program, const char *name) {
  return symbol_of(program, name, OL_SYMBOL_KIND_KERNEL);
}

void *variable_of(ol_program_handle_t program, const char *name) {
  return INFO(void *, olGetSymbolInfo, symbol_of(program, name, OL_SYMBOL_KIND_GLOBAL_VARIABLE),
              OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS);
}

static bool count_symbol(ol_symbol_handle_t symbol, void *count) {
  (void)symbol;
  ++*(size_t *)count;
  return true;
}

ol_result_t count_symbols(ol_program_handle_t program, ol_symbol_kind_t kind, size_t *out_count) {
  *out_count = 0;
  return olIterateProgramSymbols(program, kind, count_symbol, out_count);
}

size_t symbol_count(ol_program_handle_t program, ol_symbol_kind_t kind) {
  size_t count;
  OK(count_symbols(program, kind, &count));
  return count;
}

uint32_t *keep_busy(ol_queue_handle_t busy) {
  uint32_t *flag = allocate(OL_ALLOC_TYPE_HOST, sizeof *flag);
  *flag = 0;
  launch(busy, "await_flag", (const void *)&flag, sizeof flag);
  return flag;
}

const char *in_new_process(const char *function, const char *settings, void (*scenario)(void)) {
  static char output[1 << 16];
  if (device != devices[0])
    SKIP("once, on the first GPU, is enough");
  if (getenv(CHILD_VARIABLE)) {
    scenario();
    OK(olShutDown());
    exit(EXIT_SUCCESS);
  }

  char command[1024];
  setenv(CHILD_VARIABLE, own_path(), true);
  snprintf(command, sizeof command, "%s \"$" CHILD_VARIABLE "\" %s cuda 2>&1", settings,
           function + strlen("run_"));
  FILE *child =
      popen(command, "r"); // NOLINT(cert-env33-c,bugprone-command-processor): our own text
  unsetenv(CHILD_VARIABLE);
  assert_non_null(child);
  output[child ? fread(output, 1, sizeof output - 1, child) : 0] = '\0';
  int status = child ? pclose(child) : -1;
  if (status || strstr(output, "SKIPPED"))
    fail_msg("the process ended with status %#x, after printing:\n%s", status, output);
  return output;
}
