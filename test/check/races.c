// --check finds races, with both lines, and knows every way to order two accesses.
// RUN: %{build-checked}
// RUN: %{run-wrong}
// RUN: %{run-right}
// RUN: env OFFRAMP_CHECK_IGNORE=race,uninitialized %S/Inputs/run-cases %t %s %t.bin wrong >%t.log
// RUN: not grep offramp: %t.log
#include "Inputs/kernel.h"

#define ATOMIC(operation, ...) __atomic_##operation(__VA_ARGS__, __ATOMIC_RELAXED)

static __gpu_local unsigned tile[ITEMS];

// The reads come first here, but are not taken for those of unwritten memory.
// CHECK-LABEL: case missing_barrier
KERNEL(missing_barrier) {
  // CHECK-NEXT: offramp: race: {{.*}}races.c:[[@LINE+2]]: kernel 'missing_barrier', group (0, 0, 0), item (1, 0, 0) writes 4 bytes at offset 4 of local variable 'tile' (256 bytes), which item (0, 0, 0) read at {{.*}}races.c:[[@LINE+4]], with no barrier between
  // CHECK-NEXT: fails: race
  tile[ITEM] = ID;
  BARRIER_UNLESS(is_wrong);
  data[ID] = tile[(ITEM + 1) % ITEMS];
}

// As in a softmax that keeps first the maxima and then the sums in one array. The result is right
// whenever the items take turns in order.
// CHECK-LABEL: case reused_too_soon
KERNEL(reused_too_soon) {
  tile[ITEM] = ID;
  __gpu_sync_threads();
  unsigned maximum = tile[ITEMS - 1];
  BARRIER_UNLESS(is_wrong);
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+2]]: {{.*}} item (63, 0, 0) writes {{.*}} read at {{.*}}:[[@LINE-2]],
  // CHECK-NEXT: fails: race
  tile[ITEM] = maximum + 1;
}

// CHECK-LABEL: case lanes_in_step
KERNEL(lanes_in_step) {
  volatile unsigned *words = (unsigned *)tile;
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+2]]: {{.*}} read at {{.*}}:[[@LINE+5]],
  // CHECK-NEXT: fails: race
  words[ITEM] = ID;
  if (!is_wrong)
    __gpu_sync_lane(ALL_LANES);
  data[ID] = words[ITEM ^ 1];
}

// Lane 0 learns of lane 2 through lane 1.
// CHECK-LABEL: case another_mask
KERNEL(another_mask) {
  tile[ITEM] = ID;
  if (!is_wrong && (ITEM == 1 || ITEM == 2))
    __gpu_sync_lane(6);
  if (ITEM < 2)
    __gpu_sync_lane(3);
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+3]]: {{.*}} item (0, 0, 0) reads {{.*}} item (2, 0, 0) wrote
  // CHECK-NEXT: fails: race
  if (!ITEM)
    data[ID] = tile[2];
}

// CHECK-LABEL: case sum_without_atomics
KERNEL(sum_without_atomics) {
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+3]]: kernel 'sum_without_atomics', group (1, 0, 0), item (0, 0, 0) reads 4 bytes at offset 0 of an allocation of 512 bytes {{.*}}, which group (0, 0, 0), item (0, 0, 0) wrote at {{.*}}:[[@LINE+3]], and groups run in any order
  // CHECK-NEXT: fails: race
  if (is_wrong && !ITEM)
    *data += 1;
  else if (!ITEM)
    ATOMIC(fetch_add, data, 1);
}

// A barrier orders only its own group.
// CHECK-LABEL: case across_groups
KERNEL(across_groups) {
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+2]]: {{.*}} group (1, 0, 0), item (0, 0, 0) writes {{.*}} group (0, 0, 0), item (63, 0, 0) read at {{.*}}:[[@LINE+4]],
  // CHECK-NEXT: fails: race
  data[ID] = ID;
  __gpu_sync_threads();
  more[ID] = data[is_wrong ? (ID + 1) % WORDS : ID ^ 1];
}

// Neighbouring bytes are no race, nor is writing what is there already.
// CHECK-LABEL: case two_writers
KERNEL(two_writers) {
  ((unsigned char *)data)[ID] = (unsigned char)ID;
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+2]]: {{.*}} writes {{.*}} wrote at
  // CHECK-NEXT: fails: race
  *more = is_wrong ? ID : 7;
}

// CHECK-LABEL: case histogram
KERNEL(histogram) {
  tile[ITEM] = 0;
  __gpu_sync_threads();
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+2]]: {{.*}} atomically updates {{.*}} read at {{.*}}:[[@LINE+4]],
  // CHECK-NEXT: fails: race
  ATOMIC(fetch_add, &tile[ITEM / 2], 1);
  BARRIER_UNLESS(is_wrong);
  ATOMIC(fetch_add, &data[ITEM], tile[ITEM / 2]);
}

// CHECK-LABEL: case last_group_sums
KERNEL(last_group_sums) {
  static __gpu_local int is_last;
  data[ID] = 1;
  __gpu_sync_threads();
  if (!ITEM) {
    if (!is_wrong)
      __atomic_thread_fence(__ATOMIC_SEQ_CST);
    is_last = ATOMIC(fetch_add, more, 1) == 1;
  }
  __gpu_sync_threads();
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+3]]: {{.*}} reads {{.*}} wrote at {{.*}}:[[@LINE-8]],
  // CHECK-NEXT: fails: race
  if (is_last)
    more[ITEM] = data[ITEM] + data[ITEMS + ITEM];
}

// CHECK-LABEL: case lock
KERNEL(lock) {
  while (__atomic_exchange_n(more, 1, __ATOMIC_ACQUIRE))
    continue;
  // CHECK-NEXT: offramp: race: {{.*}}:[[@LINE+2]]: {{.*}} reads {{.*}} wrote at {{.*}}:[[@LINE+2]],
  // CHECK-NEXT: fails: race
  *data += 1;
  if (is_wrong)
    ATOMIC(store_n, more, 0);
  else
    __atomic_store_n(more, 0, __ATOMIC_RELEASE);
}

// The first item waits for the last of a later group. And a loop around a compare-and-swap may start
// with a plain read.
// CHECK-LABEL: case nothing_wrong
KERNEL(nothing_wrong) {
  if (ID == WORDS - 1) {
    *data = 5;
    __atomic_store_n(more, 1, __ATOMIC_RELEASE);
  }
  while (!ID && !__atomic_load_n(more, __ATOMIC_ACQUIRE))
    continue;
  assert(ID || *data == 5);
  unsigned old = more[1];
  while (
      !__atomic_compare_exchange_n(&more[1], &old, old + 1, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    continue;
}

// CHECK-LABEL: the end
