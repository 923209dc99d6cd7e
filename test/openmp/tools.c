// An OMPT tool hears of each construct and routine, and hears the same as from LLVM's library.
// RUN: clang %{omp-flags} -shared -fPIC %S/Inputs/tool.c -o %t-tool.so
// RUN: %{omp-cc} %s -o %t
// DEFINE: %{with} = timeout 60 %{run} OMP_TOOL_LIBRARIES=%t-tool.so
// RUN: %{with} TOOL=plain %t > %t.plain && FileCheck %s --match-full-lines < %t.plain
// RUN: %{with} TOOL=emi %t > %t.emi
// RUN: %{with} TOOL=trace %t | diff %t.plain -

// RUN: %if llvm-libomptarget %{ clang %{omp-flags} -fopenmp-targets=x86_64-pc-linux-gnu %s \
// RUN:   -o %t-llvm && export OMP_TOOL_LIBRARIES=%t-tool.so \
// RUN:   && env TOOL=plain %t-llvm | diff %t.plain - && env TOOL=emi %t-llvm | diff %t.emi - %}

// RUN: %if amdgpu-sim %{ clang %{omp-flags} --offload-arch=gfx90a -nogpulib -DBARE \
// RUN:   -mcode-object-version=5 %s %{omp-link} -o %t-gpu \
// RUN:   && %{with} TOOL=trace amdgpu-sim %t-gpu | diff %t.plain - %}
#include "check.h"

#define PRAGMA(words) _Pragma(#words)
#ifdef BARE
#define TEAMS(count, ...)                                                                          \
  PRAGMA(omp target teams ompx_bare num_teams(count) thread_limit(1) __VA_ARGS__)
#else
#define TEAMS(count, ...) PRAGMA(omp target teams num_teams(count) __VA_ARGS__)
#endif

// The first use of OpenMP is a construct, so the tool starts from within the library.
int main(void) {
  int a[10] = {0}, b[5] = {0}, c[3] = {7};
  // CHECK: initialize
  // CHECK-NEXT: load
  // CHECK-NEXT: begin 1 on 0
  // CHECK-NEXT: data 1 host to new, 40 bytes
  // CHECK-NEXT: data 2 host to device, 40 bytes
  // CHECK-NEXT: data 1 host to new, 20 bytes
  // CHECK-NEXT: data 1 host to new, 12 bytes
  // CHECK-NEXT: data 2 host to device, 12 bytes
  // CHECK-NEXT: submit 1
  // CHECK-NEXT: data 3 device to host, 20 bytes
  // CHECK-NEXT: data 3 device to host, 40 bytes
  // CHECK-COUNT-3: data 4 device to none, 0 bytes
  // CHECK-NEXT: end 1 on 0
  TEAMS(1, map(a) map(from : b) map(to : c))
  a[0] = b[0] = c[0];
  EXPECT(a[0] == 7 && b[0] == 7);

  // CHECK-NEXT: begin 2 on 0
  // CHECK: begin 4 on 0
  // CHECK-NEXT: data 3 device to host, 8 bytes
  // CHECK: submit 2
  // CHECK: begin 3 on 0
#pragma omp target enter data map(to : a)
#pragma omp target update from(a[1 : 2])
  TEAMS(2)
  (void)a[1];
#pragma omp target exit data map(from : a)

#pragma omp target data map(b)
  {
    TEAMS(1, nowait)
    b[0] = 1;
#pragma omp taskwait
#pragma omp target update to(b) nowait
#pragma omp taskwait
  }
  TEAMS(1, firstprivate(c))
  c[0]++;

  // CHECK: data 5 host to device, 40 bytes
  // CHECK-NEXT: data 6 host to new, 0 bytes
  // CHECK-NEXT: data 4 device to none, 0 bytes
  // CHECK-NEXT: finalize
  int host = omp_get_initial_device();
  void *memory = omp_target_alloc(sizeof a, 0);
  omp_target_memcpy(memory, a, sizeof a, 0, 0, 0, host);
  omp_target_memcpy(a, memory, sizeof a, 0, 0, host, 0);
  omp_target_memset(memory, 0, sizeof a, 0);
  omp_target_associate_ptr(a, memory, sizeof a, 0, 0);
  omp_target_disassociate_ptr(a, 0);
  omp_target_free(memory, 0);
}
