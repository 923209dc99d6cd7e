// The order of a queue's work: what is issued at once, what is deferred, and who resumes it. The
// static functions are called with the queue's lock held, except `enqueue` and the tasks, whose
// names start `on_`.
#include "core/object/checker.h"
#include "core/queue/state.h"

#include <stdlib.h>

// A staged copy of at least this size starts at once, on another thread. If the caller then waits,
// that hand-over would slow a copy of 5 MiB by 16%, and slows one of 32 MiB by 5%.
enum { STAGING_EAGER_BYTES = 32 * MIB };

// The kind of thread that is moving the queue on. What it may not run itself, it posts as a task.
enum role {
  ROLE_POLLER,   // runs nothing, since it must stay quick
  ROLE_ENQUEUER, // runs its own native command, which only adds to the stream
  ROLE_WAITER,   // runs the copies that it is waiting for anyway
  ROLE_SERVICE,  // runs copies
  ROLE_CALLBACK, // runs user code
};

static bool needs_a_thread(enum work_kind kind) { return kind >= WORK_NATIVE; }

static bool may_run(enum role role, enum work_kind kind) {
  if (kind == WORK_TRANSFER)
    return role == ROLE_WAITER || role == ROLE_SERVICE;
  return role == ROLE_CALLBACK || (role == ROLE_ENQUEUER && kind == WORK_NATIVE);
}

//===-- The list of deferred work -----------------------------------------------------------===//

static void drop_first(struct queue *queue) {
  struct deferred *deferred = queue->first;
  queue->first = deferred->next;
  work_drop(&deferred->work);
  marker_release(deferred->marker);
  marker_release(deferred->dry_marker);
  free(deferred);
}

// Starts deferred work in order, until some is posted to another thread or is blocked. Returns the
// marker that blocks it, if any. This thread runs what its role allows, up to position `limit`.
static struct marker *issue_deferred(struct queue *queue, enum role role, uint64_t limit) {
  for (struct deferred *deferred; (deferred = queue->first) && !queue->is_running;
       drop_first(queue)) {
    enum work_kind kind = deferred->work.kind;
    bool is_mine = deferred->position <= limit && may_run(role, kind);
    struct marker *awaited = NULL;
    if (needs_a_thread(kind))
      batch_flush(queue);
    if (!needs_a_thread(kind) || kind == WORK_NATIVE)
      awaited = find_blocker(queue, &deferred->work, deferred->position);
    else if (deferred->dry_marker || role != ROLE_WAITER || !is_mine)
      awaited = await_dry_stream(queue, deferred);

    if (awaited) {
      batch_flush(queue);
      return awaited;
    }
    if (!needs_a_thread(kind)) {
      deferred->work.is_followed = true;
      failure_open(queue, deferred->position,
                   issue(queue, &deferred->work, deferred->position, deferred->marker));
      if (deferred->marker)
        record_marker(queue, deferred->marker);
      continue;
    }
    queue->is_running = true;
    if (!is_mine) {
      queue->run.pool = kind == WORK_TRANSFER ? TASKS_SERVICE : TASKS_CALLBACKS;
      object_retain(queue);
      task_post(&queue->run);
      return NULL;
    }
    run_first(queue);
  }
  batch_flush(queue);
  return NULL;
}

// Polls a marker for a moment. Drops the lock meanwhile.
static void spin_for(struct queue *queue, struct marker *awaited, struct spin *spin) {
  marker_retain(awaited);
  pthread_mutex_unlock(&queue->lock);
  while (marker_poll(awaited) != STAGE_DONE && spin_again(spin))
    continue;
  marker_release(awaited);
  pthread_mutex_lock(&queue->lock);
}

// Starts what it can, and has the queue resumed when the marker that blocks the rest is done.
static void move_on(struct queue *queue, enum role role, uint64_t limit) {
  struct marker *awaited = issue_deferred(queue, role, limit);
  // Where short kernels and host functions alternate, this thread stays for the next function:
  // waking another for it would take longer than the kernel.
  for (struct spin spin = {0}; awaited && role == ROLE_CALLBACK && spin.elapsed < SPIN_NS &&
                               queue->first->work.kind == WORK_HOST_FUNCTION;) {
    spin = (struct spin){0};
    spin_for(queue, awaited, &spin);
    awaited = issue_deferred(queue, role, limit);
  }
  // If a resume is pending already, its marker is this one or is done earlier.
  if (awaited && !queue->is_resume_pending) {
    queue->is_resume_pending = true;
    object_retain(queue);
    marker_add_waiter(awaited, &queue->resume);
  }
}

static void on_resume(struct task *task) {
  struct queue *queue = CONTAINER_OF(task, struct queue, resume.task);
  pthread_mutex_lock(&queue->lock);
  queue->is_resume_pending = false;
  move_on(queue, ROLE_SERVICE, UINT64_MAX);
  pthread_mutex_unlock(&queue->lock);
  object_release(queue);
}

