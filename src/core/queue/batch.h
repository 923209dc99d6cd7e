// Collecting a burst of launches, so that the plugin gets them in one call.
//
// A *batch* lies between a queue and its stream. Its launches count as issued, so it is flushed
// before the stream is given anything else or is asked about its progress. It is also flushed
// before work is deferred, and so is empty whenever another thread runs the queue's host work.
//
// A launch may stay in the batch for one of two reasons. Either the calling thread is about to
// issue more and will then flush, or the poller is *watching*: it is awake, and flushes a batch
// that has waited long enough. Waking it takes longer than a launch may wait, so until it has
// answered, launches go one by one.
#pragma once

#include "core/object/poller.h"
#include "core/queue/work.h"

#include <stdatomic.h>

struct queue;

enum watch { WATCH_NONE, WATCH_ASKED, WATCH_ON };

// Guarded by the queue's lock. Without the lock, the poller reads the atomics and turns WATCH_ASKED
// into WATCH_ON.
struct batch {
  bool is_on; // launches may go through it
  unsigned count;
  size_t argument_bytes;
  struct batch_store *store; // NULL until a launch has had to stay

  _Atomic(enum watch) watch;       // unless it is NONE, the poller has a reference to the queue
  unsigned streak, futile_watches; // decide when to ask for a watch; see `is_in_burst`
  size_t served;                   // launches that have stayed because of this watch
  _Atomic uint64_t last_launch;    // when the application last issued a launch
  _Atomic uint64_t deadline;       // by when to flush; 0 if the batch is empty
  struct poll poll;
};

// The caller of these holds the queue's lock.

// Issues a launch that the plugin's `can_batch` has accepted. The error is the plugin's refusal.
ol_result_t batch_issue(struct queue *queue, const struct work *work);
// Gives the stream the batch's launches. One that the plugin refuses now opens a failure.
void batch_flush(struct queue *queue);
// Ends batching on this queue: the application has the stream, and expects to find its launches
// there.
void batch_turn_off(struct queue *queue);
