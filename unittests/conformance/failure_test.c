// Who learns of a failure. A GPU does not recover from a trap, so its queues fail here by waiting
// for a trap on the host.
#include "basic.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void trap_on_host(ol_queue_handle_t on) {
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(on, host, kernel_on(host, "trap_if"), &(uint32_t){1}, 4, &shape));
}

static ol_event_handle_t failed_event(void) {
  ol_queue_handle_t trapping = new_queue(host, 0);
  trap_on_host(trapping);
  ol_event_handle_t event = new_event(trapping);
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(trapping));
  OK(olDestroyQueue(trapping));
  return event;
}

static void fail_queue(ol_queue_handle_t on) {
  if (device == host) {
    trap_on_host(on);
    return;
  }
  ol_event_handle_t event = failed_event();
  OK(olWaitEvents(on, &event, 1));
  OK(olDestroyEvent(event));
}

// A thread that makes one call at a time for the test, and so has commands of its own.
struct other {
  pthread_t thread;
  atomic_int tid; // set as a call begins
  sem_t asked, answered;
  ol_result_t (*call)(void *argument);
  void *argument;
  ol_result_t result;
};

static void *serve(void *argument) {
  struct other *other = argument;
  while (sem_wait(&other->asked) == 0 && other->call) {
    other->tid = gettid();
    other->result = other->call(other->argument);
    sem_post(&other->answered);
  }
  return NULL;
}

static struct other *start_other(void) {
  static struct other all[256]; // a failed test leaves its thread behind
  static size_t used;
  struct other *other = &all[used++ % 256];
  sem_init(&other->asked, 0, 0);
  sem_init(&other->answered, 0, 0);
  assert_int_equal(pthread_create(&other->thread, NULL, serve, other), 0);
  return other;
}

static void ask(struct other *other, ol_result_t (*call)(void *), void *argument) {
  other->tid = 0;
  other->call = call;
  other->argument = argument;
  sem_post(&other->asked);
}

static ol_result_t answer_of(struct other *other) {
  await(&other->answered);
  return other->result;
}

static ol_result_t on_other(struct other *other, ol_result_t (*call)(void *), void *argument) {
  ask(other, call, argument);
  return answer_of(other);
}

static void stop_other(struct other *other) {
  ask(other, NULL, NULL);
  pthread_join(other->thread, NULL);
}

// Until the thread has gone to sleep in its call, three looks in a row: one might catch it at a
// lock.
static void await_sleep(const struct other *other) {
  for (int looks = 0; looks < 3; usleep(1000)) {
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", other->tid);
    FILE *file = fopen(path, "r");
    looks = file && fgets(text, sizeof text, file) && strstr(text, ") S ") ? looks + 1 : 0;
    if (file)
      fclose(file);
  }
}

static ol_result_t sync_queue(void *on) { return olSyncQueue(on); }
static ol_result_t sync_event(void *event) { return olSyncEvent(event); }
static ol_result_t create_event(void *out_event) { return olCreateEvent(queue, out_event); }
static ol_result_t store_one(void *word) { return olMemFill(queue, word, 4, &(uint32_t){1}, 4); }

TEST(every_thread_that_lost_a_command_is_told_once) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  struct other *loser = start_other(), *stranger = start_other();
  fail_queue(queue);
  OK(on_other(loser, store_one, word));
  FAILS(BACKEND_FAILURE, "trap", on_other(stranger, sync_queue, queue));
  OK(on_other(stranger, sync_queue, queue));
  assert_int_equal(read_word(word), 0);

  FAILS(BACKEND_FAILURE, "trap", on_other(loser, sync_queue, queue));
  OK(on_other(loser, sync_queue, queue));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  OK(olSyncQueue(queue));
  OK(on_other(loser, store_one, word));
  OK(on_other(loser, sync_queue, queue));
  assert_int_equal(read_word(word), 1);
  stop_other(loser);
  stop_other(stranger);
}

TEST(a_thread_whose_commands_came_before_a_failure_is_not_told) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  struct other *other = start_other();
  OK(on_other(other, store_one, word));
  fail_queue(queue);
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  OK(on_other(other, sync_queue, queue));
  assert_int_equal(read_word(word), 1);
  stop_other(other);
}

