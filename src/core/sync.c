// Learning that a queue's work is over: by waiting, by asking, and after its handle has ended.
#include "core/queue.h"
#include "support/tuning.h"

static bool holds_up_to(struct queue *queue, uint64_t position) {
  pthread_mutex_lock(&queue->lock);
  bool holds = queue_holds_up_to(queue, position);
  pthread_mutex_unlock(&queue->lock);
  return holds;
}

// This cannot fail for lack of memory: a call without a queue must not leave its work running.
static ol_result_t await_held(struct queue *queue, struct marker *marker, uint64_t position) {
  if (marker) {
    ol_result_t error = marker_wait(marker);
    marker_release(marker);
    return error;
  }
  queue_help(queue, position);
  while (holds_up_to(queue, position))
    sleep_ns(POLL_MAX_SLEEP_NS);
  return queue->ops->sync(queue->stream);
}

// Reports, and so clears, the first failure up to `position`. `error` is what the wait returned.
// Caller holds queue->lock.
static ol_result_t report_failure(struct queue *queue, uint64_t position, ol_result_t error) {
  if (queue->failure && queue->failure_position <= position)
    error = atomic_exchange(&queue->failure, OL_SUCCESS);
  if (!error)
    return OL_SUCCESS;
  queue->is_faulted = false;
  if (queue->ops->recover)
    queue->ops->recover(queue->stream);
  if (queue->ops->query(queue->stream, &(bool){false})) // a GPU's fault lasts
    queue->is_faulted = true;
  if (queue->last_marker && queue->last_marker->position <= position) {
    marker_release(queue->last_marker);
    queue->last_marker = NULL;
  }
  return error;
}

ol_result_t queue_sync(struct queue *queue) {
  TRY(queue_check_can_wait(queue, UINT64_MAX));
  pthread_mutex_lock(&queue->lock);
  uint64_t position = queue->enqueued;
  bool is_held = queue->first;
  struct marker *marker = is_held ? queue_mark_locked(queue) : NULL;
  pthread_mutex_unlock(&queue->lock);

  ol_result_t error =
      is_held ? await_held(queue, marker, position) : queue->ops->sync(queue->stream);
  queue_note_done(queue, position, OL_SUCCESS);
  if (timeline_is_on())
    timeline_collect(queue);
  if (error || queue->failure) {
    pthread_mutex_lock(&queue->lock);
    error = report_failure(queue, position, error);
    pthread_mutex_unlock(&queue->lock);
  }
  return error;
}

bool queue_poll(struct queue *queue) {
  if (!queue_is_busy(queue))
    return true;
  pthread_mutex_lock(&queue->lock);
  uint64_t position = queue->enqueued;
  bool is_done = queue->end && marker_poll(queue->end) == STAGE_DONE;
  bool asks_stream = !queue->end && !queue->first;
  pthread_mutex_unlock(&queue->lock);
  ol_result_t error = asks_stream ? queue->ops->query(queue->stream, &is_done) : OL_SUCCESS;
  if (error || is_done)
    queue_note_done(queue, position, error);
  return error || is_done;
}

// Markers refer to their queue, so it lets go of its own. Events may keep it for much longer, but
// what the application does with the stream from now on is none of its business.
static void let_go(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->is_exposed = false;
  marker_release(queue->pace);
  marker_release(queue->last_marker);
  marker_release(queue->end);
  queue->pace = queue->last_marker = queue->end = NULL;
  pthread_mutex_unlock(&queue->lock);
}

static void on_end(struct task *task) {
  struct queue *queue = CONTAINER_OF(task, struct queue, ending.task);
  let_go(queue);
  object_release(queue);
}

static bool watch_end(struct queue *queue) {
  if (tasks_prepare())
    return false;
  pthread_mutex_lock(&queue->lock);
  struct marker *end = queue->end = queue_mark_locked(queue);
  if (end) {
    queue->ending = (struct waiter){{.run = on_end, .pool = TASKS_SERVICE}, STAGE_DONE};
    object_retain(queue);
    marker_add_waiter(end, &queue->ending);
  }
  pthread_mutex_unlock(&queue->lock);
  return end;
}

void queue_end(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->is_closed = true;
  pthread_mutex_unlock(&queue->lock);
  if (!queue_poll(queue)) {
    if (watch_end(queue))
      return;
    queue_sync(queue); // with no memory or thread left, waiting is the only safe way
  }
  let_go(queue);
}
