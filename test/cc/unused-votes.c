// ptxas leaves lanes apart after a vote whose result is unused, so the PTX has a wait in its place.
// RUN: for level in -O1 -O3 '-O3 -g'; do \
// RUN:   %{cc} --arch=sm_80 $level %s -o %t && %{show} %t sm_80 | FileCheck %s || exit 1; \
// RUN: done
#include <gpuintrin.h>

// CHECK-LABEL: .entry teams
// CHECK: match.any.sync
// CHECK-NOT: vote.sync
// CHECK: bar.warp.sync {{ *}}%r
// CHECK-NOT: match.any.sync
// CHECK: bar.warp.sync {{ *}}%r
// CHECK: vote.sync.ballot
__gpu_kernel void teams(uint32_t *values) {
  uint32_t *own = &values[__gpu_thread_id_x()];
  uint64_t team = __gpu_match_any_u32(~0U, *own);
  __gpu_ballot(team, own[64] > 3);
  __gpu_match_any_u32(team, own[128]);
  *own = (uint32_t)__gpu_ballot(team, own[192] > 3);
}
