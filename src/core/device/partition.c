#include "core/device/partition.h"

#include "api_tables.h"
#include "base/arithmetic.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct request {
  const ol_device_partition_property_t *split;
  size_t length;
  bool is_listed;
};

static const char *name_of(const struct api_type *type, uint32_t value) {
  const struct api_enumerator *found = api_enumerator_find(type, value);
  return found ? found->name : NULL;
}

static ol_result_t check_form(const ol_device_partition_property_t *split, size_t length) {
  if (!length)
    return fail(OL_ERRC_INVALID_SIZE, "NumProperties is 0");
  for (size_t i = 0; i < length; i++) {
    uint32_t type = split[i].Type, value = split[i].Value;
    if (!name_of(&api_type_ol_device_partition_t, type))
      return fail(OL_ERRC_INVALID_ENUMERATION, "Type is %#x, which is no ol_device_partition_t",
                  type);
    if (length > 1 && type != OL_DEVICE_PARTITION_BY_COUNTS)
      return fail(OL_ERRC_INVALID_VALUE, "there are %zu properties, so all must be BY_COUNTS",
                  length);
    if (type == OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN &&
        !name_of(&api_type_ol_device_affinity_domain_flag_t, value))
      return fail(OL_ERRC_INVALID_ENUMERATION,
                  "Value is %#x, which is not one ol_device_affinity_domain_flag_t", value);
  }
  return OL_SUCCESS;
}

static ol_result_t check_supported(struct device *device, ol_device_partition_t type) {
  struct answer answer;
  TRY(device_query(device, OL_DEVICE_INFO_SUPPORTED_PARTITIONS, &answer));
  const ol_device_partition_t *supported = answer.bytes;
  for (size_t i = 0; i < answer.size / sizeof *supported; i++) {
    if (supported[i] == type)
      return OL_SUCCESS;
  }
  return fail(OL_ERRC_UNSUPPORTED, "this %s device cannot be split by %s", device->plugin->name,
              name_of(&api_type_ol_device_partition_t, type));
}

static ol_result_t check_sizes(struct device *device, const ol_device_partition_property_t *split,
                               size_t length) {
  uint64_t units, most_parts, wanted = 0;
  TRY(device_query_number(device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, &units));
  TRY(device_query_number(device, OL_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES, &most_parts));
  if (length > most_parts)
    return fail(OL_ERRC_INVALID_SIZE, "the device splits into at most %" PRIu64 " parts, not %zu",
                most_parts, length);
  for (size_t i = 0; i < length; i++) {
    if (!split[i].Value)
      return fail(OL_ERRC_INVALID_SIZE, "a part cannot have 0 compute units");
    wanted += split[i].Value;
  }
  if (wanted > units)
    return fail(OL_ERRC_INVALID_SIZE,
                "%" PRIu64 " compute units are asked for, but the device has %" PRIu64, wanted,
                units);
  return OL_SUCCESS;
}

// The domain that `wanted` stands for on this device, or 0 if it does not split the device.
static ol_result_t find_domain(struct device *device, uint32_t wanted, uint32_t *out_domain) {
  uint64_t domains;
  TRY(device_query_number(device, OL_DEVICE_INFO_PARTITION_AFFINITY_DOMAIN, &domains));
  domains &= OL_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE - 1;
  if (wanted == OL_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE)
    wanted = (uint32_t)lowest_bit(domains); // the flags run from the widest domain down
  *out_domain = wanted & domains;
  return OL_SUCCESS;
}

// Gives a part that is still alive, with the user that the caller is owed. Caller holds parts_lock.
static struct device *find_part(struct device *device, const struct request *request,
                                size_t index) {
  FOR_LIST (node, &device->parts) {
    struct device *part = CONTAINER_OF(node, struct device, sibling);
    if (part->index == index && part->is_listed == request->is_listed &&
        part->split_length == request->length &&
        memcmp(part->split, request->split, request->length * sizeof *part->split) == 0 &&
        api_retain_device(part) == OL_SUCCESS)
      return part;
  }
  return NULL;
}

