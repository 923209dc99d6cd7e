// On NVIDIA a loop that waits yields, and a barrier keeps its place. Without either, such regions
// hang on the GPU. waits.py writes more of them to run there.
// REQUIRES: ptxas
// RUN: clang %{omp-config} %{omp-flags} -g0 -O2 --offload-arch=sm_80 %s -o %t \
// RUN:   -Xoffload-linker --lto-emit-asm && strings %t | FileCheck %s --implicit-check-not=bar.sync
#include <omp.h>

int main(void) {
  int turn = 1, seen[64] = {0};
#pragma omp target parallel num_threads(64) map(turn, seen)
  {
    int me = omp_get_thread_num();
    // CHECK: ld.volatile.shared
    while (me < 2 && turn != me) { // NOLINT(bugprone-infinite-loop)
#pragma omp flush
    }
    if (me == 1) {
#pragma omp atomic write
      turn = 0;
    }
    seen[me] = 1;
    // CHECK: @never bra again
    // CHECK-NOT: st.
    // CHECK: barrier.sync
#pragma omp barrier
    if (me == 0)
      seen[0] = seen[63] + 1;
  }
  return seen[0] != 2;
}
