// The host device and its parts: their CPUs and their limits.
#include "base/arithmetic.h"
#include "host.h"
#include "system.h"
#include "topology.h"

#include <stdlib.h>
#include <unistd.h>

static ol_result_t copy_device(const struct plugin_device *model,
                               struct plugin_device **out_device) {
  *out_device = aligned_alloc(alignof(struct plugin_device), sizeof *model);
  if (!*out_device)
    return out_of_memory();
  **out_device = *model;
  return OL_SUCCESS;
}

ol_result_t host_create_device(size_t index, struct plugin_device **out_device) {
  (void)index;
  struct plugin_device root = {0};
  TRY(topology_root(&root.cpus, &root.real_cpus, &root.is_real));
  uint64_t cpu_count = (uint64_t)CPU_COUNT(&root.cpus), quota = system_cpu_quota();
  root.compute_units = (unsigned)smaller(quota, cpu_count);
  return copy_device(&root, out_device);
}

static ol_result_t device_open(struct plugin_device *device, struct device_limits *out_limits) {
  TRY(workers_init(&device->workers, &device->real_cpus, device->compute_units));
  device->is_open = true;
  *out_limits = (struct device_limits){
      .group_size = {HOST_GROUP_ITEMS, HOST_GROUP_ITEMS, HOST_GROUP_ITEMS},
      .group_count = {HOST_GROUPS_X, HOST_GROUPS_YZ, HOST_GROUPS_YZ},
      .items_per_side = UINT64_MAX,
      .group_items = HOST_GROUP_ITEMS,
      .local_memory = HOST_LOCAL_MEMORY,
      .alignment = CACHE_LINE,
  };
  size_t memory_size = system_memory_size();
  for (size_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    out_limits->allocation_size[type] = memory_size;
    out_limits->page_size[type] = (size_t)getpagesize();
  }
  return OL_SUCCESS;
}

static void device_destroy(struct plugin_device *device) {
  if (device->is_open)
    workers_stop(&device->workers);
  free(device);
}

//===-- Partitioning ------------------------------------------------------------------------===//
//
// Under a CPU quota a device has fewer compute units than CPUs. Its parts then get both in
// proportion, so that the scheduler keeps its choice of where to run them.

struct parts {
  struct plugin_device **devices; // with room for one for each CPU
  size_t count;
};

static ol_result_t add_part(const struct plugin_device *whole, const cpu_set_t *cpus,
                            unsigned compute_units, struct parts *parts) {
  struct plugin_device part = {.cpus = *cpus,
                               .real_cpus = whole->is_real ? *cpus : whole->real_cpus,
                               .is_real = whole->is_real,
                               .compute_units = compute_units};
  TRY(copy_device(&part, &parts->devices[parts->count]));
  parts->count++;
  return OL_SUCCESS;
}

static ol_result_t split_by_size(const struct plugin_device *whole,
                                 const ol_device_partition_property_t *sizes, size_t size_count,
                                 struct parts *parts) {
  int order[CPU_SETSIZE];
  TRY(topology_order(&whole->cpus, order));
  bool is_equal = sizes->Type == OL_DEVICE_PARTITION_EQUALLY;
  size_t count = is_equal ? whole->compute_units / sizes->Value : size_count;
  unsigned cpu_count = (unsigned)CPU_COUNT(&whole->cpus), units_given = 0, cpus_given = 0;
  for (size_t i = 0; i < count; i++) {
    unsigned units = sizes[is_equal ? 0 : i].Value;
    units_given += units;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (; cpus_given < cpu_count * units_given / whole->compute_units; cpus_given++)
      CPU_SET(order[cpus_given], &cpus);
    TRY(add_part(whole, &cpus, units, parts));
  }
  return OL_SUCCESS;
}

static ol_result_t split_by_domain(const struct plugin_device *whole,
                                   ol_device_affinity_domain_flag_t domain, struct parts *parts) {
  unsigned cpu_count = (unsigned)CPU_COUNT(&whole->cpus);
  cpu_set_t *groups = calloc(cpu_count, sizeof *groups);
  size_t count = 0;
  ol_result_t result =
      groups ? topology_group(&whole->cpus, domain, groups, &count) : out_of_memory();
  for (size_t i = 0; i < count && !result; i++) {
    unsigned units = whole->compute_units * (unsigned)CPU_COUNT(&groups[i]) / cpu_count;
    result = add_part(whole, &groups[i], units ? units : 1, parts);
  }
  free(groups);
  return result;
}

static ol_result_t partition(struct plugin_device *device,
                             const ol_device_partition_property_t *properties,
                             size_t property_count, struct plugin_device ***out_parts,
                             size_t *out_part_count) {
  struct parts parts = {.devices = (struct plugin_device **)calloc((size_t)CPU_COUNT(&device->cpus),
                                                                   sizeof(struct plugin_device *))};
  if (!parts.devices)
    return out_of_memory();
  ol_result_t result = properties->Type == OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN
                           ? split_by_domain(device, properties->Value, &parts)
                           : split_by_size(device, properties, property_count, &parts);
  if (result) {
    while (parts.count)
      device_destroy(parts.devices[--parts.count]);
    free((void *)parts.devices);
    return result;
  }
  *out_parts = parts.devices;
  *out_part_count = parts.count;
  return OL_SUCCESS;
}

const struct plugin_device_ops host_device_ops = {
    .open = device_open,
    .destroy = device_destroy,
    .query = host_query,
    .partition = partition,
};
