// Queries and sub-devices.
#include "base/macros.h"
#include "helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SMS = 1024 };

static uint32_t number(ol_device_handle_t of, ol_device_info_t name) {
  return INFO(uint32_t, olGetDeviceInfo, of, name);
}

CUDA_TEST(queries_agree_with_nvidia_smi) {
  need_real_gpu("be seen by nvidia-smi");
  char name[256], address[32], command[256], ours[512], theirs[512] = "";
  uint8_t id[16];
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_NAME, sizeof name, name));
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_PCI_ADDRESS, sizeof address, address));
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_UUID, sizeof id, id));
  int length = snprintf(ours, sizeof ours, "%s, 0000%s, 0x%04x10de, %u, %u, GPU", name, address,
                        number(device, OL_DEVICE_INFO_DEVICE_ID),
                        number(device, OL_DEVICE_INFO_MAX_CLOCK_FREQUENCY),
                        number(device, OL_DEVICE_INFO_MEMORY_CLOCK_RATE));
  for (int i = 0; i < 16; i++)
    length += snprintf(ours + length, 4, "%s%02x", i % 2 || i == 2 || i > 10 ? "" : "-", id[i]);

  snprintf(
      command, sizeof command,
      "nvidia-smi -i %s --format=csv,noheader,nounits --query-gpu=name,pci.bus_id,pci.device_id,"
      "clocks.max.sm,clocks.max.mem,uuid,memory.total,memory.reserved",
      address);
  FILE *tool = popen(command, "r"); // NOLINT(cert-env33-c,bugprone-command-processor)
  assert_true(tool && fgets(theirs, sizeof theirs, tool) && pclose(tool) == 0);
  if (strncasecmp(ours, theirs, (size_t)length) != 0)
    fail_msg("ours:   %s\ntheirs: %s", ours, theirs);

  // Programs cannot have what the driver reserves. Each figure is rounded to MiB.
  char *rest;
  uint64_t total = strtoull(theirs + length + 1, &rest, 10),
           reserved = strtoull(rest + 1, NULL, 10);
  assert_in_range(INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_GLOBAL_MEM_SIZE) / MIB,
                  total - reserved - 2, total - reserved + 2);
}

static size_t split(ol_device_handle_t whole, const ol_device_partition_property_t *sizes,
                    size_t size_count, ol_device_handle_t *parts) {
  size_t count = 0;
  if (!number(whole, OL_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES))
    SKIP("the driver has no green contexts");
  OK(olPartitionDevice(whole, sizes, size_count, 2, parts, &count));
  return count;
}

// Adds 1 to the element of each SM that a large grid on `part` reaches, and returns how many.
static size_t mark_sms(ol_device_handle_t part, uint8_t counts[MAX_SMS]) {
  ol_program_handle_t program = load_image("ptx");
  ol_queue_handle_t timed = new_queue(part, OL_QUEUE_FLAG_PROFILING_ENABLE);
  uint8_t *marks = allocate(OL_ALLOC_TYPE_HOST, MAX_SMS);
  ol_kernel_launch_size_args_t shape = grid(20000, 256);
  OK(olMemFill(timed, marks, 1, "", MAX_SMS));
  OK(olLaunchKernel(timed, part, kernel_of(program, "mark_sm"), (void *)&marks, sizeof marks,
                    &shape));
  ol_event_handle_t event = new_event(timed);
  OK(olWaitEvents(queue, &event, 1));
  OK(olSyncQueue(queue));
  assert_true(INFO(uint64_t, olGetEventProfilingInfo, event, OL_PROFILING_INFO_COMMAND_END) > 0);
  OK(olDestroyEvent(event));
  OK(olDestroyQueue(timed));
  OK(olDestroyProgram(program));
  size_t reached = 0;
  for (size_t i = 0; i < MAX_SMS; i++) {
    counts[i] += marks[i];
    reached += marks[i];
  }
  return reached;
}

static void check_parts(ol_device_handle_t *parts, const uint32_t sizes[2]) {
  uint8_t counts[MAX_SMS] = {0};
  for (size_t i = 0; i < 2; i++) {
    assert_int_equal(number(parts[i], OL_DEVICE_INFO_NUM_COMPUTE_UNITS), sizes[i]);
    assert_int_equal(mark_sms(parts[i], counts), sizes[i]);
    OK(olReleaseDevice(parts[i]));
  }
  assert_null(memchr(counts, 2, MAX_SMS));
}

CUDA_TEST(sub_devices_run_on_sms_of_their_own) {
  ol_device_handle_t parts[2], inner[2];
  uint32_t half = number(device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS) / 4 * 2;
  assert_int_equal(
      split(device, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, half}, 1, parts),
      2);
  check_parts(parts, (uint32_t[]){half, half});

  const ol_device_partition_property_t counts[] = {{OL_DEVICE_PARTITION_BY_COUNTS, 8},
                                                   {OL_DEVICE_PARTITION_BY_COUNTS, 16}};
  assert_int_equal(split(device, counts, 2, parts), 2);
  assert_int_equal(
      split(parts[1], &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, 8}, 1, inner),
      2);
  check_parts(parts, (uint32_t[]){8, 16});
  check_parts(inner, (uint32_t[]){8, 8});
}

CUDA_TEST(part_of_a_size_that_the_driver_cannot_make_is_refused) {
  ol_device_handle_t parts[2];
  assert_int_equal(
      split(device, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_BY_COUNTS, 8}, 1, parts),
      1);
  OK(olReleaseDevice(parts[0]));
  FAILS(INVALID_SIZE, "sets of",
        olPartitionDevice(device,
                          &(ol_device_partition_property_t){OL_DEVICE_PARTITION_BY_COUNTS, 7}, 1, 2,
                          parts, NULL));
}

// A queue whose stream was seen is never reused, so each of these makes and ends one.
static const char *make_streams(size_t index, void *part) {
  (void)index;
  for (int i = 0; i < 20; i++) {
    ol_queue_handle_t made;
    REQUIRE_OK(olCreateQueue(part, &made));
    REQUIRE_OK(olGetQueueNativeHandle(made, &(ol_native_handle_t){0}));
    REQUIRE_OK(olDestroyQueue(made));
  }
  return NULL;
}

CUDA_TEST(threads_make_queues_on_one_sub_device_at_once) {
  ol_device_handle_t parts[2];
  split(device, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_BY_COUNTS, 8}, 1, parts);
  on_threads(4, make_streams, parts[0]);
  OK(olReleaseDevice(parts[0]));
}
