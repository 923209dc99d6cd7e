// Device queries: what is true of Offramp on every backend, and otherwise what the plugin says.
#include "core/device/device.h"
#include "core/object/info.h"

enum {
  QUEUE_FLAGS =
      OL_QUEUE_FLAG_PROFILING_ENABLE | OL_QUEUE_FLAG_PRIORITY_LOW | OL_QUEUE_FLAG_PRIORITY_HIGH,
  ALL_ORDERS = 2 * OL_MEMORY_ORDER_CAPABILITY_FLAG_SEQ_CST - 1,
};

// One of these gives the answer. With none of them it is 0, false, NULL or an empty list.
struct rule {
  bool is_set;
  uint64_t number;
  const char *text;
  const char *refusal;
  ol_result_t (*compute)(struct device *device, struct answer *answer);
};

static ol_result_t platform(struct device *device, struct answer *answer) {
  return answer_handle(answer, device_shown_platform(device));
}

static ol_result_t parent(struct device *device, struct answer *answer) {
  return answer_handle(answer, device->guise ? NULL : device->parent);
}

static ol_result_t split(struct device *device, struct answer *answer) {
  return answer_bytes(answer, device->split, device->split_length * sizeof *device->split);
}

static ol_result_t references(struct device *device, struct answer *answer) {
  return answer_number(answer, device->object.users);
}

static ol_result_t extend(struct device *device, ol_device_info_t name, char separator,
                          size_t number, struct answer *answer) {
  struct answer stem;
  TRY(device_query(device->parent, name, &stem));
  return answer_text(answer, "%s%c%zu", (const char *)stem.bytes, separator, number);
}

static ol_result_t uid(struct device *device, struct answer *answer) {
  if (device->guise)
    return answer_text(answer, "CPU");
  if (device->parent)
    return extend(device, OL_DEVICE_INFO_UID, '/', device->serial, answer);
  return device->plugin->device->query(device->driver_device, OL_DEVICE_INFO_UID, answer);
}

static ol_result_t selector_id(struct device *device, struct answer *answer) {
  if (device->guise)
    return selector_id(device->parent, answer);
  if (device_is_counted(device))
    return fail(OL_ERRC_UNSUPPORTED, "the selector does not name parts from olPartitionDevice");
  if (device->parent)
    return extend(device, OL_DEVICE_INFO_SELECTOR_ID, '.', device->index, answer);
  return answer_text(answer, "%s:%zu", backends[device->plugin->backend].names[0], device->index);
}

static ol_result_t sub_groups(struct device *device, struct answer *answer) {
  uint64_t items, lanes;
  TRY(device_query_number(device, OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE, &items));
  TRY(device_query_number(device, OL_DEVICE_INFO_NUM_LANES, &lanes));
  return answer_number(answer, lanes ? items / lanes : 0);
}

static ol_result_t sub_group_sizes(struct device *device, struct answer *answer) {
  uint64_t lanes;
  TRY(device_query_number(device, OL_DEVICE_INFO_NUM_LANES, &lanes));
  return answer_bytes(answer, &(uint32_t){(uint32_t)lanes}, sizeof(uint32_t));
}

static ol_result_t half_support(struct device *device, struct answer *answer) {
  return device_query(device, OL_DEVICE_INFO_HALF_FP_CONFIG, answer);
}

#define RULE(name, ...) [DEVICE_INFO_SLOT(OL_DEVICE_INFO_##name)] = {.is_set = true, __VA_ARGS__}
#define NONE(name) RULE(name, .number = 0)
#define INTEL_ONLY(name) RULE(name, .refusal = "only Intel's GPUs have this")

