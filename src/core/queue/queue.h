// Queues. Work goes straight to the plugin's stream while nothing is held back, and otherwise stays
// on the queue's list until what it waits for is done.
//
// Commands are numbered from 1, and position N is the point just after command N.
// Locks are taken in the order queue, marker, plugin, task pool.
#pragma once

#include "core/device/context.h"
#include "core/queue/busy.h"
#include "core/queue/failure.h"
#include "core/queue/marker.h"
#include "core/queue/reclaim.h"
#include "core/queue/timeline.h"
#include "core/queue/work.h"
#include "core/queue/writes.h"

struct queue {
  struct object object;
  struct device *device;   // with a reference
  struct context *context; // with a reference
  const struct plugin_stream_ops *ops;
  struct plugin_stream *stream;
  ol_queue_flags_t flags;
  bool is_timed, is_spare;

  pthread_mutex_t lock;       // guards what follows; the atomics are also read without it
  _Atomic uint64_t enqueued;  // the last command
  ol_command_t last_type;     // of that command
  struct marker *last_marker; // of that command, on a timed queue
  struct held *first, *last;  // work that is not yet with the stream
  bool is_running;            // a host thread has `first`
  bool has_started;           // and has begun it
  bool is_armed, is_nudged;   // `resume` and `nudge` are pending, each with a reference
  bool is_closed;
  unsigned load;       // given to the stream since `pace`
  struct marker *pace; // keeps the stream within its depth
  struct marker *gate; // the last at which it has waited; see drain.h
  struct marker *end;  // of a closed queue that is still at work
  // The last commands of their kinds.
  _Atomic uint64_t last_kernel, last_wait;
  uint64_t last_kernel_stamp; // on the clock of reclaim.h
  atomic_size_t captured;     // bytes that commands have brought since it was last idle
  struct failure_log failures;
  struct hold_log holds;
  struct write_log writes;
  struct waiter resume, ending;
  struct task run;
  struct poll nudge;

  // These need no lock.
  _Atomic uint64_t completed; // at least this position has been reached
  atomic_bool is_exposed;     // the application has the stream, and may put work on it
  struct task disposal;       // has the last reference

  struct busy_entry busy;
  struct track track;                       // guarded by the timeline's lock
  uint64_t pending_round, pending_position; // the poller's own
  struct spare spare;
};

//===-- queue.c: the life of a queue --------------------------------------------------------===//

// `context` may be NULL, for the default. The queue is not yet published.
ol_result_t queue_create(struct device *device, struct context *context, ol_queue_flags_t flags,
                         struct stream_options options, struct queue **out_queue);
// Drops a reference where nothing may block: under a lock, or on the poller. The last one can take
// a sub-device and its workers along, so that goes to a teardown thread. tasks_prepare has
// succeeded.
void queue_release_later(struct queue *queue);

//===-- spare_queue.c: calls without a queue ------------------------------------------------===//

// Without a queue, does the work on a spare queue of `device` and waits for it.
ol_result_t queue_enqueue_or_run(struct queue *queue, struct device *device, struct work *work);
// Turns a WORK_COMMAND into work that a spare queue of `device` does, while its own queue waits.
void work_move_to(struct work *work, struct device *device);
void queues_close_spares(struct device *device);

//===-- order.c: holding and releasing work -------------------------------------------------===//

void queue_init_order(struct queue *queue);

// Copies all that it needs of `work`. On success the queue has its `named` and its `captured`.
ol_result_t queue_enqueue(struct queue *queue, struct work *work);
// For a command that has nothing to do. `queue` may be NULL.
ol_result_t queue_enqueue_nothing(struct queue *queue, ol_command_t type);
// If the queue is idle, does the same, and returns true once the work's source has been read.
bool queue_run_if_idle(struct queue *queue, const struct work *work, ol_result_t *out_result);

// For these four the caller holds the queue's lock.
// A marker for the last command, with a reference, or NULL if memory has run out.
struct marker *queue_mark(struct queue *queue);
// The earliest marker that can be had for `position`. It covers all that is on the stream.
struct marker *queue_mark_early(struct queue *queue, uint64_t position);
// The position up to which its work needs no user code to finish.
uint64_t queue_unaided_through(const struct queue *queue);
// The last position whose work has gone to the stream.
uint64_t queue_issued(const struct queue *queue);

// Whether it might have unfinished work, by what is known without asking.
static inline bool queue_is_busy(const struct queue *queue) {
  return queue->completed < queue->enqueued || queue->is_exposed;
}

// Whether the stream is known to have reached `position`, with nothing to report.
static inline bool queue_is_dry(const struct queue *queue, uint64_t position) {
  return queue->completed >= position && !failure_is_on_stream(&queue->failures) &&
         !queue->is_exposed;
}

// For markers and syncs. `error` is the stream's.
void queue_note_done(struct queue *queue, uint64_t position, ol_result_t error);
// Does such held work up to `position` as a thread that waits for it can.
void queue_help(struct queue *queue, uint64_t position);
// Fails if the caller is itself a command of the queue at or before `position`.
ol_result_t queue_check_can_wait(const struct queue *queue, uint64_t position);
// Whether the caller is a command of the queue, and if so the failure that it lies behind.
bool queue_is_running_here(const struct queue *queue, ol_result_t *out_failure);

//===-- sync.c: the end of work -------------------------------------------------------------===//

ol_result_t queue_sync(struct queue *queue);
// Waits for `position` and for all that is on the stream. It reports nothing, and needs no memory.
void queue_await(struct queue *queue, uint64_t position);
// Waits for its work if that is only copies and fills, and returns whether it was.
bool queue_await_transfers(struct queue *queue);
// Whether all its work is over, or all that is on its stream. These ask the stream if need be,
// without waiting.
bool queue_poll(struct queue *queue);
bool queue_poll_stream(struct queue *queue);
// What OL_QUEUE_INFO_ERROR answers.
ol_result_t queue_peek_failure(struct queue *queue);
// Refuses further work, and keeps the queue alive until it has finished.
void queue_end(struct queue *queue);
