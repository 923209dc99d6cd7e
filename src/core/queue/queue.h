// What the layers above can do with a queue. Its state is private to this folder; see state.h.
#pragma once

#include "base/rows.h"
#include "core/device/context.h"
#include "core/queue/work.h"

struct queue;

struct device *queue_device(const struct queue *queue);
// For the checking mode: the position of the last command, and where the mode keeps its record of
// the queue.
uint64_t queue_enqueued(const struct queue *queue);
struct history **queue_history(struct queue *queue);
// Also for that mode. The first issues at once the work that a finished marker was blocking. The
// second waits for a position and for all that is on the stream, but not beyond a time of now_ns().
void queue_resume(struct queue *queue);
void queue_await_until(struct queue *queue, uint64_t position, uint64_t deadline);

// Adds work to the queue, and keeps all that it needs of it. On success the queue also owns the
// work's `named` references and its `captured` buffer.
ol_result_t queue_enqueue(struct queue *queue, struct work *work);
// The same. With no queue, it runs the work on a spare queue of `device` and waits for it.
ol_result_t queue_enqueue_or_run(struct queue *queue, struct device *device, struct work *work);
// If the queue is idle and not recording, enqueues a copy, sets `*out_result` and returns true. The
// source has been read by then: this thread runs a WORK_TRANSFER, and the plugin reads the ordinary
// source of a WORK_COMMAND as that is submitted.
bool queue_run_if_idle(struct queue *queue, const struct work *work, ol_result_t *out_result);
// For a command that has nothing to do, but that an event can describe. `queue` may be NULL.
ol_result_t queue_enqueue_nothing(struct queue *queue, ol_command_t type);
// Turns a WORK_COMMAND into work that a spare queue of `device` does, while its own queue waits.
void work_move_to(struct work *work, struct device *device);

// Flushes the batch. Call it after the last work that was enqueued with `is_followed`.
void queue_flush(struct queue *queue);

// While a queue has a recorder, that gets all its work. It is called under the queue's lock.
struct recorder {
  struct object object;
  ol_result_t (*record)(struct recorder *recorder, const struct work *work);
};

// Beginning hands the caller's reference to the queue, unless it fails. Ending gives the reference
// back, or returns NULL if the queue was not recording.
ol_result_t queue_begin_recording(struct queue *queue, struct recorder *recorder);
struct recorder *queue_end_recording(struct queue *queue);
bool queue_is_recording(const struct queue *queue);
// For WORK_UNPLANNED. Returns false, and does nothing, if the recording has just ended.
bool queue_record(struct queue *queue, const struct work *work, ol_result_t *out_result);

// Whether it might have unfinished work, by what is known without asking the stream.
bool queue_is_busy(const struct queue *queue);
// Whether all its work is over. This asks the stream if need be, but does not wait.
bool queue_poll(struct queue *queue);
// Waits for its work if that is only copies and fills, and returns whether it was.
bool queue_await_transfers(struct queue *queue);
// The bytes of arguments and sources that it has taken since a command last found it idle.
size_t queue_kept_bytes(const struct queue *queue);

// Whether a command that is enqueued now could follow one that has yet to write some of `rows`;
// see writes.h. `is_pinned` says that a GPU's kernels can reach some of them.
bool queue_may_write(struct queue *queue, struct rows rows, bool is_pinned);

// After olMemUnregister, earlier kernels may still write the range. Registrations are numbered in
// the order in which they end, and each queue keeps the number of the earliest one that its
// unfinished commands may write through. This returns that number, or 0.
uint64_t queue_oldest_ended_registration(const struct queue *queue);
// Tells every queue that the registration numbered `end` is over. The caller holds no lock.
void queues_note_ended_registration(const struct resource *registration,
                                    const struct platform *platform, uint64_t end);

// For shutdown: waits for every queue.
void queues_finish(void);
// Whether any queue has commands that are not known to be finished.
bool queues_have_commands(void);
// Once every queue is destroyed: a failure that the application never saw, or NULL.
ol_result_t queues_take_unseen_failure(void);
