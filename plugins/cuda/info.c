// Device queries. None but the free memory needs a context.
#include "module.h"

#include <stdio.h>

#define INFO(name) OL_DEVICE_INFO_##name
#define ROW(name) [DEVICE_INFO_SLOT(INFO(name))]
#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name

enum {
  IEEE = OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST | OL_DEVICE_FP_CAPABILITY_FLAG_INF_NAN |
         OL_DEVICE_FP_CAPABILITY_FLAG_DENORM | OL_DEVICE_FP_CAPABILITY_FLAG_FMA,
  FULL_IEEE = IEEE | OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_ZERO |
              OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_INF |
              OL_DEVICE_FP_CAPABILITY_FLAG_CORRECTLY_ROUNDED_DIVIDE_SQRT,
  ALL_SCOPES = 2 * OL_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM - 1,
  DEVICE_SCOPES = OL_MEMORY_SCOPE_CAPABILITY_FLAG_SYSTEM - 1,
  ACCESS = OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS |
           OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS,
  CONCURRENT = OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS,
  ATOMIC_CONCURRENT = OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS,
};

// What NVIDIA documents: `value` from an architecture on, and `older` before it.
static const struct {
  bool is_set;
  uint64_t value;
  struct {
    unsigned architecture;
    uint64_t older;
  } since;
} facts[] = {
    ROW(TYPE) = {true, .value = OL_DEVICE_TYPE_GPU},
    ROW(VENDOR_ID) = {true, .value = 0x10de},
    ROW(MAX_WORK_SIZE) = {true, .value = UINT32_MAX},
    ROW(SINGLE_FP_CONFIG) = {true, .value = FULL_IEEE},
    ROW(DOUBLE_FP_CONFIG) = {true, .value = FULL_IEEE},
    ROW(HALF_FP_CONFIG) = {true, IEEE, {53, 0}},
    ROW(NATIVE_VECTOR_WIDTH_CHAR) = {true, .value = 1},
    ROW(NATIVE_VECTOR_WIDTH_SHORT) = {true, .value = 1},
    ROW(NATIVE_VECTOR_WIDTH_INT) = {true, .value = 1},
    ROW(NATIVE_VECTOR_WIDTH_LONG) = {true, .value = 1},
    ROW(NATIVE_VECTOR_WIDTH_FLOAT) = {true, .value = 1},
    ROW(NATIVE_VECTOR_WIDTH_DOUBLE) = {true, .value = 1},
    ROW(NATIVE_VECTOR_WIDTH_HALF) = {true, 2, {53, 0}},
    ROW(EXECUTION_CAPABILITIES) = {true, .value = OL_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL},
    ROW(COMPILER_AVAILABLE) = {true, .value = true},
    ROW(MEM_BASE_ADDR_ALIGN) = {true, .value = (uint64_t)8 * CUDA_ALIGNMENT},
    ROW(USM_DEVICE_SUPPORT) = {true, .value = ACCESS | CONCURRENT},
    ROW(ATOMIC_MEMORY_SCOPE_CAPABILITIES) = {true, ALL_SCOPES, {60, DEVICE_SCOPES}},
    ROW(ATOMIC_FENCE_SCOPE_CAPABILITIES) = {true, .value = ALL_SCOPES},
    ROW(LOCAL_MEM_TYPE) = {true, .value = OL_DEVICE_LOCAL_MEM_TYPE_LOCAL},
    ROW(GLOBAL_MEM_CACHE_TYPE) = {true, .value = OL_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE},
    ROW(GLOBAL_MEM_CACHELINE_SIZE) = {true, .value = 128},
    ROW(BFLOAT16) = {true, true, {80, false}},
    ROW(ASYNC_BARRIER) = {true, true, {80, false}},
    ROW(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS) = {true, true, {70, false}},
    ROW(PROFILING_TIMER_RESOLUTION) = {true, .value = 500},
    ROW(PARTITION_AFFINITY_DOMAIN) = {true, .value = 0},
};

