// Images in each of NVIDIA's formats, and kernels that only a real GPU runs.
#include "base/macros.h"
#include "helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void run(ol_program_handle_t program, const char *name, const void *arguments, size_t size,
                ol_kernel_launch_size_args_t shape) {
  OK(olLaunchKernel(queue, device, kernel_of(program, name), arguments, size, &shape));
  OK(olSyncQueue(queue));
}

static void check_kernels(ol_program_handle_t program) {
  struct {
    uint32_t *target;
    uint8_t value;
  } arguments = {new_word(OL_ALLOC_TYPE_HOST, 0), 5};
  run(program, "store_byte", &arguments, sizeof arguments, grid(1, 1));
  assert_int_equal(*arguments.target, 5);
  arguments.value = 6;
  run(program, "store_byte", &arguments, 9, grid(1, 1));
  assert_int_equal(*arguments.target, 6);
  assert_int_equal(symbol_count(program, OL_SYMBOL_KIND_KERNEL), 5);
}

static void check_format(const char *format) {
  ol_program_handle_t program = load_image(format);
  uint32_t *destructed = new_word(OL_ALLOC_TYPE_HOST, 0);
  assert_int_equal(read_word((uint32_t *)variable_of(program, "table") + 2), 9);
  assert_int_equal(symbol_count(program, OL_SYMBOL_KIND_GLOBAL_VARIABLE), 3);
  if (!is_stand_in()) {
    check_kernels(program);
    assert_int_equal(read_word(variable_of(program, "constructed")), 123);
  }
  OK(olMemcpy(NULL, variable_of(program, "destructed"), device, (void *)&destructed, host,
              sizeof destructed));
  OK(olDestroyProgram(program));
  while (!is_stand_in() && __atomic_load_n(destructed, __ATOMIC_ACQUIRE) < 10)
    OK(olSyncQueue(queue)); // other tests' work may put it off
  assert_int_equal(*destructed, is_stand_in() ? 0 : 12);
}

CUDA_TEST(ptx_loads_and_runs) { check_format("ptx"); }
CUDA_TEST(cubin_loads_and_runs) { check_format("sm_90.cubin"); }
CUDA_TEST(cubin_for_one_gpu_loads_and_runs) { check_format("sm_90a.cubin"); }
CUDA_TEST(fatbin_loads_and_runs) { check_format("fatbin"); }

CUDA_TEST(compressed_fatbin_loads_and_runs) {
  need_real_gpu("unpack a fatbin");
  ol_program_handle_t program = load_image("compressed.fatbin");
  check_kernels(program);
  assert_int_equal(read_word(variable_of(program, "table")), 7);
  FAILS(UNSUPPORTED, "compressed",
        count_symbols(program, OL_SYMBOL_KIND_GLOBAL_VARIABLE, &(size_t){0}));
  OK(olDestroyProgram(program));
}

CUDA_TEST(compilers_log_is_in_the_error) {
  static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                            ".visible .entry broken() { nonsense; }";
  ol_program_handle_t program;
  FAILS(COMPILE_FAILURE, "nonsense", olCreateProgram(device, ptx, strlen(ptx), &program));
}

CUDA_TEST(kernel_can_have_all_local_memory) {
  need_real_gpu("run this kernel");
  ol_program_handle_t program = load_image("ptx");
  uint64_t size = INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE),
           sum = 0;
  struct {
    uint64_t *sum;
    uint32_t count;
  } arguments = {allocate(OL_ALLOC_TYPE_DEVICE, sizeof sum), (uint32_t)(size / 4)};
  size_t items = 0;
  OK(olCalculateOptimalOccupancy(device, kernel_of(program, "sum_local_memory"), size, &items));
  assert_in_range(items, 32, 1024);
  ol_kernel_launch_size_args_t shape = grid(1, (uint32_t)items);
  shape.DynSharedMemory = size;
  OK(olMemFill(queue, arguments.sum, sizeof sum, &sum, sizeof sum));
  run(program, "sum_local_memory", &arguments, sizeof arguments, shape);
  OK(olMemcpy(NULL, &sum, host, arguments.sum, device, sizeof sum));
  assert_int_equal(sum, (uint64_t)arguments.count * (arguments.count - 1) / 2);
  OK(olDestroyProgram(program));
}

static void say(void *text) { puts(text); }

static void print_between_lines(void) {
  ol_program_handle_t program = load_image("ptx");
  run(program, "print_greeting", NULL, 0, grid(1, 1));
  puts("after the sync");
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(queue, device, kernel_of(program, "print_greeting"), NULL, 0, &shape));
  OK(olSyncEvent(new_event(queue)));
  puts("after the event");

  OK(olLaunchKernel(queue, device, kernel_of(program, "print_greeting"), NULL, 0, &shape));
  ol_event_handle_t event = new_event(queue);
  while (!INFO(bool, olGetEventInfo, event, OL_EVENT_INFO_IS_COMPLETE))
    continue;
  puts("after the event's query");
  OK(olLaunchKernel(queue, device, kernel_of(program, "print_greeting"), NULL, 0, &shape));
  for (bool is_done = false; !is_done;)
    OK(olQueryQueue(queue, &is_done));
  puts("after the queue's query");
  OK(olLaunchKernel(queue, device, kernel_of(program, "print_greeting"), NULL, 0, &shape));
  OK(olLaunchHostFunction(queue, say, "in the host function"));
  OK(olSyncQueue(queue));
}

