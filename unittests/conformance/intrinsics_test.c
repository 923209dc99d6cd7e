// Every function of <gpuintrin.h>, for every type, against plain loops over the lanes.
#include "intrinsics.h"

#include "harness.h"

#include <string.h>

// The last warp is not full, whether warps have 32 lanes or 64.
enum { ITEMS = 128 + 21 };

static void run(const char *name, const void *arguments, size_t size,
                ol_kernel_launch_size_args_t shape) {
  OK(olLaunchKernel(queue, device, kernel(name), arguments, size, &shape));
  OK(olSyncQueue(queue));
}

static uint32_t next_random(uint64_t *seed) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*seed >> 33);
}

// The sums of the real numbers are exact in any order, and need every part of their type.
static struct lane_record random_inputs(uint32_t team, uint64_t key_bits, uint64_t *seed) {
  struct lane_record record = {.team = team};
  record.vote = next_random(seed) % 2;
  record.index = next_random(seed) % 200 - 20;
  record.key = ((uint64_t)next_random(seed) << 32) & key_bits;
  record.key |= next_random(seed) & key_bits;
  record.u32.given = 3 * next_random(seed);
  record.u64.given = 0x9e3779b97f4a7c15 * next_random(seed);
  record.f32.given = (float)(next_random(seed) % 4096) / 8 - 300;
  record.f64.given = (double)next_random(seed) * 1025 / 4096 - 3e8;
  return record;
}

