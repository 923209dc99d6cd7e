// What the plugin adds to a launch: hidden arguments, a stack, constructors and destructors.
#include "basic.h"

static ol_program_handle_t load_probes(void) {
  size_t size = 0;
  const void *file = read_test_file("offramp-amdgpu-tests.bin", &size);
  ol_program_handle_t program = NULL;
  OK(olCreateProgram(device, file, size, &program));
  return program;
}

static void *variable(ol_program_handle_t program, const char *name) {
  return INFO(void *, olGetSymbolInfo, symbol_of(program, name, OL_SYMBOL_KIND_GLOBAL_VARIABLE),
              OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS);
}

TEST(hidden_arguments_describe_the_grid_and_are_otherwise_zero) {
  ol_program_handle_t program = load_probes();
  struct {
    uint8_t misalign;
    uint32_t *report;
  } arguments = {5, allocate(OL_ALLOC_TYPE_HOST, 33 * sizeof(uint32_t))};
  ol_kernel_launch_size_args_t shape = {3, {2, 3, 4}, {5, 6, 7}, 0};
  OK(olLaunchKernel(NULL, device, symbol_of(program, "report_hidden", OL_SYMBOL_KIND_KERNEL),
                    &arguments, sizeof arguments, &shape));
  // Block counts, 16-bit group sizes, and the number of dimensions.
  const uint32_t expected[33] = {2, 3, 4, 6 << 16 | 5, 7, [16] = 3, [32] = 5};
  assert_memory_equal(arguments.report, expected, sizeof expected);
  OK(olDestroyProgram(program));
}

TEST(the_stack_limit_makes_room_for_deep_recursion) {
  enum { ITEMS = 4 };
  ol_program_handle_t program = load_probes();
  size_t usual;
  OK(olGetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, &usual));
  FAILS(INVALID_SIZE, "stack", olSetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, 1 << 20));
  struct {
    uint32_t *sums;
    uint32_t depth;
  } arguments = {allocate(OL_ALLOC_TYPE_HOST, ITEMS * sizeof(uint32_t)), 0};
  // A frame has over 256 bytes, so the second depth overflows the usual stack.
  for (size_t scale = 1; scale <= 3; scale += 2) {
    OK(olSetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, scale * usual));
    arguments.depth = (uint32_t)(scale * usual / 400);
    ol_kernel_launch_size_args_t shape = grid(1, ITEMS);
    OK(olLaunchKernel(NULL, device, symbol_of(program, "recurse", OL_SYMBOL_KIND_KERNEL),
                      &arguments, sizeof arguments, &shape));
    for (uint32_t i = 0; i < ITEMS; i++) {
      uint32_t depth = arguments.depth + i % 2;
      assert_int_equal(arguments.sums[i], depth * (depth + 1) / 2);
    }
  }
  OK(olSetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, usual));
  OK(olDestroyProgram(program));
}

TEST(constructors_and_destructors_run_but_are_not_kernels) {
  uint32_t *epitaph = new_word(OL_ALLOC_TYPE_HOST, 0);
  ol_program_handle_t program = load_probes();
  ol_symbol_handle_t symbol;
  FAILS(NOT_FOUND, "no kernel",
        olGetSymbol(program, "amdgcn.device.init", OL_SYMBOL_KIND_KERNEL, &symbol));
  FAILS(NOT_FOUND, "no variable",
        olGetSymbol(program, "recurse.kd", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
  assert_int_equal(read_word(variable(program, "constructed")), 72);
  OK(olMemcpy(NULL, variable(program, "epitaph"), device, (void *)&epitaph, host, sizeof epitaph));
  OK(olDestroyProgram(program));
  assert_int_equal(*epitaph, 72);
}

TEST(the_best_group_size_fills_a_compute_unit) {
  size_t items = 0;
  uint32_t most = INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE);
  uint64_t local =
      INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE);
  // Only one such group has room, so it should be as large as can be.
  OK(olCalculateOptimalOccupancy(device, kernel("multiply_add"), local, &items));
  assert_int_equal(items, most);
}
