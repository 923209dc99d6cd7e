// Finding devices and asking about them.
#include "base/macros.h"
#include "basic.h"

#include <stdlib.h>
#include <string.h>

#define ASK(type, name) INFO(type, olGetDeviceInfo, device, OL_DEVICE_INFO_##name)

enum { TEXT_SIZE = 256, MAX_DEVICES = 32 };

static const char *text_of(ol_device_handle_t of, ol_device_info_t name, char text[TEXT_SIZE]) {
  size_t size;
  OK(olGetDeviceInfoSize(of, name, &size));
  OK(olGetDeviceInfo(of, name, TEXT_SIZE, text));
  assert_int_equal(size, strlen(text) + 1);
  return text;
}
#define TEXT(of, name) text_of(of, OL_DEVICE_INFO_##name, (char[TEXT_SIZE]){0})

// The query writes as many bytes as it announces, and none if they do not fit.
static void check_sizes(ol_device_info_t name) {
  unsigned char value[TEXT_SIZE + 1], untouched[sizeof value];
  size_t size;
  OK(olGetDeviceInfoSize(device, name, &size));
  assert_in_range(size, 0, TEXT_SIZE);
  memset(value, 0xa5, sizeof value);
  memset(untouched, 0xa5, sizeof value);
  if (size)
    FAILS(INVALID_SIZE, "PropSize", olGetDeviceInfo(device, name, size - 1, value));
  assert_memory_equal(value, untouched, sizeof value);
  OK(olGetDeviceInfo(device, name, sizeof value, value));
  assert_memory_equal(value + size, untouched, sizeof value - size);
  if (size)
    assert_memory_not_equal(value, untouched, size);
}

TEST(every_query_of_llvm_22_is_answered) {
  for (ol_device_info_t name = 0; name < OL_DEVICE_INFO_LAST; name++)
    check_sizes(name);
  bool is_host = backend == OL_PLATFORM_BACKEND_HOST;
  assert_int_equal(ASK(ol_device_type_t, TYPE), is_host ? OL_DEVICE_TYPE_HOST : OL_DEVICE_TYPE_GPU);
  assert_true(*TEXT(device, NAME) && *TEXT(device, PRODUCT_NAME) && *TEXT(device, VENDOR) &&
              *TEXT(device, DRIVER_VERSION));
  assert_in_range(ASK(uint32_t, VENDOR_ID), 1, UINT16_MAX);
  assert_in_range(ASK(uint32_t, NUM_COMPUTE_UNITS), 1, 4096);
  assert_in_range(ASK(uint32_t, MAX_CLOCK_FREQUENCY), 100, 10000);
  assert_int_equal(ASK(uint32_t, ADDRESS_BITS), 64);
  assert_in_range(ASK(uint64_t, MAX_MEM_ALLOC_SIZE), 1 << 20, ASK(uint64_t, GLOBAL_MEM_SIZE));
  assert_in_range(ASK(uint64_t, WORK_GROUP_LOCAL_MEM_SIZE), 16 << 10, 1 << 20);
  assert_in_range(ASK(ol_dimensions_t, MAX_WORK_GROUP_SIZE_PER_DIMENSION).x, 256,
                  ASK(uint32_t, MAX_WORK_GROUP_SIZE));
  assert_in_range(ASK(ol_dimensions_t, MAX_WORK_SIZE_PER_DIMENSION).x, 1 << 30,
                  ASK(uint32_t, MAX_WORK_SIZE));
  assert_true(ASK(uint32_t, SINGLE_FP_CONFIG) & ASK(uint32_t, DOUBLE_FP_CONFIG) &
              OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST);
  assert_in_range(ASK(uint32_t, NATIVE_VECTOR_WIDTH_FLOAT), 1, 16);
}

