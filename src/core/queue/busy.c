// The list of queues that may have unfinished work, for whoever must look at them all.
//
// A queue lists itself when it gets work, and is taken off only by a walk that finds it idle. So a
// loop of launches and syncs never takes the list's lock.
#include "core/queue/state.h"

static pthread_mutex_t lock;                          // guards the list and its entries
static struct list queues = LIST_INITIALIZER(queues); // newest first, so that a walk ends

void busy_note(struct queue *queue) {
  if (queue->is_listed)
    return;
  pthread_mutex_lock(&lock);
  queue->is_listed = true;
  list_prepend(&queues, &queue->busy_link);
  pthread_mutex_unlock(&lock);
}

void busy_forget(struct queue *queue) {
  pthread_mutex_lock(&lock);
  if (queue->is_listed)
    list_remove(&queue->busy_link);
  pthread_mutex_unlock(&lock);
}

// Caller holds the list's lock, which comes after a queue's lock in the order of locks. So this
// only tries the queue's lock. If another thread has it, the queue may be getting work, and stays
// listed.
static void unlist_if_idle(struct queue *queue) {
  if (queue->visitors || pthread_mutex_trylock(&queue->lock) != 0)
    return;
  if (!queue_is_busy(queue)) {
    queue->is_listed = false;
    list_remove(&queue->busy_link);
  }
  pthread_mutex_unlock(&queue->lock);
}

bool busy_visit(bool (*visit)(struct queue *queue, void *argument), void *argument) {
  bool is_stopped = false;
  struct queue *visited = NULL; // with a reference, dropped with no lock held: it may be the last
  pthread_mutex_lock(&lock);
  for (struct list *node = queues.next; node != &queues && !is_stopped;) {
    struct queue *queue = CONTAINER_OF(node, struct queue, busy_link);
    if (!queue_is_busy(queue) || !object_try_retain(queue)) {
      node = node->next;
      unlist_if_idle(queue);
      continue;
    }
    queue->visitors++;
    pthread_mutex_unlock(&lock);
    object_release(visited);
    visited = queue;
    is_stopped = visit(queue, argument);
    pthread_mutex_lock(&lock);
    queue->visitors--;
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

void queues_finish(void) { busy_visit(finish, NULL); }

static bool has_commands(struct queue *queue, void *unused) {
  (void)unused;
  return queue->completed < queue->enqueued;
}

bool queues_have_commands(void) { return busy_visit(has_commands, NULL); }
