// Running constructs, for the entry points of every age.
#pragma once

#include "omptarget/module.h"

// What a target construct asks of the launch. A count of 0 leaves the choice to us.
struct launch_request {
  uint32_t teams[3], threads[3];
  uint64_t trip_count;
  uint32_t dynamic_memory;
  bool has_environment; // the kernel has a parameter for a launch environment
  bool is_from_clang_23;
  bool is_deferred;
};

// Returns 0, or 1 if the caller has to run the host's version.
int region_run(const struct location *location, int64_t device_number, const void *region,
               const struct clauses *clauses, const struct launch_request *request);

enum data_step { DATA_ENTER, DATA_EXIT, DATA_UPDATE };
void data_run(enum data_step step, const struct location *location, int64_t device_number,
              const struct clauses *clauses);

// In shape.c: the teams and threads of a launch on a GPU.
ol_kernel_launch_size_args_t launch_shape(const struct device *device, struct kernel *kernel,
                                          const struct launch_request *request);
