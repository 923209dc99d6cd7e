#include "core/epoch.h"

#include "core/queue.h"
#include "support/tuning.h"

#include <stdlib.h>

struct batch {
  struct list link;
  struct deferred *items;
  uint64_t stamp;
  struct waiter waiter;
  size_t count, passed; // of markers; `passed` is the waiter's own
  struct marker *markers[];
};

static struct {
  pthread_mutex_t lock; // guards the rest; the atomics are also read without it
  pthread_cond_t retired;
  // A queue lists itself when it gets work, and is taken off only when it is found idle. So a loop
  // of launches and syncs never takes this lock.
  struct list queues;
  atomic_size_t queue_count;
  _Atomic uint64_t clock; // ticks with each deferral
  _Atomic(struct deferred *) open;
  size_t open_bytes;
  struct list batches;
} epoch = {.queues = LIST_INITIALIZER(epoch.queues), .batches = LIST_INITIALIZER(epoch.batches)};

static _Thread_local bool is_retiring;

void epoch_note_work(struct queue *queue, bool was_idle) {
  // Relaxed: a deferral that follows this command is ordered after it by the application.
  if (was_idle && !queue->is_exposed)
    atomic_store_explicit(&queue->busy_since, epoch.clock, memory_order_relaxed);
  if (queue->is_listed)
    return;
  pthread_mutex_lock(&epoch.lock);
  if (!queue->is_listed) {
    queue->is_listed = true;
    list_append(&epoch.queues, &queue->busy_link);
    epoch.queue_count++;
  }
  pthread_mutex_unlock(&epoch.lock);
}

// Caller holds epoch.lock, here and in the next two.
static void unlist(struct queue *queue) {
  list_remove(&queue->busy_link);
  epoch.queue_count--;
}

static bool unlist_if_idle(struct queue *queue) {
  if (queue_is_busy(queue))
    return false;
  // Clear and look again: either this sees new work, or that work sees the flag and lists it again.
  queue->is_listed = false;
  if (queue_is_busy(queue)) {
    queue->is_listed = true;
    return false;
  }
  unlist(queue);
  return true;
}

static bool any_is_busy(void) {
  FOR_LIST (node, &epoch.queues) {
    if (!unlist_if_idle(CONTAINER_OF(node, struct queue, busy_link)))
      return true;
  }
  return false;
}

void epoch_forget(struct queue *queue) {
  pthread_mutex_lock(&epoch.lock);
  if (queue->is_listed)
    unlist(queue);
  pthread_mutex_unlock(&epoch.lock);
}

bool epoch_any_busy_queue(bool (*test)(struct queue *, const void *), const void *argument) {
  bool is_found = false;
  pthread_mutex_lock(&epoch.lock);
  FOR_LIST (node, &epoch.queues) {
    struct queue *queue = CONTAINER_OF(node, struct queue, busy_link);
    if ((is_found = !unlist_if_idle(queue) && test(queue, argument)))
      break;
  }
  pthread_mutex_unlock(&epoch.lock);
  return is_found;
}

// Gives the busy queues that had work before `stamp`, each with a reference, or NULL if memory has
// run out.
static struct queue **busy_queues(uint64_t stamp, size_t *out_count) {
  *out_count = 0;
  pthread_mutex_lock(&epoch.lock);
  struct queue **queues = (struct queue **)calloc(epoch.queue_count + 1, sizeof(struct queue *));
  FOR_LIST (node, &epoch.queues) {
    struct queue *queue = CONTAINER_OF(node, struct queue, busy_link);
    if (queues && !unlist_if_idle(queue) && queue->busy_since < stamp && object_try_retain(queue))
      queues[(*out_count)++] = queue;
  }
  pthread_mutex_unlock(&epoch.lock);
  return queues;
}

static void free_batch(struct batch *batch) {
  for (size_t i = 0; batch && i < batch->count; i++)
    marker_release(batch->markers[i]);
  free(batch);
}

// A batch with a marker on each queue that is still at work from before `stamp`, or NULL.
static struct batch *fence(uint64_t stamp) {
  size_t count;
  struct queue **queues = busy_queues(stamp, &count);
  if (!queues)
    return NULL;
  struct batch *batch = calloc(1, sizeof *batch + count * sizeof(struct marker *));
  for (size_t i = 0; batch && i < count; i++) {
    if (queue_poll(queues[i]))
      continue;
    struct marker *marker = queue_mark(queues[i]);
    if (marker) {
      batch->markers[batch->count++] = marker;
    } else {
      free_batch(batch);
      batch = NULL;
    }
  }
  objects_release((void **)queues, count);
  return batch;
}

static void retire(struct deferred *items) {
  bool was_retiring = is_retiring;
  is_retiring = true;
  while (items) {
    struct deferred *item = items;
    items = item->next;
    item->run(item);
  }
  is_retiring = was_retiring;
}

