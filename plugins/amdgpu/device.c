// Opening and closing a GPU.
#include "amdgpu.h"

ol_result_t amdgpu_read_limits(const struct plugin_device *device,
                               struct device_limits *out_limits) {
  uint16_t group[3];
  hsa_dim3_t grid;
  uint32_t items;
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_WORKGROUP_MAX_DIM, group));
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, &items));
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_GRID_MAX_DIM, &grid));
  *out_limits = (struct device_limits){
      .group_size = {group[0], group[1], group[2]},
      .group_count = {grid.x, grid.y, grid.z},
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
  parcel_store_empty(&device->parcels);
  if (device->printer.buffer)
    rocr.amd_memory_pool_free(device->printer.buffer);
}

static ol_result_t open_device(struct plugin_device *device, struct device_limits *out_limits) {
  TRY(amdgpu_read_limits(device, out_limits));
  ol_result_t result = schedule_start(device);
  if (!result)
    result = amdgpu_load_own_kernels(device);
  if (result)
    close_device(device);
  else
    set_open(device, true);
  return result;
}

// The record itself lasts until `stop`, since its peers know it.
static void destroy(struct plugin_device *device) {
  if (device->is_open)
    close_device(device);
}

static ol_native_handle_t native(struct plugin_device *device) { return device->agent.handle; }

const struct plugin_device_ops amdgpu_device_ops = {
    .open = open_device,
    .destroy = destroy,
    .query = amdgpu_query,
    .native = native,
};