static const struct {
  int attribute; // a CUdevice_attribute
  int divisor;
} attributes[] = {
    ROW(MAX_WORK_GROUP_SIZE) = {ATTRIBUTE(MAX_THREADS_PER_BLOCK), 1},
    ROW(MAX_CLOCK_FREQUENCY) = {ATTRIBUTE(CLOCK_RATE), 1000},
    ROW(MEMORY_CLOCK_RATE) = {ATTRIBUTE(MEMORY_CLOCK_RATE), 1000},
    ROW(WORK_GROUP_LOCAL_MEM_SIZE) = {ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), 1},
    ROW(NUM_LANES) = {ATTRIBUTE(WARP_SIZE), 1},
    ROW(HOST_UNIFIED_MEMORY) = {ATTRIBUTE(INTEGRATED), 1},
    ROW(GLOBAL_MEM_CACHE_SIZE) = {ATTRIBUTE(L2_CACHE_SIZE), 1},
    ROW(MEMORY_BUS_WIDTH) = {ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH), 1},
    ROW(ERROR_CORRECTION_SUPPORT) = {ATTRIBUTE(ECC_ENABLED), 1},
    ROW(MAX_REGISTERS_PER_WORK_GROUP) = {ATTRIBUTE(MAX_REGISTERS_PER_BLOCK), 1},
    ROW(MAX_CONSTANT_BUFFER_SIZE) = {ATTRIBUTE(TOTAL_CONSTANT_MEMORY), 1},
};

//===-- Answers that take some work ---------------------------------------------------------===//

// `values` has those of its row's attributes.
struct question {
  struct plugin_device *device;
  ol_device_info_t name;
  int values[6];
};

static ol_result_t product_name(const struct question *question, struct answer *answer) {
  char text[sizeof answer->buffer];
  TRY(CU(DeviceGetName, text, sizeof text, question->device->handle));
  return answer_text(answer, "%s", text);
}

static ol_result_t uuid(const struct question *question, struct answer *answer) {
  CUuuid id;
  TRY(CU(DeviceGetUuid, &id, question->device->handle));
  if (question->name == INFO(UUID))
    return answer_bytes(answer, id.bytes, sizeof id.bytes);
  char digits[2 * sizeof id.bytes + 1];
  for (size_t i = 0; i < sizeof id.bytes; i++)
    snprintf(digits + 2 * i, 3, "%02x", (unsigned char)id.bytes[i]);
  return answer_text(answer, "CUDA-%s", digits);
}

static ol_result_t known(const struct question *question, struct answer *answer) {
  const struct plugin_device *device = question->device;
  switch (question->name) {
  case INFO(VENDOR):
    return answer_text(answer, "NVIDIA");
  case INFO(IL_VERSION):
    return answer_text(answer, "PTX");
  case INFO(DRIVER_VERSION):
    return answer_text(answer, "%d", cuda.version);
  case INFO(BACKEND_RUNTIME_VERSION):
    return answer_text(answer, "%d.%d", cuda.version / 1000, cuda.version % 1000 / 10);
  case INFO(ARCHITECTURE):
    return answer_text(answer, "sm_%u", device->architecture);
  case INFO(VERSION):
    return answer_text(answer, "%u.%u", device->architecture / 10, device->architecture % 10);
  case INFO(IP_VERSION):
    return answer_number(answer, device->architecture);
  case INFO(PRINTF_BUFFER_SIZE):
    return answer_number(answer, printer_size(&device->root->printer));
  case INFO(MAX_PARAMETER_SIZE):
    return answer_number(answer, cuda_max_argument_size(device));
  default:
    return answer_number(answer, device->sm_count);
  }
}

static ol_result_t group_size(const struct question *question, struct answer *answer) {
  return answer_bytes(answer, question->values, sizeof(ol_dimensions_t));
}

static ol_result_t group_count(const struct question *question, struct answer *answer) {
  const int *counts = question->values;
  size_t sides[] = {(size_t)counts[0], (size_t)counts[1], (size_t)counts[2]};
  return answer_bytes(answer, sides, sizeof sides);
}

static ol_result_t grid_size(const struct question *question, struct answer *answer) {
  uint32_t sides[3];
  for (size_t i = 0; i < COUNT_OF(sides); i++) {
    if (__builtin_mul_overflow(question->values[i], question->values[i + 3], &sides[i]))
      sides[i] = UINT32_MAX;
  }
  return answer_bytes(answer, sides, sizeof sides);
}

