#include "core/queue/failure.h"

#include "base/thread.h"
#include "core/queue/state.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

// In `stream_error_at`: the device is lost, so no sync clears the error.
#define LASTING UINT64_MAX

struct enqueuer {
  struct enqueuer *next;
  unsigned thread; // never reused, unlike `tid`
  pid_t tid;
  uint64_t caller;  // the thread's `caller_number` as it enqueued
  uint64_t last;    // its last command
  ol_result_t owed; // for its commands from `owed_from` on
  uint64_t owed_from;
};

static struct {
  pthread_mutex_t lock; // guards the rest
  ol_result_t error;
  const struct device *lost; // if the error is the loss of this GPU, which all its queues show
} unseen;

static void raise_to(_Atomic uint64_t *position, uint64_t wanted) {
  uint64_t known = *position;
  while (known < wanted && !atomic_compare_exchange_weak(position, &known, wanted))
    continue;
}

//===-- Threads -----------------------------------------------------------------------------===//

// Unique to an application's thread, or to one callback on a thread of the runtime. It is 0 until
// that enqueues something.
static _Thread_local uint64_t caller_number;
static _Atomic uint64_t caller_count;

void failure_forget_caller(void) { caller_number = 0; }

static unsigned this_thread(void) { return thread_number ? thread_number : thread_take_number(); }

static struct enqueuer *find_caller(const struct failure_log *log) {
  struct enqueuer *enqueuer = log->enqueuers;
  while (enqueuer && enqueuer->caller != caller_number)
    enqueuer = enqueuer->next;
  return enqueuer;
}

static void set_debt(struct failure_log *log, struct enqueuer *enqueuer, ol_result_t error,
                     uint64_t from) {
  log->debts += (unsigned)(!!error - !!enqueuer->owed);
  enqueuer->owed = error;
  enqueuer->owed_from = from;
}

// An error is noted before its position counts as completed, so this reads `completed` first and
// the error second.
static bool can_forget(const struct queue *queue, const struct enqueuer *enqueuer) {
  return !enqueuer->owed && enqueuer->last <= queue->completed &&
         !failure_is_on_stream(&queue->failures) && !failure_at(queue, enqueuer->last);
}

// Not inlined, so that a thread with a queue to itself, which never comes here, has no registers to
// save.
__attribute__((noinline)) static ol_result_t put_caller_first(struct queue *queue) {
  struct failure_log *log = &queue->failures;
  struct enqueuer *caller = NULL;
  for (struct enqueuer **link = &log->enqueuers, *enqueuer; (enqueuer = *link);) {
    if (enqueuer->thread == this_thread()) {
      *link = enqueuer->next;
      caller = enqueuer;
    } else if (can_forget(queue, enqueuer)) {
      *link = enqueuer->next;
      free(enqueuer);
    } else {
      link = &enqueuer->next;
    }
  }
  if (!caller) {
    if (!(caller = malloc(sizeof *caller)))
      return out_of_memory();
    *caller = (struct enqueuer){.thread = this_thread(), .tid = gettid()};
  }
  if (!caller_number)
    caller_number = ++caller_count;
  if (caller->caller != caller_number) { // new, or left by an earlier callback
    set_debt(log, caller, OL_SUCCESS, 0);
    caller->caller = caller_number;
    caller->last = 0;
  }
  caller->next = log->enqueuers;
  log->enqueuers = caller;
  return OL_SUCCESS;
}

ol_result_t failure_track_caller(struct queue *queue, uint64_t **out_last) {
  const struct enqueuer *latest = queue->failures.enqueuers;
  if (!latest || latest->caller != caller_number)
    TRY(put_caller_first(queue));
  *out_last = &queue->failures.enqueuers->last;
  return OL_SUCCESS;
}

ol_result_t failure_owed(const struct queue *queue, uint64_t position) {
  const struct enqueuer *caller = queue->failures.debts ? find_caller(&queue->failures) : NULL;
  return caller && caller->owed_from <= position ? caller->owed : OL_SUCCESS;
}

// A thread that has exited can never be told of its error, and would be remembered for ever.
static bool has_exited(const struct enqueuer *enqueuer) {
  return tgkill(getpid(), enqueuer->tid, 0) != 0 && errno == ESRCH;
}

//===-- Ranges ------------------------------------------------------------------------------===//

ol_result_t failure_at(const struct queue *queue, uint64_t position) {
  const struct failure_log *log = &queue->failures;
  if (position > log->closed_through)
    return position >= log->open_from ? log->open : OL_SUCCESS;
  // Once nothing is deferred, a closed range is over, and a new event is clean.
  return queue->first && position >= log->closed_from ? log->closed : OL_SUCCESS;
}

