// A device image that is LLVM bitcode is compiled when its device is first used.
// RUN: rm -rf %t.cache && %{omp-cc} -fopenmp-target-jit -Wl,--device-compiler=-fuse-ld=lld %s -o %t
// RUN: llvm-objdump --offloading %t | grep 'kind *llvm ir'
// RUN: %{run} XDG_CACHE_HOME=%t.cache OMP_TARGET_OFFLOAD=mandatory %t | FileCheck %s
// RUN: %if amdgpu-sim %{ %{omp-amd} -fopenmp-target-jit %s -o %t.amd %}
// RUN: %if amdgpu-sim %{ %{run} OMP_TARGET_OFFLOAD=mandatory amdgpu-sim %t.amd | FileCheck %s %}
// CHECK: sum 4957, initial 0
// RUN: not --crash %{run} OFFRAMP_CC=%t.absent %t 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: compile the program's bitcode{{.*}}install the package offramp
#include <omp.h>
#include <stdio.h>

#pragma omp begin declare target
int offset = 7;
#pragma omp end declare target

int main(void) {
  int sum = 0, is_initial = 1;
#pragma omp target map(tofrom : sum, is_initial)
  {
    is_initial = omp_is_initial_device();
    sum = offset;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 100; i++)
      sum += i;
  }
  printf("sum %d, initial %d\n", sum, is_initial);
}
