// Finding the GPUs, the code that they run, and the memory pools that serve them.
#include "amdgpu.h"

#include <stdlib.h>

struct amdgpu_system amdgpu_system;

// As TRY, for a callback: ROCr stops at its failure, and returns that.
#define PASS(call)                                                                                 \
  do {                                                                                             \
    hsa_status_t pass_status = (call);                                                             \
    if (pass_status != HSA_STATUS_SUCCESS)                                                         \
      return pass_status;                                                                          \
  } while (0)

hsa_status_t amdgpu_find_link(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                              struct link *out_link) {
  hsa_amd_memory_pool_link_info_t links[8] = {0};
  hsa_amd_memory_pool_access_t access;
  uint32_t hops;
  PASS(rocr.amd_agent_memory_pool_get_info(agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
                                           &access));
  PASS(rocr.amd_agent_memory_pool_get_info(agent, pool,
                                           HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, &hops));
  if (hops && hops <= COUNT_OF(links))
    PASS(rocr.amd_agent_memory_pool_get_info(agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO,
                                             links));
  *out_link = (struct link){access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED, links[0]};
  return HSA_STATUS_SUCCESS;
}

//===-- Pools -------------------------------------------------------------------------------===//

// The first pool of each kind that an agent has. A handle of 0 means none.
struct pools {
  hsa_amd_memory_pool_t coarse, fine, kernarg, group;
};

static hsa_status_t sort_pool(hsa_amd_memory_pool_t pool, void *argument) {
  struct pools *pools = argument;
  hsa_amd_segment_t segment = HSA_AMD_SEGMENT_PRIVATE;
  uint32_t flags = 0;
  bool can_allocate = false;
  PASS(rocr.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
  PASS(rocr.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED,
                                     &can_allocate));
  if (segment == HSA_AMD_SEGMENT_GLOBAL) // no other has flags
    PASS(rocr.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
  hsa_amd_memory_pool_t *kind = NULL;
  if (segment == HSA_AMD_SEGMENT_GROUP)
    kind = &pools->group;
  else if (segment != HSA_AMD_SEGMENT_GLOBAL || !can_allocate ||
           flags & ROCR_POOL_FLAG_EXTENDED_SCOPE)
    return HSA_STATUS_SUCCESS;
  else if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT)
    kind = &pools->kernarg;
  else
    kind = flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED ? &pools->fine : &pools->coarse;
  if (!kind->handle)
    *kind = pool;
  return HSA_STATUS_SUCCESS;
}

struct host_search {
  struct plugin_device *device;
  uint64_t distance;
};

// There is a CPU agent for each NUMA node, though a node may have no memory.
static hsa_status_t consider_host(hsa_agent_t agent, void *argument) {
  struct host_search *search = argument;
  struct plugin_device *device = search->device;
  struct pools pools = {0};
  hsa_device_type_t type;
  PASS(rocr.agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type == HSA_DEVICE_TYPE_CPU)
    PASS(rocr.amd_agent_iterate_memory_pools(agent, sort_pool, &pools));
  struct link link = {0};
  if (pools.kernarg.handle)
    PASS(amdgpu_find_link(device->agent, pools.kernarg, &link));
  if (!link.exists || link.first_hop.numa_distance >= search->distance)
    return HSA_STATUS_SUCCESS;
  search->distance = link.first_hop.numa_distance;
  device->host = agent;
  device->parcels.pool = pools.kernarg;
  device->host_pool = pools.fine.handle ? pools.fine : pools.kernarg;
  return HSA_STATUS_SUCCESS;
}

//===-- GPUs --------------------------------------------------------------------------------===//

static hsa_status_t add_target(hsa_isa_t isa, void *argument) {
  struct plugin_device *device = argument;
  char name[256] = "";
  uint32_t length = 0; // some versions count the NUL
  PASS(rocr.isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH, &length));
  if (length >= sizeof name || device->target_count == MAX_TARGETS)
    return HSA_STATUS_SUCCESS;
  PASS(rocr.isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
  struct amdgpu_target target;
  if (!amdgpu_target_parse(name, length, &target))
    return HSA_STATUS_SUCCESS;
  size_t place = amdgpu_target_is_generic(&target) ? device->target_count : 0;
  device->targets[device->target_count++] = device->targets[place];
  device->targets[place] = target;
  return HSA_STATUS_SUCCESS;
}

