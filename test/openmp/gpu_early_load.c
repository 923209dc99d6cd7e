// A load stays before its barrier. Each thread reads `next` there, and the last one then writes it.
// Only in a small program is that a scalar load, which AMD's back end would move.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} %s -o %t && %{run} amdgpu-sim %t
#include "check.h"

enum { TRIPS = 1024 };

int main(void) {
  require_offramp();
  int next = 0, values[TRIPS];
  // NOLINTNEXTLINE(readability-redundant-parentheses): clang's own, for `linear`
#pragma omp target parallel for linear(next) map(next)
  for (int i = 0; i < TRIPS; i++)
    values[i] = next++;
  for (int i = 0; i < TRIPS; i++)
    EXPECT(values[i] == i);
}
