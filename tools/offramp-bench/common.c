// What every suite needs: the settings, failing, the clock and the kernels.
#include "bench.h"
#include "offramp_bench_kernels.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct settings settings = {.batches = 11, .llvm_lib_dir = OFFRAMP_LLVM_LIB_DIR};
ol_device_handle_t host, gpu;
static ol_program_handle_t programs[2]; // of kernels.c, for the GPU and for the host

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments) {
  clear_progress();
  fputs("offramp-bench: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
}

void complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
}

void die(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void check(ol_result_t result, const char *call) {
  if (result)
    die("%s: %s", call, result->Details);
}

void *must_allocate(size_t size) {
  void *memory = calloc(1, size);
  if (!memory)
    die("no room for %zu bytes", size);
  return memory;
}

void find_helper(char out_path[PATH_MAX], const char *name) {
  snprintf(out_path, PATH_MAX, "%s/libexec/offramp/offramp-bench-%s", settings.prefix, name);
}

double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

ol_platform_handle_t platform_of(ol_device_handle_t device) {
  ol_platform_handle_t platform;
  CHECK(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof(ol_platform_handle_t),
                        (void *)&platform));
  return platform;
}

// The host comes last.
static bool note_device(ol_device_handle_t device, void *unused) {
  (void)unused;
  ol_platform_backend_t backend;
  CHECK(olGetPlatformInfo(platform_of(device), OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  if (backend == OL_PLATFORM_BACKEND_CUDA && !gpu)
    gpu = device;
  host = device;
  return true;
}

void start_runtime(void) {
  CHECK(olInit());
  CHECK(olIterateDevices(note_device, NULL));
}

void restart_runtime(void) {
  CHECK(olShutDown());
  gpu = NULL;
  programs[0] = programs[1] = NULL;
  start_runtime();
}

ol_symbol_handle_t bench_kernel(ol_device_handle_t device, const char *name) {
  ol_program_handle_t *program = &programs[device == host];
  if (!*program)
    CHECK(olCreateProgram(device, offramp_bench_kernels, offramp_bench_kernels_size, program));
  ol_symbol_handle_t kernel;
  CHECK(olGetSymbol(*program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
  return kernel;
}
