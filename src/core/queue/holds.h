// A queue's side of reclaim.h: the record of what its unfinished commands hold.
//
// A queue is *watched* while it has a marker whose waiter drops the finished holds, and reclaims
// what they kept alive. Markers cost a driver call, so a queue is watched only when something that
// was retired may be waiting for it, when it has very many holds, or when `queue_await_transfers`
// needs `completed` brought up to date.
#pragma once

#include "core/queue/marker.h"
#include "core/queue/reclaim.h"
#include "core/queue/work.h"

// Guarded by the queue's lock.
struct hold_log {
  struct list holds; // in the order of their positions
  size_t count;
  struct hold *current; // the opaque one that later commands share, until the clock ticks
  struct list spares;
  unsigned spare_count;

  struct list link;         // among the queues with holds, under reclaim's lock
  bool has_new_holds;       // it has holds that `reclaim_collect` has not seen
  uint64_t watched_through; // holds up to this position are to be watched
  struct marker *marker;    // that `waiter` waits for, or NULL
  struct waiter waiter;
};

void holds_init(struct hold_log *log);
void holds_destroy(struct queue *queue);
// The caller of the rest holds the queue's lock. `holds_prepare` comes before the work can start.
// If the work is accepted, `holds_commit` takes over its `named` references; else `holds_cancel`.
ol_result_t holds_prepare(struct queue *queue, const struct work *work, uint64_t position);
void holds_commit(struct queue *queue, const struct work *work);
void holds_cancel(struct queue *queue);
// The position of the last kernel that may use a registration with `platform`, or 0.
uint64_t holds_last_user(const struct queue *queue, const struct resource *registration,
                         const struct platform *platform);
// Sees to it that `completed` gets past the queue's present holds, even if nobody asks.
void holds_watch(struct queue *queue);
