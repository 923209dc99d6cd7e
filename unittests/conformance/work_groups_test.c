// What a launch promises: ids, local memory, barriers, arguments, globals and constructors.
#include "basic.h"
#include "kernels/work_groups.h"

#include <string.h>

static uint32_t *run(ol_symbol_handle_t symbol, ol_kernel_launch_size_args_t shape, size_t words) {
  uint32_t *out = allocate(OL_ALLOC_TYPE_HOST, words * sizeof *out);
  memset(out, 0, words * sizeof *out);
  OK(olLaunchKernel(queue, device, symbol, (void *)&out, sizeof out, &shape));
  OK(olSyncQueue(queue));
  return out;
}

TEST(every_item_of_a_3d_grid_knows_its_place) {
  enum { ITEMS = 5 * 3 * 2, GROUPS = 3 * 2 * 4 };
  const uint32_t *out =
      run(kernel("record_position"), (ol_kernel_launch_size_args_t){3, {3, 2, 4}, {5, 3, 2}, 0},
          GROUPS * ITEMS);
  for (uint32_t i = 0; i < GROUPS * ITEMS; i++) {
    uint32_t item = i % ITEMS, group = i / ITEMS;
    assert_int_equal(out[i], item % 5 | item / 5 % 3 << 4 | item / 15 << 8 | group % 3 << 12 |
                                 group / 3 % 2 << 16 | group / 6 << 20 | 4 << 24);
  }
}

TEST(static_and_dynamic_local_memory_are_apart_and_shared_by_a_group) {
  static const ol_dimensions_t sizes[] = {{1, 1, 1}, {67, 1, 1}, {16, 16, 4}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    uint32_t items = sizes[i].x * sizes[i].y * sizes[i].z;
    const uint32_t *out =
        run(kernel("exchange_locally"),
            (ol_kernel_launch_size_args_t){3, {2, 1, 1}, sizes[i], items * sizeof *out}, 2 * items);
    for (uint32_t id = 0; id < 2 * items; id++) {
      uint32_t item = id % items, first = id - item;
      assert_int_equal(out[id],
                       (first + items - 1 - item) << 16 | 2 * (first + (item + 1) % items));
    }
  }
}

TEST(a_barrier_in_a_loop_holds_each_round) {
  const uint32_t *sums = run(kernel("sum_group_ids"), grid(3, 256), 3);
  for (uint32_t group = 0; group < 3; group++)
    assert_int_equal(sums[group], 256 * 256 * group + 255 * 256 / 2);
}

TEST(scoped_atomics_work_on_local_and_global_memory) {
  assert_int_equal(*run(kernel("count_in_local_memory"), grid(9, 100), 1), 9 * (99 * 100 / 2));
}

TEST(arguments_are_a_c_struct_with_or_without_its_tail_padding) {
  uint64_t *out = allocate(OL_ALLOC_TYPE_HOST, 6 * sizeof *out);
  struct mixed_arguments arguments = {out, 200, {2.0, 7}, 60000, {{1, 2, 3}}, 0xfedcba98};
  const uint64_t expected[] = {200, 0x4000000000000000, 7, 60000, 0x030201, 0xfedcba98};
  size_t unpadded = offsetof(struct mixed_arguments, last) + sizeof arguments.last;
  assert_true(unpadded < sizeof arguments);
  for (size_t size = unpadded; size <= sizeof arguments; size += sizeof arguments - unpadded) {
    memset(out, 0, sizeof expected);
    launch(queue, "echo_mixed", &arguments, size);
    OK(olSyncQueue(queue));
    assert_memory_equal(out, expected, sizeof expected);
  }
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  FAILS(INVALID_ARGUMENT, "echo_mixed",
        olLaunchKernel(queue, device, kernel("echo_mixed"), &arguments, unpadded - 1, &shape));
}

TEST(lane_functions_agree_with_the_width_of_a_warp) {
  const uint32_t *passed = run(kernel("check_lanes"), grid(1, 128), 128);
  for (size_t i = 0; i < 128; i++)
    assert_int_equal(passed[i], 0x3f);
}

TEST(kernels_may_have_the_names_of_library_functions) {
  assert_int_equal(*run(kernel("read"), grid(1, 1), 1), 1);
  assert_int_equal(*run(kernel("write"), grid(1, 1), 1), 2);
}

TEST(each_load_has_its_own_statics_of_templates_and_inline_functions) {
  ol_program_handle_t programs[] = {load_kernels(device), load_kernels(device)};
  for (uint32_t launches = 1; launches <= 2; launches++)
    for (size_t i = 0; i < 2; i++) {
      const uint32_t *counts =
          run(symbol_of(programs[i], "count_launches", OL_SYMBOL_KIND_KERNEL), grid(1, 1), 4);
      assert_memory_equal(counts, ((uint32_t[]){launches, launches, launches}), 3 * sizeof *counts);
    }
  OK(olDestroyProgram(programs[0]));
  OK(olDestroyProgram(programs[1]));
}

TEST(constructors_and_destructors_run_once_by_priority) {
  ol_program_handle_t program = load_kernels(device);
  uint32_t *out = run(symbol_of(program, "count_launches", OL_SYMBOL_KIND_KERNEL), grid(1, 1), 4);
  assert_int_equal(out[3], 123);
  *out = 0;
  void *variable = INFO(void *, olGetSymbolInfo,
                        symbol_of(program, "destruction_order", OL_SYMBOL_KIND_GLOBAL_VARIABLE),
                        OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS);
  OK(olMemcpy(NULL, variable, device, (void *)&out, host, sizeof out));
  OK(olDestroyProgram(program));
  assert_int_equal(*out, 123);
}

TEST(a_trap_on_the_host_names_its_kernel_and_item_and_the_device_goes_on) {
  if (backend != OL_PLATFORM_BACKEND_HOST)
    SKIP("a trap ends the use of a GPU");
  ol_kernel_launch_size_args_t shape = {3, {4, 3, 1}, {8, 2, 1}, 0};
  uint32_t which = (2 * 4 + 1) * 16 + 8 + 5;
  OK(olLaunchKernel(queue, device, kernel("trap_at"), &which, sizeof which, &shape));
  FAILS(BACKEND_FAILURE, "kernel 'trap_at' trapped in group (1, 2, 0), item (5, 1, 0)",
        olSyncQueue(queue));
  assert_int_equal(*run(kernel("write"), grid(1, 1), 1), 2);
}

TEST(a_host_kernel_runs_on_every_compute_unit_at_once) {
  if (backend != OL_PLATFORM_BACKEND_HOST)
    SKIP("a GPU does not promise to run groups at the same time");
  uint32_t units = INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS);
  assert_int_equal(*run(kernel("meet_all_groups"), grid(units, 1), 1), units);
}