static bool may_be_unsupported(ol_device_info_t name) {
  static const ol_device_info_t optional[] = {OL_DEVICE_INFO_DEVICE_ID,
                                              OL_DEVICE_INFO_UUID,
                                              OL_DEVICE_INFO_PCI_ADDRESS,
                                              OL_DEVICE_INFO_PROFILE,
                                              OL_DEVICE_INFO_GLOBAL_MEM_FREE,
                                              OL_DEVICE_INFO_GLOBAL_MEM_CACHELINE_SIZE,
                                              OL_DEVICE_INFO_GLOBAL_MEM_CACHE_SIZE,
                                              OL_DEVICE_INFO_MEMORY_BUS_WIDTH,
                                              OL_DEVICE_INFO_MAX_MEMORY_BANDWIDTH,
                                              OL_DEVICE_INFO_ERROR_CORRECTION_SUPPORT,
                                              OL_DEVICE_INFO_MAX_REGISTERS_PER_WORK_GROUP,
                                              OL_DEVICE_INFO_MAX_CONSTANT_BUFFER_SIZE,
                                              OL_DEVICE_INFO_PRINTF_BUFFER_SIZE};
  for (size_t i = 0; i < COUNT_OF(optional); i++) {
    if (optional[i] == name)
      return true;
  }
  return name >= OL_DEVICE_INFO_GPU_EU_COUNT && name <= OL_DEVICE_INFO_GPU_EU_SLICES;
}

TEST(every_further_query_is_answered_or_says_why_not) {
  ol_device_info_t name = OL_DEVICE_INFO_ARCHITECTURE;
  size_t size;
  for (; name <= OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT; name++) {
    if (may_be_unsupported(name) && olGetDeviceInfoSize(device, name, &size))
      FAILS(UNSUPPORTED, "OL_DEVICE_INFO_", olGetDeviceInfo(device, name, sizeof size, &size));
    else
      check_sizes(name);
  }
  FAILS(INVALID_ENUMERATION, "PropName", olGetDeviceInfoSize(device, name, &size));
}

TEST(the_answers_agree_with_each_other) {
  uint32_t lanes = ASK(uint32_t, NUM_LANES);
  assert_true(backend == OL_PLATFORM_BACKEND_HOST ? lanes == 32 : lanes == 32 || lanes == 64);
  assert_int_equal(ASK(uint32_t, SUB_GROUP_SIZES_INTEL), lanes);
  assert_int_equal(ASK(uint32_t, MAX_NUM_SUB_GROUPS) * lanes, ASK(uint32_t, MAX_WORK_GROUP_SIZE));
  assert_int_equal(ASK(bool, COMPILER_AVAILABLE), *TEXT(device, IL_VERSION) != 0);
  assert_int_equal(ASK(uint32_t, QUEUE_PROPERTIES), ASK(uint32_t, QUEUE_ON_HOST_PROPERTIES));
  assert_true(ASK(uint32_t, USM_DEVICE_SUPPORT) & ASK(uint32_t, USM_HOST_SUPPORT) &
              ASK(uint32_t, USM_SINGLE_SHARED_SUPPORT) &
              OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS);
  uint64_t free_bytes;
  if (!olGetDeviceInfo(device, OL_DEVICE_INFO_GLOBAL_MEM_FREE, sizeof free_bytes, &free_bytes))
    assert_in_range(free_bytes, 1, ASK(uint64_t, GLOBAL_MEM_SIZE));
  for (size_t i = 0; i < device_count; i++) {
    if (devices[i] != device)
      assert_string_not_equal(TEXT(devices[i], UID), TEXT(device, UID));
  }
}

static uint64_t number_of(ol_device_info_t name) {
  uint64_t value = 0; // little-endian, so a narrower answer fits
  OK(olGetDeviceInfo(device, name, sizeof value, &value));
  return value;
}

