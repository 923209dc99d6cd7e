// What a queue's unfinished commands might write of ordinary host memory. A copy reads its source
// at enqueue unless this says otherwise, and the application counts on that: a wrong answer
// either way would copy the wrong bytes.
#pragma once

#include "plugin.h"
#include "support/list.h"
#include "support/range_map.h"

#include <pthread.h>
#include <stdatomic.h>

struct queue;
struct work;

struct write_log {
  // Positions, which change under the queue's lock.
  _Atomic uint64_t last_opaque; // might write anything
  _Atomic uint64_t last_named;  // is in `ranges`
  _Atomic uint64_t last_wait;   // is for another queue, whose named writes then count too

  pthread_mutex_t lock;    // guards the rest; no other is taken under it
  struct range_map ranges; // each with the last command that writes it
  struct list by_age;
};

void writes_init(struct write_log *log);
void writes_destroy(struct write_log *log);

// For work that writes or waits, which is about to get `position`. Caller holds the queue's lock.
ol_result_t writes_note(struct queue *queue, const struct work *work, uint64_t position);

// Whether a GPU's kernels can reach some of a range.
enum pin_state {
  PIN_NONE,
  PIN_ENDED, // only those that were enqueued before a registration ended
  PIN_LIVE,
};

// Whether a command that is enqueued now could follow one that has yet to write some of `range`.
bool writes_are_pending(struct queue *queue, struct range range, enum pin_state pins);
