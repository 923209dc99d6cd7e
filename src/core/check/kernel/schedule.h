// Running the kernels that `offramp-cc --check` has built. run.h says how.
#pragma once

#include "plugin.h"

// For struct host_checks.
extern const struct host_import checked_imports[];
ol_result_t checked_kernel_run(const char *name, const void *entry, const struct command *command);
// Gives back what is kept between launches.
void checked_kernels_stop(void);
