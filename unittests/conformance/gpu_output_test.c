// When a GPU's output is written: while its kernels run, and once standard output takes it.
#include "basic.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_S = 20 };

static const char greeting[] = "hello from the GPU\n";

// While this lasts, standard output is a file whose stream another thread has locked. cmocka prints
// there too, so nothing may fail meanwhile.
struct blockage {
  int file, saved;
  pthread_t holder;
  sem_t is_locked, may_unlock;
  atomic_bool has_given_up;
  _Atomic off_t size_seen;
};

static bool await_for_a_while(sem_t *semaphore) {
  return sem_timedwait(semaphore, &(struct timespec){.tv_sec = time(NULL) + PATIENCE_S}) == 0;
}

static void *hold_output(void *argument) {
  struct blockage *blockage = argument;
  flockfile(stdout);
  sem_post(&blockage->is_locked);
  blockage->has_given_up = !await_for_a_while(&blockage->may_unlock);
  funlockfile(stdout);
  return NULL;
}

static void block_output(struct blockage *blockage) {
  fflush(stdout);
  *blockage = (struct blockage){memfd_create("output", 0), dup(STDOUT_FILENO), .size_seen = -1};
  assert_true(blockage->file >= 0 && blockage->saved >= 0);
  sem_init(&blockage->is_locked, 0, 0);
  sem_init(&blockage->may_unlock, 0, 0);
  assert_int_equal(pthread_create(&blockage->holder, NULL, hold_output, blockage), 0);
  sem_wait(&blockage->is_locked);
  dup2(blockage->file, STDOUT_FILENO);
}

static void restore_output(struct blockage *blockage) {
  pthread_join(blockage->holder, NULL);
  dup2(blockage->saved, STDOUT_FILENO);
  close(blockage->saved);
  close(blockage->file);
}

static void note_size(void *argument) {
  struct blockage *blockage = argument;
  struct stat status;
  blockage->size_seen = fstat(blockage->file, &status) ? -2 : status.st_size;
}

// Prints on `queue`, and then has the runtime ask about that: for a host function behind it, and
// for a queue of another device that waits for it. Returns NULL if `other` still runs meanwhile.
static const char *work_past_blockage(struct blockage *blockage, ol_queue_handle_t on_host,
                                      ol_queue_handle_t other, uint32_t *word) {
  static sem_t has_run;
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  ol_event_handle_t printed;
  sem_init(&has_run, 0, 0);
  REQUIRE_OK(olLaunchKernel(queue, device, kernel("print_greeting"), NULL, 0, &shape));
  REQUIRE_OK(olCreateEvent(queue, &printed));
  REQUIRE_OK(multiply_add(queue, device, kernel("multiply_add"),
                          (struct multiply_add_arguments){word, 1, 1, 1}));
  REQUIRE_OK(olLaunchHostFunction(queue, note_size, blockage));
  while (!__atomic_load_n(word, __ATOMIC_ACQUIRE) && !blockage->has_given_up)
    sched_yield();

  REQUIRE_OK(olWaitEvents(on_host, &printed, 1));
  REQUIRE_OK(olDestroyEvent(printed));
  REQUIRE_OK(olLaunchKernel(other, host, kernel_on(host, "do_nothing"), NULL, 0, &shape));
  REQUIRE_OK(olLaunchHostFunction(other, post, &has_run));
  REQUIRE(await_for_a_while(&has_run));
  REQUIRE(!blockage->has_given_up && blockage->size_seen == -1);
  return NULL;
}

TEST(output_that_cannot_be_written_holds_up_only_what_follows_it) {
  if (device == host)
    SKIP("the host's kernels write their output themselves");
  kernel("print_greeting");
  kernel("multiply_add");
  kernel_on(host, "do_nothing");
  ol_queue_handle_t on_host = new_queue(host, 0), other = new_queue(host, 0);
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 0);

  static struct blockage blockage;
  block_output(&blockage);
  const char *fault = work_past_blockage(&blockage, on_host, other, word);
  sem_post(&blockage.may_unlock);
  // No sync comes first, which would write the output itself.
  while (!fault && blockage.size_seen == -1)
    sched_yield();
  ol_result_t synced = olSyncQueue(queue);
  restore_output(&blockage);

  if (fault)
    fail_msg("%s", fault);
  OK(synced);
  assert_int_equal(blockage.size_seen, strlen(greeting));
  OK(olSyncQueue(on_host));
  OK(olDestroyQueue(on_host));
  OK(olDestroyQueue(other));
}

static void *sync_queue(void *unused) {
  (void)unused;
  return (void *)olSyncQueue(queue);
}

TEST(output_is_written_while_a_sync_waits_so_that_there_is_room_for_more) {
  if (device == host)
    SKIP("the host's kernels write their output themselves");
  ol_symbol_handle_t print = kernel("print_greeting"), hold = kernel("await_flag");
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  pthread_t waiter;
  void *synced = NULL;

  struct blockage blockage;
  block_output(&blockage);
  sem_post(&blockage.may_unlock);
  bool has_started = !olLaunchKernel(queue, device, print, NULL, 0, &shape) &&
                     !olLaunchKernel(queue, device, hold, (void *)&flag, sizeof flag, &shape) &&
                     !pthread_create(&waiter, NULL, sync_queue, NULL);
  for (time_t end = time(NULL) + PATIENCE_S; blockage.size_seen <= 0 && time(NULL) < end;
       sched_yield())
    note_size(&blockage);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  if (has_started)
    pthread_join(waiter, &synced);
  restore_output(&blockage);

  assert_true(has_started);
  OK(synced);
  assert_int_equal(blockage.size_seen, strlen(greeting));
}
