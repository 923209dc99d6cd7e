#include "core/queue/marker.h"

#include "core/queue/state.h"

#include <limits.h>
#include <stdlib.h>

static const struct plugin_stream_ops *ops_of(const struct marker *marker) {
  return marker->device->plugin->stream;
}

static struct marker *allocate(bool is_timed) {
  struct marker *marker = malloc(sizeof *marker + (is_timed ? sizeof(struct timing) : 0));
  if (!marker)
    return NULL;
  *marker = (struct marker){.references = 1};
  if (is_timed) {
    marker->timing = (struct timing *)(marker + 1);
    *marker->timing = (struct timing){.queued = now_ns()};
  }
  return marker;
}

struct marker *marker_create(struct queue *queue, uint64_t position, bool is_timed) {
  struct marker *marker = allocate(is_timed);
  if (marker) {
    marker->queue = object_retain(queue);
    marker->device = queue->device;
    marker->position = position;
  }
  return marker;
}

struct marker *marker_create_foreign(struct device *device) {
  struct marker *marker = allocate(false);
  if (marker)
    marker->device = object_retain(device);
  return marker;
}

struct marker *marker_retain(struct marker *marker) {
  marker->references++;
  return marker;
}

void marker_release(struct marker *marker) {
  if (!marker || --marker->references)
    return;
  if (marker->timing && marker->timing->before)
    ops_of(marker)->fence_release(marker->timing->before);
  if (marker->timing)
    marker_release(marker->timing->same_as);
  if (marker->fence)
    ops_of(marker)->fence_release(marker->fence);
  object_release(marker->queue ? (void *)marker->queue : marker->device);
  free(marker);
}

void marker_release_later(struct marker *marker) {
  struct queue *queue = marker->queue ? object_retain(marker->queue) : NULL;
  marker_release(marker);
  if (queue)
    queue_release_later(queue);
}

static void on_arrival(struct task *task) {
  struct marker *marker = CONTAINER_OF(task, struct marker, arrival);
  marker_poll(marker);
  marker_release(marker);
}

static void on_notify(void *argument) {
  task_post(&((struct marker *)argument)->arrival);
  task_arrived();
}

static bool on_poll(struct poll *poll, uint64_t round) {
  struct marker *marker = CONTAINER_OF(poll, struct marker, poll);
  struct queue *queue = marker->queue;
  // A queue runs in order, so if an earlier marker was pending in this round, this one is too.
  if (queue && queue->pending_round == round && queue->pending_position < marker->position)
    return false;
  if (marker_poll(marker) >= (ops_of(marker)->fence_notify ? STAGE_RUNNING : STAGE_DONE)) {
    marker_release_later(marker);
    return true;
  }
  if (queue) {
    queue->pending_round = round;
    queue->pending_position = marker->position;
  }
  return false;
}

// Sees to it that someone learns of the device's progress. Caller holds marker->lock.
static void follow_device(struct marker *marker) {
  if (!marker->waiters || marker_stage(marker) == STAGE_DEFERRED || marker_is_done(marker) ||
      !marker->is_with_device)
    return;
  const struct plugin_stream_ops *ops = ops_of(marker);
  if (ops->fence_notify && !marker->is_notified) {
    marker->is_notified = true;
    marker->arrival = (struct task){.run = on_arrival, .pool = TASKS_SERVICE};
    task_expect();
    ops->fence_notify(marker->fence, on_notify, marker_retain(marker));
  }

  // A plugin calls back only for the end, so a waiter for the start needs the poller too.
  if ((!ops->fence_notify || marker->is_start_awaited) && !marker->is_polled) {
    marker->is_polled = true;
    marker->poll = (struct poll){.check = on_poll};
    poller_add(&marker_retain(marker)->poll);
  }
}

// Caller holds marker->lock, and a reference.
static void advance(struct marker *marker, enum stage stage) {
  marker->stage.value = stage;
  wait_word_wake(&marker->stage, INT_MAX);
  struct waiter *waiter = marker->waiters;
  marker->waiters = NULL;
  while (waiter) {
    struct waiter *next = (struct waiter *)waiter->task.next;
    if (waiter->stage <= stage) {
      task_post(&waiter->task);
    } else {
      waiter->task.next = (struct task *)marker->waiters;
      marker->waiters = waiter;
    }
    waiter = next;
  }
}