TEST(every_device_has_what_portable_kernels_rely_on) {
#define ORDER(name) OL_MEMORY_ORDER_CAPABILITY_FLAG_##name
#define SCOPE(name) OL_MEMORY_SCOPE_CAPABILITY_FLAG_##name
#define FP(name) OL_DEVICE_FP_CAPABILITY_FLAG_##name
#define ACCESS(name) OL_DEVICE_USM_ACCESS_CAPABILITY_FLAG_##name
  enum {
    ORDERS = ORDER(RELAXED) | ORDER(ACQUIRE) | ORDER(RELEASE) | ORDER(ACQ_REL) | ORDER(SEQ_CST),
    SCOPES = SCOPE(WORK_ITEM) | SCOPE(SUB_GROUP) | SCOPE(WORK_GROUP) | SCOPE(DEVICE),
    IEEE = FP(CORRECTLY_ROUNDED_DIVIDE_SQRT) | FP(ROUND_TO_NEAREST) | FP(ROUND_TO_ZERO) |
           FP(ROUND_TO_INF) | FP(INF_NAN) | FP(DENORM),
    EVERY_ACCESS = ACCESS(ACCESS) | ACCESS(ATOMIC_ACCESS) | ACCESS(CONCURRENT_ACCESS) |
                   ACCESS(ATOMIC_CONCURRENT_ACCESS),
  };
  static const struct {
    ol_device_info_t name;
    uint32_t required, optional;
  } sets[] = {
      {OL_DEVICE_INFO_ATOMIC_MEMORY_ORDER_CAPABILITIES, ORDERS, 0},
      {OL_DEVICE_INFO_ATOMIC_FENCE_ORDER_CAPABILITIES, ORDERS, 0},
      {OL_DEVICE_INFO_ATOMIC_MEMORY_SCOPE_CAPABILITIES, SCOPES, SCOPE(SYSTEM)},
      {OL_DEVICE_INFO_ATOMIC_FENCE_SCOPE_CAPABILITIES, SCOPES, SCOPE(SYSTEM)},
      {OL_DEVICE_INFO_SINGLE_FP_CONFIG, IEEE, FP(FMA)},
      {OL_DEVICE_INFO_DOUBLE_FP_CONFIG, IEEE, FP(FMA)},
      {OL_DEVICE_INFO_HALF_FP_CONFIG, 0, IEEE | FP(FMA) | FP(SOFT_FLOAT)},
      {OL_DEVICE_INFO_USM_DEVICE_SUPPORT, ACCESS(ACCESS) | ACCESS(ATOMIC_ACCESS), EVERY_ACCESS},
      {OL_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT, 0, EVERY_ACCESS},
      {OL_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT, 0, EVERY_ACCESS},
      {OL_DEVICE_INFO_EXECUTION_CAPABILITIES, OL_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL,
       OL_DEVICE_EXEC_CAPABILITY_FLAG_NATIVE_KERNEL},
  };
  for (size_t i = 0; i < COUNT_OF(sets); i++)
    assert_int_equal(number_of(sets[i].name) & ~(uint64_t)(sets[i].optional & ~sets[i].required),
                     sets[i].required);

  assert_true(ASK(bool, AVAILABLE) && ASK(bool, ENDIAN_LITTLE) && ASK(bool, ATOMIC_64) &&
              ASK(bool, GLOBAL_VARIABLE_SUPPORT) && ASK(bool, USM_POOL_SUPPORT) &&
              ASK(bool, PREFERRED_INTEROP_USER_SYNC));
  assert_true(*TEXT(device, VERSION) && *TEXT(device, BACKEND_RUNTIME_VERSION));
  assert_true(ASK(uint32_t, IP_VERSION) > 0 && ASK(size_t, MAX_PARAMETER_SIZE) >= 2048);
  assert_int_equal(ASK(uint32_t, MAX_WORK_ITEM_DIMENSIONS), 3);
  assert_int_equal(ASK(uint32_t, MAX_COMPUTE_QUEUE_INDICES), 1);
  assert_in_range(ASK(size_t, PROFILING_TIMER_RESOLUTION), 1, 10000000);
  assert_int_equal(ASK(uint32_t, GLOBAL_MEM_CACHE_TYPE), OL_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE);
  assert_int_equal(ASK(uint32_t, LOCAL_MEM_TYPE), device == host ? OL_DEVICE_LOCAL_MEM_TYPE_GLOBAL
                                                                 : OL_DEVICE_LOCAL_MEM_TYPE_LOCAL);
  for (ol_device_info_t name = OL_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_CHAR;
       name <= OL_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_HALF; name++)
    assert_int_equal(number_of(name), 1);
}

TEST(the_stated_limits_are_the_real_ones) {
  uint32_t bits = ASK(uint32_t, MEM_BASE_ADDR_ALIGN);
  assert_in_range(bits, 128, 1 << 16);
  for (size_t size = 1; size < 1000; size += 111)
    assert_int_equal((uintptr_t)allocate(OL_ALLOC_TYPE_DEVICE, size) % (bits / 8), 0);
  void *address;
  FAILS(
      INVALID_SIZE, "",
      olUSMDeviceAlloc(NULL, device, NULL, NULL, ASK(uint64_t, MAX_MEM_ALLOC_SIZE) + 1, &address));

  ol_kernel_launch_size_args_t shape = grid(1, ASK(uint32_t, MAX_WORK_GROUP_SIZE));
  OK(olLaunchKernel(queue, device, kernel("do_nothing"), NULL, 0, &shape));
  shape.GroupSize.x++;
  FAILS(INVALID_SIZE, "GroupSize",
        olLaunchKernel(queue, device, kernel("do_nothing"), NULL, 0, &shape));
}

