// Kernel launches: their packets, their arguments, and the group size that suits a kernel.
#include "amdgpu.h"
#include "base/arithmetic.h"

#include <string.h>

static ol_result_t pack_arguments(struct operation *operation, const struct launch *launch,
                                  const void *arguments, size_t size) {
  const struct kernel_metadata *kernel = launch->kernel->metadata;
  size_t room = larger(kernel->kernarg_size, kernel->kernarg_alignment);
  TRY(parcel_take(&launch->kernel->device->parcels, room, &operation->arguments));
  char *bytes = operation->arguments->bytes;
  if (size)
    memcpy(bytes, arguments, size);
  memset(bytes + size, 0, kernel->kernarg_size - size);

  // The hidden arguments that depend on the HSA queue are set when the operation starts.
  const uint32_t values[] = {
      [HIDDEN_BLOCK_COUNT_X] = launch->group_count.x,
      [HIDDEN_BLOCK_COUNT_Y] = launch->group_count.y,
      [HIDDEN_BLOCK_COUNT_Z] = launch->group_count.z,
      [HIDDEN_GROUP_SIZE_X] = launch->group_size.x,
      [HIDDEN_GROUP_SIZE_Y] = launch->group_size.y,
      [HIDDEN_GROUP_SIZE_Z] = launch->group_size.z,
      [HIDDEN_GRID_DIMS] = operation->dispatch.packet.setup,
      [HIDDEN_DYNAMIC_LDS_SIZE] = launch->dynamic_local_memory,
      [HIDDEN_MULTIGRID_SYNC] = launch->is_cooperative,
  };
  for (enum hidden_argument name = 0; name < COUNT_OF(values); name++)
    operation_set_hidden(operation, name, values[name]);
  operation->dispatch.packet.kernarg_address = bytes;
  return OL_SUCCESS;
}

// Where the compiler cannot bound the stack, the size that it states is only a minimum.
static uint32_t private_segment_size(const struct plugin_kernel *kernel) {
  uint32_t size = kernel->metadata->private_segment_size;
  if (!kernel->metadata->uses_dynamic_stack || size >= MAX_PRIVATE_SEGMENT)
    return size;
  size += kernel->device->stack_size;
  return smaller(size, MAX_PRIVATE_SEGMENT);
}

ol_result_t amdgpu_plan_launch(const struct launch *launch, const void *arguments, size_t size,
                               struct list *plan) {
  const struct plugin_kernel *kernel = launch->kernel;
  ol_dimensions_t group = launch->group_size, count = launch->group_count;
  ol_dimensions_t grid = {group.x * count.x, group.y * count.y, group.z * count.z};
  struct operation *operation;
  TRY(operation_add(plan, OPERATION_DISPATCH, &operation));
  operation->dispatch.kernel = kernel->metadata;
  operation->is_cooperative = launch->is_cooperative;
  operation->dispatch.packet = (hsa_kernel_dispatch_packet_t){
      .setup = grid.z > 1 ? 3 : 1 + (grid.y > 1), // the number of dimensions
      .workgroup_size_x = (uint16_t)group.x,
      .workgroup_size_y = (uint16_t)group.y,
      .workgroup_size_z = (uint16_t)group.z,
      .grid_size_x = grid.x,
      .grid_size_y = grid.y,
      .grid_size_z = grid.z,
      .private_segment_size = private_segment_size(kernel),
      .group_segment_size = kernel->metadata->group_segment_size + launch->dynamic_local_memory,
      .kernel_object = kernel->descriptor,
  };
  return pack_arguments(operation, launch, arguments, size);
}

