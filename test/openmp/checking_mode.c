// OFFRAMP_CHECK=1 serves OpenMP programs. Their shifted and unmapped pointers are legal, and a team
// of threads reaches device memory.
// UNSUPPORTED: sanitized
// RUN: %{omp-cc} %s -o %t
// RUN: env OFFRAMP_CHECK=1 %t right 2>&1 | count 0
// RUN: env OFFRAMP_CHECK=1 not --crash %t null 2>&1 | FileCheck %s --check-prefix=NULL
// RUN: env OFFRAMP_CHECK=1 not --crash %t overrun 2>&1 | FileCheck %s --check-prefix=BOUNDS
// RUN: env OFFRAMP_CHECK=1 not --crash %t freed 2>&1 | FileCheck %s --check-prefix=FREED
// RUN: env OFFRAMP_CHECK=1 %t freed-far 2>&1 | FileCheck %s --check-prefix=AT-EXIT
// RUN: %if amdgpu-sim %{ %{omp-amd} %{omp-link} %s -o %t.amd %}
// RUN: %if amdgpu-sim %{ env OFFRAMP_CHECK=1 amdgpu-sim --gpus=1 %t.amd right 2>&1 | count 0 %}
// RUN: %if amdgpu-sim %{ env OFFRAMP_CHECK=1 not --crash amdgpu-sim --gpus=1 %t.amd overrun 2>&1 | FileCheck %s --check-prefix=BOUNDS %}
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 400, FIRST = 300 };

static void write_to_block(const char *how) {
  enum { SIZE = 10000 };
  int device = omp_get_default_device(), is_freed = strstr(how, "freed") != NULL;
  int at = strstr(how, "far") ? SIZE - 1 : 3;
  char *block = omp_target_alloc(SIZE, device);
  omp_target_free(is_freed ? block : NULL, device);
  // FREED: offramp: freed: kernel '{{.*}}_l[[@LINE+2]]' wrote to offset 3 of a DEVICE allocation of 10000 bytes
  // AT-EXIT: offramp: freed: something wrote to offset 9999 of a DEVICE allocation
#pragma omp target is_device_ptr(block)
  block[at] = 1;
  omp_target_free(is_freed ? NULL : block, device);
}

int main(int count, char **arguments) {
  static int numbers[COUNT];
  int *part = numbers, *unmapped = malloc(sizeof(int)), *none = NULL;
  int end = COUNT + (strcmp(arguments[1], "overrun") == 0);
  int is_null = strcmp(arguments[1], "null") == 0;
#pragma omp parallel for // so that there are threads from before the runtime started
  for (int i = 0; i < COUNT; i++)
    numbers[i] = 0;

  // NULL: offramp: fault: kernel '__omp_offloading_{{.*}}_main_l[[@LINE+2]]' used a NULL pointer
  // BOUNDS: offramp: bounds: something, perhaps kernel '{{.*}}_main_l[[@LINE+1]]', wrote past the end, {{.*}} (made at checking_mode.c.tmp
#pragma omp target teams distribute parallel for map(tofrom : part[FIRST : COUNT - FIRST])
  for (int i = FIRST; i < end; i++)
    part[i] = is_null ? *(volatile int *)none : i + (unmapped == part); // NOLINT: the mistake
  free(unmapped);
  write_to_block(arguments[1]);
  return numbers[COUNT - 1] != COUNT - 1;
}
