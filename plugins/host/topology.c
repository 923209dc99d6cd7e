#include "topology.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// In the order of ol_device_affinity_domain_flag_t.
static const hwloc_obj_type_t domain_types[] = {
    HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE};

static pthread_mutex_t load_lock;
static hwloc_topology_t topology; // set under load_lock, and then only read

// Caller holds load_lock.
static ol_result_t discover(void) {
  hwloc_topology_t found;
  if (hwloc_topology_init(&found) != 0)
    return out_of_memory();
  // The affinity mask decides which CPUs are ours, and the caller's must stay as it is.
  hwloc_topology_set_flags(found, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
                                      HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(found) != 0) {
    int error = errno;
    hwloc_topology_destroy(found);
    if (error == ENOMEM)
      return out_of_memory();
    return fail(OL_ERRC_BACKEND_FAILURE, "hwloc cannot read the machine's topology: %s",
                strerrordesc_np(error));
  }
  topology = found;
  return OL_SUCCESS;
}

static ol_result_t load(void) {
  pthread_mutex_lock(&load_lock);
  ol_result_t result = topology ? OL_SUCCESS : discover();
  pthread_mutex_unlock(&load_lock);
  return result;
}

void topology_stop(void) {
  if (topology)
    hwloc_topology_destroy(topology);
  topology = NULL;
}

static cpu_set_t cpus_of(hwloc_obj_t object) {
  cpu_set_t cpus;
  hwloc_cpuset_to_glibc_sched_affinity(topology, object->cpuset, &cpus, sizeof cpus);
  return cpus;
}

static bool next(hwloc_obj_type_t type, hwloc_obj_t *object) {
  return (*object = hwloc_get_next_obj_by_type(topology, type, *object));
}

ol_result_t topology_root(cpu_set_t *out_cpus, cpu_set_t *out_real_cpus, bool *out_is_real) {
  // The kernel wants room for every CPU that it could have. The first CPU_SETSIZE are used.
  cpu_set_t mask[8];
  if (sched_getaffinity(getpid(), sizeof mask, mask) != 0)
    return fail(OL_ERRC_BACKEND_FAILURE, "sched_getaffinity: %s", strerrordesc_np(errno));
  *out_cpus = *out_real_cpus = mask[0];
  *out_is_real = true;
  if (getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_XMLFILE")) {
    TRY(load());
    *out_is_real = hwloc_topology_is_thissystem(topology);
    if (!*out_is_real)
      *out_cpus = cpus_of(hwloc_get_root_obj(topology));
  }
  if (!CPU_COUNT(out_cpus) || !CPU_COUNT(out_real_cpus))
    return fail(OL_ERRC_UNSUPPORTED, "the process may use none of the first %d CPUs", CPU_SETSIZE);
  return OL_SUCCESS;
}

ol_result_t topology_order(const cpu_set_t *cpus, int out_order[CPU_SETSIZE]) {
  TRY(load());
  cpu_set_t left = *cpus;
  for (hwloc_obj_t thread = NULL; next(HWLOC_OBJ_PU, &thread);) {
    if (CPU_ISSET(thread->os_index, &left)) {
      CPU_CLR(thread->os_index, &left);
      *out_order++ = (int)thread->os_index;
    }
  }
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &left)) // unknown to hwloc
      *out_order++ = cpu;
  }
  return OL_SUCCESS;
}

ol_result_t topology_group(const cpu_set_t *cpus, ol_device_affinity_domain_flag_t domain,
                           cpu_set_t *out_groups, size_t *out_count) {
  TRY(load());
  // A CPU can be near two NUMA nodes, such as one of DRAM and one of HBM. It goes with the first.
  cpu_set_t left = *cpus;
  *out_count = 0;
  for (hwloc_obj_t object = NULL; next(domain_types[__builtin_ctz(domain)], &object);) {
    cpu_set_t group = cpus_of(object);
    CPU_AND(&group, &group, &left);
    CPU_XOR(&left, &left, &group);
    if (out_groups && CPU_COUNT(&group))
      out_groups[*out_count] = group;
    *out_count += CPU_COUNT(&group) > 0;
  }
  return OL_SUCCESS;
}

ol_result_t topology_cache(const cpu_set_t *cpus, uint64_t *out_size, uint64_t *out_line_size) {
  TRY(load());
  *out_size = *out_line_size = 0;
  for (size_t level = 1; level < COUNT_OF(domain_types) && !*out_size; level++) {
    for (hwloc_obj_t cache = NULL; next(domain_types[level], &cache);) {
      cpu_set_t users = cpus_of(cache);
      CPU_AND(&users, &users, cpus);
      if (CPU_COUNT(&users)) {
        *out_size += cache->attr->cache.size;
        *out_line_size = cache->attr->cache.linesize;
      }
    }
  }
  return OL_SUCCESS;
}