static ol_result_t total_memory(const struct question *question, struct answer *answer) {
  size_t size;
  TRY(CU(DeviceTotalMem, &size, question->device->handle));
  return answer_number(answer, size);
}

static ol_result_t free_memory(const struct question *question, struct answer *answer) {
  CUcontext context;
  size_t size = 0, total;
  TRY(CU(DevicePrimaryCtxRetain, &context, question->device->handle));
  struct context_visit visit = cuda_enter(context);
  ol_result_t result = CU(MemGetInfo, &size, &total);
  cuda_leave(&visit);
  cuda.DevicePrimaryCtxRelease(question->device->handle);
  return result ? result : answer_number(answer, size);
}

// The clock is in kilohertz, and memory moves data on both of its edges.
static ol_result_t bandwidth(const struct question *question, struct answer *answer) {
  return answer_number(answer, (uint64_t)question->values[0] * (uint64_t)question->values[1] * 2 /
                                   8 / 1000);
}

static ol_result_t pci_address(const struct question *question, struct answer *answer) {
  const int *parts = question->values;
  return answer_text(answer, "%04x:%02x:%02x.0", parts[0], parts[1], parts[2]);
}

static ol_result_t pci_device(const struct question *question, struct answer *answer) {
  int device_and_vendor;
  if (cuda.version < 12080)
    return fail(OL_ERRC_UNSUPPORTED, "the driver tells it only from CUDA 12.8 on");
  TRY(cuda_attribute(question->device, ATTRIBUTE(GPU_PCI_DEVICE_ID), &device_and_vendor));
  return answer_number(answer, (uint32_t)device_and_vendor >> 16);
}

static ol_result_t cooperative(const struct question *question, struct answer *answer) {
  return answer_number(answer, question->values[0] && cuda.LaunchKernelEx &&
                                   cuda.OccupancyMaxActiveBlocksPerMultiprocessor);
}

static ol_result_t available(const struct question *question, struct answer *answer) {
  return answer_number(answer, question->values[0] != CU_COMPUTEMODE_PROHIBITED &&
                                   !question->device->root->has_faulted);
}

// The values say whether there is access, concurrent access, and atomic concurrent access.
static ol_result_t usm_access(const struct question *question, struct answer *answer) {
  const int *has = question->values;
  return answer_number(answer, !has[0]   ? 0
                               : !has[1] ? ACCESS
                                         : ACCESS | CONCURRENT | (has[2] ? ATOMIC_CONCURRENT : 0));
}

static ol_result_t partitions(const struct question *question, struct answer *answer) {
  static const ol_device_partition_t ways[] = {OL_DEVICE_PARTITION_EQUALLY,
                                               OL_DEVICE_PARTITION_BY_COUNTS};
  unsigned count;
  TRY(cuda_count_granules(question->device, &count));
  if (question->name == INFO(SUPPORTED_PARTITIONS))
    return answer_bytes(answer, ways, count > 1 ? sizeof ways : 0);
  return answer_number(answer, count > 1 ? count : 0);
}

#define SIDES(name) ATTRIBUTE(name##_X), ATTRIBUTE(name##_Y), ATTRIBUTE(name##_Z)
#define MANAGED                                                                                    \
  ATTRIBUTE(MANAGED_MEMORY), ATTRIBUTE(CONCURRENT_MANAGED_ACCESS),                                 \
      ATTRIBUTE(CONCURRENT_MANAGED_ACCESS)