static void note_status(ol_event_handle_t event, ol_event_status_t status, void *out_status) {
  (void)event;
  *(_Atomic ol_event_status_t *)out_status = status;
}

TEST(events_show_a_lost_command_to_its_thread_after_another_has_reported_the_failure) {
  struct other *loser = start_other();
  fail_queue(queue);
  OK(on_other(loser, store_one, new_word(OL_ALLOC_TYPE_DEVICE, 0)));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  ol_event_handle_t mine = new_event(queue), theirs;
  OK(olSyncEvent(mine));
  FAILS(BACKEND_FAILURE, "trap", on_other(loser, sync_event, mine));

  // Its event carries the error to whoever it is given to.
  OK(on_other(loser, create_event, (void *)&theirs));
  FAILS(BACKEND_FAILURE, "trap", olSyncEvent(theirs));
  ol_queue_handle_t follower = new_queue(device, 0);
  OK(olWaitEvents(follower, &theirs, 1));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(follower));
  static _Atomic ol_event_status_t status;
  status = OL_EVENT_STATUS_QUEUED;
  OK(olSetEventCallback(theirs, OL_EVENT_STATUS_COMPLETE, note_status, (void *)&status));
  while (status == OL_EVENT_STATUS_QUEUED)
    usleep(100);
  assert_int_equal(status, OL_EVENT_STATUS_ERROR);
  OK(olDestroyQueue(follower));
  OK(olDestroyEvent(mine));
  OK(olDestroyEvent(theirs));
  stop_other(loser);
}

// The first sync covers only the command that fails, and returns while the rest are being skipped.
TEST(commands_behind_a_failure_are_all_skipped_whenever_it_is_reported) {
  uint32_t *count = new_word(OL_ALLOC_TYPE_DEVICE, 0), *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  struct other *first = start_other();
  kernel("multiply_add"); // loading may wait for the device
  for (int round = 0; round < 6; round++) {
    // Held on the host in even rounds, and with the device in odd ones.
    struct gate *gate = round % 2 ? NULL : block_queue(queue);
    __atomic_store_n(flag, 0, __ATOMIC_RELEASE);
    if (!gate)
      launch(queue, "await_flag", (void *)&flag, sizeof flag);
    fail_queue(queue);
    ask(first, sync_queue, queue);
    usleep(5000); // makes the case likely; the test holds without it
    for (int i = 0; i < 3000; i++)
      step(queue, count, 1, 1);
    ol_event_handle_t last = new_event(queue);
    if (gate)
      open_gate(gate);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    FAILS(BACKEND_FAILURE, "trap", answer_of(first));
    FAILS(BACKEND_FAILURE, "trap", olSyncEvent(last));
    FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
    OK(olSyncQueue(queue));
    OK(olDestroyEvent(last));
    assert_int_equal(read_word(count), 0);
  }
  stop_other(first);
}

TEST(a_sync_does_not_report_a_failure_that_was_enqueued_after_it_began) {
  ol_event_handle_t failed = failed_event();
  struct other *early = start_other();
  struct gate *gate = block_queue(queue);
  ask(early, sync_queue, queue);
  await_sleep(early);
  OK(olWaitEvents(queue, &failed, 1));
  open_gate(gate);
  OK(answer_of(early));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  OK(olDestroyEvent(failed));
  stop_other(early);
}

static sem_t frozen, thawed;

static void freeze(int signal) {
  (void)signal;
  sem_post(&frozen);
  // NOLINTNEXTLINE(*-signal-handler,cert-*): only this handler waits for the semaphore
  while (sem_wait(&thawed) != 0)
    continue;
}

