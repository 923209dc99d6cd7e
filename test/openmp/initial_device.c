// With openmp.cfg, a `device` clause of -1, which is omp_initial_device, names the host.
// RUN: %{omp-cc} %{omp-config} %s -o %t && %{run} OMP_TARGET_OFFLOAD=mandatory %t
// RUN: not --crash %{run} %t absent 2>&1 | FileCheck %s
// CHECK: there is no device -3
// RUN: %{omp-c++} %{omp-config} -x c++ %s -o %t && %{run} %t
#include "check.h"

static int calls;
static int counted(int device) { return calls++, device; }

static void check(int device, int is_host) {
  int on_host = -1, value = 1, grid[4][4] = {{0}};
#pragma omp target device(counted(device)) map(from : on_host)
  on_host = omp_is_initial_device();
  EXPECT(on_host == is_host && calls-- == 1);
  on_host = -1;
#pragma omp target teams num_teams(1) device(device_num : device < 0 ? device : 0) map(on_host)    \
    nowait
  on_host = omp_is_initial_device();
#pragma omp taskwait
  EXPECT(on_host == is_host);

#pragma omp target data map(value) device((short)device)
  EXPECT(is_present(&value) != is_host);
#pragma omp target enter data map(to : grid)
  grid[2][0] = 5;
#pragma omp target update to(grid[0 : 2 : 2][0 : 1]) device(device)
  EXPECT(device_int(&grid[2][0]) == (is_host ? 0 : 5));
#pragma omp target exit data map(delete : grid) device(device)
  EXPECT(is_present(grid) == is_host);
}

int main(int argc, char **argv) {
  (void)argv;
  require_offramp();
  if (argc > 1)
    check(-3, 0);
  check(0, 0);
  check(-1, 1);
#ifdef omp_initial_device // from clang 23
  int on_host = 0;
#pragma omp target device(omp_initial_device) map(from : on_host)
  on_host = omp_is_initial_device();
  EXPECT(on_host);
#endif
}
