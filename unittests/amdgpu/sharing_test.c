// Many queues on few HSA queues.
#include "basic.h"

#include <string.h>

// More than the plugin has HSA queues, and a size that goes to a copy engine.
enum { CROWD = 24, LARGE = 256 << 10 };

// Keeps a queue busy until the word that it returns is set.
static uint32_t *occupy(ol_queue_handle_t busy) {
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  launch(busy, "await_flag", (void *)&flag, sizeof flag);
  return flag;
}

static void set(uint32_t *flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

// Takes `*value` through both kinds of engine and back, and adds 1.
static void work_on(ol_queue_handle_t on, uint32_t *value, char *on_host, char *on_gpu) {
  OK(olMemcpy(on, on_host, host, value, device, sizeof *value));
  OK(olMemcpy(on, on_gpu, device, on_host, host, LARGE));
  step(on, (uint32_t *)on_gpu, 1, 1);
  OK(olMemcpy(on, on_host, host, on_gpu, device, LARGE));
  OK(olMemcpy(on, value, device, on_host, host, sizeof *value));
}

static void finish(ol_queue_handle_t finished) {
  OK(olSyncQueue(finished));
  OK(olDestroyQueue(finished));
}

TEST(ten_thousand_queues_each_keep_their_order) {
  enum { COUNT = 10000 };
  static const ol_queue_flags_t priorities[] = {0, OL_QUEUE_FLAG_PRIORITY_LOW,
                                                OL_QUEUE_FLAG_PRIORITY_HIGH};
  static ol_queue_handle_t queues[COUNT];
  uint32_t *values =
      memset(allocate(OL_ALLOC_TYPE_HOST, COUNT * sizeof *values), 0, COUNT * sizeof *values);
  for (size_t i = 0; i < COUNT; i++)
    queues[i] = new_queue(device, priorities[i % 3]);
  for (uint32_t i = 0; i < COUNT; i++) {
    OK(olMemFill(queues[i], &values[i], sizeof i, &i, sizeof i));
    if (i % 16 == 0)
      step(queues[i], &values[i], 3, 1);
  }
  for (uint32_t i = 0; i < COUNT; i++) {
    finish(queues[i]);
    assert_int_equal(values[i], i % 16 ? i : 3 * i + 1);
  }
}

TEST(queues_that_wait_hold_up_no_other) {
  uint32_t *flag = occupy(queue), *values[CROWD + 1];
  ol_event_handle_t released = new_event(queue);
  ol_queue_handle_t queues[CROWD + 1];
  for (uint32_t i = 0; i <= CROWD; i++) {
    queues[i] = new_queue(device, 0);
    values[i] = new_word(OL_ALLOC_TYPE_DEVICE, i);
    if (i < CROWD)
      OK(olWaitEvents(queues[i], &released, 1));
    work_on(queues[i], values[i], allocate(OL_ALLOC_TYPE_HOST, LARGE),
            allocate(OL_ALLOC_TYPE_DEVICE, LARGE));
  }
  finish(queues[CROWD]);
  for (uint32_t i = 0; i <= CROWD; i++)
    assert_int_equal(read_word(values[i]), i < CROWD ? i : CROWD + 1);

  set(flag);
  for (uint32_t i = 0; i < CROWD; i++) {
    finish(queues[i]);
    assert_int_equal(read_word(values[i]), i + 1);
  }
  OK(olDestroyEvent(released));
}

TEST(work_behind_a_long_kernel_holds_up_no_other_queue) {
  enum { BUSY = 4 }; // as many as can lease an HSA queue
  ol_queue_handle_t queues[BUSY];
  uint32_t *flags[BUSY], *values[BUSY];
  char *on_host = allocate(OL_ALLOC_TYPE_HOST, (size_t)(BUSY + 1) * LARGE);
  char *on_gpu = allocate(OL_ALLOC_TYPE_DEVICE, (size_t)(BUSY + 1) * LARGE);
  for (size_t i = 0; i < BUSY; i++, on_host += LARGE, on_gpu += LARGE) {
    values[i] = new_word(OL_ALLOC_TYPE_DEVICE, 0);
    flags[i] = occupy(queues[i] = new_queue(device, 0));
    work_on(queues[i], values[i], on_host, on_gpu);
  }
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 41);
  work_on(queue, value, on_host, on_gpu);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(value), 42);

  for (size_t i = BUSY; i--;) {
    assert_int_equal(read_word(values[i]), 0);
    set(flags[i]);
    finish(queues[i]);
    assert_int_equal(read_word(values[i]), 1);
  }
}

TEST(a_backlog_runs_in_order_with_no_further_call) {
  enum { STEPS = 1500 };
  uint32_t *flag = occupy(queue), *value = new_word(OL_ALLOC_TYPE_DEVICE, 1), expected = 1;
  for (uint32_t i = 0; i < STEPS; i++) {
    step(queue, value, 3, i);
    expected = expected * 3 + i;
  }
  static sem_t reached;
  sem_init(&reached, 0, 0);
  OK(olLaunchHostFunction(queue, post, &reached));
  set(flag);
  await(&reached);
  assert_int_equal(read_word(value), expected);
}

TEST(a_chain_of_waits_passes_through_every_queue) {
  uint32_t *flag = occupy(queue), *value = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  char *on_host = allocate(OL_ALLOC_TYPE_HOST, LARGE),
       *on_gpu = allocate(OL_ALLOC_TYPE_DEVICE, LARGE);
  ol_event_handle_t previous = new_event(queue);
  for (size_t i = 0; i < CROWD; i++) {
    ol_queue_handle_t link = new_queue(device, i % 3 ? 0 : OL_QUEUE_FLAG_PROFILING_ENABLE);
    OK(olWaitEvents(link, &previous, 1));
    OK(olDestroyEvent(previous));
    if (i % 2)
      work_on(link, value, on_host, on_gpu);
    else
      step(link, value, 1, 1);
    previous = new_event(link);
    OK(olDestroyQueue(link));
  }
  set(flag);
  OK(olSyncEvent(previous));
  OK(olDestroyEvent(previous));
  assert_int_equal(read_word(value), CROWD);
}

TEST(the_parts_of_a_gpu_wait_for_each_other) {
  uint32_t least =
      INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS) /
      INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES);
  ol_device_handle_t parts[2];
  OK(olPartitionDevice(device,
                       &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, least}, 1, 2,
                       parts, NULL));
  uint32_t *flag = occupy(queue), *value = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  ol_event_handle_t previous = new_event(queue);
  for (uint32_t i = 0; i < 2; i++) {
    ol_queue_handle_t on_part = new_queue(parts[i], 0);
    OK(olWaitEvents(on_part, &previous, 1));
    OK(olDestroyEvent(previous));
    OK(multiply_add(on_part, parts[i], kernel("multiply_add"),
                    (struct multiply_add_arguments){value, 1, 10, 2 + i}));
    previous = new_event(on_part);
    OK(olDestroyQueue(on_part));
    OK(olReleaseDevice(parts[i]));
  }
  set(flag);
  OK(olSyncEvent(previous));
  OK(olDestroyEvent(previous));
  assert_int_equal(read_word(value), 123);
}