// A signal keeps the sync from looking at its result until the trap has happened.
TEST(a_sync_does_not_report_a_trap_that_was_enqueued_after_it_began) {
  if (device != host)
    SKIP("a trap would end the use of this GPU");
#ifdef __SANITIZE_THREAD__
  SKIP("ThreadSanitizer puts off a signal to a thread that sleeps on a futex");
#endif
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  struct other *early = start_other();
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  ol_event_handle_t event = new_event(queue);
  while (INFO(ol_event_status_t, olGetEventInfo, event, OL_EVENT_INFO_COMMAND_EXECUTION_STATUS) !=
         OL_EVENT_STATUS_RUNNING)
    usleep(100); // so a worker has it, and the sync will sleep
  ask(early, sync_queue, queue);
  await_sleep(early);
  signal(SIGUSR1, freeze);
  pthread_kill(early->thread, SIGUSR1);
  await(&frozen);

  trap_on_host(queue);
  ol_event_handle_t trapped = new_event(queue);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  FAILS(BACKEND_FAILURE, "trap", olSyncEvent(trapped));
  sem_post(&thawed);
  OK(answer_of(early));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  signal(SIGUSR1, SIG_DFL);
  OK(olDestroyEvent(event));
  OK(olDestroyEvent(trapped));
  stop_other(early);
}

// The driver knows nothing of the failure, so a wait that is left to it would succeed.
TEST(a_wait_fails_for_a_failed_event_that_is_still_with_the_device) {
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0), *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  ol_queue_handle_t follower = new_queue(device, 0);
  ol_event_handle_t failed = failed_event();
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  OK(olWaitEvents(queue, &failed, 1));
  ol_event_handle_t pending = new_event(queue);
  OK(olWaitEvents(follower, &pending, 1));
  OK(olMemFill(follower, word, 4, &(uint32_t){1}, 4));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  ol_result_t followed = olSyncQueue(follower);
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  FAILS(BACKEND_FAILURE, "trap", followed);
  assert_int_equal(read_word(word), 0);
  OK(olDestroyQueue(follower));
  OK(olDestroyEvent(failed));
  OK(olDestroyEvent(pending));
}

static void note_failure(void *out_failure) {
  olGetQueueInfo(queue, OL_QUEUE_INFO_ERROR, sizeof(ol_result_t), out_failure);
}

static ol_result_t launch_note(void *out_failure) {
  return olLaunchHostFunction(queue, note_failure, out_failure);
}

TEST(a_host_function_can_learn_of_the_failure_that_it_lies_behind) {
  static const ol_error_struct_t unset;
  ol_result_t before = &unset, behind = NULL, after = &unset, owed = NULL;
  struct other *loser = start_other();
  OK(launch_note((void *)&before));
  fail_queue(queue);
  OK(launch_note((void *)&behind));
  OK(on_other(loser, store_one, new_word(OL_ALLOC_TYPE_DEVICE, 0)));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  OK(launch_note((void *)&after));
  OK(on_other(loser, launch_note, (void *)&owed));
  OK(olSyncQueue(queue));
  OK(before);
  FAILS(BACKEND_FAILURE, "trap", behind);
  OK(after);
  FAILS(BACKEND_FAILURE, "trap", owed);
  stop_other(loser);
}

TEST(asking_for_a_queue_s_failure_does_not_clear_it) {
  fail_queue(queue);
  while (!INFO(bool, olGetQueueInfo, queue, OL_QUEUE_INFO_EMPTY))
    usleep(100);
  FAILS(BACKEND_FAILURE, "trap", INFO(ol_result_t, olGetQueueInfo, queue, OL_QUEUE_INFO_ERROR));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  OK(INFO(ol_result_t, olGetQueueInfo, queue, OL_QUEUE_INFO_ERROR));
}

static void lose_a_command(void *word) { store_one(word); }

static void check_new_event(void *out_failure) {
  ol_event_handle_t event;
  ol_result_t result = olCreateEvent(queue, &event);
  if (result || (result = olSyncEvent(event)))
    *(ol_result_t *)out_failure = result;
  olReleaseEvent(event);
}

// They run on whichever of the runtime's threads is free, which says nothing of whose they are.
TEST(a_host_function_is_not_told_of_a_command_that_an_earlier_one_lost) {
  ol_queue_handle_t functions = new_queue(host, 0);
  ol_result_t failure = OL_SUCCESS;
  fail_queue(queue);
  OK(olLaunchHostFunction(functions, lose_a_command, new_word(OL_ALLOC_TYPE_DEVICE, 0)));
  OK(olSyncQueue(functions));
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  for (int i = 0; i < 50; i++) {
    OK(olLaunchHostFunction(functions, check_new_event, (void *)&failure));
    OK(olSyncQueue(functions));
  }
  OK(olDestroyQueue(functions));
  OK(failure);
}