static void on_run(struct task *task) {
  struct queue *queue = CONTAINER_OF(task, struct queue, run);
  pthread_mutex_lock(&queue->lock);
  run_first(queue);
  drop_first(queue);
  move_on(queue, task->pool == TASKS_SERVICE ? ROLE_SERVICE : ROLE_CALLBACK, UINT64_MAX);
  pthread_mutex_unlock(&queue->lock);
  object_release(queue);
}

static bool on_delayed_start(struct poll *poll, uint64_t round) {
  (void)round;
  struct queue *queue = CONTAINER_OF(poll, struct queue, delayed_start);
  pthread_mutex_lock(&queue->lock);
  queue->is_start_delayed = false;
  if (queue->first && queue->first->work.kind == WORK_TRANSFER)
    move_on(queue, ROLE_POLLER, 0);
  pthread_mutex_unlock(&queue->lock);
  queue_release_later(queue);
  return true;
}

// A small transfer is usually followed by a sync, whose thread can do it with no hand-over. So it
// is started in the background only if nobody has come for it shortly.
static void start_first(struct queue *queue) {
  const struct work *work = &queue->first->work;
  if (work->kind != WORK_TRANSFER ||
      work->command.transfer.width * work->command.transfer.height >= STAGING_EAGER_BYTES) {
    if (!work->command.is_awaited)
      move_on(queue, ROLE_ENQUEUER, queue->first->position);
  } else if (!queue->is_start_delayed && !work->command.is_awaited) {
    queue->is_start_delayed = true;
    queue->delayed_start.due = now_ns() + DELAYED_START_NS;
    object_retain(queue);
    poller_add(&queue->delayed_start);
  }
}

static ol_result_t defer(struct queue *queue, const struct work *work, uint64_t position,
                         struct marker *marker) {
  batch_flush(queue);
  TRY(tasks_prepare());
  struct deferred *deferred = malloc(sizeof *deferred + work->command.data_size);
  if (!deferred)
    return out_of_memory();
  *deferred = (struct deferred){.position = position, .owed = failure_owed(queue, position)};
  work_keep(work, &deferred->work, deferred->data);
  if (marker)
    deferred->marker = marker_retain(marker);
  *(queue->first ? &queue->last->next : &queue->first) = deferred;
  queue->last = deferred;
  return OL_SUCCESS;
}

static size_t kept_size(const struct work *work) {
  const struct transfer *transfer = &work->command.transfer;
  return work->kind == WORK_TRANSFER && work->captured ? transfer->width * transfer->height
                                                       : work->command.data_size;
}

// Relaxed: if another call must see these stores, the application orders it after this call.
static void note_accepted(struct queue *queue, const struct work *work, bool was_idle) {
  queue->last_type = work->type;
  if (work_is_kernel(work))
    atomic_store_explicit(&queue->last_kernel, queue->enqueued, memory_order_relaxed);
  if (work->type == OL_COMMAND_EVENTS_WAIT)
    atomic_store_explicit(&queue->last_wait, queue->enqueued, memory_order_relaxed);
  atomic_store_explicit(&queue->kept_bytes, (was_idle ? 0 : queue->kept_bytes) + kept_size(work),
                        memory_order_relaxed);
}

static ol_result_t append(struct queue *queue, struct work *work, struct marker *marker) {
  uint64_t position = queue->enqueued + 1, *callers_last;
  bool was_idle = queue->completed == position - 1;
  TRY(failure_track_caller(queue, &callers_last));
  if (work->writes.end || work->kind == WORK_WAIT)
    TRY(writes_note(queue, work, position));
  TRY(holds_prepare(queue, work, position));
  // Mark the queue busy before the work can start: a running kernel may signal another thread to
  // retire a resource, and that thread must find this queue busy.
  queue->enqueued = work->command.position = position;
  busy_note(queue);
  bool is_deferred =
      queue->first || needs_a_thread(work->kind) || find_blocker(queue, work, position);
  ol_result_t refusal =
      is_deferred ? defer(queue, work, position, marker) : issue(queue, work, position, marker);
  if (refusal) {
    queue->enqueued = position - 1;
    holds_cancel(queue);
    return refusal;
  }

  *callers_last = position;
  note_accepted(queue, work, was_idle);
  if (marker) {
    marker_release(queue->last_marker);
    queue->last_marker = queue->is_timed ? marker_retain(marker) : NULL;
    if (!is_deferred)
      record_marker(queue, marker);
    if (timeline_is_on())
      timeline_add_command(work, marker);
  }
  holds_commit(queue, work);
  if (is_deferred && queue->first == queue->last)
    start_first(queue);
  return OL_SUCCESS;
}

//===-- The interface -----------------------------------------------------------------------===//

void queue_init_order(struct queue *queue) {
  queue->resume = (struct waiter){{.run = on_resume, .pool = TASKS_SERVICE}, STAGE_DONE};
  queue->run.run = on_run;
  queue->delayed_start.check = on_delayed_start;
}

ol_result_t queue_add_timed_marker(struct queue *queue, struct marker **out_marker) {
  if (queue->is_closed)
    return fail(OL_ERRC_INVALID_QUEUE, "the queue was destroyed");
  if (!(*out_marker = marker_create(queue, queue->enqueued + 1, true)))
    return out_of_memory();
  struct work nothing = {.kind = WORK_NOTHING, .type = OL_COMMAND_MARKER};
  return append(queue, &nothing, *out_marker);
}