TEST(what_offramp_lacks_is_false_zero_or_empty) {
  for (ol_device_info_t name = OL_DEVICE_INFO_IMAGE_SUPPORTED;
       name <= OL_DEVICE_INFO_IMAGE_MAX_ARRAY_SIZE; name++)
    assert_int_equal(number_of(name), 0);
  static const ol_device_info_t others[] = {OL_DEVICE_INFO_MAX_CONSTANT_ARGS,
                                            OL_DEVICE_INFO_LINKER_AVAILABLE,
                                            OL_DEVICE_INFO_KERNEL_SET_SPECIALIZATION_CONSTANTS,
                                            OL_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT,
                                            OL_DEVICE_INFO_QUEUE_ON_DEVICE_PROPERTIES,
                                            OL_DEVICE_INFO_BUILD_ON_SUBDEVICE,
                                            OL_DEVICE_INFO_ESIMD_SUPPORT,
                                            OL_DEVICE_INFO_MEM_CHANNEL_SUPPORT,
                                            OL_DEVICE_INFO_HOST_PIPE_READ_WRITE_SUPPORTED};
  for (size_t i = 0; i < COUNT_OF(others); i++)
    assert_int_equal(number_of(others[i]), 0);
  size_t size;
  OK(olGetDeviceInfoSize(device, OL_DEVICE_INFO_COMPONENT_DEVICES, &size));
  assert_int_equal(size, 0);
  assert_null(ASK(ol_device_handle_t, COMPOSITE_DEVICE));
  assert_string_equal(TEXT(device, BUILT_IN_KERNELS), "");
  assert_string_equal(TEXT(device, EXTENSIONS), "");
  FAILS(UNSUPPORTED, "OpenCL", olGetDeviceInfoSize(device, OL_DEVICE_INFO_PROFILE, &size));
  for (ol_device_info_t name = OL_DEVICE_INFO_GPU_EU_COUNT; name <= OL_DEVICE_INFO_GPU_EU_SLICES;
       name++)
    FAILS(UNSUPPORTED, "Intel", olGetDeviceInfoSize(device, name, &size));
}

TEST(a_wrong_device_query_is_refused) {
  uint32_t value;
  size_t size;
  FAILS(INVALID_SIZE, "PropSize == 0", olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, 0, &value));
  FAILS(INVALID_NULL_POINTER, "PropValue", olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, 4, NULL));
  FAILS(INVALID_NULL_POINTER, "PropSizeRet",
        olGetDeviceInfoSize(device, OL_DEVICE_INFO_TYPE, NULL));
  FAILS(INVALID_NULL_HANDLE, "Device", olGetDeviceInfo(NULL, OL_DEVICE_INFO_TYPE, 4, &value));
  FAILS(INVALID_DEVICE, "another kind",
        olGetDeviceInfo((ol_device_handle_t)queue, OL_DEVICE_INFO_TYPE, 4, &value));
  FAILS(INVALID_ENUMERATION, "29", olGetDeviceInfoSize(device, OL_DEVICE_INFO_LAST, &size));
}

static size_t count_of_type(ol_platform_handle_t platform, ol_device_type_t type) {
  size_t count;
  OK(olGetDevices(platform, type, 0, NULL, &count));
  return count;
}

struct platform_walk {
  size_t devices_seen, calls_left;
};

static bool walk_platform(ol_platform_handle_t platform, void *argument) {
  struct platform_walk *walk = argument;
  ol_device_handle_t listed[MAX_DEVICES];
  size_t count;
  OK(olGetDevices(platform, OL_DEVICE_TYPE_ALL, MAX_DEVICES, listed, &count));
  assert_in_range(count, 1, device_count - walk->devices_seen);
  assert_memory_equal(listed, devices + walk->devices_seen, count * sizeof(ol_device_handle_t));
  walk->devices_seen += count;
  return --walk->calls_left;
}

