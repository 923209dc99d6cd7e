// Putting off a teardown until all work that was enqueued before it is done.
//
// Kernel arguments are opaque, so any busy queue may be using anything. With none busy the teardown
// runs at once. Otherwise it joins a batch, and one marker on each busy queue retires the batch.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct queue;

// Lives inside its owner.
struct deferred {
  struct deferred *next;
  void (*run)(struct deferred *deferred);
};

// Makes no driver call until the batch holds FREE_BATCH_BYTES. The caller holds no queue's lock.
void epoch_defer(struct deferred *deferred, size_t bytes);
// The same, for what should not wait for a batch to fill.
void epoch_defer_promptly(struct deferred *deferred);

// Fences the batch now, and retires it at once if it can. Returns whether there was one.
bool epoch_seal(void);
// Seals, and waits for each batch whose work is all with a device already.
void epoch_settle(void);

// For queues: the first after each command, with the queue's lock held, and the second at the end.
void epoch_note_work(struct queue *queue, bool was_idle);
void epoch_forget(struct queue *queue);
// Whether a busy queue passes `test`, which must take no queue's lock.
bool epoch_any_busy_queue(bool (*test)(struct queue *, const void *), const void *argument);

// For shutdown. The first waits for every busy queue.
void epoch_finish(void);
bool epoch_is_quiet(void);
