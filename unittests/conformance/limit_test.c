// The memory that a device sets aside for kernels, and the limit on their arguments.
#include "harness.h"

#include <string.h>

TEST(a_gpu_s_stack_size_can_be_raised) {
  size_t before = 0, after = 0;
  if (device == host) {
    FAILS(UNSUPPORTED, "no memory aside",
          olGetDeviceLimit(host, OL_DEVICE_LIMIT_STACK_SIZE, &before));
    FAILS(UNSUPPORTED, "no memory aside", olSetDeviceLimit(host, OL_DEVICE_LIMIT_HEAP_SIZE, 4096));
    return;
  }
  OK(olGetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, &before));
  OK(olSetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, before + 1024));
  OK(olGetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, &after));
  assert_true(after >= before + 1024);
  OK(olSetDeviceLimit(device, OL_DEVICE_LIMIT_STACK_SIZE, before));
}

TEST(the_printf_buffer_is_fixed_once_a_program_that_prints_is_loaded) {
  if (device == host)
    SKIP("a host kernel prints straight to stdout");
  kernel("do_nothing");
  size_t before = 0, after = 0;
  OK(olGetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, &before));
  FAILS(UNSUPPORTED, "is fixed",
        olSetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, 2 * before));
  OK(olGetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, &after));
  assert_int_equal(after, before);
}

TEST(arguments_are_no_longer_than_their_tail_padding) {
  char zeros[64] = {0};
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  ol_symbol_handle_t symbol = kernel("multiply_add");
  OK(olLaunchKernel(queue, device, symbol, zeros, 24, &shape));
  FAILS(INVALID_ARGUMENT,
        "'multiply_add' takes 20 bytes of arguments, or 24 with tail padding, but got 25",
        olLaunchKernel(queue, device, symbol, zeros, 25, &shape));
  OK(olLaunchKernel(queue, device, kernel("do_nothing"), zeros, 1, &shape));
  FAILS(INVALID_ARGUMENT, "but got 8",
        olLaunchKernel(queue, device, kernel("do_nothing"), zeros, 8, &shape));
}

TEST(an_image_of_another_compiler_takes_longer_arguments) {
  size_t size;
  const void *file = read_test_file("offramp-conformance.bin", &size);
  char *copy = memcpy(allocate(OL_ALLOC_TYPE_HOST, size), file, size), zeros[64] = {0};
  static const char label[] = "producer\0offramp-cc";
  for (char *at = copy; (at = memmem(at, size - (size_t)(at - copy), label, sizeof label));)
    at[sizeof label - 2] = 'x';
  ol_program_handle_t program;
  OK(olCreateProgram(device, copy, size, &program));
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(queue, device, symbol_of(program, "multiply_add", OL_SYMBOL_KIND_KERNEL), zeros,
                    sizeof zeros, &shape));
  OK(olDestroyProgram(program));
}
