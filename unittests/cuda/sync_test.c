// Syncs that watch a word of pinned memory, which the stream writes when it is dry. A sync does so
// only if it closely follows a command, so these tests try until one has.
#include "base/wait.h"
#include "helpers.h"

#include <pthread.h>

enum { TRIES = 3000 };

static void need_word_syncs(void) {
  need_stand_in();
#ifdef __SANITIZE_THREAD__
  SKIP("under this sanitizer no sync follows a launch closely enough");
#endif
}

static size_t take_word_writes(void) { return STAND_IN(take_word_writes)(); }

// Returns how many of its syncs were by a word. It stops at `enough` of them.
static size_t launch_and_sync(ol_queue_handle_t on, ol_device_handle_t its_device, size_t enough) {
  uint32_t *counter = new_word(OL_ALLOC_TYPE_HOST, 0);
  ol_symbol_handle_t add = kernel("multiply_add");
  size_t count = 0;
  take_word_writes();
  for (uint32_t i = 1; i <= TRIES && count < enough; i++) {
    OK(multiply_add(on, its_device, add, (struct multiply_add_arguments){counter, 1, 1, 1}));
    OK(olSyncQueue(on));
    assert_int_equal(*counter, i);
    count += take_word_writes();
  }
  return count;
}

static void *set_flag_later(void *flag) {
  sleep_ns(POLL_MAX_SLEEP_NS);
  set_flag(flag);
  return NULL;
}

static void sync_by_words(void) {
  enum { MORE_THAN_THERE_ARE = 200 };
  ol_queue_handle_t own = new_queue(device, 0);
  assert_int_equal(launch_and_sync(own, device, MORE_THAN_THERE_ARE), MORE_THAN_THERE_ARE);

  // The word has been written before, and must not be taken for the end of this kernel.
  uint32_t *flag = allocate(OL_ALLOC_TYPE_HOST, sizeof *flag);
  for (size_t i = 0; !take_word_writes(); i++) {
    assert_in_range(i, 0, TRIES);
    pthread_t thread;
    *flag = 0;
    assert_int_equal(pthread_create(&thread, NULL, set_flag_later, flag), 0);
    launch(own, "await_flag", (const void *)&flag, sizeof flag);
    OK(olSyncQueue(own));
    assert_true(__atomic_load_n(flag, __ATOMIC_ACQUIRE));
    pthread_join(thread, NULL);
  }
}

// Each test has its own process, since others leave programs that print through the driver.
CUDA_TEST(a_sync_just_after_a_launch_watches_a_word_until_the_kernel_ends) {
  need_word_syncs();
  IN_NEW_PROCESS("", sync_by_words);
}

static void sync_by_events(void) {
  ol_queue_handle_t own = new_queue(device, 0), exposed = new_queue(device, 0);
  OK(olGetQueueNativeHandle(exposed, &(ol_native_handle_t){0}));
  assert_int_equal(launch_and_sync(exposed, device, 1), 0);

  ol_device_handle_t part;
  OK(olPartitionDevice(device, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, 16},
                       1, 1, &part, NULL));
  assert_int_equal(launch_and_sync(new_queue(part, 0), part, 1), 0);

  assert_int_equal(launch_and_sync(own, device, 1), 1);
  load_image("ptx"); // which prints through the driver
  assert_int_equal(launch_and_sync(own, device, 1), 0);
}

CUDA_TEST(no_word_serves_an_exposed_stream_a_sub_device_or_the_drivers_printf) {
  need_word_syncs();
  IN_NEW_PROCESS("", sync_by_events);
}

static void refuse_words(void) {
  ol_queue_handle_t own = new_queue(device, 0);
  uint32_t *counter = new_word(OL_ALLOC_TYPE_HOST, 0);
  __typeof__(&stand_in_fail_call) fail_call = STAND_IN(fail_call);
  for (uint32_t i = 1; i <= TRIES / 10; i++) {
    step(own, counter, 1, 1);
    fail_call(1);
    OK(olSyncQueue(own));
    assert_int_equal(fail_call(0), 0);
    assert_int_equal(*counter, i);
  }
  assert_int_equal(launch_and_sync(own, device, 1), 1); // the words were all given back
}

CUDA_TEST(a_sync_whose_word_the_driver_refuses_waits_another_way) {
  need_word_syncs();
  IN_NEW_PROCESS("", refuse_words);
}

static void fault(void) { STAND_IN(stop_context)(CUDA_ERROR_ILLEGAL_ADDRESS); }

static void fault_ahead_of_a_word(void) {
  ol_queue_handle_t own = new_queue(device, 0);
  kernel("do_nothing");
  STAND_IN(interrupt)("StreamWriteValue32", fault);
  ol_result_t error = OL_SUCCESS;
  for (size_t i = 0; i < TRIES && !error; i++) {
    launch(own, "do_nothing", NULL, 0);
    error = olSyncQueue(own);
  }
  FAILS(BACKEND_FAILURE, "CUDA_ERROR_ILLEGAL_ADDRESS", error);
}

CUDA_TEST(a_fault_ends_a_sync_whose_word_is_never_written) {
  need_word_syncs();
  IN_NEW_PROCESS("", fault_ahead_of_a_word);
}