static const struct computation {
  ol_result_t (*compute)(const struct question *, struct answer *);
  int attributes[6]; // each a CUdevice_attribute, up to the first 0
} computations[] = {
    ROW(NAME) = {product_name, {0}},
    ROW(PRODUCT_NAME) = {product_name, {0}},
    ROW(UID) = {uuid, {0}},
    ROW(UUID) = {uuid, {0}},
    ROW(VENDOR) = {known, {0}},
    ROW(IL_VERSION) = {known, {0}},
    ROW(DRIVER_VERSION) = {known, {0}},
    ROW(BACKEND_RUNTIME_VERSION) = {known, {0}},
    ROW(ARCHITECTURE) = {known, {0}},
    ROW(VERSION) = {known, {0}},
    ROW(IP_VERSION) = {known, {0}},
    ROW(MAX_PARAMETER_SIZE) = {known, {0}},
    ROW(PRINTF_BUFFER_SIZE) = {known, {0}},
    ROW(NUM_COMPUTE_UNITS) = {known, {0}},
    ROW(MAX_WORK_GROUP_SIZE_PER_DIMENSION) = {group_size, {SIDES(MAX_BLOCK_DIM)}},
    ROW(MAX_WORK_GROUPS_3D) = {group_count, {SIDES(MAX_GRID_DIM)}},
    ROW(MAX_WORK_SIZE_PER_DIMENSION) = {grid_size, {SIDES(MAX_BLOCK_DIM), SIDES(MAX_GRID_DIM)}},
    ROW(MAX_MEM_ALLOC_SIZE) = {total_memory, {0}},
    ROW(GLOBAL_MEM_SIZE) = {total_memory, {0}},
    ROW(GLOBAL_MEM_FREE) = {free_memory, {0}},
    ROW(MAX_MEMORY_BANDWIDTH) = {bandwidth,
                                 {ATTRIBUTE(MEMORY_CLOCK_RATE),
                                  ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH)}},
    ROW(PCI_ADDRESS) = {pci_address,
                        {ATTRIBUTE(PCI_DOMAIN_ID), ATTRIBUTE(PCI_BUS_ID),
                         ATTRIBUTE(PCI_DEVICE_ID)}},
    ROW(DEVICE_ID) = {pci_device, {0}},
    ROW(COOPERATIVE_LAUNCH_SUPPORT) = {cooperative, {ATTRIBUTE(COOPERATIVE_LAUNCH)}},
    ROW(AVAILABLE) = {available, {ATTRIBUTE(COMPUTE_MODE)}},
    ROW(USM_HOST_SUPPORT) = {usm_access,
                             {ATTRIBUTE(UNIFIED_ADDRESSING), ATTRIBUTE(CAN_MAP_HOST_MEMORY),
                              ATTRIBUTE(HOST_NATIVE_ATOMIC_SUPPORTED)}},
    ROW(USM_SINGLE_SHARED_SUPPORT) = {usm_access, {MANAGED}},
    ROW(USM_CROSS_SHARED_SUPPORT) = {usm_access, {MANAGED}},
    ROW(USM_SYSTEM_SHARED_SUPPORT) = {usm_access,
                                      {ATTRIBUTE(PAGEABLE_MEMORY_ACCESS),
                                       ATTRIBUTE(CONCURRENT_MANAGED_ACCESS),
                                       ATTRIBUTE(HOST_NATIVE_ATOMIC_SUPPORTED)}},
    ROW(SUPPORTED_PARTITIONS) = {partitions, {0}},
    ROW(PARTITION_MAX_SUB_DEVICES) = {partitions, {0}},
};

static ol_result_t compute(struct plugin_device *device, ol_device_info_t name,
                           const struct computation *computation, struct answer *answer) {
  struct question question = {.device = device, .name = name};
  for (size_t i = 0; i < COUNT_OF(question.values) && computation->attributes[i]; i++)
    TRY(cuda_attribute(device, computation->attributes[i], &question.values[i]));
  return computation->compute(&question, answer);
}

ol_result_t cuda_query(struct plugin_device *device, ol_device_info_t name, struct answer *answer) {
  size_t slot = DEVICE_INFO_SLOT(name);
  if (slot < COUNT_OF(facts) && facts[slot].is_set)
    return answer_number(answer, device->architecture >= facts[slot].since.architecture
                                     ? facts[slot].value
                                     : facts[slot].since.older);
  if (slot < COUNT_OF(attributes) && attributes[slot].divisor) {
    int value;
    TRY(cuda_attribute(device, attributes[slot].attribute, &value));
    return answer_number(answer, (uint64_t)(value / attributes[slot].divisor));
  }
  if (slot < COUNT_OF(computations) && computations[slot].compute)
    return compute(device, name, &computations[slot], answer);
  return fail(OL_ERRC_UNSUPPORTED, "CUDA has no such property");
}
