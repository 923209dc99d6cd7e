// The memory that a device sets aside for kernels.
#include "harness.h"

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
  kernel("do_nothing");
  FAILS(UNSUPPORTED, "", olSetDeviceLimit(device, OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE, 1 << 20));
}
