// The state of a queue. The files of this folder are one machine around it, and call each other.
//
// A queue feeds one of the plugin's streams. Its commands are numbered from 1, and *position* N is
// the point just after command N. `enqueued` is the last position, and `completed` is one that is
// known to have been reached. The core learns of progress only when somebody asks or waits, so
// `completed` may lag behind the device.
//
// Most work is *issued*: it goes to the stream, which keeps it in order, at once or by way of the
// batch of batch.h. Some cannot go yet: a host function, a wait that the driver cannot do, a copy
// that needs a thread, anything when the stream is full. That work, and all behind it, is
// *deferred* on the queue's own list. No thread waits for it. Instead the queue asks to be resumed
// when the marker that blocks the first entry is done, and whichever thread resumes it issues
// entries until one blocks again.
//
// A stream is *dry* when it has finished all that it was given. It is *exposed* once the
// application has its native handle, and may put work on it that the core does not know of. *Host
// work* is a host function or a transfer, which a thread runs in place of the stream.
#pragma once

#include "core/queue/batch.h"
#include "core/queue/failure.h"
#include "core/queue/holds.h"
#include "core/queue/marker.h"
#include "core/queue/queue.h"
#include "core/queue/timeline.h"
#include "core/queue/writes.h"

// An entry of the queue's list.
struct deferred {
  struct deferred *next;
  struct work work;
  uint64_t position;
  struct marker *marker;     // for its end, if anyone has asked for one
  struct marker *dry_marker; // done when the stream has finished all before it
  ol_result_t owed;          // owed to its thread when it was enqueued; see failure.h
  char data[];               // what `work.command.data` points to
};

struct queue {
  struct object object;
  struct device *device;   // with a reference
  struct context *context; // with a reference
  const struct plugin_stream_ops *ops;
  struct plugin_stream *stream;
  ol_queue_flags_t flags;
  bool is_timed, is_spare;

  pthread_mutex_t lock; // guards what follows; the atomics are also read without it
  _Atomic uint64_t enqueued;
  _Atomic(struct recorder *) recorder; // with a reference, or NULL
  ol_command_t last_type;              // of the last command
  struct marker *last_marker;          // of the last command, on a timed queue
  struct deferred *first, *last;       // the list
  bool is_running;                     // a thread has taken `first`, and nothing else may be issued
  bool has_started;                    // its host function or transfer is now executing
  bool is_resume_pending;              // `resume` waits for a marker, with a reference to the queue
  bool is_start_delayed;               // `delayed_start` is with the poller, likewise
  bool is_closed;                      // the handle has ended
  unsigned load;                       // given to the stream since `depth_marker`
  struct marker *depth_marker;         // keeps the stream from filling up; see issue.c
  struct marker *gate;                 // the last gate of drain.h that blocked it
  struct marker *end;                  // of a closed queue that is still at work
  _Atomic uint64_t last_kernel, last_wait; // the positions of the last such commands
  uint64_t last_kernel_stamp;              // on the clock of reclaim.h
  atomic_size_t kept_bytes;                // see `queue_kept_bytes`
  struct batch batch;
  struct failure_log failures;
  struct hold_log holds;
  struct write_log writes;
  struct waiter resume, ending; // for what blocks `first`, and for `end`
  struct task run;              // runs `first` on a thread of the runtime
  struct poll delayed_start;    // starts a small copy that no sync has come for

  // These need no lock.
  _Atomic uint64_t completed;
  atomic_bool is_exposed;
  struct task disposal; // see `queue_release_later`

  // Guarded by the lock in busy.c. Changing `is_listed` needs the queue's lock too.
  struct list busy_link;
  bool is_listed;
  unsigned visitors; // walks of the busy list that are at this queue, and keep it listed

  struct track track;                       // guarded by the timeline's lock
  uint64_t pending_round, pending_position; // the poller's last look at it; see marker.c
  struct spare spare;
  struct history *history; // the checking mode's, under its lock
};

// Whether the stream is known to have reached `position`, with nothing to report. That is never
// known of an exposed stream.
static inline bool queue_is_dry(const struct queue *queue, uint64_t position) {
  return queue->completed >= position && !failure_is_on_stream(&queue->failures) &&
         !queue->is_exposed;
}

