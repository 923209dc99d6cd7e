// Failures of queued work, and who has been told of them.
//
// A failure is a range of a queue's commands. It opens at the command that failed, and while it is
// open every later device command is skipped. The first sync that reaches it reports it, and closes
// it at the last command enqueued by then. Commands after that run again.
//
// Threads may share a queue, so the thread that reports a failure may not be the only one that lost
// commands to it. Each of the others is then owed the error: its events show it, and its next sync
// reports it. Each host function and event callback counts as a thread of its own.
#pragma once

#include "plugin.h"

#include <stdatomic.h>

struct queue;

// Guarded by the queue's lock; the atomics are also read without it.
struct failure_log {
  _Atomic(ol_result_t) open; // the error of the open range
  uint64_t open_from;
  ol_result_t closed; // that of the last closed range, some of whose commands may still be deferred
  uint64_t closed_from;
  _Atomic uint64_t closed_through;
  bool needs_recovery;       // the stream is still skipping, for a range that is closed
  ol_result_t unreported;    // the error of the range that was open when the queue ended
  uint64_t unreported_after; // that range began somewhere after this position

  struct enqueuer *enqueuers; // threads whose commands may yet fail, or have; the latest first
  atomic_uint debts;          // how many of them are owed an error

  // These change with no lock. The first two are the stream's latest error and the position at
  // which it was seen. If that is past `closed_through`, `failure_catch_up` opens a range, which
  // may start earlier.
  _Atomic(ol_result_t) stream_error;
  _Atomic uint64_t stream_error_at;
  _Atomic uint64_t shown_at; // the last position for which the application was shown an error
};

// Whether the stream has shown an error that no sync has reported, or the device is lost.
static inline bool failure_is_on_stream(const struct failure_log *log) {
  return log->stream_error_at > log->closed_through;
}

// Whether a sync whose wait has succeeded may yet have something to report.
static inline bool failure_has_news(const struct failure_log *log) {
  return failure_is_on_stream(log) || log->open || log->debts;
}

//===-- The caller holds the queue's lock ---------------------------------------------------===//

// Before each command. Gives the place in which the caller notes the command's position, once it is
// enqueued.
ol_result_t failure_track_caller(struct queue *queue, uint64_t **out_last);
// The error for which the command at `position` is skipped, or NULL.
ol_result_t failure_at(const struct queue *queue, uint64_t position);
// The core itself has found that a command failed. Takes OL_SUCCESS too.
void failure_open(struct queue *queue, uint64_t position, ol_result_t error);
// Opens a range if the stream has shown an error.
void failure_catch_up(struct queue *queue);
// What the calling thread is owed for its commands up to `position`, or NULL.
ol_result_t failure_owed(const struct queue *queue, uint64_t position);
// What a sync of `position` returns, given the result of its wait. This closes an open range that
// the sync covers, and clears the caller's debt.
ol_result_t failure_report(struct queue *queue, uint64_t position, ol_result_t waited);
// Makes the stream run commands again, if that is due. No other thread may be using the stream.
void failure_recover(struct queue *queue);
// The queue has ended, so no sync will report a failure that is still open.
void failure_end(struct queue *queue);

//===-- These need no lock ------------------------------------------------------------------===//

// A host function or an event callback has returned, and the next on this thread is owed nothing.
void failure_forget_caller(void);
void failure_seen_on_stream(struct queue *queue, uint64_t position, ol_result_t error);
// The error for `position` has been *shown* to the application, or *passed* to another queue that
// waited for it. Either way the last olShutDown need not report it. With position 0,
// `failure_note_shown` notes only that the device has shown a failure.
void failure_note_shown(struct queue *queue, uint64_t position);
void failure_note_passed(struct queue *queue, uint64_t position);
// As the queue is destroyed. Saves a failure that was never shown, for the last olShutDown.
void failure_log_destroy(struct queue *queue);
