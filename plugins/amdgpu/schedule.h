// How any number of streams share a device's few engines.
//
// A stream with work in flight leases an HSA queue, where its packets follow each other, and wait
// for copies and for other streams, with no help from the host. A stream that finds no queue to
// lease sends one packet at a time to a common queue, without the barrier bit. Likewise a copy goes
// to the copy engines only when it can start. So nothing that is shared ever waits, and nothing
// waits for work that is not yet in flight.
//
// Whoever takes the lock moves the schedule on: a thread that submits, asks or spins, and else the
// device's monitor thread, which is woken when a watched operation ends. So schedule.c and
// monitor.c are one machine: the monitor advances the schedule, which tells it what to watch.
#pragma once

#include "engine.h"

enum {
  // The HSA queues that streams may lease, for normal work and for each other priority. An AMD GPU
  // maps about 24 at once for all processes. Measured on an H100, not on an AMD GPU: each of many
  // 10 us kernels, on 1 queue: 12 us, 2: 6.1 us, 4 or 8: 3.9 us.
  AMDGPU_LEASED_NORMAL_QUEUES = 4,
  AMDGPU_LEASED_OTHER_QUEUES = 2,
  LEASED_QUEUES = AMDGPU_LEASED_NORMAL_QUEUES + (PRIORITY_COUNT - 1) * AMDGPU_LEASED_OTHER_QUEUES
};

// Those of a GPU or of a sub-device. Each gets its HSA queue when it is first needed.
struct queue_set {
  struct engine leased[LEASED_QUEUES], common[PRIORITY_COUNT];
};

// A GPU and its sub-devices have one.
struct schedule {
  pthread_mutex_t lock; // guards what is not atomic, and the device's streams and operations
  struct list engines;
  struct engine copy_engine;
  struct list ready;             // streams whose first deferred operation is worth another try
  struct list ended_fences;      // to notify once their output is written
  struct operation *cooperative; // the one such dispatch that may be in flight, or NULL
  struct signal *spare_signals, *spoiled_signals;
  bool has_news;             // the monitor has more to watch
  _Atomic(ol_result_t) loss; // the fault that ended the device
  uint64_t copy_deadline;    // set when its queues were stopped for that
  atomic_bool is_abandoned;  // all that was in flight has ended since

  struct monitor {
    pthread_t thread;
    bool is_running; // belongs to whoever opens or closes the device
    atomic_bool is_stopping;
    struct wait_word *alarm; // what it sleeps on
  } monitor;
};

struct plugin_stream {
  struct plugin_device *device; // the GPU
  struct queue_set *queues;
  enum stream_priority priority;
  bool is_timed;
  struct list operations; // those not done: in flight first, then deferred
  struct operation *first_deferred;
  struct list waiting;        // while any is deferred: in `ready`, `starved` or `followers`
  struct parcel *peer_buffer; // for copies between GPUs, kept while it is busy
  struct operation *last;     // a reference, or NULL
  ol_result_t failure;        // operations are skipped until it is reported
  bool starts_span;           // the next operation does
  uint64_t started, ended;    // of the last one that is done
};

struct plugin_fence {
  struct plugin_device *device;
  struct operation *operation; // a reference to the last before it, or NULL
  ol_result_t error;           // if that is known when it is recorded
  uint64_t recorded;
  struct list link; // in the operation's `fences` and then in `ended_fences`, until `notify`
  void (*notify)(void *);
  void *argument;
};

ol_result_t schedule_start(struct plugin_device *device);
// Also undoes a start that failed.
void schedule_stop(struct plugin_device *device);
// These two are for the queue set of a GPU or of a sub-device. It is idle when it is removed.
ol_result_t schedule_add_queues(struct plugin_device *owner);
void schedule_remove_queues(struct plugin_device *owner);
// Fails all of the device's work, now and later. It takes no lock and does not wait.
void schedule_lose_device(struct plugin_device *device, ol_result_t error);

// Moves a plan's operations to the end of the stream.
void schedule_append(struct plugin_stream *stream, struct list *plan);
// Has the fence's `notify` called when it is done.
void schedule_notify(struct plugin_fence *fence);

void schedule_lock(struct plugin_device *device);
void schedule_unlock(struct plugin_device *device);
// The caller of these two holds the lock.
// Retires what has finished, and starts what can start.
void schedule_advance(struct plugin_device *device);
// Sees to it that the operation is retired as soon as it finishes.
void schedule_watch(struct plugin_device *device, struct operation *operation);

// monitor.c
ol_result_t monitor_start(struct plugin_device *device);
void monitor_stop(struct plugin_device *device);
void monitor_wake(struct plugin_device *device);
