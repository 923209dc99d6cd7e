// What a queue's unfinished commands might write of ordinary host memory. A copy reads its source
// at enqueue unless this says otherwise, and the application counts on that: a wrong answer
// either way would copy the wrong bytes.
#pragma once

#include "base/list.h"
#include "base/range_map.h"
#include "plugin.h"

#include <pthread.h>
#include <stdatomic.h>

struct queue;
struct work;

struct write_log {
  // Positions, which change under the queue's lock.
  _Atomic uint64_t last_opaque; // might write anything
  _Atomic uint64_t last_named;  // is in `ranges`
  _Atomic uint64_t last_wait;   // is for another queue, whose named writes then count too
  // A kernel that may use a registration which has ended, or a wait that may lead to one. Ends are
  // numbered in order, and those before `first_end` do not concern it.
  _Atomic uint64_t last_pin_user, first_end;

  pthread_mutex_t lock;    // guards the rest; no other is taken under it
  struct range_map ranges; // each with the last command that writes it
  struct list by_age;
};

void writes_init(struct write_log *log);
void writes_destroy(struct write_log *log);

// For work that writes or waits, which is about to get `position`. Caller holds the queue's lock.
ol_result_t writes_note(struct queue *queue, const struct work *work, uint64_t position);

// The commands up to `position` may use the registration whose end has this number. Caller holds
// the queue's lock.
void writes_note_pin_user(struct queue *queue, uint64_t position, uint64_t end);
// The number of the earliest such end that concerns its unfinished commands, or 0.
uint64_t writes_first_end(const struct queue *queue);

// Whether a command that is enqueued now could follow one that has yet to write some of `range`.
// `is_pinned` says that a GPU's kernels can reach some of it. What kernels may write through a
// registration that has ended is for the caller to add.
bool writes_are_pending(struct queue *queue, struct range range, bool is_pinned);
