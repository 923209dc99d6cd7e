// The host plugin: the CPU as a device. What its files share.
#pragma once

#include "workers.h"

enum { HOST_GROUP_ITEMS = 1024, HOST_LOCAL_MEMORY = 256 * KIB };
enum { HOST_GROUPS_X = INT32_MAX, HOST_GROUPS_YZ = UINT16_MAX };

// Constant, but for what `open` sets and what guards itself.
struct plugin_device {
  cpu_set_t cpus;      // as hwloc sees them
  cpu_set_t real_cpus; // where its threads run: the same, if hwloc describes this machine
  bool is_real;
  unsigned compute_units; // fewer than its CPUs under a quota
  struct workers workers; // once open
  bool is_open;
};

extern const struct plugin_device_ops host_device_ops;
extern const struct plugin_memory_ops host_memory_ops;
extern const struct plugin_stream_ops host_stream_ops;
extern const struct plugin_program_ops host_program_ops;

ol_result_t host_create_device(size_t index, struct plugin_device **out_device);
ol_result_t host_query(struct plugin_device *device, ol_device_info_t name, struct answer *answer);

// A command is some number of units, which threads can run in any order and at the same time. These
// run the units [first, end). A command's `data` is aligned to HOST_DATA_ALIGNMENT here.
enum { HOST_DATA_ALIGNMENT = 16 };
uint64_t host_launch_units(const struct command *command);
ol_result_t host_launch_run(const struct command *command, uint64_t first, uint64_t end);
// grid.c. Runs all of a cooperative launch, with the help of new threads on `cpus`.
ol_result_t host_grid_run(const struct command *command, const cpu_set_t *cpus);
// What its kernels call; see HOST_IMAGE_AWAIT_GRID.
bool host_await_grid(void);
uint64_t host_transfer_units(const struct command *command);
void host_transfer_run(const struct command *command, uint64_t first, uint64_t end);
