// Every mistake gets an error that names its cause, and the runtime goes on working.
#include "basic.h"

#include <stdlib.h>
#include <string.h>

TEST(null_handles_and_pointers_are_refused) {
  ol_queue_handle_t created;
  FAILS(INVALID_NULL_HANDLE, "validation failure: NULL == Device", olCreateQueue(NULL, &created));
  FAILS(INVALID_NULL_POINTER, "NULL == Queue", olCreateQueue(device, NULL));
  FAILS(INVALID_NULL_HANDLE, "Device", olCreateQueue(NULL, NULL));
  FAILS(INVALID_NULL_POINTER, "Callback", olLaunchHostFunction(queue, NULL, NULL));
  FAILS(INVALID_NULL_POINTER, "Address", olMemFree(NULL));
  FAILS(INVALID_SIZE, "PropSize == 0", olGetQueueInfo(NULL, OL_QUEUE_INFO_DEVICE, 0, NULL));
}

TEST(a_stale_handle_is_refused_after_its_slot_is_reused) {
  ol_queue_handle_t stale = new_queue(device, 0);
  OK(olDestroyQueue(stale));
  for (int i = 0; i < 300; i++) {
    ol_queue_handle_t fresh = new_queue(device, 0);
    assert_ptr_not_equal(fresh, stale);
    FAILS(INVALID_QUEUE, "destroyed", olSyncQueue(stale));
    FAILS(INVALID_QUEUE, "destroyed", olDestroyQueue(stale));
    OK(olDestroyQueue(fresh));
  }
}

TEST(foreign_and_wrong_kind_handles_are_refused) {
  char junk[64] = {0};
  void *const handles[] = {junk, (void *)1, (void *)-1, device, kernel("do_nothing")};
  ol_queue_handle_t created;
  size_t size;
  for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
    FAILS(INVALID_QUEUE, "not a live queue", olSyncQueue(handles[i]));
    FAILS(INVALID_EVENT, "not a live event", olSyncEvent(handles[i]));
    FAILS(INVALID_ARGUMENT, "not a live program", olDestroyProgram(handles[i]));
    FAILS(INVALID_CONTEXT, "not a live context", olDestroyContext(handles[i]));
    FAILS(INVALID_PLATFORM, "not a live platform",
          olGetPlatformInfoSize(handles[i], OL_PLATFORM_INFO_NAME, &size));
  }
  FAILS(INVALID_DEVICE, "another kind", olCreateQueue((ol_device_handle_t)queue, &created));
}

TEST(unknown_enumerators_and_short_buffers_are_refused) {
  char value[64];
  void *address;
  FAILS(INVALID_ENUMERATION, "PropName is 29",
        olGetDeviceInfo(device, OL_DEVICE_INFO_LAST, 8, value));
  FAILS(INVALID_ENUMERATION, "ol_alloc_type_t",
        olMemAlloc(device, OL_ALLOC_TYPE_LAST, 8, &address));
  FAILS(INVALID_ENUMERATION, "PropName",
        olGetQueueInfo(queue, OL_QUEUE_INFO_FORCE_UINT32, sizeof value, value));
  FAILS(INVALID_SIZE, "takes 8 bytes", olGetQueueInfo(queue, OL_QUEUE_INFO_DEVICE, 7, value));
  OK(olGetQueueInfo(queue, OL_QUEUE_INFO_DEVICE, sizeof value, value));
}

TEST(equal_errors_are_one_record) {
  ol_result_t first = olMemFree(NULL);
  assert_non_null(first);
  assert_ptr_equal(olMemFree(NULL), first);
  assert_ptr_equal(olMemFreeWithCodeLoc(NULL, &(ol_code_location_t){"f", "f.c", 1, 1}), first);
}

TEST(double_interior_and_foreign_frees_are_refused) {
  char *block, local;
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 100, (void **)&block));
  FAILS(INVALID_ARGUMENT, "8 bytes into", olMemFree(block + 8));
  FAILS(INVALID_ARGUMENT, "not allocated here", olMemFree(&local));
  OK(olMemFree(block));
  FAILS(INVALID_ARGUMENT, "freed already", olMemFree(block));
}

TEST(impossible_sizes_are_refused) {
  void *address;
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    FAILS(INVALID_SIZE, "Size == 0", olMemAlloc(device, type, 0, &address));
    FAILS(INVALID_SIZE, "18446744073709551615", olMemAlloc(device, type, SIZE_MAX, &address));
  }
  address = allocate(OL_ALLOC_TYPE_DEVICE, 64);
  FAILS(INVALID_SIZE, "PatternSize == 0", olMemFill(queue, address, 0, "", 64));
  FAILS(INVALID_SIZE, "FillSize % PatternSize", olMemFill(queue, address, 3, "abc", 64));
}

