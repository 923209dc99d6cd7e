// OpenMP's optimiser needs many rounds for this. If it stopped early, every warp would do the
// serial code.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd++} %s -o %t && %{run} amdgpu-sim %t
#include "check.h"

template <int depth> __attribute__((noinline)) static void count_calls(int *counts) {
  if constexpr (depth > 0) {
    count_calls<depth - 1>(counts);
    ++*counts;
  } else {
#pragma omp parallel for num_threads(2)
    for (int i = 1; i < 3; i++)
      counts[i]++;
  }
}

int main() {
  require_offramp();
  int counts[3] = {0};
#pragma omp target
  count_calls<300>(counts);
  EXPECT(counts[0] == 300 && counts[1] == 1 && counts[2] == 1);
}
