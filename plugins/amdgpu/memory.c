// Allocating and pinning memory, and knowing which GPU can reach it.
#include "amdgpu.h"
#include "base/stale_pins.h"

#include <stdlib.h>
#include <sys/mman.h>

// MANAGED memory that is ordinary pages, which the kernel driver migrates (SVM). Where it cannot,
// MANAGED memory is HOST memory.
static struct {
  pthread_mutex_t lock; // guards the map
  struct range_map ranges;
} svm;

//===-- Shared virtual memory ---------------------------------------------------------------===//

static bool register_svm(void *address, size_t size) {
  hsa_amd_svm_attribute_pair_t access[MAX_GPUS];
  for (size_t i = 0; i < amdgpu_system.gpu_count; i++)
    access[i] = (hsa_amd_svm_attribute_pair_t){HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
                                               amdgpu_system.agents[i].handle};
  struct range *range = malloc(sizeof *range);
  bool is_registered =
      range && rocr.amd_svm_attributes_set(address, size, access, amdgpu_system.gpu_count) == 0;
  if (is_registered) {
    *range = (struct range){(uintptr_t)address, (uintptr_t)address + size};
    pthread_mutex_lock(&svm.lock);
    is_registered = range_map_insert(&svm.ranges, range) == range;
    pthread_mutex_unlock(&svm.lock);
  }
  if (!is_registered)
    free(range);
  return is_registered;
}

static bool allocate_svm(size_t size, void **out_address) {
  AVOID_STALE_PINS();
  void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return false;
  if (!register_svm(address, size)) {
    munmap(address, size);
    return false;
  }
  *out_address = address;
  return true;
}

static bool free_svm(void *address) {
  pthread_mutex_lock(&svm.lock);
  struct range *range = range_map_at(&svm.ranges, address);
  if (range)
    range_map_remove(&svm.ranges, range);
  pthread_mutex_unlock(&svm.lock);
  if (!range)
    return false;
  munmap(address, range_size(*range));
  free(range);
  return true;
}

bool amdgpu_can_migrate(const void *address) {
  pthread_mutex_lock(&svm.lock);
  bool is_svm = range_map_at(&svm.ranges, address);
  pthread_mutex_unlock(&svm.lock);
  return is_svm;
}

// Every GPU keeps its access to all of it, and results stay coherent, whatever the advice.
ol_result_t amdgpu_advise(struct plugin_device *device, const struct transfer *advice) {
#define ADVICE(name) OL_USM_ADVICE_FLAG_##name
  // The first row that applies decides an attribute, since ROCr refuses one that is set twice.
  const struct {
    ol_usm_advice_flags_t flags;
    hsa_amd_svm_attribute_pair_t pair;
  } rows[] = {
      {ADVICE(SET_READ_MOSTLY), {HSA_AMD_SVM_ATTRIB_READ_MOSTLY, true}},
      {ADVICE(CLEAR_READ_MOSTLY) | ADVICE(DEFAULT), {HSA_AMD_SVM_ATTRIB_READ_MOSTLY, false}},
      {ADVICE(SET_PREFERRED_LOCATION),
       {HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, device->agent.handle}},
      {ADVICE(SET_PREFERRED_LOCATION_HOST),
       {HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, device->host.handle}},
      {ADVICE(CLEAR_PREFERRED_LOCATION) | ADVICE(CLEAR_PREFERRED_LOCATION_HOST) | ADVICE(DEFAULT),
       {HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, 0}},
      {ADVICE(SET_ACCESSED_BY_DEVICE),
       {HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE, device->agent.handle}},
      {advice->flags & ADVICE(SET_ACCESSED_BY_DEVICE)
           ? 0
           : ADVICE(CLEAR_ACCESSED_BY_DEVICE) | ADVICE(DEFAULT),
       {HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, device->agent.handle}},
  };
#undef ADVICE
  hsa_amd_svm_attribute_pair_t pairs[COUNT_OF(rows)];
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    if (advice->flags & rows[i].flags &&
        (!count || pairs[count - 1].attribute != rows[i].pair.attribute))
      pairs[count++] = rows[i].pair;
  }
  return count ? HSA(amd_svm_attributes_set, advice->target.address, advice->width, pairs, count)
               : OL_SUCCESS;
}

//===-- Pools -------------------------------------------------------------------------------===//

// Memory is mapped for all its users at once, since mapping it later would race with their copies.
static ol_result_t allocate_for(hsa_amd_memory_pool_t pool, size_t size, const hsa_agent_t *users,
                                uint32_t user_count, void **out_address) {
  AVOID_STALE_PINS();
  void *address;
  TRY(HSA(amd_memory_pool_allocate, pool, size, 0, &address));
  ol_result_t result =
      user_count ? HSA(amd_agents_allow_access, user_count, users, NULL, address) : OL_SUCCESS;
  if (result)
    rocr.amd_memory_pool_free(address);
  else
    *out_address = address;
  return result;
}

