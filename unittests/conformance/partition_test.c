// Sub-devices, on every device that has them.
#include "basic.h"

#define ASK(type, of, name) INFO(type, olGetDeviceInfo, of, OL_DEVICE_INFO_##name)

typedef ol_device_partition_property_t property;

static bool can_split(void) {
  size_t size;
  OK(olGetDeviceInfoSize(device, OL_DEVICE_INFO_SUPPORTED_PARTITIONS, &size));
  return size;
}

// The size of a part that the device has two of. NVIDIA's GPUs split in eights.
static uint32_t part_size(void) {
  uint32_t size = backend == OL_PLATFORM_BACKEND_HOST ? 1 : 8;
  if (!can_split() || ASK(uint32_t, device, NUM_COMPUTE_UNITS) < 2 * size)
    SKIP("the device does not split in two");
  return size;
}

static void split_in_two(ol_device_handle_t out_parts[2]) {
  uint32_t size = part_size();
  property sizes[] = {{OL_DEVICE_PARTITION_BY_COUNTS, size}, {OL_DEVICE_PARTITION_BY_COUNTS, size}};
  size_t count;
  OK(olPartitionDevice(device, sizes, 2, 2, out_parts, &count));
  assert_int_equal(count, 2);
}

static void release_both(ol_device_handle_t parts[2]) {
  OK(olReleaseDevice(parts[0]));
  OK(olReleaseDevice(parts[1]));
}

TEST(a_part_tells_where_it_came_from) {
  property equally = {OL_DEVICE_PARTITION_EQUALLY, part_size()};
  ol_device_handle_t parts[3] = {0};
  size_t count;
  OK(olPartitionDevice(device, &equally, 1, 0, NULL, &count));
  assert_in_range(count, 2, ASK(uint32_t, device, NUM_COMPUTE_UNITS) / equally.Value);
  assert_in_range(count, 2, ASK(uint32_t, device, PARTITION_MAX_SUB_DEVICES));
  OK(olPartitionDevice(device, &equally, 1, 2, NULL, NULL));
  OK(olPartitionDevice(device, &equally, 1, 0, parts, NULL));
  assert_null(parts[0]);
  OK(olPartitionDevice(device, &equally, 1, 2, parts, NULL));
  assert_null(parts[2]);

  char uids[2][256];
  for (size_t i = 0; i < 2; i++) {
    assert_int_equal(ASK(uint32_t, parts[i], NUM_COMPUTE_UNITS), equally.Value);
    assert_ptr_equal(ASK(ol_device_handle_t, parts[i], PARENT_DEVICE), device);
    assert_int_equal(ASK(ol_device_type_t, parts[i], TYPE), ASK(ol_device_type_t, device, TYPE));
    property how = ASK(property, parts[i], PARTITION_TYPE);
    assert_memory_equal(&how, &equally, sizeof how);
    for (ol_device_info_t name = 0; name < OL_DEVICE_INFO_LAST; name++)
      OK(olGetDeviceInfoSize(parts[i], name, &count));
    OK(olGetDeviceInfo(parts[i], OL_DEVICE_INFO_UID, sizeof uids[i], uids[i]));
  }
  assert_string_not_equal(uids[0], uids[1]);
  FAILS(UNSUPPORTED, "selector", olGetDeviceInfoSize(parts[0], OL_DEVICE_INFO_SELECTOR_ID, &count));
  release_both(parts);
}

TEST(a_part_lives_until_its_last_release) {
  ol_device_handle_t parts[2], again[2];
  split_in_two(parts);
  split_in_two(again);
  assert_memory_equal(parts, again, sizeof parts);
  OK(olRetainDevice(parts[0]));
  assert_int_equal(ASK(uint32_t, parts[0], REFERENCE_COUNT), 3);
  release_both(parts);
  release_both(parts);
  FAILS(INVALID_DEVICE, "destroyed", olRetainDevice(parts[1]));
  FAILS(INVALID_DEVICE, "destroyed", olReleaseDevice(parts[1]));
  assert_int_equal(ASK(uint32_t, parts[0], REFERENCE_COUNT), 1);
  OK(olReleaseDevice(parts[0]));
}

static void triple(ol_queue_handle_t on, ol_device_handle_t part, ol_symbol_handle_t multiply_add,
                   uint32_t *values) {
  struct {
    uint32_t *values, count, factor, addend;
  } arguments = {values, 64, 3, 0};
  ol_kernel_launch_size_args_t shape = grid(4, 16);
  OK(olLaunchKernel(on, part, multiply_add, &arguments, sizeof arguments, &shape));
}

TEST(a_part_is_a_full_device_that_shares_memory_and_programs) {
  ol_device_handle_t parts[2];
  split_in_two(parts);
  ol_program_handle_t program = load_kernels(parts[0]);
  ol_symbol_handle_t multiply_add;
  OK(olGetSymbol(program, "multiply_add", OL_SYMBOL_KIND_KERNEL, &multiply_add));
  uint32_t *values, result;
  OK(olMemAlloc(parts[1], OL_ALLOC_TYPE_DEVICE, 64 * sizeof *values, (void **)&values));
  ol_queue_handle_t own;
  OK(olCreateQueue(parts[0], &own));
  OK(olMemFill(own, values, sizeof result, &(uint32_t){1}, 64 * sizeof *values));
  triple(own, parts[0], multiply_add, values);
  OK(olSyncQueue(own));
  triple(NULL, parts[1], multiply_add, values);
  triple(NULL, parts[1], kernel("multiply_add"), values);
  OK(olDestroyQueue(own));
  release_both(parts);

  triple(NULL, device, multiply_add, values);
  OK(olMemcpy(NULL, &result, host, values + 63, device, sizeof result));
  assert_int_equal(result, 81);
  OK(olMemFree(values));
  OK(olDestroyProgram(program));
}