struct register_file amdgpu_register_file(const struct plugin_device *device) {
  // The first whose prefix fits counts.
  static const struct {
    const char *prefix;
    struct register_file file;
  } files[] = {
      {"gfx90a", {512, 8}},  {"gfx94", {512, 8}},    {"gfx95", {512, 8}},    {"gfx9", {256, 4}},
      {"gfx101", {512, 4}},  {"gfx1100", {768, 12}}, {"gfx1101", {768, 12}}, {"gfx1151", {768, 12}},
      {"gfx120", {768, 12}}, {"", {512, 8}},
  };
  size_t i = 0;
  while (strncmp(device->targets[0].processor, files[i].prefix, strlen(files[i].prefix)) != 0)
    i++;
  return files[i].file;
}

// How many of the kernel's waves have room for their registers on one SIMD.
static uint32_t waves_by_registers(const struct plugin_kernel *kernel) {
  struct register_file file = amdgpu_register_file(kernel->device);
  uint32_t scale = 64 / kernel->metadata->wavefront_size, granule = file.granule * scale;
  uint32_t granules = (kernel->metadata->vgpr_count + granule - 1) / granule;
  return file.registers * scale / ((granules ? granules : 1) * granule);
}

// How many of the kernel's waves a compute unit holds.
static ol_result_t count_unit_waves(const struct plugin_kernel *kernel, uint32_t most_per_simd,
                                    uint32_t *out_waves) {
  hsa_agent_t agent = kernel->device->agent;
  uint32_t simds;
  TRY(HSA(agent_get_info, agent, (int)HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU, &simds));
  TRY(HSA(agent_get_info, agent, (int)HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU, out_waves));
  *out_waves = smaller(*out_waves, simds * smaller(most_per_simd, waves_by_registers(kernel)));
  return OL_SUCCESS;
}

// Too high a count would hang the GPU, so each limit is that of the least generous generation.
ol_result_t amdgpu_resident_groups(struct plugin_device *device, struct plugin_kernel *kernel,
                                   uint32_t group_items, size_t dynamic_local_memory,
                                   uint32_t *out_count) {
  enum {
    WAVES_BY_SCALAR_REGISTERS = 7, // 800 on a SIMD of gfx9, of which a wave takes up to 112
    BARRIERS_PER_UNIT = 16,
    LOCAL_MEMORY_GRANULE = 2560, // a multiple of 512 and of gfx950's 1,280
  };
  const struct kernel_metadata *metadata = kernel->metadata;
  uint32_t unit_waves;
  TRY(count_unit_waves(kernel, WAVES_BY_SCALAR_REGISTERS, &unit_waves));
  uint64_t groups = unit_waves / divide_up(group_items, metadata->wavefront_size);
  size_t local_memory = metadata->group_segment_size + dynamic_local_memory;
  if (local_memory)
    groups = smaller(groups, larger(1, kernel->device->local_memory /
                                           round_up(local_memory, LOCAL_MEMORY_GRANULE)));
  // A group that fits no single unit runs on a pair of them.
  *out_count = groups ? smaller(groups, BARRIERS_PER_UNIT) * device->compute_units
                      : larger(1, device->compute_units / 2);
  return OL_SUCCESS;
}

// The largest group size of those that keep the most waves on a compute unit.
ol_result_t amdgpu_best_group_items(struct plugin_kernel *kernel, size_t dynamic_local_memory,
                                    size_t *out_items) {
  const struct plugin_device *device = kernel->device;
  const struct kernel_metadata *metadata = kernel->metadata;
  uint32_t unit_waves;
  TRY(count_unit_waves(kernel, UINT32_MAX, &unit_waves));
  size_t local_memory = metadata->group_segment_size + dynamic_local_memory;

  *out_items = metadata->max_group_items;
  size_t best = 0;
  for (size_t waves = 1; waves * metadata->wavefront_size <= metadata->max_group_items; waves++) {
    size_t groups = unit_waves / waves;
    if (local_memory && groups > device->local_memory / local_memory)
      groups = device->local_memory / local_memory;
    if (groups * waves >= best) {
      best = groups * waves;
      *out_items = waves * metadata->wavefront_size;
    }
  }
  return OL_SUCCESS;
}
