#include "launches.h"

const ol_kernel_launch_size_args_t single_item = {1, {1, 1, 1}, {1, 1, 1}, 0};

struct launcher launcher_create(ol_device_handle_t device) {
  struct launcher launcher = {.device = device, .kernel = bench_kernel(device, "count")};
  CHECK(olCreateQueue(device, &launcher.queue));
  // A cache line to itself.
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 128, (void **)&launcher.counter));
  CHECK(olMemFill(NULL, launcher.counter, 1, "", 128));
  return launcher;
}

void launcher_launch(const struct launcher *launcher) {
  CHECK(olLaunchKernel(launcher->queue, launcher->device, launcher->kernel,
                       (const void *)&launcher->counter, sizeof launcher->counter, &single_item));
}

void launcher_check(const struct launcher *launcher, size_t count) {
  uint32_t counted = 0;
  CHECK(olMemcpy(NULL, &counted, host, launcher->counter, launcher->device, sizeof counted));
  CHECK(olMemFill(NULL, launcher->counter, 1, "", sizeof counted));
  EXPECT(counted == count);
}

double launch_and_sync(void *state, size_t count) {
  const struct launcher *launcher = state;
  double each = TIME(count, launcher_launch(launcher); CHECK(olSyncQueue(launcher->queue)), );
  launcher_check(launcher, count);
  return each;
}
