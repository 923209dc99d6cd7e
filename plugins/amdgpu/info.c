// Device queries.
#include "amdgpu.h"
#include "base/arithmetic.h"
#include "base/wait.h"

#include <string.h>

enum {
  AMD_VENDOR_ID = 0x1002,
  FULL_FP = 2 * OL_DEVICE_FP_CAPABILITY_FLAG_FMA - 1,
  ALL_SCOPES = 2 * OL_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM - 1,
  OWN_ACCESS = OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS |
               OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS,
  GFX908 = 0x090008,
  GFX90A = 0x09000a,
  HIDDEN_BLOCK_SIZE = 256,
  NAME_SIZE = 64, // of every text that an agent has
};

#define INFO(name) OL_DEVICE_INFO_##name
#define AMD(name) HSA_AMD_AGENT_INFO_##name

static ol_result_t ask(const struct plugin_device *device, int attribute, void *out_value) {
  hsa_status_t status = rocr.agent_get_info(device->agent, attribute, out_value);
  if (status == HSA_STATUS_ERROR_INVALID_ARGUMENT)
    return fail(OL_ERRC_UNSUPPORTED, "this version of ROCr does not tell");
  return rocr_check("agent_get_info", status);
}

// An unsigned attribute of any width, or 0 where ROCr is too old to have it.
static uint64_t optional_number(const struct plugin_device *device, int attribute) {
  uint64_t number = 0;
  return rocr.agent_get_info(device->agent, attribute, &number) == HSA_STATUS_SUCCESS ? number : 0;
}

//===-- What it is --------------------------------------------------------------------------===//

static ol_result_t identity(struct plugin_device *device, ol_device_info_t name,
                            struct answer *answer) {
  uint32_t version = amdgpu_target_version(device->targets);
  if (name == INFO(IP_VERSION))
    return answer_number(answer, version);
  if (name == INFO(VERSION))
    return answer_text(answer, "%u.%u.%u", version >> 16, version >> 8 & 0xff, version & 0xff);
  // Matrix or dot instructions take it on the CDNA line, and from gfx11 on.
  if (name == INFO(BFLOAT16))
    return answer_number(answer, version == GFX908 || version == GFX90A ||
                                     (version >= 0x090400 && version >> 16 != 10));
  char product[NAME_SIZE + 1] = "";
  if (name == INFO(PRODUCT_NAME))
    rocr.agent_get_info(device->agent, (int)AMD(PRODUCT_NAME), product);
  return answer_text(answer, "%s", *product ? product : device->targets[0].processor);
}

static ol_result_t location(struct plugin_device *device, ol_device_info_t name,
                            struct answer *answer) {
  char text[NAME_SIZE + 1] = "";
  if (name == INFO(PCI_ADDRESS)) {
    uint32_t domain, place;
    TRY(ask(device, AMD(DOMAIN), &domain));
    TRY(ask(device, AMD(BDFID), &place));
    return answer_text(answer, "%04x:%02x:%02x.%x", domain, place >> 8 & 0xff, place >> 3 & 0x1f,
                       place & 7);
  }
  // "GPU-" and 16 hexadecimal digits, or "GPU-XX" if it has no serial number.
  TRY(ask(device, AMD(UUID), text));
  const char *digits = text + strlen("GPU-");
  bool has_uuid = strlen(digits) == 16;
  if (name == INFO(UUID))
    return has_uuid ? answer_bytes(answer, digits, 16) // the characters, as in HIP
                    : fail(OL_ERRC_UNSUPPORTED, "this GPU has no serial number");
  // The partitions of one GPU may share a serial number, but each is a node of the driver.
  return answer_text(answer, "AMDGPU-%s-%u", has_uuid ? digits : "node", device->node);
}

static ol_result_t runtime_version(struct plugin_device *device, ol_device_info_t name,
                                   struct answer *answer) {
  (void)device, (void)name;
  return answer_text(answer, "%s", rocr_release());
}

//===-- Kernels -----------------------------------------------------------------------------===//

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