CUDA_TEST(drivers_printf_is_written_out_before_work_counts_as_done) {
#define HELLO "hello from the GPU\n"
  const char *output = IN_NEW_PROCESS("", print_between_lines);
  if (!strstr(output, HELLO "after the sync\n" HELLO "after the event\n" HELLO
                            "after the event's query\n" HELLO "after the queue's query\n" HELLO
                            "in the host function\n"))
    fail_msg("%s", output);
}

// Nothing tells whether the driver has output, so each query has to have it written.
CUDA_TEST(work_that_a_sync_has_seen_end_is_done_though_the_driver_may_print) {
  ol_program_handle_t program = load_image("ptx");
  ol_queue_handle_t other = new_queue(device, 0);
  for (int i = 0; i < 20; i++) {
    uint32_t *flag = keep_busy(queue);
    ol_event_handle_t event = new_event(queue);
    OK(olWaitEvents(other, &event, 1));
    set_flag(flag);
    OK(olSyncQueue(other));
    bool is_done = false;
    if (i % 2)
      is_done = INFO(bool, olGetEventInfo, event, OL_EVENT_INFO_IS_COMPLETE);
    else
      OK(olQueryQueue(queue, &is_done));
    assert_true(is_done);
    OK(olDestroyEvent(event));
  }
  OK(olDestroyQueue(other));
  OK(olDestroyProgram(program));
}

static void size_printf_buffer(void) {
  static const size_t wishes[] = {0, 4097, 1 << 20}, sizes[] = {4096, 8192, 1 << 20};
  size_t size = 0;
  for (size_t i = 0; i < COUNT_OF(wishes); i++) {
    OK(olSetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, wishes[i]));
    FAILS(INVALID_SIZE, "printf buffer",
          olSetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, SIZE_MAX));
    OK(olGetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, &size));
    assert_int_equal(size, sizes[i]);
  }
  kernel("print_greeting");
  OK(olSetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, size));
}

CUDA_TEST(the_printf_buffer_s_size_is_a_power_of_two_within_bounds) {
  IN_NEW_PROCESS("", size_printf_buffer);
}

static void check_required_size(ol_program_handle_t program, ol_dimensions_t required,
                                const char *text) {
  ol_symbol_handle_t symbol = kernel_of(program, "do_nothing");
  size_t items = 0;
  OK(olCalculateOptimalOccupancy(device, symbol, 0, &items));
  assert_int_equal(items, required.x * required.y * required.z);
  ol_kernel_launch_size_args_t shape = {3, {1, 1, 1}, required, 0};
  OK(olLaunchKernel(NULL, device, symbol, NULL, 0, &shape));
  shape.GroupSize = (ol_dimensions_t){required.z, required.y, required.x};
  FAILS(INVALID_SIZE, text, olLaunchKernel(queue, device, symbol, NULL, 0, &shape));
  // Its neighbour requires nothing.
  OK(olLaunchKernel(NULL, device, kernel_of(program, "trap_if"), &(uint32_t){0}, 4, &shape));
  OK(olDestroyProgram(program));
}

CUDA_TEST(ptx_runs_only_with_the_group_size_that_it_requires) {
  static const struct {
    const char *directives, *text;
    ol_dimensions_t size;
  } cases[] = {
      {".reqntid 64", "'do_nothing' requires 64 x 1 x 1", {64, 1, 1}},
      {".maxnreg 32 .reqntid 0x20, 010 .minnctapersm 1", "requires 32 x 8 x 1", {32, 8, 1}},
      {".pragma \"nounroll\"; .reqntid 0b100U,\r\n2, /* z */ 3", "requires 4 x 2 x 3", {4, 2, 3}},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char ptx[512];
    int length = snprintf(ptx, sizeof ptx,
                          ".version 7.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry trap_if(.param .u32 p) { ret; }\n"
                          ".visible .entry do_nothing() %s { ret; }\n",
                          cases[i].directives);
    ol_program_handle_t program;
    OK(olCreateProgram(device, ptx, (size_t)length, &program));
    check_required_size(program, cases[i].size, cases[i].text);
  }
}

CUDA_TEST(a_cubin_runs_only_with_the_group_size_that_it_requires) {
  check_required_size(load_image("sm_90.required.cubin"), (ol_dimensions_t){16, 2, 3},
                      "'do_nothing' requires 16 x 2 x 3");
}