void failure_open(struct queue *queue, uint64_t position, ol_result_t error) {
  struct failure_log *log = &queue->failures;
  if (error && position > log->closed_through && (!log->open || position < log->open_from)) {
    log->open_from = position;
    log->open = error;
  }
}

void failure_seen_on_stream(struct queue *queue, uint64_t position, ol_result_t error) {
  queue->failures.stream_error = error;
  raise_to(&queue->failures.stream_error_at, position);
}

void failure_catch_up(struct queue *queue) {
  struct failure_log *log = &queue->failures;
  if (!failure_is_on_stream(log))
    return;
  // Where the plugin cannot name the command, the range starts right after the last closed one, or
  // at the queue's first command.
  uint64_t named = queue->ops->failed_position ? queue->ops->failed_position(queue->stream) : 0;
  failure_open(queue, named ? named : log->closed_through + 1, log->stream_error);
}

static void close_failure(struct queue *queue) {
  struct failure_log *log = &queue->failures;
  log->closed = log->open;
  log->closed_from = log->open_from;
  for (struct enqueuer *enqueuer = log->enqueuers; enqueuer; enqueuer = enqueuer->next) {
    if (enqueuer->last >= log->closed_from && !enqueuer->owed)
      set_debt(log, enqueuer, log->closed, log->closed_from);
    if (enqueuer->owed && has_exited(enqueuer))
      set_debt(log, enqueuer, OL_SUCCESS, 0);
  }
  // Close the range only after setting the debts, so that a sync that looks with no lock sees one
  // or the other.
  log->open = OL_SUCCESS;
  log->closed_through = queue->enqueued;
  log->needs_recovery = true;
  if (!queue->is_running)
    failure_recover(queue);
}

static void check_for_loss(struct queue *queue) {
  ol_result_t error = queue->ops->query(queue->stream, &(bool){false});
  if (error)
    failure_seen_on_stream(queue, LASTING, error);
}

void failure_recover(struct queue *queue) {
  if (!queue->failures.needs_recovery)
    return;
  queue->failures.needs_recovery = false;
  if (queue->ops->recover)
    queue->ops->recover(queue->stream);
  queue->failures.stream_error_at = 0;
  check_for_loss(queue);
}

ol_result_t failure_report(struct queue *queue, uint64_t position, ol_result_t waited) {
  struct failure_log *log = &queue->failures;
  ol_result_t error = failure_owed(queue, position);
  failure_catch_up(queue);
  if (log->open && log->open_from <= position) {
    error = error ? error : log->open;
    close_failure(queue);
  } else if (waited && !log->open && !log->needs_recovery) {
    check_for_loss(queue);
  }
  if (failure_owed(queue, position))
    set_debt(log, find_caller(log), OL_SUCCESS, 0);
  error = error ? error : waited;
  if (error)
    failure_note_shown(queue, 0);
  return error;
}

//===-- Failures that nobody asked about ----------------------------------------------------===//

void failure_note_passed(struct queue *queue, uint64_t position) {
  raise_to(&queue->failures.shown_at, position);
}

void failure_note_shown(struct queue *queue, uint64_t position) {
  failure_note_passed(queue, position);
  queue->device->root->has_shown_failure = true;
}

void failure_end(struct queue *queue) {
  struct failure_log *log = &queue->failures;
  failure_catch_up(queue);
  if (!log->open || log->open_from > queue->enqueued)
    return;
  log->unreported = log->open;
  log->unreported_after = log->closed_through;
  close_failure(queue);
}

static void keep_if_unseen(const struct queue *queue) {
  const struct failure_log *log = &queue->failures;
  if (!log->unreported || log->shown_at > log->unreported_after)
    return;
  const struct device *lost = failure_is_on_stream(log) ? queue->device->root : NULL;
  pthread_mutex_lock(&unseen.lock);
  if (!unseen.error || (unseen.lost && unseen.lost->has_shown_failure) || !lost) {
    unseen.error = log->unreported;
    unseen.lost = lost;
  }
  pthread_mutex_unlock(&unseen.lock);
}

ol_result_t queues_take_unseen_failure(void) {
  ol_result_t error = unseen.lost && unseen.lost->has_shown_failure ? OL_SUCCESS : unseen.error;
  unseen.error = OL_SUCCESS;
  unseen.lost = NULL;
  return error ? fail(error->Code, "a command failed, and nothing asked for its result: %s",
                      error->Details)
               : OL_SUCCESS;
}

void failure_log_destroy(struct queue *queue) {
  struct failure_log *log = &queue->failures;
  keep_if_unseen(queue);
  for (struct enqueuer *enqueuer; (enqueuer = log->enqueuers);) {
    log->enqueuers = enqueuer->next;
    free(enqueuer);
  }
}
