// What the tests of the checking mode share. A case makes a mistake if `is_wrong`, and is otherwise
// its corrected twin. Reports go to standard error, so everything else does too.
#pragma once

#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ol_device_handle_t device, host;
static ol_program_handle_t program;
static bool is_wrong;

#define MUST(call) must(call, #call)

static inline void must(ol_result_t result, const char *call) {
  if (result) {
    fprintf(stderr, "%s: %s\n", call, result->Details);
    exit(EXIT_FAILURE);
  }
}

// Shows that the call has failed, and with which kind of report. A twin's must succeed.
static inline void show(ol_result_t result) {
  if (!is_wrong)
    must(result, "a corrected twin");
  else if (result)
    fprintf(stderr, "fails: %.*s\n", (int)strcspn(result->Details, ":"), result->Details);
}

static inline void *allocate(ol_alloc_type_t type, size_t size) {
  void *address;
  MUST(olMemAlloc(device, type, size, &address));
  return address;
}

static inline ol_result_t launch_with(ol_queue_handle_t queue, const char *name,
                                      const void *arguments, size_t size,
                                      ol_kernel_launch_size_args_t shape) {
  ol_symbol_handle_t kernel;
  MUST(olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
  return olLaunchKernel(queue, device, kernel, arguments, size, &shape);
}

// The arguments are a kernel file, and "wrong" or "right". It runs on the first device that it can.
static inline void start(char **arguments) {
  static char bytes[1 << 22];
  FILE *file = fopen(arguments[1], "rb");
  size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
  if (file)
    fclose(file);
  is_wrong = strcmp(arguments[2], "wrong") == 0;
  ol_device_handle_t devices[16];
  size_t count;
  MUST(olInit());
  MUST(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host, NULL));
  MUST(olGetDevices(NULL, OL_DEVICE_TYPE_ALL, 16, devices, &count));
  bool is_valid = false;
  for (size_t i = 0; i < count && !is_valid; i++)
    MUST(olIsValidBinary(device = devices[i], bytes, size, &is_valid));
  MUST(olCreateProgram(device, bytes, size, &program));
}

#define RUN_CASE(name) (is_wrong ? fprintf(stderr, "case %s\n", #name) : 0, name())