TEST(a_part_that_is_released_while_busy_finishes_its_work) {
  ol_device_handle_t parts[2];
  split_in_two(parts);
  uint32_t *values = allocate(OL_ALLOC_TYPE_MANAGED, 64 * sizeof *values);
  values[63] = 1;
  ol_queue_handle_t own;
  OK(olCreateQueue(parts[0], &own));
  struct gate *gate = block_queue(own);
  for (int i = 0; i < 4; i++)
    triple(own, parts[0], kernel("multiply_add"), values);
  ol_event_handle_t done;
  OK(olCreateEvent(own, &done));
  OK(olWaitEvents(queue, &done, 1));
  OK(olDestroyEvent(done));
  OK(olDestroyQueue(own));
  release_both(parts);
  FAILS(INVALID_DEVICE, "destroyed", olCreateQueue(parts[0], &own));

  open_gate(gate);
  OK(olSyncQueue(queue));
  assert_int_equal(values[63], 81);
}

static const char *split_use_and_release(size_t index, void *argument) {
  for (int round = 0; round < 20; round++) {
    ol_device_handle_t parts[2];
    ol_queue_handle_t own;
    REQUIRE_OK(olPartitionDevice(device, argument, 1, 2, parts, NULL));
    REQUIRE_OK(olCreateQueue(parts[index % 2], &own));
    REQUIRE_OK(olReleaseDevice(parts[0]));
    REQUIRE_OK(olReleaseDevice(parts[1]));
    REQUIRE_OK(olSyncQueue(own));
    REQUIRE_OK(olDestroyQueue(own));
  }
  return NULL;
}

TEST(threads_can_split_a_device_at_the_same_time) {
  on_threads(8, split_use_and_release, &(property){OL_DEVICE_PARTITION_EQUALLY, part_size()});
}

static ol_result_t try_split(ol_device_partition_t type, uint32_t value, size_t times) {
  property same[] = {{type, value}, {type, value}};
  return olPartitionDevice(device, same, times, 0, NULL, NULL);
}

TEST(a_wrong_split_is_refused) {
  const ol_device_partition_t equally = OL_DEVICE_PARTITION_EQUALLY,
                              by_counts = OL_DEVICE_PARTITION_BY_COUNTS,
                              by_domain = OL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN;
  FAILS(INVALID_NULL_POINTER, "Properties", olPartitionDevice(device, NULL, 1, 0, NULL, NULL));
  FAILS(INVALID_SIZE, "NumProperties", try_split(equally, 1, 0));
  FAILS(INVALID_VALUE, "BY_COUNTS", try_split(equally, 1, 2));
  FAILS(INVALID_ENUMERATION, "0x7", try_split(7, 1, 1));
  FAILS(INVALID_ENUMERATION, "0x3", try_split(by_domain, 3, 1));
  FAILS(UNSUPPORTED, "BY_CSLICE", try_split(OL_DEVICE_PARTITION_BY_CSLICE, 1, 1));
  if (!can_split()) {
    FAILS(UNSUPPORTED, "EQUALLY", try_split(equally, 1, 1));
    assert_int_equal(ASK(uint32_t, device, PARTITION_MAX_SUB_DEVICES), 0);
    return;
  }
  uint32_t units = ASK(uint32_t, device, NUM_COMPUTE_UNITS);
  FAILS(INVALID_SIZE, "0 compute units", try_split(equally, 0, 1));
  FAILS(INVALID_SIZE, "the device has", try_split(equally, units + 1, 1));
  FAILS(INVALID_SIZE, "the device", try_split(by_counts, units, 2));
  FAILS(INVALID_SIZE, "the device", try_split(by_counts, 1U << 31, 2));
}

// The part has one worker, and no thread helps it, since none waits for a queue.
TEST(a_small_urgent_launch_on_the_host_overtakes_a_wide_one) {
  if (backend != OL_PLATFORM_BACKEND_HOST)
    SKIP("a GPU's priorities are only hints");
  ol_device_handle_t parts[2];
  split_in_two(parts);
  ol_queue_handle_t blocker = new_queue(parts[0], OL_QUEUE_FLAG_PRIORITY_HIGH),
                    plain = new_queue(parts[0], 0),
                    urgent = new_queue(parts[0], OL_QUEUE_FLAG_PRIORITY_HIGH);
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0), *values = allocate(OL_ALLOC_TYPE_HOST, 512);
  OK(olMemFill(NULL, values, 1, "", 512));
  ol_kernel_launch_size_args_t one = grid(1, 1);
  OK(olLaunchKernel(blocker, parts[0], kernel("await_flag"), (void *)&flag, sizeof flag, &one));
  ol_symbol_handle_t function = kernel("multiply_add");
  OK(multiply_add(plain, parts[0], function, (struct multiply_add_arguments){values, 128, 2, 0}));
  OK(multiply_add(urgent, parts[0], function, (struct multiply_add_arguments){values, 1, 1, 21}));

  static sem_t done; // outlives a failure
  sem_init(&done, 0, 0);
  OK(olLaunchHostFunction(plain, post, &done));
  OK(olLaunchHostFunction(urgent, post, &done));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  await(&done);
  await(&done);
  assert_int_equal(values[0], 42);
  OK(olDestroyQueue(blocker));
  OK(olDestroyQueue(plain));
  OK(olDestroyQueue(urgent));
  release_both(parts);
}