ol_result_t amdgpu_allocate_shared(hsa_amd_memory_pool_t pool, size_t size, void **out_address) {
  return allocate_for(pool, size, amdgpu_system.agents, amdgpu_system.gpu_count, out_address);
}

static ol_result_t allocate(struct plugin_device *device, const struct allocation_request *request,
                            void **out_address) {
  TRY(device->schedule.loss);
  if (request->type == OL_ALLOC_TYPE_DEVICE)
    return allocate_for(device->device_pool, request->size, device->peers,
                        device->has_own_memory && device->peer_count == 1 ? 0 : device->peer_count,
                        out_address);
  if (request->type == OL_ALLOC_TYPE_MANAGED && amdgpu_system.has_svm &&
      allocate_svm(request->size, out_address))
    return OL_SUCCESS;
  return amdgpu_allocate_shared(device->host_pool, request->size, out_address);
}

static void release(struct plugin_device *device, ol_alloc_type_t type, void *address) {
  (void)device;
  if (type != OL_ALLOC_TYPE_MANAGED || !free_svm(address))
    rocr.amd_memory_pool_free(address);
}

//===-- Memory from elsewhere ---------------------------------------------------------------===//

static hsa_amd_pointer_info_t look_up(const void *address) {
  hsa_amd_pointer_info_t info = {.size = sizeof info};
  if (rocr.amd_pointer_info(address, &info, NULL, NULL, NULL) != HSA_STATUS_SUCCESS)
    info.type = HSA_EXT_POINTER_TYPE_UNKNOWN;
  return info;
}

static bool is_device_memory(struct plugin_device *device, const void *address) {
  hsa_amd_pointer_info_t info = look_up(address);
  return info.type != HSA_EXT_POINTER_TYPE_UNKNOWN && info.type != HSA_EXT_POINTER_TYPE_LOCKED &&
         info.agentOwner.handle == device->agent.handle;
}

static bool is_pinned_or_managed(const void *address) {
  return look_up(address).type != HSA_EXT_POINTER_TYPE_UNKNOWN;
}

// A peer's allocations are mapped for this GPU, but a program's variables are not.
bool amdgpu_can_reach(const struct plugin_device *device, struct region region) {
  if (!region.owner || region.owner == device || amdgpu_can_migrate(region.address))
    return true;
  hsa_amd_pointer_info_t info = {.size = sizeof info};
  hsa_agent_t *users = NULL;
  uint32_t count = 0;
  bool is_user = false;
  if (rocr.amd_pointer_info(region.address, &info, malloc, &count, &users) == HSA_STATUS_SUCCESS) {
    for (size_t i = 0; users && i < count; i++)
      is_user |= users[i].handle == device->agent.handle;
  }
  free(users);
  return is_user;
}

static ol_result_t pin(struct plugin_device *device, void *address, size_t size, void **out_alias) {
  (void)device;
  AVOID_STALE_PINS();
  // The application's own pool memory is pinned already, and only some ROCr versions lock it.
  hsa_amd_pointer_info_t info = look_up(address);
  if (info.type != HSA_EXT_POINTER_TYPE_HSA)
    return HSA(amd_memory_lock, address, size, amdgpu_system.agents, (int)amdgpu_system.gpu_count,
               out_alias);
  for (size_t i = 0; i < amdgpu_system.gpu_count; i++) {
    if (info.agentOwner.handle == amdgpu_system.agents[i].handle)
      return fail(OL_ERRC_INVALID_ARGUMENT, "%p is a GPU's own memory, not the host's", address);
  }
  if ((char *)address + size > (char *)info.agentBaseAddress + info.sizeInBytes)
    return fail(OL_ERRC_INVALID_SIZE, "%zu bytes at %p run past the end of an allocation of ROCr's",
                size, address);
  *out_alias = address;
  return HSA(amd_agents_allow_access, amdgpu_system.gpu_count, amdgpu_system.agents, NULL,
             info.agentBaseAddress);
}

static void unpin(struct plugin_device *device, void *address) {
  (void)device;
  if (look_up(address).type != HSA_EXT_POINTER_TYPE_HSA)
    rocr.amd_memory_unlock(address);
}

const struct plugin_memory_ops amdgpu_memory_ops = {
    .allocate = allocate,
    .free = release,
    .pin = pin,
    .unpin = unpin,
    .is_device_memory = is_device_memory,
    .is_pinned_or_managed = is_pinned_or_managed,
};
