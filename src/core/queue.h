// Queues. Work goes straight to the plugin's stream while nothing is held back, and otherwise stays
// on the queue's list until what it waits for is done.
//
// Commands are numbered from 1, and position N is the point just after command N.
// Locks are taken in the order queue, marker, plugin, task pool.
#pragma once

#include "core/context.h"
#include "core/marker.h"
#include "core/timeline.h"
#include "core/writes.h"

enum work_kind {
  WORK_NOTHING,       // counts as a command, such as a copy of no bytes
  WORK_COMMAND,       // for the plugin
  WORK_WAIT,          // for a marker
  WORK_NATIVE,        // user code that gets the stream
  WORK_HOST_FUNCTION, // user code that runs once the stream is dry
  WORK_TRANSFER,      // a copy or fill that the stream cannot do, which a host thread carries out
};

struct work {
  enum work_kind kind;
  ol_command_t type;
  struct range writes; // the ordinary host memory that it might write
  struct command command;
  union {
    const char *kernel_name; // valid only while it is being enqueued
    struct marker *awaited;
    struct {
      union {
        ol_host_function_cb_t host_function;
        ol_native_command_cb_t native_function;
      };
      void *user_data;
    };
    struct {
      // Gets the stream if `uses_stream`, and then waits for it; else the stream is dry.
      ol_result_t (*transfer)(const struct work *work, struct plugin_stream *stream);
      struct device *target, *source;
      bool uses_stream;
    };
  };
};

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
  _Atomic(ol_result_t) failure; // not yet reported by a sync
  uint64_t failure_position;
  unsigned load;       // given to the stream since `pace`
  struct marker *pace; // keeps the stream within its depth
  struct marker *end;  // of a closed queue that is still at work
  struct write_log writes;
  struct waiter resume, ending;
  struct task run;
  struct poll nudge;

  // These need no lock.
  _Atomic uint64_t completed; // at least this position has been reached
  atomic_bool is_faulted;     // the stream has shown an error that no sync has reported
  atomic_bool is_exposed;     // the application has the stream, and may put work on it

  // The first two change under the lock in epoch.c, and the third under the queue's.
  struct list busy_link;
  atomic_bool is_listed;
  _Atomic uint64_t busy_since;

  struct track track;                       // guarded by the timeline's lock
  uint64_t pending_round, pending_position; // the poller's own
  struct spare spare;
};

//===-- queue.c: the life of a queue --------------------------------------------------------===//

// `context` may be NULL, for the default. The queue is not yet published.
ol_result_t queue_create(struct device *device, struct context *context, ol_queue_flags_t flags,
                         struct stream_options options, struct queue **out_queue);

//===-- spare_queue.c: calls without a queue ------------------------------------------------===//

// Without a queue, does the work on a spare queue of `device` and waits for it.
ol_result_t queue_enqueue_or_run(struct queue *queue, struct device *device, struct work *work);
void queues_close_spares(struct device *device);

//===-- order.c: holding and releasing work -------------------------------------------------===//

void queue_init_order(struct queue *queue);

// Copies all that it needs of `work`.
ol_result_t queue_enqueue(struct queue *queue, const struct work *work);
// A marker for the last command, with a reference, or NULL if memory has run out.
struct marker *queue_mark(struct queue *queue);

// For these two the caller holds the queue's lock.
struct marker *queue_mark_locked(struct queue *queue);
bool queue_holds_up_to(const struct queue *queue, uint64_t position);

// Whether it might have unfinished work, by what is known without asking.
static inline bool queue_is_busy(const struct queue *queue) {
  return queue->completed < queue->enqueued || queue->is_exposed;
}

// For markers and syncs.
void queue_note_done(struct queue *queue, uint64_t position, ol_result_t error);
// Does such held work up to `position` as a thread that waits for it can.
void queue_help(struct queue *queue, uint64_t position);
// Fails if the caller is itself a command of the queue at or before `position`.
ol_result_t queue_check_can_wait(const struct queue *queue, uint64_t position);

//===-- sync.c: the end of work -------------------------------------------------------------===//

ol_result_t queue_sync(struct queue *queue);
// Whether all its work is over. Asks the stream if need be, without waiting.
bool queue_poll(struct queue *queue);
// Refuses further work, and keeps the queue alive until it has finished.
void queue_end(struct queue *queue);
