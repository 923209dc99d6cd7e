// What a queue's unfinished commands might write of ordinary host memory.
//
// A copy from such memory reads its source during the call, so that the application can reuse it.
// But if an earlier command may yet write the source, the copy must read it in its turn instead.
// Reading too early misses that write, and reading too late may see the application's reuse. So the
// log has to be as exact as it can be.
//
// A copy or a fill *names* the range that it writes. Host functions, host kernels and native
// commands may write anything. A GPU's kernels may write whatever is pinned. A wait brings along
// the writes of the work that it waits for.
#pragma once

#include "base/list.h"
#include "base/range_map.h"
#include "plugin.h"

#include <pthread.h>
#include <stdatomic.h>

struct queue;
struct work;

struct write_log {
  // These change under the queue's lock. Each `last_` is the position of the last command of a
  // kind.
  _Atomic uint64_t last_unbounded;    // may write anything
  _Atomic uint64_t last_named;        // whose range is in `ranges`
  _Atomic uint64_t last_writing_wait; // waits for a queue that has named writes pending
  _Atomic uint64_t last_pin_user;     // may write through a registration that has ended since
  _Atomic uint64_t oldest_ended_registration; // the number of the earliest such registration
  // The stamp (see reclaim.h) of the youngest kernel that the queue has waited for. Guarded by the
  // queue's lock.
  uint64_t awaited_stamp;

  pthread_mutex_t lock;    // guards the rest; no other is taken under it
  struct range_map ranges; // each with the last command that writes it
  struct list by_age;
  struct list strided; // the writes of several rows with gaps between them, oldest first
  unsigned strided_count;
};

void writes_init(struct write_log *log);
void writes_destroy(struct write_log *log);

// For work that writes or waits, which is about to get `position`. Caller holds the queue's lock.
ol_result_t writes_note(struct queue *queue, const struct work *work, uint64_t position);
// Enqueues a WORK_WAIT. Blocks while `queues_note_ended_registration` runs, since the wait inherits
// the awaited queue's record of ended registrations.
ol_result_t writes_enqueue_wait(struct queue *queue, struct work *wait);
