// Sub-devices, which are green contexts. A GPU is split once into the smallest sets of SMs that the
// driver allows, and every sub-device, however deep, is a run of those.
#include "device.h"

#include <stdlib.h>
#include <string.h>

struct granules {
  CUdevResource *items;
  unsigned count;
};

// Only counts them if `items` is NULL.
static ol_result_t split_root(const struct plugin_device *root, unsigned flags,
                              struct granules *granules) {
  CUdevResource whole;
  TRY(CU(DeviceGetDevResource, root->handle, &whole, CU_DEV_RESOURCE_TYPE_SM));
  return CU(DevSmResourceSplitByCount, granules->items, &granules->count, &whole, NULL, flags, 1);
}

static bool has_green_contexts(void) {
  return cuda.DeviceGetDevResource && cuda.DevSmResourceSplitByCount &&
         cuda.DevResourceGenerateDesc && cuda.GreenCtxCreate && cuda.GreenCtxDestroy &&
         cuda.GreenCtxStreamCreate && cuda.CtxFromGreenCtx;
}

ol_result_t cuda_count_granules(const struct plugin_device *device, unsigned *out_count) {
  struct granules granules = {.count = device->granule_count};
  if (device == device->root && has_green_contexts()) {
    ol_result_t result =
        split_root(device, CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, &granules);
    if (result && result->Code != OL_ERRC_UNSUPPORTED)
      return result;
  }
  *out_count = granules.count;
  return OL_SUCCESS;
}

struct request {
  const ol_device_partition_property_t *sizes;
  size_t size_count; // of which all parts share the first, if they are equal
  size_t part_count;
};

static uint32_t size_of_part(const struct request *request, size_t index) {
  return request->sizes[index % request->size_count].Value;
}

static bool fits(const struct request *request, struct granules granules) {
  size_t needed = 0;
  for (size_t i = 0; i < request->part_count && granules.count; i++) {
    if (size_of_part(request, i) % granules.items->sm.smCount)
      return false;
    needed += size_of_part(request, i) / granules.items->sm.smCount;
  }
  return needed && needed <= granules.count;
}

static struct plugin_device *create_part(struct plugin_device *root, const CUdevResource *granules,
                                         unsigned count) {
  struct plugin_device *part = malloc(sizeof *part + count * sizeof *granules);
  if (!part)
    return NULL;
  *part = (struct plugin_device){.root = root,
                                 .handle = root->handle,
                                 .architecture = root->architecture,
                                 .sm_count = count * granules->sm.smCount,
                                 .granule_count = count};
  memcpy(part->granules, granules, count * sizeof *granules);
  return part;
}

static ol_result_t deal(struct plugin_device *root, const struct request *request,
                        struct granules granules, struct plugin_device ***out_parts) {
  if (!fits(request, granules))
    return fail(OL_ERRC_INVALID_SIZE, "the parts must be made of %u sets of %u compute units",
                granules.count, granules.count ? granules.items->sm.smCount : 0);
  struct plugin_device **parts =
      (struct plugin_device **)calloc(request->part_count, sizeof(struct plugin_device *));
  if (!parts)
    return out_of_memory();
  for (size_t i = 0, used = 0; i < request->part_count; used += parts[i++]->granule_count) {
    parts[i] = create_part(root, &granules.items[used],
                           size_of_part(request, i) / granules.items->sm.smCount);
    if (!parts[i]) {
      while (i)
        free(parts[--i]);
      free((void *)parts);
      return out_of_memory();
    }
  }
  *out_parts = parts;
  return OL_SUCCESS;
}

ol_result_t cuda_partition(struct plugin_device *device,
                           const ol_device_partition_property_t *properties, size_t property_count,
                           struct plugin_device ***out_parts, size_t *out_part_count) {
  bool is_equal = properties->Type == OL_DEVICE_PARTITION_EQUALLY;
  *out_part_count = is_equal ? device->sm_count / properties->Value : property_count;
  struct request request = {properties, property_count, *out_part_count};
  if (device != device->root)
    return deal(device->root, &request, (struct granules){device->granules, device->granule_count},
                out_parts);

  struct granules granules = {calloc(device->sm_count, sizeof(CUdevResource)), device->sm_count};
  if (!granules.items)
    return out_of_memory();
  // The driver's own granules keep clusters of groups working, but come in fewer sizes.
  ol_result_t result = split_root(device, 0, &granules);
  if (!result && !fits(&request, granules)) {
    granules.count = device->sm_count;
    result = split_root(device, CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, &granules);
  }
  if (!result)
    result = deal(device, &request, granules, out_parts);
  free(granules.items);
  return result;
}

ol_result_t cuda_open_part(struct plugin_device *part) {
  CUdevResourceDesc description;
  CUgreenCtx green;
  TRY(CU(DevResourceGenerateDesc, &description, part->granules, part->granule_count));
  TRY(CU(GreenCtxCreate, &green, description, part->handle, CU_GREEN_CTX_DEFAULT_STREAM));
  part->green = green;
  return OL_SUCCESS;
}
