// A program built against LLVM's header and library runs a kernel on ours.
// REQUIRES: liboffload
// A sanitized library needs a sanitized program.
// UNSUPPORTED: sanitized
// RUN: offramp-cc --arch=host %{source}/examples/vector_add/kernels.c -o %t.bin
// RUN: clang %s -I %{llvm-include} -L %{llvm-lib} -lLLVMOffload -o %t
// RUN: env LD_LIBRARY_PATH=%{lib}/offramp %t < %t.bin | FileCheck %s
// CHECK: 11 22 33
#include <stdbool.h>

#include <offload/OffloadAPI.h>
#include <stdio.h>

static bool keep(ol_device_handle_t device, void *out_device) {
  *(ol_device_handle_t *)out_device = device;
  return true;
}

int main(void) {
  static char file[1 << 20];
  size_t size = fread(file, 1, sizeof file, stdin);
  float a[] = {1, 2, 3}, b[] = {10, 20, 30}, sum[3];
  struct {
    float *sum, *a, *b;
    unsigned count;
  } arguments = {sum, a, b, 3};
  ol_kernel_launch_size_args_t grid = {1, {1, 1, 1}, {4, 1, 1}, 0};
  ol_device_handle_t host;
  ol_program_handle_t program;
  ol_symbol_handle_t add;
  if (olInit() || olIterateDevices(keep, &host) || olCreateProgram(host, file, size, &program) ||
      olGetSymbol(program, "add", OL_SYMBOL_KIND_KERNEL, &add) ||
      olLaunchKernel(NULL, host, add, &arguments, sizeof arguments, &grid) || olShutDown())
    return 1;
  printf("%g %g %g\n", sum[0], sum[1], sum[2]);
}