static const struct rule rules[] = {
    RULE(PLATFORM, .compute = platform),
    RULE(UID, .compute = uid),
    RULE(SELECTOR_ID, .compute = selector_id),
    RULE(REFERENCE_COUNT, .compute = references),
    RULE(PARENT_DEVICE, .compute = parent),
    RULE(PARTITION_TYPE, .compute = split),
    RULE(MAX_NUM_SUB_GROUPS, .compute = sub_groups),
    RULE(SUB_GROUP_SIZES_INTEL, .compute = sub_group_sizes),
    RULE(HALF_FP_SUPPORT, .compute = half_support),

    RULE(ADDRESS_BITS, .number = 64),
    RULE(SINGLE_FP_SUPPORT, .number = true),
    RULE(DOUBLE_FP_SUPPORT, .number = true),
    RULE(ENDIAN_LITTLE, .number = true),
    RULE(MAX_WORK_ITEM_DIMENSIONS, .number = 3),
    RULE(GLOBAL_VARIABLE_SUPPORT, .number = true),
    RULE(USM_POOL_SUPPORT, .number = true),
    RULE(ATOMIC_64, .number = true),
    RULE(ATOMIC_MEMORY_ORDER_CAPABILITIES, .number = ALL_ORDERS),
    RULE(ATOMIC_FENCE_ORDER_CAPABILITIES, .number = ALL_ORDERS),
    RULE(QUEUE_PROPERTIES, .number = QUEUE_FLAGS),
    RULE(QUEUE_ON_HOST_PROPERTIES, .number = QUEUE_FLAGS),
    RULE(MAX_COMPUTE_QUEUE_INDICES, .number = 1),
    RULE(PREFERRED_INTEROP_USER_SYNC, .number = true),
    RULE(PREFERRED_VECTOR_WIDTH_CHAR, .number = 1),
    RULE(PREFERRED_VECTOR_WIDTH_SHORT, .number = 1),
    RULE(PREFERRED_VECTOR_WIDTH_INT, .number = 1),
    RULE(PREFERRED_VECTOR_WIDTH_LONG, .number = 1),
    RULE(PREFERRED_VECTOR_WIDTH_FLOAT, .number = 1),
    RULE(PREFERRED_VECTOR_WIDTH_DOUBLE, .number = 1),
    RULE(PREFERRED_VECTOR_WIDTH_HALF, .number = 1),
    RULE(EXTENSIONS, .text = ""),
    RULE(BUILT_IN_KERNELS, .text = ""),

    NONE(QUEUE_ON_DEVICE_PROPERTIES),
    NONE(MAX_CONSTANT_ARGS),
    NONE(LINKER_AVAILABLE),
    NONE(KERNEL_SET_SPECIALIZATION_CONSTANTS),
    NONE(VIRTUAL_MEMORY_SUPPORT),
    NONE(BUILD_ON_SUBDEVICE),
    NONE(COMPONENT_DEVICES),
    NONE(COMPOSITE_DEVICE),
    NONE(IMAGE_SUPPORTED),
    NONE(IMAGE_SRGB),
    NONE(MAX_READ_IMAGE_ARGS),
    NONE(MAX_WRITE_IMAGE_ARGS),
    NONE(MAX_READ_WRITE_IMAGE_ARGS),
    NONE(MAX_SAMPLERS),
    NONE(IMAGE2D_MAX_WIDTH),
    NONE(IMAGE2D_MAX_HEIGHT),
    NONE(IMAGE3D_MAX_WIDTH),
    NONE(IMAGE3D_MAX_HEIGHT),
    NONE(IMAGE3D_MAX_DEPTH),
    NONE(IMAGE_MAX_BUFFER_SIZE),
    NONE(IMAGE_MAX_ARRAY_SIZE),
    NONE(ESIMD_SUPPORT),
    NONE(MEM_CHANNEL_SUPPORT),
    NONE(HOST_PIPE_READ_WRITE_SUPPORTED),

    RULE(PROFILE, .refusal = "only OpenCL has profiles"),
    INTEL_ONLY(GPU_EU_COUNT),
    INTEL_ONLY(GPU_EU_SIMD_WIDTH),
    INTEL_ONLY(GPU_HW_THREADS_PER_EU),
    INTEL_ONLY(GPU_EU_COUNT_PER_SUBSLICE),
    INTEL_ONLY(GPU_SUBSLICES_PER_SLICE),
    INTEL_ONLY(GPU_EU_SLICES),
};

