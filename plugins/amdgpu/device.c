// Opening and closing a GPU, and splitting it by masks of its compute units.
#include "amdgpu.h"
#include "base/arithmetic.h"

#include <stdlib.h>

ol_result_t amdgpu_read_limits(const struct plugin_device *device,
                               struct device_limits *out_limits) {
  uint16_t group[3];
  hsa_dim3_t grid;
  uint32_t items;
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_WORKGROUP_MAX_DIM, group));
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, &items));
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_GRID_MAX_DIM, &grid));
  // HSA says that `grid` counts items. ROCm 7 gives the most groups there, older ones 2^32 - 1.
  uint32_t rows = amdgpu_target_max_rows(device->targets);
  *out_limits = (struct device_limits){
      .group_size = {group[0], group[1], group[2]},
      .group_count = {grid.x, smaller(grid.y, rows), smaller(grid.z, rows)},
      .items_per_side = UINT32_MAX, // a packet counts items, not groups
      .group_items = items,
      .local_memory = device->local_memory,
      .alignment = ALLOCATION_ALIGNMENT,
  };
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    hsa_amd_memory_pool_t pool =
        type == OL_ALLOC_TYPE_DEVICE ? device->device_pool : device->host_pool;
    TRY(HSA(amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE,
            &out_limits->allocation_size[type]));
    TRY(HSA(amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE,
            &out_limits->page_size[type]));
  }
  return OL_SUCCESS;
}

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
  void *print_buffer = printer_stop(&device->printer);
  parcel_store_empty(&device->parcels);
  if (print_buffer)
    rocr.amd_memory_pool_free(print_buffer);
}

static ol_result_t open_device(struct plugin_device *device, struct device_limits *out_limits) {
  TRY(device->gpu->schedule.loss);
  TRY(amdgpu_read_limits(device->gpu, out_limits));
  if (device != device->gpu)
    return schedule_add_queues(device);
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

// The driver deals a mask's bits out to the GPU's dies in turn, and each die needs some. From gfx10
// on, units work in pairs.
uint32_t amdgpu_partition_step(const struct plugin_device *gpu) {
  uint32_t dies = 1, lanes = 64;
  rocr.agent_get_info(gpu->agent, (hsa_agent_info_t)ROCR_AGENT_INFO_NUM_XCC, &dies);
  rocr.agent_get_info(gpu->agent, HSA_AGENT_INFO_WAVEFRONT_SIZE, &lanes);
  return (dies ? dies : 1) * (lanes == 32 ? 2 : 1);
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
