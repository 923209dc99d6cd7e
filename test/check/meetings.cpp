// --check finds barriers and lane operations that their items do not all reach.
// RUN: %{build-checked}
// RUN: %{run-wrong}
// RUN: %{run-right}
// RUN: %{build-checked} --lanes=64
// RUN: %{run-right}
#include "Inputs/kernel.h"

#include <algorithm>

// CHECK-LABEL: case barrier_in_a_branch
KERNEL(barrier_in_a_branch) {
  // CHECK-NEXT: offramp: barrier: {{.*}}meetings.cpp:[[@LINE+3]]: kernel 'barrier_in_a_branch', group (0, 0, 0), item (0, 0, 0) waits at a barrier, but item (16, 0, 0) has come to the kernel's end without it
  // CHECK-NEXT: fails: barrier
  if (ITEM < 16 || !is_wrong)
    __gpu_sync_threads();
  if (ID < WORDS)
    data[ID] = 1;
}

// CHECK-LABEL: case uneven_loop
KERNEL(uneven_loop) {
  // CHECK-NEXT: offramp: barrier: {{.*}}:[[@LINE+3]]: {{.*}} but item (36, 0, 0) has come to the kernel's end
  // CHECK-NEXT: fails: barrier
  for (unsigned i = is_wrong ? ITEM : 0; i < 100; i += ITEMS)
    __gpu_sync_threads();
}

// CHECK-LABEL: case two_barriers
KERNEL(two_barriers) {
  // CHECK-NEXT: offramp: portability: {{.*}}:[[@LINE+4]]: {{.*}} but item (1, 0, 0) waits at another at {{.*}}:[[@LINE+7]]
  // CHECK-NEXT: fails: portability
  if ((is_wrong ? ITEM : GROUP) % 2 == 0) {
    data[ID] = 1;
    __gpu_sync_threads();
  } else {
    data[ID] = 2;
    __gpu_sync_threads();
  }
}

// CHECK-LABEL: case lanes_left_out
KERNEL(lanes_left_out) {
  uint64_t mask = is_wrong ? ALL_LANES : __gpu_ballot(ALL_LANES, ITEM < 20);
  // CHECK-NEXT: offramp: barrier: {{.*}}:[[@LINE+3]]: {{.*}} waits at a lane operation with the mask 0xffffffff, but item (20, 0, 0) waits at a barrier at {{.*}}:[[@LINE+4]]
  // CHECK-NEXT: fails: barrier
  if (ITEM < 20)
    data[ID] = __gpu_lane_sum_u32(mask, 1);
  __gpu_sync_threads();
  assert(data[GROUP * ITEMS] == 20);
}

// CHECK-LABEL: case lanes_go_past
KERNEL(lanes_go_past) {
  // CHECK-NEXT: offramp: barrier: {{.*}}:[[@LINE+3]]: {{.*}} but item (8, 0, 0) has come to the kernel's end
  // CHECK-NEXT: fails: barrier
  if (ITEM < 8)
    data[ID] = __gpu_shuffle_idx_u32(is_wrong ? 0xffff : 0xff, 0, ID, 8);
}

// CHECK-LABEL: case not_in_its_mask
KERNEL(not_in_its_mask) {
  // CHECK-NEXT: offramp: barrier: {{.*}}:[[@LINE+3]]: {{.*}} is lane 4, but passes a lane operation the mask 0xf
  // CHECK-NEXT: fails: barrier
  if (ITEM < 4U + is_wrong)
    __gpu_sync_lane(0xf);
}

// The line is the caller's, not one of the library.
// CHECK-LABEL: case in_the_library
KERNEL(in_the_library) {
  // CHECK-NEXT: offramp: bounds: {{.*}}meetings.cpp:[[@LINE+2]]:
  // CHECK-NEXT: fails: bounds
  std::fill_n(data + ID, 1 + (is_wrong && ID == WORDS - 1), 3);
}

struct counter {
  unsigned *word;
  ~counter() { ++*word; }
};

static void leave_from_callee() {
  if (ITEM % 7 == 0)
    return;
  __gpu_sync_threads();
}

// Every way of returning early excuses an item.
// CHECK-LABEL: case early_returns
KERNEL(early_returns) {
  if (ITEM > 60)
    return;
  if (ITEM > 56)
    __gpu_exit();
  for (unsigned i = 0; i < 2; i++) {
    if (ITEM > 50 - i)
      return;
    unsigned sum = __gpu_lane_sum_u32(ALL_LANES, 1);
    assert(sum == (unsigned)__builtin_popcountll(__gpu_lane_mask()));
    __gpu_sync_threads();
  }
}

// CHECK-LABEL: case more_returns
KERNEL(more_returns) {
  if (ITEM < 40)
    leave_from_callee();
  else
    return;
}

// CHECK-LABEL: case return_with_destructor
KERNEL(return_with_destructor) {
  counter visits = {data + ID};
  if (ITEM > 40)
    return;
  __gpu_sync_threads();
}

// CHECK-LABEL: case return_from_endless_loop
KERNEL(return_from_endless_loop) {
  for (unsigned round = 0;; round++) {
    if (round > ITEM % 3)
      return;
    __gpu_sync_threads();
  }
}

// CHECK-LABEL: case lanes_meet_again
KERNEL(lanes_meet_again) {
  uint64_t all = __gpu_lane_mask(), odd = all & 0xaaaaaaaaaaaaaaaa;
  for (unsigned round = 0; round < 3; round++) {
    assert(__gpu_lane_mask() == all);
    if (ITEM % 2 == 0)
      continue;
    assert(__gpu_lane_mask() == odd && __gpu_lane_scan_u32(odd, 1) == __gpu_lane_id() / 2 + 1);
  }
  assert(all == ALL_LANES >> (64 - __gpu_num_lanes()));
}

// Its name is mangled.
// CHECK-LABEL: case in_a_namespace
namespace outer {
// KERNEL(in_a_namespace)
__gpu_kernel void in_a_namespace(unsigned *data, unsigned *more, int is_wrong) {
  // CHECK-NEXT: offramp: race: {{.*}} kernel 'outer::in_a_namespace', group
  // CHECK-NEXT: fails: race
  data[is_wrong ? 0 : ID] = ID;
}
} // namespace outer

// CHECK-LABEL: the end
