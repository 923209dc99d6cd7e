#include "core/queue/busy.h"

#include "core/queue/queue.h"

static pthread_mutex_t lock;                          // guards the list and its entries
static struct list queues = LIST_INITIALIZER(queues); // newest first, so that a walk ends

void busy_note(struct queue *queue) {
  if (queue->busy.is_listed)
    return;
  pthread_mutex_lock(&lock);
  queue->busy.is_listed = true;
  list_prepend(&queues, &queue->busy.link);
  pthread_mutex_unlock(&lock);
}

void busy_forget(struct queue *queue) {
  pthread_mutex_lock(&lock);
  if (queue->busy.is_listed)
    list_remove(&queue->busy.link);
  pthread_mutex_unlock(&lock);
}

// Caller holds the lock, which is taken after a queue's. A queue whose lock is taken stays listed.
static void unlist_if_idle(struct queue *queue) {
  if (queue->busy.visitors || pthread_mutex_trylock(&queue->lock) != 0)
    return;
  if (!queue_is_busy(queue)) {
    queue->busy.is_listed = false;
    list_remove(&queue->busy.link);
  }
  pthread_mutex_unlock(&queue->lock);
}

bool busy_visit(bool (*visit)(struct queue *queue, void *argument), void *argument) {
  bool is_stopped = false;
  struct queue *visited = NULL; // with a reference, which may be the last and so needs no lock held
  pthread_mutex_lock(&lock);
  for (struct list *node = queues.next; node != &queues && !is_stopped;) {
    struct queue *queue = CONTAINER_OF(node, struct queue, busy.link);
    if (!queue_is_busy(queue) || !object_try_retain(queue)) {
      node = node->next;
      unlist_if_idle(queue);
      continue;
    }
    queue->busy.visitors++;
    pthread_mutex_unlock(&lock);
    object_release(visited);
    visited = queue;
    is_stopped = visit(queue, argument);
    pthread_mutex_lock(&lock);
    queue->busy.visitors--;
    node = node->next;
  }
  pthread_mutex_unlock(&lock);
  object_release(visited);
  return is_stopped;
}

static bool finish(struct queue *queue, void *unused) {
  (void)unused;
  queue_await(queue, UINT64_MAX);
  return false;
}

void busy_finish(void) { busy_visit(finish, NULL); }

static bool has_commands(struct queue *queue, void *unused) {
  (void)unused;
  return queue->completed < queue->enqueued;
}

bool busy_has_commands(void) { return busy_visit(has_commands, NULL); }
