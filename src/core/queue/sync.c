// Learning that a queue's work is over: by waiting, by asking, and after its handle has ended.
#include "base/arithmetic.h"
#include "base/wait.h"
#include "core/object/checker.h"
#include "core/queue/state.h"

void queue_note_done(struct queue *queue, uint64_t position, ol_result_t error) {
  if (error)
    failure_seen_on_stream(queue, position, error);
  if (checker)
    checker->note_done(queue, position);
  uint64_t known = queue->completed;
  while (known < position && !atomic_compare_exchange_weak(&queue->completed, &known, position))
    continue;
}

static bool ask_stream(struct queue *queue, uint64_t position) {
  bool is_done = false;
  ol_result_t error = queue->ops->query(queue->stream, &is_done);
  if (error || is_done)
    queue_note_done(queue, position, error);
  return error || is_done;
}

// An imported stream may be gone once its queue has ended. `let_go` clears `is_exposed` under the
// lock, so this checks that flag and asks the stream under the lock too.
bool queue_poll_stream(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  batch_flush(queue);
  uint64_t position = queue->first ? queue->first->position - 1 : queue->enqueued;
  bool is_dry = (queue->completed >= position && !queue->is_exposed) || ask_stream(queue, position);
  pthread_mutex_unlock(&queue->lock);
  return is_dry;
}

bool queue_poll(struct queue *queue) {
  if (!queue_is_busy(queue))
    return true;
  pthread_mutex_lock(&queue->lock);
  batch_flush(queue);
  uint64_t position = queue->enqueued;
  bool is_done = queue->end && marker_poll(queue->end) == STAGE_DONE;
  bool asks_stream = !queue->end && !queue->first;
  pthread_mutex_unlock(&queue->lock);
  return asks_stream ? ask_stream(queue, position) : is_done;
}

// Waits for `marker`, and drops it. If there was no memory for one, this polls instead, because a
// call without a queue must not return while its work is running.
static ol_result_t await_marker(struct queue *queue, struct marker *marker, uint64_t position) {
  if (marker) {
    ol_result_t error = marker_wait(marker);
    marker_release(marker);
    return error;
  }
  queue_help(queue, position);
  while (!queue_poll_stream(queue) || queue->completed < position)
    sleep_ns(POLL_MAX_SLEEP_NS);
  return OL_SUCCESS;
}

void queue_await(struct queue *queue, uint64_t position) {
  if (position)
    checker_before_look(queue, position);
  pthread_mutex_lock(&queue->lock);
  position = smaller(position, queue->enqueued);
  struct marker *marker = queue_mark_early(queue, position);
  pthread_mutex_unlock(&queue->lock);
  await_marker(queue, marker, position);
}

void queue_await_until(struct queue *queue, uint64_t position, uint64_t deadline) {
  pthread_mutex_lock(&queue->lock);
  struct marker *marker = queue_mark_early(queue, position);
  pthread_mutex_unlock(&queue->lock);
  for (struct spin spin = {0}; marker && marker_poll(marker) != STAGE_DONE && now_ns() < deadline;)
    if (!spin_again(&spin))
      sleep_ns(SPIN_NS);
  marker_release(marker);
}

bool queue_await_transfers(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  uint64_t position = queue->enqueued;
  uint64_t other =
      larger(larger(queue->last_kernel, queue->last_wait), queue->writes.last_unbounded);
  bool can_wait = queue->completed >= other && !queue->is_exposed;
  struct marker *marker = can_wait ? queue_mark(queue) : NULL;
  // The other commands may have finished unnoticed. Watching updates `completed` for the next call.
  if (!can_wait)
    holds_watch(queue);
  pthread_mutex_unlock(&queue->lock);
  if (can_wait)
    await_marker(queue, marker, position);
  return can_wait;
}

ol_result_t queue_sync(struct queue *queue) {
  TRY(queue_check_can_wait(queue, UINT64_MAX));
  struct failure_log *failures = &queue->failures;
  pthread_mutex_lock(&queue->lock);
  if (queue->batch.count) // spares the call where there is no batch
    batch_flush(queue);
  uint64_t position = queue->enqueued;
  bool is_deferred = queue->first;
  bool was_reported = position <= failures->closed_through;
  struct marker *marker = is_deferred ? queue_mark(queue) : NULL;
  pthread_mutex_unlock(&queue->lock);

  ol_result_t error;
  if (is_deferred) {
    error = await_marker(queue, marker, position);
    if (was_reported && !failure_is_on_stream(failures))
      error = OL_SUCCESS;
  } else {
    // A dry stream may still have a lost device to tell of, but a query does that for less.
    bool is_done = false;
    error = queue_is_dry(queue, position) ? queue->ops->query(queue->stream, &is_done) : OL_SUCCESS;
    if (!error && !is_done)
      error = queue->ops->sync(queue->stream);
    queue_note_done(queue, position, error);
  }
  if (timeline_is_on())
    timeline_collect(queue);
  if (!error && !failure_has_news(failures))
    return OL_SUCCESS;

  pthread_mutex_lock(&queue->lock);
  // The failure is about to close at `enqueued`, so launches that another thread has batched must
  // reach the stream before it recovers.
  batch_flush(queue);
  error = failure_report(queue, position, error);
  if (queue->last_marker && queue->last_marker->position <= failures->closed_through) {
    marker_release(queue->last_marker); // or new events would go on showing its error
    queue->last_marker = NULL;
  }
  pthread_mutex_unlock(&queue->lock);
  return error;
}

ol_result_t queue_peek_failure(struct queue *queue) {
  ol_result_t error;
  bool is_own = queue_is_running_here(queue, &error);
  if (!is_own)
    queue_poll_stream(queue);
  pthread_mutex_lock(&queue->lock);
  failure_catch_up(queue);
  if (!is_own && !(error = failure_owed(queue, UINT64_MAX)))
    error = queue->failures.open;
  if (error)
    failure_note_shown(queue, error == queue->failures.open ? queue->failures.open_from : 0);
  pthread_mutex_unlock(&queue->lock);
  return error;
}

// Drops the queue's own markers, which would keep it alive. Events may keep the queue for much
// longer, so its stream also stops counting as exposed.
static void let_go(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  failure_end(queue);
  if (atomic_exchange(&queue->is_exposed, false))
    resources_count_exposed(-1);
  marker_release(queue->gate);
  marker_release(queue->depth_marker);
  marker_release(queue->last_marker);
  marker_release(queue->end);
  queue->gate = queue->depth_marker = queue->last_marker = queue->end = NULL;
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
  struct marker *end = queue->end = queue_mark(queue);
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
    queue_await(queue, UINT64_MAX); // with no memory or thread left, waiting is the only safe way
  }
  let_go(queue);
}
