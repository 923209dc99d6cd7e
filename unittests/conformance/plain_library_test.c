// Ordinary shared objects as host programs.
#include "harness.h"

static ol_program_handle_t load_library(void) {
  if (backend != OL_PLATFORM_BACKEND_HOST)
    SKIP("only the host loads shared objects");
  size_t size;
  const void *file = read_test_file("offramp-conformance.so", &size);
  ol_program_handle_t program;
  OK(olCreateProgram(device, file, size, &program));
  return program;
}

static long *total_of(ol_program_handle_t program) {
  ol_symbol_handle_t total;
  OK(olGetSymbol(program, "total", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &total));
  assert_int_equal(INFO(size_t, olGetSymbolInfo, total, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE),
                   sizeof(long));
  return INFO(long *, olGetSymbolInfo, total, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS);
}

TEST(a_plain_function_is_called_once_and_each_load_has_its_own_globals) {
  ol_program_handle_t first = load_library(), second = load_library();
  ol_symbol_handle_t add;
  OK(olGetSymbol(first, "add_eight", OL_SYMBOL_KIND_KERNEL, &add));
  long terms[] = {1, 2, 4, 8, 16, 32, 64, 128};
  ol_kernel_launch_size_args_t shape = grid(4, 4);
  OK(olLaunchKernel(NULL, device, add, terms, sizeof terms, &shape));
  for (int i = 0; i < 999; i++)
    OK(olLaunchKernel(queue, device, add, terms, sizeof terms, &shape));
  OK(olSyncQueue(queue));
  assert_int_equal(*total_of(first), 7 + 255 * 1000);
  assert_int_equal(*total_of(second), 7);
  FAILS(NOT_FOUND, "malloc", olGetSymbol(first, "malloc", OL_SYMBOL_KIND_KERNEL, &add));
  OK(olDestroyProgram(first));
  OK(olDestroyProgram(second));
}
