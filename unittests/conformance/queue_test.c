// Queues: order, independence, sharing and lifetime.
#include "basic.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

TEST(a_queue_runs_its_commands_in_order) {
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 1), expected = 1;
  for (uint32_t i = 0; i < 100; i++) {
    step(queue, value, 3, i);
    expected = expected * 3 + i;
  }
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(value), expected);
}

TEST(a_queue_answers_its_queries) {
  assert_ptr_equal(INFO(ol_device_handle_t, olGetQueueInfo, queue, OL_QUEUE_INFO_DEVICE), device);
  assert_ptr_equal(INFO(ol_context_handle_t, olGetQueueInfo, queue, OL_QUEUE_INFO_CONTEXT),
                   default_context(device));
  assert_true(INFO(bool, olGetQueueInfo, queue, OL_QUEUE_INFO_EMPTY));
  struct gate *gate = block_queue(queue);
  bool is_done = true;
  OK(olQueryQueue(queue, &is_done));
  assert_false(is_done);
  assert_false(INFO(bool, olGetQueueInfo, queue, OL_QUEUE_INFO_EMPTY));
  OK(olQueryQueue(queue, NULL));
  open_gate(gate);
  step(queue, new_word(OL_ALLOC_TYPE_DEVICE, 0), 1, 1);
  while (!is_done)
    OK(olQueryQueue(queue, &is_done));
  size_t size;
  OK(olGetQueueInfoSize(queue, OL_QUEUE_INFO_EMPTY, &size));
  assert_int_equal(size, sizeof(bool));
}

TEST(a_queue_descriptor_sets_flags_and_is_checked) {
  const ol_queue_flags_t all[] = {OL_QUEUE_FLAG_PRIORITY_LOW,
                                  OL_QUEUE_FLAG_PRIORITY_HIGH | OL_QUEUE_FLAG_PROFILING_ENABLE};
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  ol_queue_handle_t other;
  for (size_t i = 0; i < 2; i++) {
    other = new_queue(device, all[i]);
    assert_int_equal(INFO(ol_queue_flags_t, olGetQueueInfo, other, OL_QUEUE_INFO_FLAGS), all[i]);
    step(other, value, 1, 1);
    OK(olSyncQueue(other));
    OK(olDestroyQueue(other));
  }
  assert_int_equal(read_word(value), 2);
  ol_queue_desc_t desc = {sizeof desc, .Flags = all[0] | all[1]};
  FAILS(INVALID_VALUE, "PRIORITY", olCreateQueueWithDesc(device, &desc, &other));
  desc.Flags = 64;
  FAILS(INVALID_ENUMERATION, "0x40", olCreateQueueWithDesc(device, &desc, &other));
  desc = (ol_queue_desc_t){sizeof desc, .Reserved = 1};
  FAILS(INVALID_VALUE, "Reserved", olCreateQueueWithDesc(device, &desc, &other));
  desc = (ol_queue_desc_t){.StructSize = 8};
  FAILS(INVALID_SIZE, "StructSize", olCreateQueueWithDesc(device, &desc, &other));
}

TEST(work_proceeds_with_no_further_call) {
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 20), result = 0;
  sem_t done;
  sem_init(&done, 0, 0);
  OK(olMemcpy(queue, &result, host, value, device, sizeof result));
  step(queue, value, 2, 2);
  OK(olMemcpy(queue, &result, host, value, device, sizeof result));
  OK(olLaunchHostFunction(queue, post, &done));
  await(&done);
  assert_int_equal(result, 42);
}

TEST(a_small_launch_proceeds_while_another_queue_is_launched_and_synced) {
  ol_queue_handle_t other = new_queue(device, 0);
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 0), *others = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  static sem_t done; // outlives a failure
  sem_init(&done, 0, 0);
  uint64_t deadline = monotonic_ns() + 60000000000;
  for (int round = 0; round < 20; round++) {
    step(queue, value, 1, 1);
    OK(olLaunchHostFunction(queue, post, &done));
    do {
      step(other, others, 1, 1);
      OK(olSyncQueue(other));
      assert_true(monotonic_ns() < deadline);
    } while (sem_trywait(&done) != 0);
  }
  assert_int_equal(read_word(value), 20);
  OK(olDestroyQueue(other));
}

TEST(enqueueing_copies_its_arguments_and_does_not_wait) {
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 0), pattern = 5;
  struct gate *gate = block_queue(queue);
  OK(olMemFill(queue, value, sizeof pattern, &pattern, sizeof pattern));
  pattern = 0;
  struct multiply_add_arguments arguments = {value, 1, 10, 1};
  launch(queue, "multiply_add", &arguments, sizeof arguments);
  arguments = (struct multiply_add_arguments){0};
  assert_int_equal(read_word(value), 0);
  open_gate(gate);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(value), 51);
}

