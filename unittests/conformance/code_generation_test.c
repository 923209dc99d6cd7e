// Ordinary kernels that need offramp-cc to work around a back end or a vendor's compiler.
#include "code_generation.h"

#include "harness.h"

static void run(const char *name, const void *arguments, size_t size, uint32_t items) {
  ol_kernel_launch_size_args_t shape = grid(1, items);
  OK(olLaunchKernel(queue, device, kernel(name), arguments, size, &shape));
  OK(olSyncQueue(queue));
}

// Memory is little-endian, so a narrow store holds the first bytes of the value.
#define ASSERT_LOW_BYTES(member, value)                                                            \
  assert_memory_equal((const char *)out + offsetof(struct narrow_stores, member), &(value),        \
                      sizeof out->member)

TEST(narrow_stores_of_floating_point_values_keep_their_bits) {
  enum { ITEMS = 64 };
  struct {
    struct narrow_stores *out;
    double *in;
  } arguments = {allocate(OL_ALLOC_TYPE_HOST, ITEMS * sizeof *arguments.out),
                 allocate(OL_ALLOC_TYPE_HOST, ITEMS * sizeof *arguments.in)};
  for (int i = 0; i < ITEMS; i++)
    arguments.in[i] = i + 0.37;
  run("store_narrowly", &arguments, sizeof arguments, ITEMS);

  for (int i = 0; i < ITEMS; i++) {
    const struct narrow_stores *out = &arguments.out[i];
    double wide = (i & 1 ? 1 : -1) * arguments.in[i] / 3;
    float single = (float)arguments.in[i] / 7;
    half_float half = (half_float)(i + 0.75);
    ASSERT_LOW_BYTES(copied, wide);
    ASSERT_LOW_BYTES(packed.wide, wide);
    ASSERT_LOW_BYTES(word_of_wide, wide);
    ASSERT_LOW_BYTES(half_of_wide, wide);
    ASSERT_LOW_BYTES(byte_of_wide, wide);
    ASSERT_LOW_BYTES(packed.single, single);
    ASSERT_LOW_BYTES(half_of_single, single);
    ASSERT_LOW_BYTES(byte_of_single, single);
    ASSERT_LOW_BYTES(packed.half, half);
    ASSERT_LOW_BYTES(byte_of_half, half);
  }
}

TEST(packed_and_aligned_arguments_lie_as_in_a_c_struct) {
  static const int64_t expected[ODD_ARGUMENT_VALUES] = {1, 2, 3,  4,  -5, 6,  7,
                                                        8, 9, 10, 11, 12, 13, 64};
  int64_t *out = allocate(OL_ALLOC_TYPE_HOST, sizeof expected);
  struct { // NOLINT(clang-analyzer-optin.performance.Padding): the padding is what is tested
    char a;
    struct packed_word word;
    struct packed_pair pair;
    loose_integer loose;
    char b;
    strict_integer strict;
    huge_integer huge;
    char c;
    struct cache_line line;
    char d;
    int64_t *out;
  } arguments = {1, {2}, {3, 4}, -5, 6, 7, ((huge_integer)9 << 64) + 8, 10, {11, 12}, 13, out};
  run("take_odd_arguments", &arguments, sizeof arguments, 1);
  assert_memory_equal(out, expected, sizeof expected);
}

TEST(aligned_typedef_arguments_lie_as_in_a_c_struct) {
  static const int64_t expected[] = {1, 2, 3, 4, 5, 6, 7};
  int64_t *out = allocate(OL_ALLOC_TYPE_HOST, sizeof expected);
  struct { // NOLINT(clang-analyzer-optin.performance.Padding): the padding is what is tested
    int64_t *out;
    strict_pair strict;
    char a;
    strict_word word;
    char b;
    loose_pair loose;
  } arguments = {out, {1, 2}, 3, {4}, 5, {6, 7}};
  run("take_aligned_typedefs", &arguments, sizeof arguments, 1);
  assert_memory_equal(out, expected, sizeof expected);
}

TEST(wide_and_odd_integer_arguments_lie_as_in_a_c_struct) {
  static const int64_t expected[] = {-2, 3, -4, 5, 6, 7};
  int64_t *out = allocate(OL_ALLOC_TYPE_HOST, sizeof expected);
  // The psABI lays out _BitInt(100) as two words, and _BitInt(24) as an int.
  struct { // NOLINT(clang-analyzer-optin.performance.Padding): the padding is what is tested
    int64_t *out, wide[2];
    char a;
    int32_t narrow;
    huge_integer huge;
    int64_t b;
    huge_integer last;
  } arguments = {out, {1, -2}, 3, -4, 5, 6, 7};
  run("take_odd_integers", &arguments, sizeof arguments, 1);
  assert_memory_equal(out, expected, sizeof expected);
}

TEST(arrays_of_dynamic_size_are_each_items_own_and_are_freed_on_return) {
  // More rounds than the stack has room for, if the arrays stayed.
  enum { ITEMS = 70, ROUNDS = 200 };
  struct {
    uint32_t *out, rounds;
  } arguments = {allocate(OL_ALLOC_TYPE_HOST, ITEMS * sizeof(uint32_t)), ROUNDS};
  run("use_dynamic_arrays", &arguments, sizeof arguments, ITEMS);
  for (uint32_t item = 0; item < ITEMS; item++) {
    uint32_t sum = 0;
    for (uint32_t count = 1 + item % 8; count <= 1 + item % 8 + item % 3; count++)
      sum += count * (count + 1) / 2;
    assert_int_equal(arguments.out[item], ROUNDS * sum);
  }
}
