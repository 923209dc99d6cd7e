// Opening and closing a GPU, and splitting it by masks of its compute units.
#include "amdgpu.h"

#include <stdlib.h>

static void set_open(struct plugin_device *device, bool is_open) {
  pthread_mutex_lock(&amdgpu_system.lock);
  device->is_open = is_open;
  pthread_mutex_unlock(&amdgpu_system.lock);
}

// Also undoes an `open` that failed.
static void close_device(struct plugin_device *device) {
  set_open(device, false);
  if (device->own_program)
    amdgpu_program_ops.unload(device->own_program);
  device->own_program = NULL;
  schedule_stop(device);
  amdgpu_free_heap(device);
  printer_stop(&device->printer);
  parcel_store_empty(&device->parcels);
}

static ol_result_t open_device(struct plugin_device *device, struct device_limits *out_limits) {
  TRY(device->gpu->schedule.loss);
  TRY(amdgpu_read_limits(device->gpu, out_limits));
  if (device != device->gpu)
    return schedule_add_queues(device);
  device->printer.device = device;
  device->printer.memory = &amdgpu_memory_ops;
  device->printer.on_written = monitor_wake;
  ol_result_t result = schedule_start(device);
  if (!result)
    result = amdgpu_load_own_kernels(device);
  if (result)
    close_device(device);
  else
    set_open(device, true);
  return result;
}

// A GPU's record lasts until `stop`, since its peers know it.
static void destroy(struct plugin_device *device) {
  if (device != device->gpu) {
    if (device->queues.common->owner) // it has been opened
      schedule_remove_queues(device);
    free(device);
  } else if (device->is_open) {
    close_device(device);
  }
}

static ol_result_t partition(struct plugin_device *device,
                             const ol_device_partition_property_t *properties,
                             size_t property_count, struct plugin_device ***out_parts,
                             size_t *out_part_count) {
  uint32_t step = amdgpu_partition_step(device->gpu);
  for (size_t i = 0; i < property_count; i++) {
    if (properties[i].Value % step)
      return fail(OL_ERRC_INVALID_SIZE,
                  "a part of this GPU has a multiple of %u compute units, so not %u", step,
                  properties[i].Value);
  }
  bool is_equal = properties->Type == OL_DEVICE_PARTITION_EQUALLY;
  size_t count = is_equal ? device->compute_units / properties->Value : property_count;
  struct plugin_device **parts = (struct plugin_device **)calloc(count, sizeof *parts);
  if (!parts)
    return out_of_memory();
  uint32_t next_unit = device->first_unit;
  for (size_t i = 0; i < count; i++) {
    if (!(parts[i] = calloc(1, sizeof **parts))) {
      while (i)
        free(parts[--i]);
      free((void *)parts);
      return out_of_memory();
    }
    parts[i]->gpu = device->gpu;
    parts[i]->first_unit = next_unit;
    next_unit += parts[i]->compute_units = properties[is_equal ? 0 : i].Value;
  }
  *out_parts = parts;
  *out_part_count = count;
  return OL_SUCCESS;
}

static ol_native_handle_t native(struct plugin_device *device) { return device->agent.handle; }

const struct plugin_device_ops amdgpu_device_ops = {
    .open = open_device,
    .destroy = destroy,
    .query = amdgpu_query,
    .partition = partition,
    .native = native,
};