static ol_result_t limit(struct plugin_device *device, ol_device_info_t name,
                         struct answer *answer) {
  struct device_limits limits;
  TRY(amdgpu_read_limits(device, &limits));
  ol_dimensions_t size = limits.group_size, count = limits.group_count, items;
  switch (name) {
  case INFO(MAX_WORK_GROUP_SIZE_PER_DIMENSION):
    return answer_bytes(answer, &size, sizeof size);
  case INFO(MAX_WORK_SIZE_PER_DIMENSION):
    items.x = smaller(limits.items_per_side, (uint64_t)count.x * size.x);
    items.y = smaller(limits.items_per_side, (uint64_t)count.y * size.y);
    items.z = smaller(limits.items_per_side, (uint64_t)count.z * size.z);
    return answer_bytes(answer, &items, sizeof items);
  case INFO(MAX_WORK_GROUPS_3D):
    return answer_bytes(answer, (size_t[]){count.x, count.y, count.z}, 3 * sizeof(size_t));
  default:
    return answer_number(answer, limits.allocation_size[OL_ALLOC_TYPE_DEVICE]);
  }
}

// Of the counter that kernels read, in Hz. ROCr 5.2 does not tell.
static uint64_t timer_frequency(const struct plugin_device *device) {
  uint64_t frequency = optional_number(device, ROCR_AGENT_INFO_TIMESTAMP_FREQUENCY);
  uint32_t version = amdgpu_target_version(device->targets);
  return frequency ? frequency : version == GFX908 || version == GFX90A ? 25000000 : 100000000;
}

