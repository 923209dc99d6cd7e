// Lanes part and meet again as on a GPU, in every kind of build. Each kernel traps on a wrong value.
// RUN: %client %{launcher} -o %t.launch
// RUN: for options in -g -O2 '-g --lanes=64' '-O2 --lanes=64'; do \
// RUN:   offramp-cc --arch=host $options %s -o %t || exit 1; \
// RUN:   for kernel in butterfly rounds callees locks barriers halves; do for items in 1 7 64 75; do \
// RUN:     %t.launch %t $kernel 2 $items || exit 1; \
// RUN:   done; done; \
// RUN:   not %t.launch %t fails 1 64 | grep -F 'item (37, 0, 0)' || exit 1; \
// RUN: done
// RUN: %t.launch %t count 1 1 | grep -x 'values: 64'
// RUN: offramp-cc --arch=x86-64 %s -o %t
// RUN: %t.launch %t count 1 1 | grep -x 'values: 32'
// RUN: %t.launch %t in_step 1 64 | grep '^values: 2016 2016 '
// RUN: %t.launch %t prints 1 40 | FileCheck %s
// RUN: not offramp-cc --arch=host --lanes=16 %s -o %t 2>&1 | grep "32 or 64 lanes, not '16'"
#include <gpuintrin.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define EXPECT(condition) expect(condition, __LINE__)

static void expect(_Bool holds, int line) {
  if (holds)
    return;
  printf("line %d is not true\n", line);
  __builtin_trap();
}

static uint32_t item(void) { return __gpu_thread_id_x(); }
NOINLINE static uint32_t first_item(void) { return item() - __gpu_lane_id(); }

// The lanes of this warp whose items exist and meet a condition on `other`.
#define LANES_WHERE(condition)                                                                     \
  ({                                                                                               \
    uint64_t found = 0;                                                                            \
    uint32_t first = item() - __gpu_lane_id();                                                     \
    for (uint32_t other = first; other < first + __gpu_num_lanes(); other += 1)                    \
      found |= (uint64_t)(other < __gpu_num_threads_x() && (condition)) << (other - first);        \
    found;                                                                                         \
  })

__gpu_kernel void count(int *values) { *values = (int)__gpu_num_lanes(); }

__gpu_kernel void butterfly(int *values) {
  uint64_t all = __gpu_lane_mask();
  EXPECT(all == LANES_WHERE(1) && __gpu_lane_id() == item() % __gpu_num_lanes());
  uint32_t sum = 1;
  for (uint32_t step = 1; step < __gpu_num_lanes(); step *= 2)
    sum += __gpu_shuffle_idx_u32(all, item() ^ step, sum, __gpu_num_lanes());
  EXPECT(__gpu_lane_id() || sum == (uint32_t)__builtin_popcountll(all));
  // A lane that the mask names and the group lacks gives 0.
  uint32_t other = __gpu_shuffle_idx_u32(~(uint64_t)0, item() ^ 1, 5, __gpu_num_lanes());
  EXPECT(other == ((item() ^ 1) < __gpu_num_threads_x() ? 5 : 0));
}

// A lane that skips the end of a round must not catch up with the next before the others.
__gpu_kernel void rounds(int *values) {
  for (uint32_t round = 0; round < item() % 5; round++) {
    EXPECT(__gpu_lane_mask() == LANES_WHERE(round < other % 5));
    if ((item() + round) % 3 == 0)
      continue;
    EXPECT(__gpu_lane_mask() == LANES_WHERE(round < other % 5 && (other + round) % 3));
  }
  EXPECT(__gpu_lane_mask() == LANES_WHERE(1));
  if (item() % 4 == 1)
    return;
  EXPECT(__gpu_lane_mask() == LANES_WHERE(other % 4 != 1));
}

NOINLINE static uint64_t vote(uint32_t x) { return __gpu_ballot(__gpu_lane_mask(), x % 3 == 0); }
static uint64_t abstain(uint32_t x) { return x; }
static uint64_t (*const choices[])(uint32_t) = {vote, abstain};

// Neither function is recursive, though each calls through a pointer of the other's type.
static uint64_t inner(uint32_t x) { return (x & 64 ? vote : abstain)(x); }
static uint64_t outer(uint32_t x) { return (x & 128 ? inner : abstain)(x); }
uint64_t (*chosen)(uint32_t) = outer;

__gpu_kernel void callees(int *values) {
  EXPECT(first_item() == __gpu_read_first_lane_u32(__gpu_lane_mask(), item()));
  uint64_t votes = choices[item() % 2](item());
  EXPECT(votes == (item() % 2 ? item() : LANES_WHERE(other % 6 == 0)));
}

__gpu_kernel void locks(int *values) {
  static __gpu_local uint32_t lock, total;
  if (item() == 0)
    lock = total = 0;
  __gpu_sync_threads();
  uint32_t sum = __gpu_lane_sum_u32(__gpu_lane_mask(), 1);
  while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
    continue;
  total += __gpu_lane_id() ? 1 : 1 + sum;
  __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  EXPECT(__gpu_lane_mask() == LANES_WHERE(1));
  __gpu_sync_threads();
  EXPECT(total == 2 * __gpu_num_threads_x());
}

// The warps wait at different barriers.
__gpu_kernel void barriers(int *values) {
  static __gpu_local uint32_t words[128];
  uint32_t last = __gpu_num_threads_x() - 1;
  words[item()] = item();
  __gpu_sync_lane(__gpu_lane_mask());
  EXPECT(words[item() - __gpu_lane_id()] == item() - __gpu_lane_id());
  if (item() < __gpu_num_lanes()) {
    __gpu_sync_threads();
    EXPECT(__gpu_read_first_lane_u32(__gpu_lane_mask(), words[last - item()]) == last);
  } else {
    __gpu_sync_threads();
  }
}

// So do the lanes of one warp, which then meet again.
__gpu_kernel void halves(int *values) {
  int *own = &values[__gpu_block_id_x() * __gpu_num_threads_x() + item()];
  if (item() % 2) {
    *own += 1;
    __gpu_sync_threads();
  } else {
    __gpu_sync_threads();
    *own *= 3;
  }
  EXPECT(__gpu_lane_mask() == LANES_WHERE(1));
}

__gpu_kernel void fails(int *values) {
  if (__gpu_shuffle_idx_u32(__gpu_lane_mask(), item() ^ 1, item(), 2) == 36)
    __builtin_trap();
}

// CHECK: item 0 leads 32
// CHECK: item 32 leads 8
__gpu_kernel void prints(int *values) {
  uint64_t mask = __gpu_lane_mask();
  if (__gpu_is_first_in_lane(mask))
    printf("item %u leads %d\n", item(), __builtin_popcountll(mask));
}

// Older code passes values within a warp through volatile memory, and counts on lanes in step.
__gpu_kernel void in_step(int *values) {
  static __gpu_local int sums[64];
  sums[item()] = values[item()];
  __gpu_sync_threads();
  volatile int *shared = sums;
  for (uint32_t step = __gpu_num_threads_x() / 2; step && item() < 32; step /= 2)
    shared[item()] += shared[item() + step];
  if (item() == 16)
    values[1] = shared[0];
  if (item() == 0)
    *values = shared[0];
}
