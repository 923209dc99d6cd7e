// The calls that allocate, free and describe memory.
#include "core/memory/fill.h"
#include "core/memory/heap.h"
#include "core/memory/slab.h"
#include "core/object/check.h"
#include "core/object/checker.h"
#include "core/object/info.h"

static const ol_usm_desc_t no_options = {.StructSize = sizeof no_options};

static ol_result_t check_desc(const ol_usm_desc_t *desc) {
  TRY(check_descriptor(desc, sizeof *desc));
  TRY(check_advice(desc->Advice));
  TRY(check_flags(&api_type_ol_usm_host_mem_flags_t, desc->HostFlags, "HostFlags"));
  TRY(check_flags(&api_type_ol_usm_device_mem_flags_t, desc->DeviceFlags, "DeviceFlags"));
  if ((desc->Alignment & (desc->Alignment - 1)) || desc->Alignment > HEAP_MAX_SIZE)
    return fail(OL_ERRC_INVALID_VALUE, "Alignment is %zu, which is not a power of two up to 2^48",
                desc->Alignment);
  if ((desc->HostFlags & OL_USM_HOST_MEM_FLAG_INITIAL_PLACEMENT) &&
      (desc->DeviceFlags & OL_USM_DEVICE_MEM_FLAG_INITIAL_PLACEMENT))
    return fail(OL_ERRC_INVALID_VALUE, "INITIAL_PLACEMENT is set for both the host and the device");
  if (desc->Location)
    return fail(OL_ERRC_INVALID_VALUE, "Location is %u, but the device has only location 0",
                desc->Location);
  return OL_SUCCESS;
}

static ol_usm_advice_flags_t advice_of(const ol_usm_desc_t *desc) {
  bool is_read_only = desc->DeviceFlags & OL_USM_DEVICE_MEM_FLAG_DEVICE_READ_ONLY;
  return (desc->Advice & ~OL_USM_ADVICE_FLAG_DEFAULT) |
         (is_read_only ? OL_USM_ADVICE_FLAG_SET_READ_MOSTLY : 0);
}

static bool is_placed(const ol_usm_desc_t *desc) {
  return desc->HostFlags & OL_USM_HOST_MEM_FLAG_INITIAL_PLACEMENT ||
         desc->DeviceFlags & OL_USM_DEVICE_MEM_FLAG_INITIAL_PLACEMENT;
}

static ol_result_t prepare(const struct block_request *request, const ol_usm_desc_t *desc,
                           void *address) {
  struct device *device = request->device;
  if (request->pool->flags & OL_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK)
    TRY(api_mem_fill(NULL, address, 1, "", request->size));
  if (request->type != OL_ALLOC_TYPE_MANAGED)
    return OL_SUCCESS;
  if (advice_of(desc))
    TRY(hint_memory(NULL, device, COMMAND_ADVISE, address, request->size, advice_of(desc)));
  if (is_placed(desc))
    TRY(hint_memory(NULL, device, COMMAND_PREFETCH, address, request->size,
                    desc->HostFlags ? OL_USM_MIGRATION_FLAG_TO_HOST : 0));
  return OL_SUCCESS;
}

static ol_result_t allocate(struct context *context, struct device *device, ol_alloc_type_t type,
                            const ol_usm_desc_t *desc, struct usm_pool *pool, size_t size,
                            void **out_address) {
  if (desc)
    TRY(check_desc(desc));
  else
    desc = &no_options;
  TRY(context_for_device(context, device, &context));
  if (pool && pool->context != context)
    return fail(OL_ERRC_INVALID_CONTEXT, "the pool belongs to another context");
  TRY(device_open(device));
  size_t limit = device->root->limits.allocation_size[type];
  if (!size || size > limit || size > HEAP_MAX_SIZE)
    return fail(OL_ERRC_INVALID_SIZE, "cannot allocate %zu bytes: the size must be from 1 to %zu",
                size, limit);

  struct block_request request = {
      .device = device, .type = type, .size = size, .alignment = desc->Alignment};
  if (!device_is_host(device)) {
    request.write_combined =
        type == OL_ALLOC_TYPE_HOST && desc->DeviceFlags & OL_USM_DEVICE_MEM_FLAG_WRITE_COMBINED;
    request.is_alone = request.write_combined ||
                       (type == OL_ALLOC_TYPE_MANAGED && (advice_of(desc) || is_placed(desc)));
  }
  if (pool)
    request.pool = object_retain(pool);
  else
    TRY(pool_get_default(context, device, &request.pool));

  void *address = NULL;
  ol_result_t result = (checker ? checker->allocate : heap_allocate)(&request, &address);
  if (!result && (result = prepare(&request, desc, address)))
    api_mem_free(address);
  object_release(request.pool);
  if (!result)
    *out_address = address;
  return result;
}

ol_result_t api_mem_alloc(struct device *device, ol_alloc_type_t type, size_t size,
                          void **out_address) {
  return allocate(NULL, device, type, NULL, NULL, size, out_address);
}

ol_result_t api_usm_host_alloc(struct context *context, const ol_usm_desc_t *desc,
                               struct usm_pool *pool, size_t size, void **out_address) {
  return allocate(context, context->devices[0], OL_ALLOC_TYPE_HOST, desc, pool, size, out_address);
}

ol_result_t api_usm_device_alloc(struct context *context, struct device *device,
                                 const ol_usm_desc_t *desc, struct usm_pool *pool, size_t size,
                                 void **out_address) {
  return allocate(context, device, OL_ALLOC_TYPE_DEVICE, desc, pool, size, out_address);
}

ol_result_t api_usm_shared_alloc(struct context *context, struct device *device,
                                 const ol_usm_desc_t *desc, struct usm_pool *pool, size_t size,
                                 void **out_address) {
  return allocate(context, device, OL_ALLOC_TYPE_MANAGED, desc, pool, size, out_address);
}

ol_result_t api_mem_free(void *address) {
  return checker ? checker->free(address) : heap_free(address);
}

static ol_result_t query(const void *address, ol_mem_info_t name, struct answer *answer) {
  struct allocation found;
  // Programs probe with this, so the address stays out of the text: each text is kept for ever.
  if (slabs_look_up(address, &found) != ADDRESS_LIVE)
    return fail(OL_ERRC_NOT_FOUND, "the address is in no live allocation");
  switch (name) {
  case OL_MEM_INFO_DEVICE:
    return answer_number(answer, (uintptr_t)found.device);
  case OL_MEM_INFO_BASE:
    return answer_number(answer, (uintptr_t)found.base);
  case OL_MEM_INFO_SIZE:
    return answer_number(answer, found.size);
  case OL_MEM_INFO_TYPE:
    return answer_number(answer, found.type);
  case OL_MEM_INFO_POOL:
    return answer_number(answer, (uintptr_t)found.pool);
  default:
    return answer_number(answer, (uintptr_t)found.context);
  }
}

DEFINE_INFO_QUERY(mem_info, const void *, ol_mem_info_t, query)