#define EXPECT(field, expected)                                                                    \
  if (my->field != (expected))                                                                     \
  fail_msg("lane %u of mask %#llx: %s is %.17Lg, not %.17Lg", lane, (unsigned long long)mask,      \
           #field, (long double)my->field, (long double)(expected))

// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot have any
#define CHECK_TYPE(type, suffix)                                                                   \
  {                                                                                                \
    type scan = 0, sum = 0;                                                                        \
    for (uint32_t other = 0; other < lanes; other++) {                                             \
      sum += mask >> other & 1 ? warp[other].suffix.given : 0;                                     \
      scan = other == lane ? sum : scan;                                                           \
    }                                                                                              \
    EXPECT(suffix.scan, scan);                                                                     \
    EXPECT(suffix.sum, sum);                                                                       \
    EXPECT(suffix.first, warp[first].suffix.given);                                                \
    for (uint32_t i = 0; i < SHUFFLE_WIDTHS; i++) {                                                \
      uint32_t width = shuffle_width(i, lanes),                                                    \
               source = (lane & -width) + (my->index & (width - 1));                               \
      EXPECT(suffix.shuffled[i], mask >> source & 1 ? warp[source].suffix.given : 0);              \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

// `count` is how many lanes the warp has items in.
static void check_lane(const struct lane_record *warp, uint32_t count, uint32_t lane) {
  const struct lane_record *my = &warp[lane];
  uint64_t mask = 0, busy = 0, ballot = 0, same_low = 0, same = 0;
  for (uint32_t other = 0; other < count; other++) {
    uint64_t bit = (uint64_t)(warp[other].team == my->team) << other;
    mask |= bit;
    busy |= (uint64_t)(warp[other].team != 0) << other;
    ballot |= warp[other].vote ? bit : 0;
    same_low |= (uint32_t)warp[other].key == (uint32_t)my->key ? bit : 0;
    same |= warp[other].key == my->key ? bit : 0;
  }
  uint32_t lanes = my->lanes, first = __builtin_ctzll(mask), next = lane + 1;
  while (next < count && !(mask >> next & 1))
    next++;
  next = next < count ? next : first;

  EXPECT(lane, lane);
  EXPECT(mask, mask);
  // An NVIDIA GPU may run fewer lanes at once than took the branch.
  EXPECT(running,
         backend == OL_PLATFORM_BACKEND_CUDA ? (my->running & busy) | 1ULL << lane % 64 : busy);
  EXPECT(first_lane, first);
  EXPECT(is_first, lane == first);
  EXPECT(ballot, ballot);
  EXPECT(any_u32, same_low);
  EXPECT(any_u64, same);
  EXPECT(all_u32, same_low == mask ? mask : 0);
  EXPECT(all_u64, same == mask ? mask : 0);
  EXPECT(from_next, warp[next].u32.given);
  LANE_TYPES(CHECK_TYPE)
}

// Bit N of a team's pattern puts each item N modulo 64 in it. The first team has the first choice.
static void check_teams(uint64_t first, uint64_t second, uint64_t seed) {
  // Keys that are all the same, that differ in one half, and that differ in both.
  static const uint64_t key_bits[] = {0, 3, 1ULL << 40, 1ULL << 40 | 1};
  struct lane_record *records = allocate(OL_ALLOC_TYPE_HOST, ITEMS * sizeof *records);
  for (size_t keys = 0; keys < sizeof key_bits / sizeof *key_bits; keys++) {
    for (uint32_t i = 0; i < ITEMS; i++)
      records[i] = random_inputs(first >> i % 64 & 1 ? 1 : 2 * (second >> i % 64 & 1),
                                 key_bits[keys], &seed);
    run("call_lane_functions", (void *)&records, sizeof(void *), grid(1, ITEMS));
    uint32_t lanes = records->lanes;
    assert_in_range(lanes, 1, 64);
    assert_int_equal(INFO(uint32_t, olGetSymbolInfo, kernel("call_lane_functions"),
                          OL_SYMBOL_INFO_KERNEL_NUM_LANES),
                     lanes);
    for (uint32_t i = 0; i < ITEMS; i++) {
      uint32_t start = i - i % lanes;
      if (records[i].team)
        check_lane(&records[start], ITEMS - start < lanes ? ITEMS - start : lanes, i % lanes);
    }
  }
}

TEST(lane_functions_are_right_when_all_lanes_call) { check_teams(UINT64_MAX, 0, 1); }

TEST(lane_functions_are_right_under_a_divergent_branch) {
  static const uint64_t patterns[] = {0x00000001000007ff, 0xfffffff0fffffff0, 0x5555555555555555,
                                      0xff7fffffffffffff, 0x8000000000000001, 0x3c1900f2a6d0480e};
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
    check_teams(patterns[i], 0, i);
}

TEST(lane_functions_keep_two_masks_of_one_warp_apart) {
  check_teams(0x0000ffff0000ffff, UINT64_MAX, 1);
  check_teams(0x91c4207b0e58d312, 0x7fe3bd5ef7a97cdb, 2);
}

TEST(an_axis_beyond_the_three_has_one_item_and_one_group) {
  static const uint32_t expected[5][4] = {
      {0, 1, 0, 1}, {4, 5, 1, 2}, {2, 3, 3, 4}, {1, 2, 2, 3}, {0, 1, 0, 1}};
  struct {
    uint32_t *out;
    int first_axis;
  } arguments = {memset(allocate(OL_ALLOC_TYPE_HOST, sizeof expected), 9, sizeof expected), -1};
  run("record_axes", &arguments, sizeof arguments,
      (ol_kernel_launch_size_args_t){3, {2, 4, 3}, {5, 3, 2}, 0});
  assert_memory_equal(arguments.out, expected, sizeof expected);
}

TEST(a_pointer_is_known_to_be_local_or_private) {
  static const uint32_t expected[] = {0, 1, 2};
  uint32_t *out = memset(allocate(OL_ALLOC_TYPE_HOST, sizeof expected), 9, sizeof expected);
  run("classify_pointers", (void *)&out, sizeof out, grid(1, 1));
  assert_memory_equal(out, expected, sizeof expected);
}

TEST(an_exit_ends_only_its_own_item) {
  size_t size = sizeof(uint32_t[2][EXIT_ITEMS]);
  uint32_t *stages = memset(allocate(OL_ALLOC_TYPE_HOST, size), 0, size);
  run("exit_by_stages", (void *)&stages, sizeof stages, grid(1, EXIT_ITEMS));
  for (uint32_t i = 0; i < EXIT_ITEMS; i++) {
    assert_int_equal(stages[i], i % 4 < 2 ? i % 4 + 1 : 3);
    assert_int_equal(stages[EXIT_ITEMS + i], i % 4 < 2 ? 0 : 3);
  }
}