TEST(the_platforms_list_every_device_in_order) {
  struct platform_walk walk = {.calls_left = 100};
  OK(olIteratePlatforms(walk_platform, &walk));
  assert_int_equal(walk.devices_seen, device_count);
  walk = (struct platform_walk){.calls_left = 1};
  OK(olIteratePlatforms(walk_platform, &walk));
  assert_int_equal(walk.calls_left, 0);
  FAILS(INVALID_NULL_POINTER, "Callback", olIteratePlatforms(NULL, NULL));

  ol_platform_handle_t platform;
  OK(olGetPlatformForBackend(backend, &platform));
  assert_ptr_equal(platform, ASK(ol_platform_handle_t, PLATFORM));
  FAILS(UNSUPPORTED, "no such backend",
        olGetPlatformForBackend(OL_PLATFORM_BACKEND_LEVEL_ZERO, &platform));
  FAILS(INVALID_ENUMERATION, "Backend",
        olGetPlatformForBackend(OL_PLATFORM_BACKEND_LAST, &platform));
}

TEST(devices_are_listed_by_kind) {
  ol_platform_handle_t platform = ASK(ol_platform_handle_t, PLATFORM);
  size_t all = count_of_type(platform, OL_DEVICE_TYPE_ALL), hosts = device == host;
  assert_int_equal(count_of_type(platform, OL_DEVICE_TYPE_DEFAULT), all);
  assert_int_equal(count_of_type(platform, OL_DEVICE_TYPE_GPU), all - hosts);
  assert_int_equal(count_of_type(platform, OL_DEVICE_TYPE_CPU), hosts);
  assert_int_equal(count_of_type(platform, OL_DEVICE_TYPE_HOST), hosts);
  for (ol_device_type_t type = OL_DEVICE_TYPE_FPGA; type <= OL_DEVICE_TYPE_VPU; type++)
    assert_int_equal(count_of_type(platform, type), 0);
  assert_int_equal(count_of_type(NULL, OL_DEVICE_TYPE_DEFAULT),
                   device_count > 1 ? device_count - 1 : 1);

  ol_device_handle_t listed[2] = {0};
  size_t count;
  OK(olGetDevices(NULL, OL_DEVICE_TYPE_ALL, 1, listed, &count));
  assert_true(listed[0] == devices[0] && !listed[1] && count == device_count);
}

TEST(a_wrong_request_for_devices_is_refused) {
  ol_result_t (*const searches[])(ol_platform_handle_t, ol_device_type_t, size_t,
                                  ol_device_handle_t *,
                                  size_t *) = {olGetDevices, olGetSelectedDevices};
  for (size_t i = 0; i < COUNT_OF(searches); i++) {
    ol_device_handle_t found;
    FAILS(INVALID_SIZE, "NumEntries", searches[i](NULL, OL_DEVICE_TYPE_ALL, 0, &found, NULL));
    FAILS(INVALID_ENUMERATION, "Type", searches[i](NULL, OL_DEVICE_TYPE_LAST, 1, &found, NULL));
    FAILS(INVALID_PLATFORM, "Platform",
          searches[i]((ol_platform_handle_t)device, OL_DEVICE_TYPE_ALL, 1, &found, NULL));
  }
  FAILS(INVALID_NULL_POINTER, "Devices", olGetDevices(NULL, OL_DEVICE_TYPE_ALL, 1, NULL, NULL));
}

TEST(a_devices_id_selects_it_alone) {
  ol_device_handle_t found;
  size_t count;
  setenv("ONEAPI_DEVICE_SELECTOR", TEXT(device, SELECTOR_ID), 1);
  OK(olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 1, &found, &count));
  assert_true(count == 1 && found == device);
  OK(olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 1, NULL, NULL));
  setenv("ONEAPI_DEVICE_SELECTOR", "*:*;cuda:banana", 1);
  FAILS(INVALID_VALUE, "'cuda:banana'",
        olGetSelectedDevices(NULL, OL_DEVICE_TYPE_ALL, 1, &found, &count));
  unsetenv("ONEAPI_DEVICE_SELECTOR");
}