TEST(thousands_of_commands_can_wait_behind_a_running_kernel) {
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0), *value = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  kernel("multiply_add"); // loading may wait for the device
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  for (int i = 0; i < 3000; i++)
    step(queue, value, 1, 1);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(value), 3000);
}

TEST(blocked_queues_hold_up_no_other) {
  enum { BLOCKED = 40 };
  ol_queue_handle_t blocked[BLOCKED];
  struct gate *gates[BLOCKED];
  uint32_t *counts = allocate(OL_ALLOC_TYPE_DEVICE, BLOCKED * sizeof *counts);
  OK(olMemFill(NULL, counts, 1, "", BLOCKED * sizeof *counts));
  for (size_t i = 0; i < BLOCKED; i++) {
    blocked[i] = new_queue(device, 0);
    gates[i] = block_queue(blocked[i]);
    step(blocked[i], counts + i, 1, 1);
    await(&gates[i]->entered);
  }
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  step(queue, value, 2, 0);
  open_gate(block_queue(queue));
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(value), 2);
  for (size_t i = 0; i < BLOCKED; i++) {
    assert_int_equal(read_word(counts + i), 0);
    open_gate(gates[i]);
    OK(olSyncQueue(blocked[i]));
    assert_int_equal(read_word(counts + i), 1);
    OK(olDestroyQueue(blocked[i]));
  }
}

struct host_step {
  uint32_t *value;
  pthread_t thread;
};

static void triple(void *argument) {
  struct host_step *call = argument;
  *call->value *= 3;
  call->thread = pthread_self();
}

TEST(host_functions_run_in_their_turn_on_another_thread) {
  struct host_step call = {new_word(OL_ALLOC_TYPE_HOST, 0), pthread_self()};
  uint32_t expected = 0;
  for (int i = 0; i < 50; i++) {
    step(queue, call.value, 1, 1);
    OK(olLaunchHostFunction(queue, triple, &call));
    expected = (expected + 1) * 3;
  }
  OK(olSyncQueue(queue));
  assert_int_equal(*call.value, expected);
  assert_false(pthread_equal(call.thread, pthread_self()));
}

static void wait_for_own_queue(void *argument) {
  ol_result_t *results = argument;
  ol_event_handle_t event;
  results[0] = olSyncQueue(queue);
  olCreateEvent(queue, &event);
  results[1] = olSyncEvent(event);
  olDestroyEvent(event);
  results[2] = olShutDown();
}

TEST(a_host_function_that_would_wait_for_itself_gets_an_error) {
  ol_result_t results[3] = {0};
  OK(olLaunchHostFunction(queue, wait_for_own_queue, (void *)results));
  OK(olSyncQueue(queue));
  FAILS(INVALID_ARGUMENT, "cannot wait for that queue", results[0]);
  FAILS(INVALID_ARGUMENT, "cannot wait for that queue", results[1]);
  FAILS(INVALID_ARGUMENT, "callback", results[2]);
}

TEST(a_queue_destroyed_while_busy_finishes_its_work) {
  ol_queue_handle_t doomed = new_queue(device, 0);
  uint32_t *value = new_word(OL_ALLOC_TYPE_DEVICE, 3);
  struct gate *gate = block_queue(doomed);
  step(doomed, value, 5, 1);
  ol_event_handle_t event = new_event(doomed);
  OK(olDestroyQueue(doomed));
  FAILS(INVALID_QUEUE, "destroyed", olSyncQueue(doomed));
  assert_false(INFO(bool, olGetEventInfo, event, OL_EVENT_INFO_IS_COMPLETE));
  open_gate(gate);
  OK(olSyncEvent(event));
  assert_int_equal(read_word(value), 16);
  assert_ptr_equal(INFO(ol_queue_handle_t, olGetEventInfo, event, OL_EVENT_INFO_QUEUE), doomed);
  OK(olDestroyEvent(event));
}

TEST(a_program_destroyed_while_busy_finishes_its_work) {
  ol_program_handle_t program = load_kernels(device);
  ol_symbol_handle_t doomed;
  OK(olGetSymbol(program, "multiply_add", OL_SYMBOL_KIND_KERNEL, &doomed));
  struct multiply_add_arguments arguments = {new_word(OL_ALLOC_TYPE_DEVICE, 3), 1, 5, 1};
  struct gate *gate = block_queue(queue);
  OK(multiply_add(queue, device, doomed, arguments));
  OK(olDestroyProgram(program));
  FAILS(INVALID_ARGUMENT, "symbol", multiply_add(queue, device, doomed, arguments));
  FAILS(INVALID_ARGUMENT, "program", olDestroyProgram(program));
  open_gate(gate);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(arguments.values), 16);
}

enum { THREADS = 20, ROUNDS = 25 };

