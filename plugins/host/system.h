// What Linux says about the machine, and about this process's share of it.
//
// Files are read below $HWLOC_FSROOT if that is set, so that they describe the machine that hwloc
// sees. A file that cannot be read sets no limit.
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

// The cgroups' CPU quota, rounded up to whole CPUs; UINT64_MAX if there is none.
uint64_t system_cpu_quota(void);
// In bytes, within the cgroups' limits.
uint64_t system_memory_size(void);
uint64_t system_memory_free(void);
// The clock rate of the fastest of `cpus`, in MHz; 0 if unknown.
uint64_t system_cpu_clock(const cpu_set_t *cpus);
// The clock rate of the slowest memory module, in MHz; 0 if unknown.
uint64_t system_memory_clock(void);
// Whether a driver watches the memory's error correction.
bool system_shows_ecc(void);