static ol_result_t resource(struct plugin_device *device, ol_device_info_t name,
                            struct answer *answer) {
  uint32_t simds;
  switch (name) {
  case INFO(WORK_GROUP_LOCAL_MEM_SIZE):
    return answer_number(answer, device->local_memory);
  case INFO(PRINTF_BUFFER_SIZE):
    return answer_number(answer, printer_size(&device->printer));
  case INFO(MAX_REGISTERS_PER_WORK_GROUP):
    TRY(ask(device, AMD(NUM_SIMDS_PER_CU), &simds));
    return answer_number(answer, simds * amdgpu_register_file(device).registers * 64);
  case INFO(PROFILING_TIMER_RESOLUTION):
    return answer_number(answer, divide_up(NS_PER_SECOND, timer_frequency(device)));
  default:
    return answer_number(answer, !device->schedule.loss);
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

static ol_result_t units(struct plugin_device *device, ol_device_info_t name,
                         struct answer *answer) {
  static const ol_device_partition_t ways[] = {OL_DEVICE_PARTITION_EQUALLY,
                                               OL_DEVICE_PARTITION_BY_COUNTS};
  if (name == INFO(NUM_COMPUTE_UNITS))
    return answer_number(answer, device->compute_units);
  uint32_t parts = device->compute_units / amdgpu_partition_step(device->gpu);
  if (name == INFO(PARTITION_MAX_SUB_DEVICES))
    return answer_number(answer, parts > 1 ? parts : 0);
  return answer_bytes(answer, ways, parts > 1 ? sizeof ways : 0);
}

//===-- Memory ------------------------------------------------------------------------------===//

static ol_result_t memory(struct plugin_device *device, ol_device_info_t name,
                          struct answer *answer) {
  uint64_t bytes = 0;
  uint32_t caches[4] = {0};
  switch (name) {
  case INFO(GLOBAL_MEM_FREE):
    TRY(ask(device, ROCR_AGENT_INFO_MEMORY_AVAIL, &bytes));
    return answer_number(answer, bytes);
  case INFO(GLOBAL_MEM_CACHE_SIZE):
    TRY(ask(device, HSA_AGENT_INFO_CACHE_SIZE, caches));
    for (size_t level = 0; level < COUNT_OF(caches); level++)
      bytes = caches[level] ? caches[level] : bytes;
    return bytes ? answer_number(answer, bytes)
                 : fail(OL_ERRC_UNSUPPORTED, "the driver does not tell");
  case INFO(ERROR_CORRECTION_SUPPORT):
    if (device->targets[0].features[FEATURE_SRAMECC] == SETTING_UNSET)
      return fail(OL_ERRC_UNSUPPORTED, "the driver does not tell for this architecture");
    return answer_number(answer, device->targets[0].features[FEATURE_SRAMECC] == SETTING_ON);
  case INFO(HOST_UNIFIED_MEMORY):
    return answer_number(answer, !device->has_own_memory ||
                                     optional_number(device, ROCR_AGENT_INFO_MEMORY_PROPERTIES) &
                                         1U << ROCR_MEMORY_PROPERTY_IS_APU);
  default:
    TRY(HSA(amd_memory_pool_get_info, device->device_pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &bytes));
    return answer_number(answer, bytes);
  }
}

static ol_result_t host_access(struct plugin_device *device, ol_device_info_t name,
                               struct answer *answer) {
  bool reaches_all = false;
  rocr.system_get_info(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, &reaches_all);
  if (name == INFO(USM_SYSTEM_SHARED_SUPPORT) && !reaches_all)
    return answer_number(answer, 0);
  struct link link;
  TRY(rocr_check("amd_agent_memory_pool_get_info",
                 amdgpu_find_link(device->agent, device->host_pool, &link)));
  // PCIe has only some atomic operations.
  bool is_atomic = link.first_hop.atomic_support_64bit && link.first_hop.coherent_support &&
                   link.first_hop.link_type == HSA_AMD_LINK_INFO_TYPE_XGMI;
  return answer_number(
      answer, OWN_ACCESS | OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS |
                  (is_atomic ? OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS : 0));
}

//===-- The table ---------------------------------------------------------------------------===//

// One of the members after the name gives the answer.
static const struct rule {
  ol_device_info_t name;
  int attribute; // of the agent
  uint64_t number;
  const char *text, *refusal;
  ol_result_t (*compute)(struct plugin_device *, ol_device_info_t, struct answer *);
} rules[] = {
    {INFO(TYPE), .number = OL_DEVICE_TYPE_GPU},
    {INFO(VENDOR), .text = "AMD"},
    {INFO(VENDOR_ID), .number = AMD_VENDOR_ID},
    {INFO(DEVICE_ID), .attribute = AMD(CHIP_ID)},
    {INFO(NAME), .compute = identity},
    {INFO(ARCHITECTURE), .compute = identity},
    {INFO(PRODUCT_NAME), .compute = identity},
    {INFO(VERSION), .compute = identity},
    {INFO(IP_VERSION), .compute = identity},
    {INFO(BFLOAT16), .compute = identity},
    {INFO(UID), .compute = location},
    {INFO(UUID), .compute = location},
    {INFO(PCI_ADDRESS), .compute = location},
    {INFO(DRIVER_VERSION), .compute = runtime_version},
    {INFO(BACKEND_RUNTIME_VERSION), .compute = runtime_version},
    {INFO(MAX_CLOCK_FREQUENCY), .attribute = AMD(MAX_CLOCK_FREQUENCY)},

    {INFO(COOPERATIVE_LAUNCH_SUPPORT), .number = true},
    {INFO(NUM_LANES), .attribute = HSA_AGENT_INFO_WAVEFRONT_SIZE},
    {INFO(MAX_WORK_GROUP_SIZE), .attribute = HSA_AGENT_INFO_WORKGROUP_MAX_SIZE},
    {INFO(MAX_WORK_SIZE), .attribute = HSA_AGENT_INFO_GRID_MAX_SIZE},
    {INFO(MAX_WORK_GROUP_SIZE_PER_DIMENSION), .compute = limit},
    {INFO(MAX_WORK_SIZE_PER_DIMENSION), .compute = limit},
    {INFO(MAX_WORK_GROUPS_3D), .compute = limit},
    {INFO(AVAILABLE), .compute = resource},
    {INFO(NUM_COMPUTE_UNITS), .compute = units},
    {INFO(SUPPORTED_PARTITIONS), .compute = units},
    {INFO(PARTITION_MAX_SUB_DEVICES), .compute = units},
    {INFO(PARTITION_AFFINITY_DOMAIN), .number = 0},
    {INFO(WORK_GROUP_LOCAL_MEM_SIZE), .compute = resource},
    {INFO(MAX_REGISTERS_PER_WORK_GROUP), .compute = resource},
    {INFO(PRINTF_BUFFER_SIZE), .compute = resource},
    {INFO(PROFILING_TIMER_RESOLUTION), .compute = resource},
    {INFO(MAX_PARAMETER_SIZE), .number = MAX_KERNARG_SIZE - HIDDEN_BLOCK_SIZE},
    {INFO(MAX_CONSTANT_BUFFER_SIZE), .refusal = "an AMD GPU keeps constants in its global memory"},
    {INFO(EXECUTION_CAPABILITIES), .number = OL_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL},
    {INFO(COMPILER_AVAILABLE), .number = false},
    {INFO(IL_VERSION), .text = ""},
    {INFO(ASYNC_BARRIER), .number = false},
    {INFO(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS), .number = true},
    {INFO(ATOMIC_MEMORY_SCOPE_CAPABILITIES), .number = ALL_SCOPES},
    {INFO(ATOMIC_FENCE_SCOPE_CAPABILITIES), .number = ALL_SCOPES},
    {INFO(SINGLE_FP_CONFIG), .number = FULL_FP},
    {INFO(DOUBLE_FP_CONFIG), .number = FULL_FP},
    {INFO(HALF_FP_CONFIG),
     .number = FULL_FP & ~OL_DEVICE_FP_CAPABILITY_FLAG_CORRECTLY_ROUNDED_DIVIDE_SQRT},
    {INFO(NATIVE_VECTOR_WIDTH_CHAR), .number = 1},
    {INFO(NATIVE_VECTOR_WIDTH_SHORT), .number = 2},
    {INFO(NATIVE_VECTOR_WIDTH_INT), .number = 1},
    {INFO(NATIVE_VECTOR_WIDTH_LONG), .number = 1},
    {INFO(NATIVE_VECTOR_WIDTH_FLOAT), .number = 1},
    {INFO(NATIVE_VECTOR_WIDTH_DOUBLE), .number = 1},
    {INFO(NATIVE_VECTOR_WIDTH_HALF), .number = 2},

    {INFO(GLOBAL_MEM_SIZE), .compute = memory},
    {INFO(GLOBAL_MEM_FREE), .compute = memory},
    {INFO(GLOBAL_MEM_CACHE_SIZE), .compute = memory},
    {INFO(ERROR_CORRECTION_SUPPORT), .compute = memory},
    {INFO(HOST_UNIFIED_MEMORY), .compute = memory},
    {INFO(MAX_MEM_ALLOC_SIZE), .compute = limit},
    {INFO(GLOBAL_MEM_CACHELINE_SIZE), .attribute = AMD(CACHELINE_SIZE)},
    {INFO(GLOBAL_MEM_CACHE_TYPE), .number = OL_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE},
    {INFO(LOCAL_MEM_TYPE), .number = OL_DEVICE_LOCAL_MEM_TYPE_LOCAL},
    {INFO(MEM_BASE_ADDR_ALIGN), .number = 8 * ALLOCATION_ALIGNMENT},
    {INFO(MEMORY_CLOCK_RATE), .attribute = AMD(MEMORY_MAX_FREQUENCY)},
    {INFO(MEMORY_BUS_WIDTH), .attribute = AMD(MEMORY_WIDTH)},
    {INFO(MAX_MEMORY_BANDWIDTH), .refusal = "the driver does not tell the memory's data rate"},
    {INFO(USM_DEVICE_SUPPORT), .number = OWN_ACCESS},
    {INFO(USM_HOST_SUPPORT), .compute = host_access},
    {INFO(USM_SINGLE_SHARED_SUPPORT), .compute = host_access},
    {INFO(USM_CROSS_SHARED_SUPPORT), .compute = host_access},
    {INFO(USM_SYSTEM_SHARED_SUPPORT), .compute = host_access},
};

ol_result_t amdgpu_query(struct plugin_device *device, ol_device_info_t name,
                         struct answer *answer) {
  for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
    if (rule->name != name)
      continue;
    // A sub-device differs from its GPU only in its compute units.
    if (rule->compute)
      return rule->compute(rule->compute == units ? device : device->gpu, name, answer);
    if (rule->refusal)
      return fail(OL_ERRC_UNSUPPORTED, "%s", rule->refusal);
    if (rule->text)
      return answer_text(answer, "%s", rule->text);
    uint64_t number = rule->number;
    if (rule->attribute)
      TRY(ask(device->gpu, rule->attribute, &number));
    return answer_number(answer, number);
  }
  return fail(OL_ERRC_UNSUPPORTED, "an AMD GPU has no such property");
}