static const char *share_the_queue(size_t index, void *argument) {
  uint32_t *value = NULL, result = 0, start = (uint32_t)index;
  REQUIRE_OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof *value, (void **)&value));
  REQUIRE_OK(olMemcpy(queue, value, device, &start, host, sizeof start));
  for (uint32_t round = 1; round <= ROUNDS; round++) {
    REQUIRE_OK(
        multiply_add(queue, device, argument, (struct multiply_add_arguments){value, 1, 1, 2}));
    if (round % 5)
      continue;
    REQUIRE_OK(olMemcpy(queue, &result, host, value, device, sizeof result));
    REQUIRE_OK(olSyncQueue(queue));
    REQUIRE(result == index + 2 * round);
  }
  REQUIRE_OK(olMemFree(value));
  return NULL;
}

TEST(twenty_threads_share_one_queue) {
  on_threads(THREADS, share_the_queue, kernel("multiply_add"));
}

static const char *allocate_launch_and_free(size_t index, void *argument) {
  ol_queue_handle_t own;
  uint32_t results[ROUNDS], start = (uint32_t)index;
  REQUIRE_OK(olCreateQueue(device, &own));
  for (uint32_t round = 0; round < ROUNDS; round++) {
    uint32_t *values = NULL, count = 1 + round * 7;
    REQUIRE_OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, count * sizeof *values, (void **)&values));
    REQUIRE_OK(olMemFill(own, values, sizeof start, &start, count * sizeof *values));
    REQUIRE_OK(multiply_add(own, device, argument,
                            (struct multiply_add_arguments){values, count, 100, round}));
    REQUIRE_OK(olMemcpy(own, &results[round], host, values + count - 1, device, sizeof *values));
    REQUIRE_OK(olMemFree(values));
  }
  REQUIRE_OK(olSyncQueue(own));
  REQUIRE_OK(olDestroyQueue(own));
  for (uint32_t round = 0; round < ROUNDS; round++)
    REQUIRE(results[round] == index * 100 + round);
  return NULL;
}

TEST(twenty_threads_allocate_launch_and_free) {
  on_threads(THREADS, allocate_launch_and_free, kernel("multiply_add"));
}

static void note_stream(ol_native_handle_t stream, void *out_stream) {
  *(ol_native_handle_t *)out_stream = stream;
}

TEST(a_native_command_gets_the_stream_in_its_turn_or_is_unsupported) {
  ol_native_handle_t stream = 0, seen = 0;
  ol_result_t refusal = olGetQueueNativeHandle(queue, &stream);
  if (refusal) {
    ol_queue_handle_t imported;
    FAILS(UNSUPPORTED, "native streams", refusal);
    FAILS(UNSUPPORTED, "native streams", olLaunchNativeCommand(queue, note_stream, &seen));
    FAILS(UNSUPPORTED, "native streams",
          olCreateQueueWithNativeHandle(device, 1234, false, NULL, &imported));
    return;
  }
  struct gate *gate = block_queue(queue);
  OK(olLaunchNativeCommand(queue, note_stream, &seen));
  ol_event_handle_t event = new_event(queue);
  assert_int_equal(INFO(ol_command_t, olGetEventInfo, event, OL_EVENT_INFO_COMMAND_TYPE),
                   OL_COMMAND_NATIVE);
  await(&gate->entered);
  assert_int_equal(seen, 0);
  open_gate(gate);
  OK(olSyncEvent(event));
  OK(olDestroyEvent(event));
  assert_int_equal(seen, stream);
}

static void count_call(ol_native_handle_t stream, void *count) {
  (void)stream;
  ++*(atomic_uint *)count;
}

static ol_native_handle_t need_native_stream(ol_queue_handle_t of) {
  ol_native_handle_t stream = 0;
  if (olGetQueueNativeHandle(of, &stream))
    SKIP("this backend has no native streams");
  return stream;
}

// What they put on a full stream would block the caller.
TEST(native_commands_wait_on_the_host_for_room_in_the_stream) {
  enum { COMMANDS = 3000 };
  need_native_stream(queue);
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  atomic_uint calls = 0;
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  for (int i = 0; i < COMMANDS; i++)
    OK(olLaunchNativeCommand(queue, count_call, &calls));
  unsigned early_calls = calls;
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(queue));
  assert_in_range(early_calls, 1, 1000);
  assert_int_equal(calls, COMMANDS);
}

// The stream's owner may go on using it, or destroy it, while an event keeps the queue's remains.
// If releasing the event waited for that stream, this would hang.
TEST(a_destroyed_queue_has_no_more_to_do_with_a_borrowed_stream) {
  ol_queue_handle_t borrower;
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  OK(olCreateQueueWithNativeHandle(device, need_native_stream(queue), false, NULL, &borrower));
  ol_event_handle_t event = new_event(borrower);
  OK(olSyncQueue(borrower));
  OK(olDestroyQueue(borrower));
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  OK(olDestroyEvent(event));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}