static bool is_about_partitions(ol_device_info_t name) {
  return name == OL_DEVICE_INFO_SUPPORTED_PARTITIONS ||
         name == OL_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES ||
         name == OL_DEVICE_INFO_PARTITION_AFFINITY_DOMAIN;
}

static ol_result_t look_up(struct device *device, ol_device_info_t name, struct answer *answer) {
  const struct plugin_device_ops *ops = device->plugin->device;
  answer_number(answer, 0);
  if (device->guise && name == OL_DEVICE_INFO_TYPE)
    return answer_number(answer, OL_DEVICE_TYPE_CPU);
  if (!ops->partition && is_about_partitions(name))
    return OL_SUCCESS;
  size_t slot = DEVICE_INFO_SLOT(name);
  if (slot >= COUNT_OF(rules) || !rules[slot].is_set)
    return ops->query(device->driver_device, name, answer);

  const struct rule *rule = &rules[slot];
  if (rule->compute)
    return rule->compute(device, answer);
  if (rule->refusal)
    return fail(OL_ERRC_UNSUPPORTED, "%s", rule->refusal);
  return rule->text ? answer_text(answer, "%s", rule->text) : answer_number(answer, rule->number);
}

ol_result_t device_query(struct device *device, ol_device_info_t name, struct answer *answer) {
  ol_result_t error = look_up(device, name, answer);
  if (!error || error->Code != OL_ERRC_UNSUPPORTED)
    return error;
  return fail(OL_ERRC_UNSUPPORTED, "%s: %s",
              api_enumerator_find(&api_type_ol_device_info_t, name)->name, error->Details);
}

ol_result_t device_query_number(struct device *device, ol_device_info_t name,
                                uint64_t *out_number) {
  struct answer answer;
  TRY(device_query(device, name, &answer));
  *out_number = answer.number;
  return OL_SUCCESS;
}

static ol_result_t reply_to(struct device *device, ol_device_info_t name, struct reply reply) {
  struct answer answer;
  TRY(device_query(device, name, &answer));
  return info_reply(&api_type_ol_device_info_t, name, &answer, reply);
}

// The answer to each is constant, and a uint32_t.
static const ol_device_info_t kept_names[KEPT_ANSWERS] = {
    OL_DEVICE_INFO_NUM_COMPUTE_UNITS, OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE, OL_DEVICE_INFO_NUM_LANES};

ol_result_t api_get_device_info(struct device *device, ol_device_info_t name, size_t capacity,
                                void *value) {
  size_t index = 0;
  while (index < KEPT_ANSWERS && kept_names[index] != name)
    index++;
  if (index == KEPT_ANSWERS || !value || capacity < sizeof(uint32_t))
    return reply_to(device, name, (struct reply){.value = value, .capacity = capacity});
  uint32_t number = device->kept_answers[index];
  if (!number) {
    TRY(reply_to(device, name, (struct reply){.value = &number, .capacity = sizeof number}));
    device->kept_answers[index] = number;
  }
  memcpy(value, &number, sizeof number);
  return OL_SUCCESS;
}

ol_result_t api_get_device_info_size(struct device *device, ol_device_info_t name,
                                     size_t *out_size) {
  return reply_to(device, name, (struct reply){.size = out_size});
}

ol_result_t api_select_device_binary(struct device *device, const char *const *targets,
                                     size_t count, size_t *out_index) {
  for (size_t i = 0; i < count; i++) {
    if (!targets[i])
      return fail(OL_ERRC_INVALID_NULL_POINTER, "element %zu of Targets is NULL", i);
  }
  struct answer architecture;
  TRY(device_query(device, OL_DEVICE_INFO_ARCHITECTURE, &architecture));
  const char *wanted[] = {architecture.bytes, backends[device->plugin->backend].binary_target};
  for (size_t rank = 0; rank < COUNT_OF(wanted); rank++) {
    for (size_t i = 0; i < count; i++) {
      if (strcmp(targets[i], wanted[rank]) == 0) {
        *out_index = i;
        return OL_SUCCESS;
      }
    }
  }
  return fail(OL_ERRC_INVALID_BINARY, "no binary is for this device, which takes '%s' or '%s'",
              wanted[0], wanted[1]);
}
