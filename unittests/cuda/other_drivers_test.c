// Older drivers, and what cuda.h allows a driver to do. The stand-in plays each of them.
#include "base/macros.h"
#include "helpers.h"

#include <stdio.h>
#include <string.h>

static size_t argument_size(ol_symbol_handle_t of) {
  return INFO(size_t, olGetSymbolInfo, of, OL_SYMBOL_INFO_KERNEL_ARGUMENT_SIZE);
}

static void check_padding(const char *format) {
  ol_program_handle_t program = load_image(format);
  ol_symbol_handle_t store = kernel_of(program, "store_byte");
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  struct {
    uint32_t *target;
    uint8_t value;
  } arguments = {new_word(OL_ALLOC_TYPE_HOST, 0), 5};
  OK(olLaunchKernel(NULL, device, store, &arguments, sizeof arguments, &shape));
  assert_int_equal(*arguments.target, 5);
  OK(olLaunchKernel(NULL, device, store, &arguments, 9, &shape));
  FAILS(INVALID_ARGUMENT, "takes 9 bytes",
        olLaunchKernel(NULL, device, store, &arguments, 8, &shape));
  OK(olDestroyProgram(program));
}

static void run_without_newer_features(void) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 4);
  step(NULL, word, 10, 2);
  assert_int_equal(*word, 42);
  char *text = allocate(OL_ALLOC_TYPE_MANAGED, 6);
  OK(olMemFill(NULL, text, 3, "abc", 6));
  assert_memory_equal(text, "abcabc", 6);
  check_padding("ptx");
  FAILS(UNSUPPORTED, "cannot be split",
        olPartitionDevice(device, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, 8},
                          1, 0, NULL, NULL));
}

static void use_an_old_driver(void) {
  run_without_newer_features();
  FAILS(UNSUPPORTED, "12.8", olGetDeviceInfo(device, OL_DEVICE_INFO_DEVICE_ID, 4, &(uint32_t){0}));
}

CUDA_TEST(old_driver_runs_kernels_without_the_newer_features) {
  need_stand_in();
  IN_NEW_PROCESS("CUDA_STAND_IN_VERSION=11040", use_an_old_driver);
}

CUDA_TEST(new_driver_may_lack_the_optional_functions) {
  need_stand_in();
  IN_NEW_PROCESS("CUDA_STAND_IN_QUIRK=few-functions", run_without_newer_features);
}

static void load_newer_cubins(void) {
  size_t size;
  ol_program_handle_t program;
  const void *cubin = read_image("sm_90.cubin", &size);
  FAILS(INVALID_BINARY, "but the NVIDIA driver is for CUDA 11",
        olCreateProgram(device, cubin, size, &program));
  check_padding("fatbin");
}

CUDA_TEST(cubin_of_a_later_release_than_the_driver_gives_way_to_ptx) {
  need_stand_in();
  read_image("fatbin", &(size_t){0});
  IN_NEW_PROCESS("CUDA_STAND_IN_VERSION=11080", load_newer_cubins);
}

static void measure_a_cubin(void) { check_padding("sm_90.cubin"); }

CUDA_TEST(cubin_tells_the_size_of_arguments_if_the_driver_cannot) {
  need_stand_in();
  read_image("sm_90.cubin", &(size_t){0});
  IN_NEW_PROCESS("CUDA_STAND_IN_QUIRK=few-functions", measure_a_cubin);
}

static void describe_a_cubin(void) {
  ol_program_handle_t program = load_image("sm_90.cubin");
  ol_symbol_handle_t store = kernel_of(program, "store_byte");
  ol_symbol_info_t count = OL_SYMBOL_INFO_KERNEL_NUM_PARAMETERS;
  assert_int_equal(INFO(size_t, olGetSymbolInfo, kernel_of(program, "print_greeting"), count), 0);
  assert_int_equal(INFO(size_t, olGetSymbolInfo, store, count), 2);
  size_t offset, size;
  OK(olGetKernelParameterInfo(store, 1, OL_KERNEL_PARAMETER_INFO_OFFSET, sizeof offset, &offset));
  OK(olGetKernelParameterInfo(store, 1, OL_KERNEL_PARAMETER_INFO_SIZE, sizeof size, &size));
  assert_int_equal(offset, 8);
  assert_int_equal(size, 1);
  OK(olDestroyProgram(program));
}