static void on_marker_done(struct task *task) {
  struct batch *batch = CONTAINER_OF(task, struct batch, waiter.task);
  while (batch->passed < batch->count && marker_is_done(batch->markers[batch->passed]))
    batch->passed++;
  if (batch->passed < batch->count) {
    marker_add_waiter(batch->markers[batch->passed], &batch->waiter);
    return;
  }
  retire(batch->items);
  pthread_mutex_lock(&epoch.lock);
  list_remove(&batch->link);
  pthread_cond_broadcast(&epoch.retired);
  pthread_mutex_unlock(&epoch.lock);
  free_batch(batch);
}

// Caller holds epoch.lock.
static void add_open(struct deferred *item) {
  item->next = epoch.open;
  epoch.open = item;
}

bool epoch_seal(void) {
  if (!epoch.open)
    return false;
  pthread_mutex_lock(&epoch.lock);
  struct deferred *items = atomic_exchange(&epoch.open, NULL);
  uint64_t stamp = epoch.clock;
  epoch.open_bytes = 0;
  bool is_idle = !any_is_busy();
  pthread_mutex_unlock(&epoch.lock);

  struct batch *batch = is_idle || !items ? NULL : fence(stamp);
  if (is_idle || !items || (batch && !batch->count)) {
    free_batch(batch);
    retire(items);
    return true;
  }
  if (batch && !tasks_prepare()) {
    batch->items = items;
    batch->stamp = stamp;
    batch->waiter = (struct waiter){{.run = on_marker_done, .pool = TASKS_TEARDOWN}, STAGE_DONE};
    pthread_mutex_lock(&epoch.lock);
    list_append(&epoch.batches, &batch->link);
    pthread_mutex_unlock(&epoch.lock);
    marker_add_waiter(batch->markers[0], &batch->waiter);
    return true;
  }
  // Out of memory or threads: the next seal tries again.
  free_batch(batch);
  pthread_mutex_lock(&epoch.lock);
  for (struct deferred *next; items; items = next) {
    next = items->next;
    add_open(items);
  }
  pthread_mutex_unlock(&epoch.lock);
  return true;
}

void epoch_defer(struct deferred *deferred, size_t bytes) {
  bool is_deferred = false, is_full = false;
  if (epoch.queue_count) {
    pthread_mutex_lock(&epoch.lock);
    is_deferred = any_is_busy();
    if (is_deferred) {
      add_open(deferred);
      epoch.clock++;
      epoch.open_bytes += bytes;
      is_full = epoch.open_bytes >= FREE_BATCH_BYTES;
    }
    pthread_mutex_unlock(&epoch.lock);
  }
  if (!is_deferred)
    deferred->run(deferred);
  else if (is_full)
    epoch_seal();
}

void epoch_defer_promptly(struct deferred *deferred) { epoch_defer(deferred, FREE_BATCH_BYTES); }

// Caller holds epoch.lock.
static bool any_batch_is_released(uint64_t stamp) {
  FOR_LIST (node, &epoch.batches) {
    const struct batch *batch = CONTAINER_OF(node, struct batch, link);
    bool is_released = batch->stamp <= stamp;
    for (size_t i = 0; is_released && i < batch->count; i++)
      is_released = marker_is_released(batch->markers[i]);
    if (is_released)
      return true;
  }
  return false;
}

void epoch_settle(void) {
  epoch_seal();
  if (is_retiring) // in a program's destructor, which would wait for itself
    return;
  pthread_mutex_lock(&epoch.lock);
  for (uint64_t stamp = epoch.clock; any_batch_is_released(stamp);)
    pthread_cond_wait(&epoch.retired, &epoch.lock);
  pthread_mutex_unlock(&epoch.lock);
}

// Caller holds epoch.lock.
static struct queue *first_unfinished(void) {
  FOR_LIST (node, &epoch.queues) {
    struct queue *queue = CONTAINER_OF(node, struct queue, busy_link);
    if (queue->completed < queue->enqueued)
      return queue;
  }
  return NULL;
}

// Makes progress with no memory at all, so that shutdown ends even then.
static void poll_first_unfinished(void) {
  pthread_mutex_lock(&epoch.lock);
  struct queue *queue = first_unfinished();
  if (queue && !object_try_retain(queue))
    queue = NULL;
  pthread_mutex_unlock(&epoch.lock);
  if (queue && !queue_poll(queue))
    sleep_ns(SPIN_NS);
  object_release(queue);
}

void epoch_finish(void) {
  struct batch *batch = fence(UINT64_MAX);
  if (!batch)
    poll_first_unfinished();
  for (size_t i = 0; batch && i < batch->count; i++)
    marker_wait(batch->markers[i]);
  free_batch(batch);
  epoch_seal();
}

bool epoch_is_quiet(void) {
  pthread_mutex_lock(&epoch.lock);
  bool is_quiet = !epoch.open && list_empty(&epoch.batches) && !first_unfinished();
  pthread_mutex_unlock(&epoch.lock);
  return is_quiet;
}