TEST(an_empty_foreign_or_truncated_image_is_refused) {
  size_t size;
  const char *file = read_test_file("offramp-conformance.bin", &size);
  ol_program_handle_t program;
  bool is_valid = false;
  OK(olIsValidBinary(device, file, size, &is_valid));
  assert_true(is_valid);
  FAILS(INVALID_BINARY, "empty", olCreateProgram(device, file, 0, &program));
  FAILS(INVALID_BINARY, "", olCreateProgram(device, "just some text", 14, &program));
  for (size_t cut = 1; cut < size; cut += 1 + cut / 8) {
    char *copy = memcpy(malloc(cut), file, cut); // exact, so that a sanitizer sees a read past it
    OK(olIsValidBinary(device, copy, cut, &is_valid));
    // A cut between two images leaves a smaller file.
    bool is_between = !file[cut] || memcmp(file + cut, file, 4) == 0;
    if (!is_valid)
      FAILS(INVALID_BINARY, "", olCreateProgram(device, copy, cut, &program));
    free(copy);
    assert_true(!is_valid || is_between);
  }
}

TEST(an_image_for_another_architecture_is_refused) {
  size_t size;
  const char *library = read_test_file("offramp-conformance.so", &size);
  char *copy = memcpy(allocate(OL_ALLOC_TYPE_HOST, size), library, size);
  copy[18] = (char)183; // e_machine: AArch64
  ol_program_handle_t program;
  bool is_valid = true;
  OK(olIsValidBinary(device, copy, size, &is_valid));
  assert_false(is_valid);
  FAILS(INVALID_BINARY, "", olCreateProgram(device, copy, size, &program));
}

TEST(symbols_are_found_once_and_by_kind) {
  ol_program_handle_t program = load_kernels(device);
  ol_symbol_handle_t symbol, again;
  void *address;
  size_t items;
  FAILS(NOT_FOUND, "absent", olGetSymbol(program, "absent", OL_SYMBOL_KIND_KERNEL, &symbol));
  FAILS(NOT_FOUND, "do_nothing",
        olGetSymbol(program, "do_nothing", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
  OK(olGetSymbol(program, "basic_variable", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
  OK(olGetSymbol(program, "basic_variable", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &again));
  assert_ptr_equal(symbol, again);
  assert_int_equal(INFO(ol_symbol_kind_t, olGetSymbolInfo, symbol, OL_SYMBOL_INFO_KIND),
                   OL_SYMBOL_KIND_GLOBAL_VARIABLE);
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  FAILS(SYMBOL_KIND, "basic_variable", olLaunchKernel(queue, device, symbol, NULL, 0, &shape));
  FAILS(SYMBOL_KIND, "basic_variable", olCalculateOptimalOccupancy(device, symbol, 0, &items));
  FAILS(SYMBOL_KIND, "do_nothing",
        olGetSymbolInfo(kernel("do_nothing"), OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS,
                        sizeof address, (void *)&address));
  OK(olDestroyProgram(program));
}

TEST(impossible_launches_are_refused) {
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  struct multiply_add_arguments arguments = {value, 1, 2, 0};
  ol_symbol_handle_t symbol = kernel("multiply_add");
  size_t local = INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE);
  const struct {
    ol_kernel_launch_size_args_t shape;
    const char *cause;
  } cases[] = {
      {{1, {0, 1, 1}, {1, 1, 1}, 0}, "NumGroups is 0 x 1 x 1"},
      {{1, {1, 1, 0}, {1, 1, 1}, 0}, "NumGroups"},
      {{1, {UINT32_MAX, UINT32_MAX, 1}, {2, 2, 1}, 0}, ""},
      {{1, {1, 1, 1}, {1, 0, 1}, 0}, "GroupSize is 1 x 0 x 1"},
      {{1, {1, 1, 1}, {1025, 1, 1}, 0}, "GroupSize"},
      {{1, {1, 1, 1}, {64, 32, 1}, 0}, "2048 items"},
      {{1, {1, 1, 1}, {1, 1, 1}, local + 1024 * 1024}, "local memory"},
      {{1, {1, 1, 1}, {1, 1, 1}, SIZE_MAX}, "local memory"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    FAILS(INVALID_SIZE, cases[i].cause,
          olLaunchKernel(queue, device, symbol, &arguments, sizeof arguments, &cases[i].shape));
  }
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  FAILS(INVALID_ARGUMENT, "takes 20 bytes",
        olLaunchKernel(queue, device, symbol, &arguments, 19, &shape));
  FAILS(INVALID_ARGUMENT, "ArgumentsData == NULL",
        olLaunchKernel(queue, device, symbol, NULL, sizeof arguments, &shape));
  OK(olLaunchKernel(queue, device, symbol, &arguments, 20, &shape));
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(value), 2);

  size_t items = 0;
  FAILS(INVALID_SIZE, "local memory",
        olCalculateOptimalOccupancy(device, symbol, SIZE_MAX, &items));
  OK(olCalculateOptimalOccupancy(device, symbol, 0, &items));
  assert_in_range(items, 1, 1024);
}

TEST(a_queue_or_kernel_of_another_device_is_refused) {
  if (device_count < 2)
    SKIP("there is only one device");
  ol_device_handle_t other = devices[devices[0] == device];
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  FAILS(INVALID_DEVICE, "queue belongs to another",
        olLaunchKernel(queue, other, kernel_on(other, "do_nothing"), NULL, 0, &shape));
  FAILS(INVALID_DEVICE, "loaded on another",
        olLaunchKernel(queue, device, kernel_on(other, "do_nothing"), NULL, 0, &shape));
}