CUDA_TEST(the_driver_tells_a_cubins_parameters) { describe_a_cubin(); }

CUDA_TEST(a_cubin_tells_its_parameters_if_the_driver_cannot) {
  need_stand_in();
  read_image("sm_90.cubin", &(size_t){0});
  IN_NEW_PROCESS("CUDA_STAND_IN_QUIRK=few-functions", describe_a_cubin);
}

// The sizes are those that ptxas gives. One that is not known shows as 0.
static void measure_ptx(void) {
  static const struct {
    const char *parameters;
    size_t size;
  } cases[] = {
      {"", 0},
      {"()", 0},
      {"(.param .u64 a, /* , */ .param .u8 b)", 9},
      {"(.param .u8 a, .param .u64 .ptr .global .align 32 b, .param .f32 c)", 20},
      {"(.param .u8 a, .param .align 16 .b8 b[20])", 36},
      {"(.param .u8 a, .param .u16 b[3])", 8},
      {"(.param .u8 a, .param .align 1 .u32 b)", 8},
      {"(.param .u8 a, .param .align 64 .b8 b[64])", 0},
      {"(.param .u8 a, .param .b8 b[0x10])", 0},
      {"(.param .u8 a, .param .texref b)", 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char ptx[256];
    int length = snprintf(ptx, sizeof ptx,
                          ".version 7.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry do_nothing%s { ret; }",
                          cases[i].parameters);
    ol_program_handle_t program;
    OK(olCreateProgram(device, ptx, (size_t)length, &program));
    if (argument_size(kernel_of(program, "do_nothing")) != cases[i].size)
      fail_msg("%s", cases[i].parameters);
  }
}

CUDA_TEST(ptx_tells_the_size_of_arguments_if_the_driver_cannot) {
  need_stand_in();
  IN_NEW_PROCESS("CUDA_STAND_IN_VERSION=12020", measure_ptx);
}

static void use_write_combined_memory(void) {
  uint32_t *word = NULL;
  ol_usm_desc_t desc = {sizeof desc, .DeviceFlags = OL_USM_DEVICE_MEM_FLAG_WRITE_COMBINED};
  OK(olUSMHostAlloc(default_context(device), &desc, NULL, sizeof *word, (void **)&word));
  OK(olMemcpy(NULL, word, host, &(uint32_t){4}, host, sizeof *word));
  step(NULL, word, 10, 2);
  assert_int_equal(read_word(word), 42);
}

CUDA_TEST(kernels_reach_write_combined_memory_by_the_hosts_address) {
  IN_NEW_PROCESS("CUDA_STAND_IN_QUIRK=combined-alias", use_write_combined_memory);
}

static void copy_rows_within_the_gpu(void) {
  char *from = allocate(OL_ALLOC_TYPE_DEVICE, 12), *to = allocate(OL_ALLOC_TYPE_DEVICE, 12),
       seen[12];
  OK(olMemcpy(queue, from, device, "abcdefghijkl", host, 12));
  OK(olMemFill(queue, to, 1, ".", 12));
  OK(olMemcpy2D(queue, to, device, 4, from, device, 3, 2, 3));
  OK(olMemcpy(queue, seen, host, to, device, 12));
  OK(olSyncQueue(queue));
  assert_memory_equal(seen, "ab..de..gh..", 12);
}

CUDA_TEST(rows_of_any_pitch_are_copied_within_a_gpu) {
  IN_NEW_PROCESS("CUDA_STAND_IN_QUIRK=aligned-pitches", copy_rows_within_the_gpu);
}

// The kernel ends only after the enqueue has returned, so one that blocked would hang.
static void time_a_command_behind_another_queue(void) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 4);
  ol_queue_handle_t timed = new_queue(device, OL_QUEUE_FLAG_PROFILING_ENABLE);
  kernel("multiply_add");
  uint32_t *flag = keep_busy(queue);
  step(timed, word, 10, 2);
  set_flag(flag);
  OK(olSyncQueue(timed));
  assert_int_equal(*word, 42);
}

CUDA_TEST(first_timed_command_does_not_wait_for_a_busy_hardware_queue) {
  need_stand_in();
  IN_NEW_PROCESS("CUDA_STAND_IN_QUIRK=one-queue timeout 60", time_a_command_behind_another_queue);
}
