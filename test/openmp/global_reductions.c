// The link refuses a reduction whose threads clang has left to update the original, and no other.
// DEFINE: %{cc} = clang %{omp-config} %{omp-flags} %s -o %t
// DEFINE: %{cpu} = -fopenmp-targets=x86_64-pc-linux-gnu
// RUN: not %{cc} %{cpu} -DINSIDE 2>&1 | FileCheck %s
// RUN: not %{cc} --offload-arch=gfx90a -O0 -DINSIDE 2>&1 | FileCheck %s
// CHECK: error: {{.*}}global_reductions.c: in 'add_up', {{.*}} reduction update 'total' itself

// RUN: %{cc} %{cpu} && %{run} %t
#include "check.h"

long total;
#pragma omp declare target enter(total)

#ifdef INSIDE
#pragma omp begin declare target
#endif
void add_up(int count) {
#pragma omp masked
  total = 1;
#pragma omp barrier
#pragma omp for reduction(+ : total)
  for (int i = 0; i < count; i++)
    total += i;
}
#ifdef INSIDE
#pragma omp end declare target
#else
#pragma omp declare target enter(add_up)
#endif

int main(void) {
  require_offramp();
#pragma omp target parallel
  add_up(100000);
#pragma omp target update from(total)
  EXPECT(total == 1 + 100000L * 99999 / 2);
}