// Takes over `driver_part`. Caller holds parts_lock.
static ol_result_t add_part(struct device *device, const struct request *request, size_t index,
                            struct plugin_device *driver_part, struct device **out_part) {
  size_t size = request->length * sizeof *request->split;
  ol_device_partition_property_t *split = malloc(size);
  if (!split) {
    device->plugin->device->destroy(driver_part);
    return out_of_memory();
  }
  struct device *part;
  ol_result_t result = device_create(device->platform, device, driver_part, &part);
  if (result) {
    free(split);
    return result;
  }
  part->index = index;
  part->split = memcpy(split, request->split, size);
  part->split_length = request->length;
  part->serial = device->parts_made++;
  part->is_listed = request->is_listed;
  list_append(&device->parts, &part->sibling);
  object_publish(part);
  *out_part = part;
  return OL_SUCCESS;
}

// Gives the first `capacity` parts in a new array, and how many there are in all.
static ol_result_t make_parts(struct device *device, const struct request *request, size_t capacity,
                              struct device ***out_parts, size_t *out_count) {
  const struct plugin_device_ops *ops = device->plugin->device;
  struct plugin_device **driver_parts;
  size_t count, made = 0;
  TRY(ops->partition(device->driver_device, request->split, request->length, &driver_parts,
                     &count));
  struct device **parts = (struct device **)calloc(count, sizeof(struct device *));
  ol_result_t result = parts ? OL_SUCCESS : out_of_memory();

  pthread_mutex_lock(&device->parts_lock);
  for (size_t i = 0; i < count; i++) {
    bool is_wanted = !result && i < capacity;
    if (is_wanted && !(parts[i] = find_part(device, request, i)))
      result = add_part(device, request, i, driver_parts[i], &parts[i]);
    else
      ops->destroy(driver_parts[i]);
    made += is_wanted && !result;
  }
  pthread_mutex_unlock(&device->parts_lock);
  free((void *)driver_parts);

  if (result) {
    while (made)
      api_release_device(parts[--made]);
    free((void *)parts);
    return result;
  }
  *out_parts = parts;
  *out_count = count;
  return OL_SUCCESS;
}

ol_result_t device_listed_parts(struct device *device, struct device ***out_parts,
                                size_t *out_count) {
  ol_device_partition_property_t split = {OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, 0};
  *out_parts = NULL;
  *out_count = 0;
  TRY(find_domain(device, OL_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE, &split.Value));
  if (!split.Value)
    return OL_SUCCESS;
  return make_parts(device, &(struct request){&split, 1, true}, SIZE_MAX, out_parts, out_count);
}

ol_result_t api_partition_device(struct device *device, const ol_device_partition_property_t *split,
                                 size_t length, size_t capacity, ol_device_handle_t *out_devices,
                                 size_t *out_count) {
  TRY(check_form(split, length));
  TRY(check_supported(device, split->Type));
  ol_device_partition_property_t by_domain = *split;
  if (split->Type == OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN) {
    TRY(find_domain(device, split->Value, &by_domain.Value));
    if (!by_domain.Value)
      return fail(OL_ERRC_UNSUPPORTED, "%s does not split this device",
                  name_of(&api_type_ol_device_affinity_domain_flag_t, split->Value));
    split = &by_domain;
  } else {
    TRY(check_sizes(device, split, length));
  }

  struct device **parts;
  size_t count;
  capacity = out_devices ? capacity : 0;
  TRY(make_parts(device, &(struct request){split, length, false}, capacity, &parts, &count));
  for (size_t i = 0; i < count && i < capacity; i++)
    out_devices[i] = parts[i]->object.handle;
  if (out_count)
    *out_count = count;
  free((void *)parts);
  return OL_SUCCESS;
}
