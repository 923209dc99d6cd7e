// Collecting a queue's commands, so that the plugin gets several in one call.
//
// A *batch* lies between a queue and its stream, and has launches and small copies and fills. They
// count as issued, so the batch is *flushed*, or given to the stream, before the stream is given
// anything else or is asked about its progress. It is also flushed before work is deferred, and so
// is empty whenever another thread runs the queue's host work.
//
// A command may stay in the batch only if somebody is sure to flush it soon:
//
// - A thread that replays a graph, or issues deferred work, flushes when it has issued the last.
// - The application may stop calling at any time. So its *burst*, a run of commands with short gaps
//   between them, is collected only while the poller is *watching*: it spins, and flushes a batch
//   that has waited long enough. Waking the poller takes longer than a command may wait, so until
//   it has answered, commands go one by one.
//
// A batch always starts with a launch, since copies and fills alone gain little from one.
#pragma once

#include "core/object/poller.h"
#include "core/queue/work.h"

#include <stdatomic.h>

struct queue;

enum watch { WATCH_NONE, WATCH_ASKED, WATCH_ON };

// Guarded by the queue's lock. Without the lock, the poller reads the atomics and turns WATCH_ASKED
// into WATCH_ON.
struct batch {
  enum batching mode;
  unsigned count;
  size_t data_bytes;
  struct batch_store *store; // NULL until a command has had to stay
  bool is_flush_promised;    // it has a command that was issued with `is_followed`
  bool is_first;             // of its burst

  _Atomic(enum watch) watch;   // unless it is NONE, the poller has a reference to the queue
  unsigned streak;             // launches in the present burst, while there is no watch
  unsigned futile_watches;     // recent watches in a row that served too few launches
  size_t served;               // launches that have stayed because of this watch
  _Atomic uint64_t burst_time; // when the call for the burst's latest command returned
  _Atomic uint64_t deadline;   // for flushing, or 0 if the batch is empty
  // The poller writes to `poll` all the time, so that shares its cache lines with nothing.
  char before_poll[CACHE_LINE];
  struct poll poll;
  char after_poll[CACHE_LINE];
};

// The caller of these holds the queue's lock.

// `backlog` counts the queue's commands that are not known to be done.
static inline bool batch_collects_bursts(const struct batch *batch, uint64_t backlog) {
  // Holding a host launch back costs 30 ns, and pays once a worker is taking jobs as they come. On
  // the EPYC a launch of 900, and of 20,000, with none held: 125 and 270 ns, from the 32nd: 175 and
  // 205 ns.
  enum { LONG_BURST = 1024 };
  return batch->mode == BATCHING_BURSTS ||
         (backlog > LONG_BURST && batch->mode == BATCHING_LONG_BURSTS);
}

// If this is false, the batch is empty and the work goes straight to the stream.
static inline bool batch_is_concerned(const struct batch *batch, const struct work *work,
                                      uint64_t backlog) {
  return batch_collects_bursts(batch, backlog) || batch->count ||
         (work->is_followed && batch->mode);
}

// Issues a command that the plugin's `can_batch` has accepted. The error is the plugin's refusal.
ol_result_t batch_issue(struct queue *queue, const struct work *work);
// Call after a copy or fill has gone straight to the stream, so that it does not end a burst.
void batch_note_transfer(struct queue *queue);
// Gives the stream the batch's commands. One that the plugin refuses now opens a failure.
void batch_flush(struct queue *queue);
// Ends batching for good: the application has the stream, and expects to find its commands there.
void batch_turn_off(struct queue *queue);
