// A kernel file of each released format still runs, on every device that it has an image for.
// RUN: %client %s -o %t
// RUN: %t < %S/Inputs/format-1.bin | FileCheck %s
// RUN: %if amdgpu-sim %{ amdgpu-sim --gpus=1 %t < %S/Inputs/format-1.bin > %t.out %}
// RUN: %if amdgpu-sim %{ FileCheck %s --check-prefixes=CHECK,SECOND < %t.out %}

#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

static char file[1 << 20];
static size_t size;

static void check(ol_result_t error) {
  if (error) {
    fprintf(stderr, "%s\n", error->Details);
    exit(1);
  }
}

static bool run(ol_device_handle_t device, void *unused) {
  (void)unused;
  bool is_valid;
  check(olIsValidBinary(device, file, size, &is_valid));
  if (!is_valid)
    return true;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel, variable;
  check(olCreateProgram(device, file, size, &program));
  check(olGetSymbol(program, "reverse", OL_SYMBOL_KIND_KERNEL, &kernel));
  check(olGetSymbol(program, "offset", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &variable));

  // The first format has no lane count, and its host kernels have one lane.
  ol_device_type_t type;
  uint32_t lanes;
  check(olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, sizeof type, &type));
  check(olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KERNEL_NUM_LANES, sizeof lanes, &lanes));
  if (type == OL_DEVICE_TYPE_GPU ? lanes != 32 && lanes != 64 : lanes != 1) {
    fprintf(stderr, "the kernel has %u lanes\n", lanes);
    exit(1);
  }

  struct {
    char factor;
    int *values;
  } arguments = {2, NULL};
  check(olMemAlloc(device, OL_ALLOC_TYPE_HOST, 16 * sizeof(int), (void **)&arguments.values));
  for (int i = 0; i < 16; i++)
    arguments.values[i] = i;
  ol_kernel_launch_size_args_t grid = {1, {2, 1, 1}, {8, 1, 1}, 8 * sizeof(int)};
  check(olLaunchKernel(NULL, device, kernel, &arguments, sizeof arguments, &grid));
  printf("from %d to %d\n", arguments.values[0], arguments.values[15]);
  // CHECK: item 9 has 128 and 0.5
  // CHECK-NEXT: from 114 to 116
  // SECOND-NEXT: item 9 has 128 and 0.5
  // SECOND-NEXT: from 114 to 116
  return true;
}

int main(void) {
  size = fread(file, 1, sizeof file, stdin);
  check(olInit());
  check(olIterateDevices(run, NULL));
  check(olShutDown());
}
