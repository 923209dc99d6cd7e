// A marker is a position in a queue that can be polled, waited for, and given tasks to post when it
// is reached. Events, host functions and safe freeing are all built on markers.
//
// A marker starts deferred, as the work before it may be. When that work goes to the stream, the
// marker gets a fence of the plugin's. Nothing watches a fence until a task depends on it: then the
// plugin is asked to call back, or, if it cannot, the poller asks again and again. A marker behind
// host work gets no fence, and is finished by the thread that ran the work.
#pragma once

#include "base/wait.h"
#include "core/device/device.h"
#include "core/object/poller.h"
#include "core/object/task.h"

// A marker only moves forward, and may skip stages.
enum stage { STAGE_DEFERRED, STAGE_SUBMITTED, STAGE_RUNNING, STAGE_DONE };

// A task to post when a marker reaches a stage.
struct waiter {
  struct task task;
  enum stage stage;
};

// The moments of a timed command, complete once its marker is done.
struct timing {
  uint64_t queued, submitted, started, ended;
  struct plugin_fence *before;
  struct marker *same_as; // an earlier marker of the same command, with a reference
};

struct marker {
  atomic_uint references;
  struct wait_word stage;
  _Atomic(ol_result_t) error; // final once done
  struct queue *queue;        // with a reference; NULL if it belongs to none
  struct device *device;      // kept alive by the queue, or else by a reference
  uint64_t position;          // how many of the queue's commands come before it
  struct timing *timing;      // NULL if not timed

  // Set before it leaves STAGE_DEFERRED. One that is with the device but has no fence is done when
  // the stream is dry.
  bool is_with_device;
  struct plugin_fence *fence;

  pthread_mutex_t lock; // guards changes of `stage`, and the rest
  struct waiter *waiters;
  bool is_start_awaited;       // a waiter wants STAGE_RUNNING
  bool is_notified, is_polled; // the plugin was asked to call back; the poller was given it
  struct task arrival;         // what the plugin's call posts
  struct poll poll;
};

// A deferred marker, or NULL if memory has run out.
struct marker *marker_create(struct queue *queue, uint64_t position, bool is_timed);
// The same with no queue: for a fence that the application made, or for the gate of drain.h.
struct marker *marker_create_foreign(struct device *device);
struct marker *marker_retain(struct marker *marker);
// Takes NULL too.
void marker_release(struct marker *marker);
// Releases a marker, not NULL, where nothing may block; see `queue_release_later`.
void marker_release_later(struct marker *marker);

// The queue moves its markers on with these three. For `marker_submit`, `error` is a failure ahead
// of the marker. For `marker_finish` it is what the stream said.
void marker_submit(struct marker *marker, struct plugin_fence *fence, ol_result_t error);
void marker_start(struct marker *marker);
void marker_finish(struct marker *marker, ol_result_t error);

static inline enum stage marker_stage(const struct marker *marker) { return marker->stage.value; }
static inline bool marker_is_done(const struct marker *marker) {
  return marker_stage(marker) == STAGE_DONE;
}
// Whether no deferred work and no host work is left ahead of it.
static inline bool marker_is_issued(const struct marker *marker) {
  return marker_is_done(marker) ||
         (marker_stage(marker) != STAGE_DEFERRED && marker->is_with_device);
}

// Asks the device, without waiting.
enum stage marker_poll(struct marker *marker);
// Waits, helping where it can, and returns the marker's error.
ol_result_t marker_wait(struct marker *marker);
// Call `tasks_prepare` first.
void marker_add_waiter(struct marker *marker, struct waiter *waiter);
