// The NUMA nodes and caches that CPUs share, from hwloc. Discovery is slow, so it waits until one
// of these needs it.
#pragma once

#include "plugin.h"

#include <sched.h>

// Gives the host device's CPUs, and those that its threads run on. They differ only if hwloc's
// variables describe another machine, whose CPUs the device then has.
ol_result_t topology_root(cpu_set_t *out_cpus, cpu_set_t *out_real_cpus, bool *out_is_real);
void topology_stop(void);

// Lists the numbers of `cpus` so that those that share a core, a cache or a node are neighbours.
ol_result_t topology_order(const cpu_set_t *cpus, int out_order[CPU_SETSIZE]);

// Divides `cpus` by a domain. `out_groups` may be NULL, or has room for one group for each CPU.
ol_result_t topology_group(const cpu_set_t *cpus, ol_device_affinity_domain_flag_t domain,
                           cpu_set_t *out_groups, size_t *out_count);

// The last level of cache that `cpus` use, added up. Each is 0 if unknown.
ol_result_t topology_cache(const cpu_set_t *cpus, uint64_t *out_size, uint64_t *out_line_size);
