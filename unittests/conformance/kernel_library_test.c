// What kernels may use on every device: strings, atomics, _Float16 and C++; and finding kernels.
#include "kernel_library.h"

#include "harness.h"

#include <string.h>

static void run(const char *name, const void *arguments, size_t size, uint32_t groups,
                uint32_t items) {
  ol_kernel_launch_size_args_t shape = grid(groups, items);
  OK(olLaunchKernel(queue, device, kernel(name), arguments, size, &shape));
  OK(olSyncQueue(queue));
}

TEST(atomics_lose_no_update) {
  enum { GROUPS = 6, ITEMS = 96, COUNT = GROUPS * ITEMS, INDEX_SUM = COUNT * (COUNT - 1) / 2 };
  struct atomic_totals totals = {0}, *on_device = allocate(OL_ALLOC_TYPE_DEVICE, sizeof totals);
  OK(olMemcpy(queue, on_device, device, &totals, host, sizeof totals));
  run("update_atomically", (void *)&on_device, sizeof(void *), GROUPS, ITEMS);
  OK(olMemcpy(NULL, &totals, host, on_device, device, sizeof totals));

  assert_int_equal(totals.narrow_sum, INDEX_SUM);
  assert_int_equal(totals.wide_sum, (uint64_t)INDEX_SUM << 31);
  assert_true(totals.float_sum == COUNT * 0.5F);
  assert_true(totals.double_sum == INDEX_SUM * -0.25);
  assert_int_equal(totals.wide_maximum, (uint64_t)(COUNT - 1) << 32);
  assert_int_equal(totals.minimum, 1 - COUNT);
  assert_int_equal(totals.bits, UINT32_MAX);
  assert_int_equal(totals.swapped, 3 * COUNT);
  assert_int_equal(totals.from_local, 2 * COUNT);
  for (size_t i = 0; i < 4; i++) {
    assert_int_equal(totals.half_words[i % 2], COUNT / 2);
    assert_int_equal(totals.bytes[i], COUNT / 4);
  }
}

TEST(float16_rounds_to_eleven_bits) {
  // 47 * 47 is 2209, which rounds to the even 2208; 2255 rounds to 2256. 300 * 300 overflows.
  const float inputs[] = {0, 1.5F, -3, 47, 300};
  const float expected[] = {0, 0.9375F, 1.5F, 564, __builtin_inff()};
  float *values = memcpy(allocate(OL_ALLOC_TYPE_HOST, sizeof inputs), inputs, sizeof inputs);
  run("compute_in_half", (void *)&values, sizeof values, 1, sizeof inputs / sizeof *inputs);
  assert_memory_equal(values, expected, sizeof expected);
}

TEST(string_functions_work_in_kernels) {
  static const char expected_text[] = "ooffloadoadof\0ad\0\0offload\0..";
  static const int expected[] = {7, 1, 4, 3, 6, 1, 1, 1};
  struct {
    char *text, *out;
    int *results;
  } arguments = {memcpy(allocate(OL_ALLOC_TYPE_HOST, 8), "offload", 8),
                 allocate(OL_ALLOC_TYPE_HOST, 64), allocate(OL_ALLOC_TYPE_HOST, sizeof expected)};
  run("use_strings", &arguments, sizeof arguments, 1, 1);
  assert_memory_equal(arguments.out, expected_text, sizeof expected_text - 1);
  assert_memory_equal(arguments.results, expected, sizeof expected);
}

TEST(templates_classes_lambdas_and_constexpr_work_in_kernels) {
  static const double expected[] = {120, 14, 2, 3, 254};
  struct {
    double *results;
    int32_t two;
  } arguments = {allocate(OL_ALLOC_TYPE_HOST, sizeof expected), 2};
  run("use_cxx", &arguments, sizeof arguments, 1, 1);
  assert_memory_equal(arguments.results, expected, sizeof expected);
}

struct search {
  const char *name;
  ol_symbol_handle_t found;
  size_t internal;
};

static bool visit_symbol(ol_symbol_handle_t symbol, void *argument) {
  struct search *search = argument;
  char name[256] = "";
  if (olGetSymbolInfo(symbol, OL_SYMBOL_INFO_NAME, sizeof name, name) == OL_SUCCESS &&
      strcmp(name, search->name) == 0)
    search->found = symbol;
  search->internal += !*name || strncmp(name, "__", 2) == 0 || strpbrk(name, ".$");
  return true;
}

TEST(a_program_lists_its_kernels_with_their_needs) {
  ol_program_handle_t program = load_kernels(device);
  struct search all = {.name = "update_atomically"}, other = {.name = "use_cxx"};
  OK(olIterateProgramSymbols(program, OL_SYMBOL_KIND_KERNEL, visit_symbol, &all));
  assert_int_equal(all.internal, 0);
  ol_symbol_handle_t by_name = NULL;
  OK(olGetSymbol(program, all.name, OL_SYMBOL_KIND_KERNEL, &by_name));
  assert_ptr_equal(all.found, by_name);
  assert_in_range(INFO(size_t, olGetSymbolInfo, by_name, OL_SYMBOL_INFO_KERNEL_LOCAL_MEM_SIZE),
                  sizeof(uint32_t), 64);
  assert_in_range(
      INFO(uint32_t, olGetSymbolInfo, by_name, OL_SYMBOL_INFO_KERNEL_MAX_WORK_GROUP_SIZE), 96,
      1024);

  OK(olIterateProgramSymbols(program, OL_SYMBOL_KIND_KERNEL, visit_symbol, &other));
  assert_int_equal(INFO(size_t, olGetSymbolInfo, other.found, OL_SYMBOL_INFO_KERNEL_ARGUMENT_SIZE),
                   sizeof(double *) + sizeof(int32_t));
  assert_int_equal(INFO(size_t, olGetSymbolInfo, other.found, OL_SYMBOL_INFO_KERNEL_LOCAL_MEM_SIZE),
                   0);
  OK(olDestroyProgram(program));
}

static bool count_and_stop(ol_symbol_handle_t symbol, void *count) {
  (void)symbol;
  ++*(size_t *)count;
  return false;
}

TEST(listing_symbols_stops_when_asked) {
  ol_program_handle_t program = load_kernels(device);
  size_t count = 0;
  OK(olIterateProgramSymbols(program, OL_SYMBOL_KIND_KERNEL, count_and_stop, &count));
  assert_int_equal(count, 1);
  OK(olDestroyProgram(program));
}

TEST(a_program_lists_the_users_variables_only) {
  ol_program_handle_t program = load_kernels(device);
  struct search search = {.name = "listed_variable"};
  OK(olIterateProgramSymbols(program, OL_SYMBOL_KIND_GLOBAL_VARIABLE, visit_symbol, &search));
  assert_int_equal(search.internal, 0);
  assert_int_equal(INFO(size_t, olGetSymbolInfo, search.found, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE),
                   3 * sizeof(uint32_t));
  OK(olDestroyProgram(program));
}