TEST(a_root_device_is_not_counted) {
  OK(olRetainDevice(device));
  assert_int_equal(ASK(uint32_t, REFERENCE_COUNT), 1);
  for (int i = 0; i < 3; i++)
    OK(olReleaseDevice(device));
  assert_int_equal(ASK(uint32_t, REFERENCE_COUNT), 1);
  assert_null(ASK(ol_device_handle_t, PARENT_DEVICE));
  FAILS(INVALID_NULL_HANDLE, "Device", olRetainDevice(NULL));
  FAILS(INVALID_NULL_HANDLE, "Device", olReleaseDevice(NULL));
}

TEST(a_native_device_leads_back_to_its_device) {
  ol_platform_handle_t platform = ASK(ol_platform_handle_t, PLATFORM);
  ol_native_handle_t native;
  ol_device_handle_t found;
  FAILS(INVALID_NULL_POINTER, "NativeDevice", olGetDeviceNativeHandle(device, NULL));
  if (backend == OL_PLATFORM_BACKEND_HOST) {
    FAILS(UNSUPPORTED, "no native devices", olGetDeviceNativeHandle(device, &native));
    FAILS(UNSUPPORTED, "no native devices",
          olCreateDeviceWithNativeHandle(platform, 0, false, &found));
    return;
  }
  OK(olGetDeviceNativeHandle(device, &native));
  for (int is_owned = 0; is_owned < 2; is_owned++) {
    OK(olCreateDeviceWithNativeHandle(platform, native, is_owned, &found));
    assert_ptr_equal(found, device);
    OK(olReleaseDevice(found));
  }
  FAILS(INVALID_ARGUMENT, "0x12345", olCreateDeviceWithNativeHandle(platform, 0x12345, 0, &found));
}

TEST(paired_timestamps_are_on_the_monotonic_clock) {
  uint64_t before = monotonic_ns(), on_device, on_host, later;
  OK(olGetDeviceGlobalTimestamps(device, &on_device, &on_host));
  OK(olGetDeviceGlobalTimestamps(device, &later, NULL));
  OK(olGetDeviceGlobalTimestamps(device, NULL, NULL));
  assert_int_equal(on_device, on_host);
  assert_in_range(on_host, before, later);
  assert_in_range(later, before, monotonic_ns());
}

TEST(the_best_binary_is_chosen_by_its_targets_name) {
  enum { FOREIGN = 6 };
  const char *targets[] = {
      OL_DEVICE_BINARY_TARGET_UNKNOWN,        OL_DEVICE_BINARY_TARGET_SPIRV32,
      OL_DEVICE_BINARY_TARGET_SPIRV64,        OL_DEVICE_BINARY_TARGET_SPIRV64_GEN,
      OL_DEVICE_BINARY_TARGET_SPIRV64_X86_64, OL_DEVICE_BINARY_TARGET_SPIRV64_FPGA,
      OL_DEVICE_BINARY_TARGET_NVPTX64,        OL_DEVICE_BINARY_TARGET_AMDGCN,
      OL_DEVICE_BINARY_TARGET_NATIVE_CPU,     TEXT(device, ARCHITECTURE)};
  size_t index, last = COUNT_OF(targets) - 1;
  OK(olSelectDeviceBinary(device, targets, last + 1, &index));
  assert_int_equal(index, last);
  OK(olSelectDeviceBinary(device, targets, last, &index));
  assert_string_equal(targets[index], backend == OL_PLATFORM_BACKEND_CUDA     ? "nvptx64"
                                      : backend == OL_PLATFORM_BACKEND_AMDGPU ? "amdgcn"
                                                                              : "native_cpu");
  FAILS(INVALID_BINARY, targets[last], olSelectDeviceBinary(device, targets, FOREIGN, &index));
  FAILS(INVALID_SIZE, "NumTargets", olSelectDeviceBinary(device, targets, 0, &index));
  FAILS(INVALID_NULL_POINTER, "Targets", olSelectDeviceBinary(device, NULL, 1, &index));
  FAILS(INVALID_NULL_POINTER, "SelectedRet", olSelectDeviceBinary(device, targets, 1, NULL));
  targets[1] = NULL;
  FAILS(INVALID_NULL_POINTER, "element 1", olSelectDeviceBinary(device, targets, last, &index));
}
