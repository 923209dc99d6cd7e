// A source means the same on every device: templates, local memory, the C++ library and types.
#include "language.h"

#include "harness.h"

enum { ITEMS = 64 };

static void run(const char *name, const void *arguments, size_t size) {
  ol_kernel_launch_size_args_t shape = grid(1, ITEMS);
  OK(olLaunchKernel(queue, device, kernel(name), arguments, size, &shape));
  OK(olSyncQueue(queue));
}

static int32_t *item_numbers(void) {
  int32_t *values = allocate(OL_ALLOC_TYPE_HOST, ITEMS * sizeof *values);
  for (int32_t i = 0; i < ITEMS; i++)
    values[i] = i;
  return values;
}

TEST(each_instance_of_a_template_is_a_kernel_under_its_mangled_name) {
  struct {
    int32_t *values;
    char sign;
    struct small_offset offset;
  } small = {item_numbers(), -1, {{1, 2, 300}}};
  struct {
    int32_t *values;
    char sign;
    struct large_offset offset;
    uint8_t byte;
    double real;
  } large = {item_numbers(), 1, {{1, 2, 5000}}, 200, 70000};
  run("_Z6mirrorILi2E12small_offsetJEEvPicT0_DpT1_", &small, sizeof small);
  run("_Z6mirrorILi3E12large_offsetJhdEEvPicT0_DpT1_", &large, sizeof large);
  for (int32_t i = 0; i < ITEMS; i++) {
    assert_int_equal(small.values[i], -2 * (63 - i) - 300);
    assert_int_equal(large.values[i], 3 * (63 - i) + 75200);
  }
}

TEST(addresses_in_local_memory_convert_to_plain_ones) {
  int32_t *values = item_numbers();
  run("convert_local_pointers", (void *)&values, sizeof values);
  for (int32_t i = 0; i < ITEMS; i++)
    assert_int_equal(values[i], i + 1000 * (63 - i));
}

TEST(the_fast_integer_types_are_the_hosts) {
  struct fast_numbers *out = allocate(OL_ALLOC_TYPE_HOST, sizeof *out);
  *out = (struct fast_numbers){0};
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(NULL, device, kernel("fill_fast_numbers"), (void *)&out, sizeof(void *),
                    &shape));
  assert_int_equal(out->tiny, UINT_FAST8_MAX);
  assert_int_equal(out->small, INT_FAST16_MIN);
  assert_int_equal(out->medium, UINT_FAST32_MAX);
  assert_int_equal(out->last, sizeof *out);
}

TEST(the_listed_cxx_headers_work) {
  int *words = allocate(OL_ALLOC_TYPE_HOST, 4 * sizeof *words);
  words[0] = 2;
  words[1] = -1;
  words[2] = words[3] = 0;
  run("use_cxx_headers", (void *)&words, sizeof words);
  assert_int_equal(words[1], 0); // or a line of kernels/cxx_headers.cpp
  assert_int_equal(words[2], ITEMS);
  assert_int_equal(words[3], ITEMS);
}