void marker_submit(struct marker *marker, struct plugin_fence *fence, ol_result_t error) {
  pthread_mutex_lock(&marker->lock);
  marker->is_with_device = true;
  marker->fence = fence;
  marker->error = error;
  advance(marker, STAGE_SUBMITTED);
  follow_device(marker);
  pthread_mutex_unlock(&marker->lock);
}

void marker_start(struct marker *marker) {
  pthread_mutex_lock(&marker->lock);
  if (marker_stage(marker) < STAGE_RUNNING)
    advance(marker, STAGE_RUNNING);
  pthread_mutex_unlock(&marker->lock);
}

// The device's clock matches the host's only roughly, so this keeps a command from seeming to start
// before it was submitted.
static ol_result_t read_times(struct marker *marker) {
  struct timing *timing = marker->timing;
  if (timing->same_as && marker_poll(timing->same_as) == STAGE_DONE) {
    const struct timing *known = timing->same_as->timing;
    *timing = (struct timing){known->queued, known->submitted, known->started, known->ended,
                              .same_as = timing->same_as};
    return timing->same_as->error;
  }
  if (marker->fence)
    TRY(ops_of(marker)->fence_span(timing->before ? timing->before : marker->fence, marker->fence,
                                   &timing->started, &timing->ended));
  uint64_t duration = timing->ended > timing->started ? timing->ended - timing->started : 0;
  if (timing->started < timing->submitted)
    timing->started = timing->submitted;
  timing->ended = timing->started + duration;
  return OL_SUCCESS;
}

void marker_finish(struct marker *marker, ol_result_t error) {
  pthread_mutex_lock(&marker->lock);
  if (!marker_is_done(marker)) {
    if (marker->queue)
      queue_note_done(marker->queue, marker->position, error);
    if (!error && !marker->error && marker->timing)
      error = read_times(marker);
    if (!marker->error)
      marker->error = error;
    advance(marker, STAGE_DONE);
  }
  pthread_mutex_unlock(&marker->lock);
}

enum stage marker_poll(struct marker *marker) {
  enum stage stage = marker_stage(marker);
  if (stage == STAGE_DEFERRED || stage == STAGE_DONE || !marker->is_with_device)
    return stage;

  enum progress progress = PROGRESS_PENDING;
  bool is_dry = false;
  // NOLINTBEGIN(clang-analyzer-core.NullDereference): one with no queue always has a fence here
  ol_result_t error = marker->fence ? ops_of(marker)->fence_query(marker->fence, &progress)
                                    : ops_of(marker)->query(marker->queue->stream, &is_dry);
  // NOLINTEND(clang-analyzer-core.NullDereference)
  if (error || is_dry || progress == PROGRESS_DONE)
    marker_finish(marker, error);
  else if (progress == PROGRESS_RUNNING)
    marker_start(marker);
  return marker_stage(marker);
}

ol_result_t marker_wait(struct marker *marker) {
  if (marker->queue && marker_stage(marker) != STAGE_DONE)
    TRY(queue_check_can_wait(marker->queue, marker->position));
  if (marker_stage(marker) == STAGE_DEFERRED)
    queue_help(marker->queue, marker->position);

  for (enum stage stage; (stage = marker_stage(marker)) != STAGE_DONE;) {
    if (stage == STAGE_DEFERRED || !marker->is_with_device)
      wait_word_await(&marker->stage, stage);
    else if (marker->queue && !marker->fence)
      marker_finish(marker, ops_of(marker)->sync(marker->queue->stream));
    else
      marker_finish(marker, ops_of(marker)->fence_sync(marker->fence));
  }
  return marker->error;
}

void marker_add_waiter(struct marker *marker, struct waiter *waiter) {
  marker_retain(marker); // the task may drop the caller's reference at once
  pthread_mutex_lock(&marker->lock);
  if (marker_stage(marker) >= waiter->stage) {
    task_post(&waiter->task);
  } else {
    waiter->task.next = (struct task *)marker->waiters;
    marker->waiters = waiter;
    marker->is_start_awaited |= waiter->stage == STAGE_RUNNING;
    follow_device(marker);
  }
  pthread_mutex_unlock(&marker->lock);
  marker_release(marker);
}
