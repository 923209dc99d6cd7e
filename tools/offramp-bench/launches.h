// Offramp's side of the launch rows, on any device.
#pragma once

#include "bench.h"

extern const ol_kernel_launch_size_args_t single_item;

// The state of a launch row starts with this.
struct launcher {
  ol_device_handle_t device;
  ol_queue_handle_t queue;
  ol_symbol_handle_t kernel; // adds 1 to `*counter`
  uint32_t *counter;
};

struct launcher launcher_create(ol_device_handle_t device);
void launcher_launch(const struct launcher *launcher);
// Checks that the kernel ran `count` times since the last check.
void launcher_check(const struct launcher *launcher, size_t count);

measure launch_and_sync;