// Fails while the queue is recording. Recorded commands have not run, so a sync or an event would
// wrongly suggest that they had.
static inline ol_result_t queue_check_not_recording(const struct queue *queue) {
  return queue->recorder ? fail(OL_ERRC_INVALID_ARGUMENT,
                                "the queue is recording a graph; call olEndGraphRecording first")
                         : OL_SUCCESS;
}

//===-- queue.c -----------------------------------------------------------------------------===//

// `context` may be NULL, for the default. The queue is not yet published.
ol_result_t queue_create(struct device *device, struct context *context, ol_queue_flags_t flags,
                         struct stream_options options, struct queue **out_queue);
// Drops a reference where nothing may block: under a lock, or on the poller. Dropping the last one
// may destroy a sub-device and its workers, so a teardown thread does that. Call `tasks_prepare`
// first.
void queue_release_later(struct queue *queue);

//===-- busy.c ------------------------------------------------------------------------------===//

// `busy_note` lists a queue that has become busy; the caller holds its lock. `busy_forget` unlists
// one that is being destroyed.
void busy_note(struct queue *queue);
void busy_forget(struct queue *queue);
// Calls `visit`, with no lock held, for each queue that was busy at the start and still is. Stops
// and returns true once `visit` does. This needs no memory.
bool busy_visit(bool (*visit)(struct queue *queue, void *argument), void *argument);

//===-- issue.c; the caller holds the queue's lock ------------------------------------------===//

// The marker that keeps work from going to the stream now, or NULL.
struct marker *find_blocker(struct queue *queue, const struct work *work, uint64_t position);
// Gives the stream work that has no blocker. `marker` is the work's, or NULL. The error is the
// plugin's refusal: work that is skipped because of a failure counts as issued.
ol_result_t issue(struct queue *queue, const struct work *work, uint64_t position,
                  struct marker *marker);
// Puts a marker at the stream's end.
void record_marker(struct queue *queue, struct marker *marker);
// The marker that keeps deferred host work from running, or NULL.
struct marker *await_dry_stream(struct queue *queue, struct deferred *deferred);
// Runs the first entry, which is a native command or host work, and clears `is_running`. Drops the
// lock meanwhile.
void run_first(struct queue *queue);

// Fails if this thread is running a command of the queue at or before `position`. Needs no lock.
ol_result_t queue_check_can_wait(const struct queue *queue, uint64_t position);
// Whether this thread is running a command of the queue, and if so the failure ahead of that
// command. Needs no lock.
bool queue_is_running_here(const struct queue *queue, ol_result_t *out_failure);

//===-- order.c -----------------------------------------------------------------------------===//

void queue_init_order(struct queue *queue);
// For a thread that is about to wait for `position`: runs the deferred copies up to there itself.
void queue_help(struct queue *queue, uint64_t position);

// The caller of these holds the queue's lock. A marker comes with a reference, or is NULL if memory
// has run out.
struct marker *queue_mark(struct queue *queue); // for the last command
// A command that does nothing, with a marker that is timed even if the queue is not.
ol_result_t queue_add_timed_marker(struct queue *queue, struct marker **out_marker);
// The earliest marker that can be had at or after `position`. It covers all that is on the stream.
struct marker *queue_mark_early(struct queue *queue, uint64_t position);
// The last position that will be reached even if no user code ever returns.
uint64_t queue_unaided_through(const struct queue *queue);

//===-- sync.c ------------------------------------------------------------------------------===//

// Notes that `position` has been reached. `error` is what the stream said of it. The caller may
// hold the queue's lock.
void queue_note_done(struct queue *queue, uint64_t position, ol_result_t error);

// The caller of the functions below must not hold the queue's lock.
ol_result_t queue_sync(struct queue *queue);
// Waits for `position` and for all that is on the stream. It reports nothing, and needs no memory.
void queue_await(struct queue *queue, uint64_t position);
// Whether the stream is dry, whatever is deferred. This asks it if need be, but does not wait.
bool queue_poll_stream(struct queue *queue);
// What OL_QUEUE_INFO_ERROR answers.
ol_result_t queue_peek_failure(struct queue *queue);
// Refuses further work, and keeps the queue alive until it has finished.
void queue_end(struct queue *queue);
