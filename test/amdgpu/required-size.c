// A kernel that requires a group size runs with no other, since the compiler has built that one in.
// RUN: %client %s -o %t
// DEFINE: %{clang} = clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -mcode-object-version=5 -nogpulib
// RUN: %{clang} -O2 %S/Inputs/required_size.cl -o %t.bin
// RUN: amdgpu-sim %t %t.bin | FileCheck %s --match-full-lines
// CHECK: best: 96
// CHECK-NEXT: success
// CHECK-NEXT: GroupSize is 8 x 2 x 3, but kernel 'count_items' requires 16 x 2 x 3
// CHECK-NEXT: GroupSize is 16 x 3 x 2, but kernel 'count_items' requires 16 x 2 x 3
// CHECK-NEXT: GroupSize is 96 x 1 x 1, but kernel 'count_items' requires 16 x 2 x 3
// CHECK-NEXT: GroupSize is 16 x 2 x 4, but kernel 'count_items' requires 16 x 2 x 3
// CHECK-NEXT: items: 96

// RUN: %{clang} -O2 -S %S/Inputs/required_size.cl -o %t.s
// RUN: sed '/reqd_workgroup_size:/{n;s/16/0/}' %t.s | %{clang} -x assembler - -o %t.bad
// RUN: not amdgpu-sim %t %t.bad | FileCheck %s --check-prefix=BAD
// BAD: metadata is damaged: a kernel's required group size is not three sides
#include "Inputs/client.h"

int main(int argc, char **argv) {
  static const ol_dimensions_t sizes[] = {
      {16, 2, 3}, {8, 2, 3}, {16, 3, 2}, {96, 1, 1}, {16, 2, 4}};
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  uint32_t *items;
  size_t best;
  start();
  MUST(load(gpus[0], argv[1], &program));
  MUST(olGetSymbol(program, "count_items", OL_SYMBOL_KIND_KERNEL, &kernel));
  MUST(olMemAlloc(gpus[0], OL_ALLOC_TYPE_HOST, sizeof *items, (void **)&items));
  MUST(olCalculateOptimalOccupancy(gpus[0], kernel, 0, &best));
  printf("best: %zu\n", best);
  *items = 0;
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    ol_kernel_launch_size_args_t shape = {3, {1, 1, 1}, sizes[i], 0};
    puts(outcome(olLaunchKernel(NULL, gpus[0], kernel, &items, sizeof items, &shape)));
  }
  printf("items: %u\n", *items);
  MUST(olShutDown());
}
