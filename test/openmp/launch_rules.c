// Teams, threads and environments of launches on a GPU whose warps have 64 lanes.
// REQUIRES: amdgpu-sim
// RUN: offramp-cc --arch=gfx90a -I %{source}/src \
// RUN:   %S/Inputs/shape_kernels.c -o %t.bin
// RUN: clang %{omp-flags} %s %{omp-link} -lomptarget -o %t
// RUN: %{run} OMP_TEAM_LIMIT=10 amdgpu-sim %t %t.bin
// RUN: %{run} OMP_NUM_TEAMS=3 OMP_TEAMS_THREAD_LIMIT=96 amdgpu-sim %t %t.bin defaults
#include "register.h"

static char generic, spmd, one_trip_each, reducing;

static int is_launched(const char *region, int32_t teams, int32_t threads, uint64_t trips,
                       uint32_t expected_teams, uint32_t expected_threads) {
  uint32_t out[6] = {0};
  void *addresses[] = {out};
  struct kernel_arguments arguments = {.version = ARGUMENTS_OF_CLANG_22,
                                       .count = 1,
                                       .bases = addresses,
                                       .begins = addresses,
                                       .sizes = (int64_t[]){sizeof out},
                                       .types = (int64_t[]){TYPE_FROM | TYPE_ARGUMENT},
                                       .trip_count = trips};
  EXPECT(!__tgt_target_kernel(NULL, 1, teams, threads, region, &arguments));
  printf("%u teams of %u threads\n", out[0], out[1]);
  // The device's number and the count of devices; and counters that start at zero each time.
  EXPECT(out[2] == 1 && out[3] == 2 && out[4] == (region == &reducing));
  EXPECT(out[5] == 25000000); // the rate of omp_get_wtime's counter on a gfx90a
  return out[0] == expected_teams && out[1] == expected_threads;
}

int main(int argc, char **argv) {
  static const struct offload_entry entries[] = {KERNEL(generic), KERNEL(spmd),
                                                 KERNEL(one_trip_each), KERNEL(reducing)};
  EXPECT(argc > 1);
  register_image(argv[1], 0, entries, 4);
  require_offramp();
  if (argc > 2) {
    EXPECT(is_launched(&spmd, 0, 0, 0, 3, 96));
    EXPECT(is_launched(&spmd, 5, 128, 0, 5, 128));
    return 0;
  }
  // The main thread gets a warp of its own, within the kernel's limit.
  EXPECT(is_launched(&generic, NOT_A_TEAMS_REGION, 0, 0, 1, 256));
  EXPECT(is_launched(&generic, 2, 64, 0, 2, 128));
  EXPECT(is_launched(&generic, 0, 250, 7, 7, 256));
  // Short loops get small teams, unless a clause fixes them.
  EXPECT(is_launched(&spmd, 0, 0, 200, 4, 64));
  EXPECT(is_launched(&spmd, 0, 0, 1000, 8, 128));
  EXPECT(is_launched(&spmd, 0, 0, 100000, 10, 256));
  EXPECT(is_launched(&spmd, 0, 100, 250, 3, 100));
  EXPECT(is_launched(&spmd, 50, 5000, 0, 10, 1024));
  EXPECT(is_launched(&one_trip_each, 0, 0, 1000, 16, 64));
  EXPECT(is_launched(&reducing, 2, 64, 0, 2, 64));
  EXPECT(is_launched(&reducing, 2, 64, 0, 2, 64));
}
