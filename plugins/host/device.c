// The host device: its cores and its limits.
#include "host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t memory_size(void) { return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize(); }

ol_result_t host_create_device(size_t index, struct plugin_device **out_device) {
  (void)index;
  cpu_set_t cpus;
  if (sched_getaffinity(getpid(), sizeof cpus, &cpus) != 0)
    return fail(OL_ERRC_BACKEND_FAILURE, "sched_getaffinity: %s", strerrordesc_np(errno));
  struct plugin_device *device = calloc(1, sizeof *device);
  if (!device)
    return out_of_memory();
  device->cpus = cpus;
  device->compute_units = (unsigned)CPU_COUNT(&cpus);
  *out_device = device;
  return OL_SUCCESS;
}

static ol_result_t device_open(struct plugin_device *device, struct device_limits *out_limits) {
  TRY(workers_init(&device->workers, &device->cpus, device->compute_units));
  device->is_open = true;
  *out_limits = (struct device_limits){
      .group_size = {HOST_GROUP_ITEMS, HOST_GROUP_ITEMS, HOST_GROUP_ITEMS},
      .group_count = {INT32_MAX, UINT16_MAX, UINT16_MAX},
      .items_per_side = UINT64_MAX,
      .group_items = HOST_GROUP_ITEMS,
      .local_memory = HOST_LOCAL_MEMORY,
      .alignment = CACHE_LINE,
  };
  for (size_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    out_limits->allocation_size[type] = memory_size();
    out_limits->page_size[type] = (size_t)getpagesize();
  }
  return OL_SUCCESS;
}

static void device_destroy(struct plugin_device *device) {
  if (device->is_open)
    workers_stop(&device->workers);
  free(device);
}

static ol_result_t query(struct plugin_device *device, ol_device_info_t name,
                         struct answer *answer) {
  switch (name) {
  case OL_DEVICE_INFO_TYPE:
    return answer_number(answer, OL_DEVICE_TYPE_HOST);
  case OL_DEVICE_INFO_NAME:
    return answer_text(answer, "Host");
  case OL_DEVICE_INFO_NUM_COMPUTE_UNITS:
    return answer_number(answer, device->compute_units);
  default:
    return fail(OL_ERRC_UNSUPPORTED, "the host has no such property");
  }
}

const struct plugin_device_ops host_device_ops = {
    .open = device_open,
    .destroy = device_destroy,
    .query = query,
};