static ol_result_t describe(struct plugin_device *device) {
  struct pools pools = {0};
  TRY(HSA(amd_agent_iterate_memory_pools, device->agent, sort_pool, &pools));
  TRY(HSA(iterate_agents, consider_host, &(struct host_search){device, UINT64_MAX}));
  TRY(HSA(agent_iterate_isas, device->agent, add_target, device));
  TRY(HSA(agent_get_info, device->agent, (int)HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT,
          &device->compute_units));
  TRY(HSA(agent_get_info, device->agent, (int)HSA_AMD_AGENT_INFO_DRIVER_NODE_ID, &device->node));
  if (!device->target_count || !device->compute_units || !device->host.handle ||
      !pools.group.handle)
    return fail(OL_ERRC_UNSUPPORTED, "ROCr lists a GPU with no known target, or with no memory");
  // An integrated GPU may have no memory of its own.
  device->device_pool = pools.coarse.handle ? pools.coarse : device->host_pool;
  device->has_own_memory = pools.coarse.handle;
  return HSA(amd_memory_pool_get_info, pools.group, HSA_AMD_MEMORY_POOL_INFO_SIZE,
             &device->local_memory);
}

// A GPU that cannot be used is left out, and `argument` gets the reason.
static hsa_status_t add_gpu(hsa_agent_t agent, void *argument) {
  hsa_device_type_t type;
  uint32_t features;
  PASS(rocr.agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  PASS(rocr.agent_get_info(agent, HSA_AGENT_INFO_FEATURE, &features));
  if (type != HSA_DEVICE_TYPE_GPU || !(features & HSA_AGENT_FEATURE_KERNEL_DISPATCH) ||
      amdgpu_system.gpu_count == MAX_GPUS)
    return HSA_STATUS_SUCCESS;
  struct plugin_device *device = calloc(1, sizeof *device);
  if (!device)
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  device->gpu = device;
  device->agent = agent;
  device->stack_size = DEFAULT_STACK_SIZE;
  ol_result_t result = describe(device);
  if (result) {
    *(ol_result_t *)argument = result;
    free(device);
  } else {
    pthread_mutex_lock(&amdgpu_system.lock);
    amdgpu_system.agents[amdgpu_system.gpu_count] = agent;
    amdgpu_system.gpus[amdgpu_system.gpu_count++] = device;
    pthread_mutex_unlock(&amdgpu_system.lock);
  }
  return HSA_STATUS_SUCCESS;
}

ol_result_t amdgpu_find_gpus(void) {
  ol_result_t refusal = OL_SUCCESS;
  TRY(HSA(iterate_agents, add_gpu, (void *)&refusal));
  if (!amdgpu_system.gpu_count)
    return refusal ? refusal
                   : fail(OL_ERRC_NOT_FOUND, "ROCr finds no GPU that it supports; check "
                                             "ROCR_VISIBLE_DEVICES and the access to /dev/dri");
  TRY(HSA(system_get_info, HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED, &amdgpu_system.has_svm));
  for (size_t i = 0; i < amdgpu_system.gpu_count; i++) {
    struct plugin_device *device = amdgpu_system.gpus[i];
    for (size_t j = 0; j < amdgpu_system.gpu_count; j++) {
      struct link link;
      TRY(rocr_check("amd_agent_memory_pool_get_info",
                     amdgpu_find_link(amdgpu_system.agents[j], device->device_pool, &link)));
      if (i == j || link.exists)
        device->peers[device->peer_count++] = amdgpu_system.agents[j];
    }
  }
  return OL_SUCCESS;
}

void amdgpu_forget_gpus(void) {
  pthread_mutex_lock(&amdgpu_system.lock);
  while (amdgpu_system.gpu_count)
    free(amdgpu_system.gpus[--amdgpu_system.gpu_count]);
  pthread_mutex_unlock(&amdgpu_system.lock);
}