static inline ol_result_t enqueue_locked(struct queue *queue, struct work *work) {
  struct marker *marker = queue->is_timed ? marker_create(queue, queue->enqueued + 1, true) : NULL;
  ol_result_t result = queue->is_closed ? fail(OL_ERRC_INVALID_QUEUE, "the queue was destroyed")
                       : queue->is_timed && !marker ? out_of_memory()
                                                    : append(queue, work, marker);
  if (marker)
    marker_release(marker);
  return result;
}

static inline ol_result_t enqueue(struct queue *queue, struct work *work) {
  pthread_mutex_lock(&queue->lock);
  struct recorder *recorder = queue->recorder;
  ol_result_t result = recorder ? recorder->record(recorder, work) : enqueue_locked(queue, work);
  pthread_mutex_unlock(&queue->lock);
  return result;
}

ol_result_t queue_enqueue(struct queue *queue, struct work *work) {
  return checker ? checker->enqueue(queue, work, enqueue) : enqueue(queue, work);
}

void queue_resume(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  move_on(queue, ROLE_POLLER, 0);
  pthread_mutex_unlock(&queue->lock);
}

void queue_flush(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  batch_flush(queue);
  pthread_mutex_unlock(&queue->lock);
}

ol_result_t queue_enqueue_nothing(struct queue *queue, ol_command_t type) {
  return queue ? queue_enqueue(queue, &(struct work){.kind = WORK_NOTHING, .type = type})
               : OL_SUCCESS;
}

bool queue_run_if_idle(struct queue *queue, const struct work *work, ol_result_t *out_result) {
  if (!queue_poll(queue))
    return false;
  struct work awaited = *work;
  awaited.command.is_awaited = work->kind == WORK_TRANSFER;
  pthread_mutex_lock(&queue->lock);
  bool is_idle = !queue->recorder && !queue->first && queue->completed == queue->enqueued;
  if (is_idle && !(*out_result = enqueue_locked(queue, &awaited)))
    move_on(queue, ROLE_WAITER, queue->enqueued);
  pthread_mutex_unlock(&queue->lock);
  return is_idle;
}

static struct marker *mark_deferred(struct queue *queue, struct deferred *deferred) {
  if (!deferred->marker && (deferred->marker = marker_create(queue, deferred->position, false)) &&
      deferred == queue->first && queue->has_started)
    marker_start(deferred->marker);
  return deferred->marker ? marker_retain(deferred->marker) : NULL;
}

struct marker *queue_mark(struct queue *queue) {
  if (queue->end)
    return marker_retain(queue->end);
  if (queue->first)
    return mark_deferred(queue, queue->last);
  if (queue->last_marker && !queue->is_exposed)
    return marker_retain(queue->last_marker);
  struct marker *marker = marker_create(queue, queue->enqueued, queue->is_timed);
  if (!marker)
    return NULL;
  // On an exposed stream the new marker also covers the application's work, but takes its times
  // from the queue's last command.
  if (marker->timing) {
    marker->timing->submitted = marker->timing->queued;
    marker->timing->same_as = queue->last_marker ? marker_retain(queue->last_marker) : NULL;
  }
  record_marker(queue, marker);
  return marker;
}

struct marker *queue_mark_early(struct queue *queue, uint64_t position) {
  struct deferred *deferred = queue->first;
  if (!deferred)
    return queue_mark(queue);
  bool is_stream_free = !queue->is_running || deferred->work.kind == WORK_HOST_FUNCTION;
  if (position < deferred->position && is_stream_free) {
    struct marker *marker = marker_create(queue, deferred->position - 1, false);
    if (marker)
      record_marker(queue, marker);
    return marker;
  }
  while (deferred->position < position && deferred->next)
    deferred = deferred->next;
  return mark_deferred(queue, deferred);
}

uint64_t queue_unaided_through(const struct queue *queue) {
  for (const struct deferred *deferred = queue->first; deferred; deferred = deferred->next) {
    const struct work *work = &deferred->work;
    // A wait that may write anything has user code ahead of it: a host function, a native command
    // or a host kernel.
    if (work->kind == WORK_HOST_FUNCTION || work->kind == WORK_NATIVE ||
        (work->kind == WORK_WAIT && work->writes.end && !marker_is_issued(work->awaited)))
      return deferred->position - 1;
  }
  return queue->enqueued;
}

void queue_help(struct queue *queue, uint64_t position) {
  pthread_mutex_lock(&queue->lock);
  for (;;) {
    move_on(queue, ROLE_WAITER, position);
    struct deferred *deferred = queue->first;
    if (!deferred || queue->is_running || deferred->position > position || !deferred->dry_marker)
      break;
    struct marker *dry_marker = marker_retain(deferred->dry_marker);
    pthread_mutex_unlock(&queue->lock);
    marker_wait(dry_marker);
    marker_release(dry_marker);
    pthread_mutex_lock(&queue->lock);
  }
  pthread_mutex_unlock(&queue->lock);
}
