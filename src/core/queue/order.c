// The order of a queue's work: what goes to the stream at once, what is held, and who releases it.
// Every static function here is called with the queue's lock held, unless it is a task.
#include "base/wait.h"
#include "core/queue/drain.h"
#include "core/queue/queue.h"

#include <stdlib.h>
#include <string.h>

enum {
  // The room that work takes in a stream, in plain launches. A write is up to two of the driver's
  // commands, a prefetch takes 18, and 4 KiB of data 1. These leave a margin.
  COMMAND_LOAD = 4,
  PREFETCH_LOAD = 64,
  BYTES_PER_LOAD = 256,
  // A staged copy of this size starts at once, on another thread. For a caller that does wait, that
  // adds 16% to 5 MiB, and 5% to 32 MiB.
  STAGING_EAGER_BYTES = 32 * MIB,
};

struct held {
  struct held *next;
  struct work work;
  uint64_t position;
  struct marker *marker; // if anyone has asked for one
  struct marker *drain;  // done when the stream has finished all before it
  ol_result_t owed;      // to the thread that enqueued it, at that time
  char data[];
};

// Who is moving the queue on, which decides what the thread may run itself.
enum role { ROLE_BYSTANDER, ROLE_ENQUEUER, ROLE_WAITER, ROLE_SERVICE, ROLE_CALLBACK };

// The held work that this thread is running.
static _Thread_local struct turn {
  const struct queue *queue;
  uint64_t position;
  ol_result_t failure;
} turn;

static bool runs_on_host(enum work_kind kind) { return kind >= WORK_NATIVE; }

static bool may_run(enum role role, enum work_kind kind) {
  if (kind == WORK_TRANSFER)
    return role == ROLE_WAITER || role == ROLE_SERVICE;
  return role == ROLE_CALLBACK || (role == ROLE_ENQUEUER && kind == WORK_NATIVE);
}

void queue_note_done(struct queue *queue, uint64_t position, ol_result_t error) {
  if (error)
    failure_seen_on_stream(queue, position, error);
  uint64_t known = queue->completed;
  while (known < position && !atomic_compare_exchange_weak(&queue->completed, &known, position))
    continue;
}

//===-- Giving work to the stream -----------------------------------------------------------===//

// Puts a marker at the stream's end.
static void place(struct queue *queue, struct marker *marker) {
  ol_result_t failure = failure_at(queue, marker->position);
  if (!marker->timing && queue_is_dry(queue, marker->position)) {
    marker->error = failure;
    marker_finish(marker, OL_SUCCESS);
    return;
  }
  struct plugin_fence *fence = NULL;
  ol_result_t error = queue->ops->record(queue->stream, marker->timing, &fence);
  if (!error) {
    marker_submit(marker, fence, failure);
    return;
  }
  // A marker promises that earlier work is over, even when it fails.
  marker->error = failure ? failure : error;
  marker_finish(marker, queue->ops->sync(queue->stream));
}

// Notes that a timed command is about to go to the stream.
static ol_result_t start_timing(struct queue *queue, struct marker *marker) {
  if (!marker || !marker->timing)
    return OL_SUCCESS;
  marker->timing->submitted = now_ns();
  queue->load += COMMAND_LOAD; // its two fences
  return queue->ops->record(queue->stream, true, &marker->timing->before);
}

static bool can_wait_natively(const struct queue *queue, const struct marker *awaited) {
  return queue->ops->wait_for && marker_stage(awaited) != STAGE_HELD && awaited->fence &&
         !awaited->error && awaited->device->root == queue->device->root;
}

// A full stream would block the caller. So every half of its depth ends in a marker, and the half
// after next waits on the host for that. Returns the marker if there is no room yet.
static struct marker *await_room(struct queue *queue, uint64_t position) {
  if (!queue->ops->depth || queue->load < queue->ops->depth / 2)
    return NULL;
  if (queue->pace && marker_poll(queue->pace) != STAGE_DONE)
    return queue->pace;
  marker_release(queue->pace);
  queue->pace = marker_create(queue, position - 1, false);
  if (queue->pace)
    place(queue, queue->pace);
  queue->load = 0;
  return NULL;
}

// The closed gate of drain.h, if the work has to wait at it.
static struct marker *await_pins(struct queue *queue, const struct work *work) {
  bool may_use_pin = queue->device->plugin->release_waits &&
                     (work_is_kernel(work) || (work->kind == WORK_COMMAND && work->uses_pin));
  struct marker *gate = may_use_pin ? drain_gate() : NULL;
  if (gate) {
    marker_release(queue->gate);
    queue->gate = gate;
  }
  return gate;
}

// What keeps work for the stream from going there now, or NULL.
static struct marker *obstacle(struct queue *queue, const struct work *work, uint64_t position) {
  struct marker *awaited = work->kind == WORK_WAIT ? work->awaited : NULL;
  if (awaited && awaited->queue != queue && !can_wait_natively(queue, awaited) &&
      marker_poll(awaited) != STAGE_DONE)
    return awaited;
  struct marker *gate = await_pins(queue, work);
  return gate ? gate : await_room(queue, position);
}

static unsigned load_of(const struct command *command) {
  unsigned base = command->kind == COMMAND_LAUNCH     ? 1
                  : command->kind == COMMAND_PREFETCH ? PREFETCH_LOAD
                                                      : COMMAND_LOAD;
  return base + command->data_size / BYTES_PER_LOAD;
}

static void take_over_failure(struct queue *queue, uint64_t position, const struct marker *done) {
  failure_open(queue, position, done->error);
  if (done->error && done->queue && done->queue != queue)
    failure_note_passed(done->queue, done->position);
}

// Gives the stream work that has no obstacle. A failure that it only passes on is not an error.
static ol_result_t issue(struct queue *queue, const struct work *work, uint64_t position,
                         struct marker *marker) {
  TRY(start_timing(queue, marker));
  if (work->kind == WORK_COMMAND && !failure_at(queue, position)) {
    queue->load += load_of(&work->command);
    return queue->ops->submit(queue->stream, &work->command);
  }
  if (work->kind == WORK_WAIT)
    failure_open(queue, position, work->owed);
  if (work->kind == WORK_WAIT && marker_is_done(work->awaited)) {
    take_over_failure(queue, position, work->awaited);
  } else if (work->kind == WORK_WAIT && work->awaited->queue != queue) {
    queue->load += COMMAND_LOAD;
    return queue->ops->wait_for(queue->stream, work->awaited->fence);
  }
  if (queue->completed == position - 1)
    queue_note_done(queue, position, OL_SUCCESS);
  return OL_SUCCESS;
}

//===-- Work that runs on the host ----------------------------------------------------------===//

// What held work waits for before a host thread may run it, or NULL. With no marker to be had, the
// thread waits for the stream itself.
static struct marker *await_dry_stream(struct queue *queue, struct held *held) {
  if (!held->drain && !queue_is_dry(queue, held->position - 1)) {
    held->drain = marker_create(queue, held->position - 1, false);
    // Nothing follows on the stream, so where the core polls it can do without a fence.
    if (held->drain && !queue->ops->fence_notify && !queue->is_exposed)
      marker_submit(held->drain, NULL, OL_SUCCESS);
    else if (held->drain)
      place(queue, held->drain);
  }
  return held->drain && !marker_is_done(held->drain) ? held->drain : NULL;
}

static void run_native(struct queue *queue, struct held *held) {
  ol_result_t error = start_timing(queue, held->marker);
  if (!error && !failure_at(queue, held->position)) {
    pthread_mutex_unlock(&queue->lock);
    error = queue->ops->run_native(queue->stream, held->work.native_function, held->work.user_data);
    pthread_mutex_lock(&queue->lock);
    queue->load += COMMAND_LOAD;
  }
  failure_open(queue, held->position, error);
  if (held->marker)
    place(queue, held->marker);
}

static void run_after_stream(struct queue *queue, struct held *held) {
  const struct work *work = &held->work;
  failure_catch_up(queue);
  bool uses_stream =
      work->kind == WORK_TRANSFER && work->uses_stream && !failure_at(queue, held->position);
  ol_result_t earlier = held->drain ? held->drain->error : OL_SUCCESS;
  if (!held->drain && !uses_stream && !queue_is_dry(queue, held->position - 1)) {
    pthread_mutex_unlock(&queue->lock);
    earlier = queue->ops->sync(queue->stream);
    pthread_mutex_lock(&queue->lock);
  }
  if (!uses_stream || earlier) {
    queue_note_done(queue, held->position - 1, earlier);
    failure_catch_up(queue);
  }
  ol_result_t failure = failure_at(queue, held->position);
  turn.failure = failure ? failure : held->owed;
  struct timing *timing = held->marker ? held->marker->timing : NULL;
  if (held->marker)
    marker_start(held->marker);
  queue->has_started = true;
  pthread_mutex_unlock(&queue->lock);

  ol_result_t error = OL_SUCCESS;
  if (timing)
    timing->submitted = timing->started = now_ns();
  if (work->kind == WORK_HOST_FUNCTION)
    work->host_function(work->user_data);
  else if (!failure)
    error = work->transfer(work, queue->stream);
  if (timing)
    timing->ended = now_ns();
  if (work->kind == WORK_TRANSFER)
    free(work->captured);
  else
    failure_forget_caller();

  pthread_mutex_lock(&queue->lock);
  queue->has_started = false;
  // The error of a transfer on the stream may be that of an earlier command.
  queue_note_done(queue, held->position, uses_stream ? error : OL_SUCCESS);
  failure_catch_up(queue);
  failure_open(queue, held->position, error);
  if (held->marker) {
    held->marker->error = failure_at(queue, held->position);
    marker_finish(held->marker, OL_SUCCESS);
  }
}

// Drops the lock meanwhile; `is_running` keeps everyone else off the stream.
static void run_first(struct queue *queue) {
  struct turn outer = turn;
  turn = (struct turn){queue, queue->first->position, OL_SUCCESS};
  if (queue->first->work.kind == WORK_NATIVE)
    run_native(queue, queue->first);
  else
    run_after_stream(queue, queue->first);
  turn = outer;
  queue->is_running = false;
  failure_recover(queue);
}

//===-- The held list -----------------------------------------------------------------------===//

static void drop_first(struct queue *queue) {
  struct held *held = queue->first;
  queue->first = held->next;
  if (held->work.kind == WORK_WAIT)
    marker_release_later(held->work.awaited);
  marker_release(held->marker);
  marker_release(held->drain);
  free(held);
}

// Releases held work in order, until some is handed to another thread, or has to wait for the
// marker that this returns. This thread runs what its role allows, up to position `limit`.
static struct marker *release_held(struct queue *queue, enum role role, uint64_t limit) {
  for (struct held *held; (held = queue->first) && !queue->is_running; drop_first(queue)) {
    enum work_kind kind = held->work.kind;
    bool is_mine = held->position <= limit && may_run(role, kind);
    struct marker *gate = NULL;
    if (!runs_on_host(kind) || kind == WORK_NATIVE)
      gate = obstacle(queue, &held->work, held->position);
    else if (held->drain || role != ROLE_WAITER || !is_mine)
      gate = await_dry_stream(queue, held);

    if (gate)
      return gate;
    if (!runs_on_host(kind)) {
      failure_open(queue, held->position, issue(queue, &held->work, held->position, held->marker));
      if (held->marker)
        place(queue, held->marker);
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
  return NULL;
}

// Drops the lock meanwhile.
static void spin_for(struct queue *queue, struct marker *gate, struct spin *spin) {
  marker_retain(gate);
  pthread_mutex_unlock(&queue->lock);
  while (marker_poll(gate) != STAGE_DONE && spin_again(spin))
    continue;
  marker_release(gate);
  pthread_mutex_lock(&queue->lock);
}

// The same, and sees to it that the queue goes on once that marker is done.
static void move_on(struct queue *queue, enum role role, uint64_t limit) {
  struct marker *gate = release_held(queue, role, limit);
  // In a chain of short kernels and host functions, hand-overs would cost more than the wait.
  for (struct spin spin = {0}; gate && role == ROLE_CALLBACK && spin.elapsed < SPIN_NS &&
                               queue->first->work.kind == WORK_HOST_FUNCTION;) {
    spin = (struct spin){0};
    spin_for(queue, gate, &spin);
    gate = release_held(queue, role, limit);
  }
  // If it is armed already, that is on this gate or on one that opens before it.
  if (gate && !queue->is_armed) {
    queue->is_armed = true;
    object_retain(queue);
    marker_add_waiter(gate, &queue->resume);
  }
}

static void on_resume(struct task *task) {
  struct queue *queue = CONTAINER_OF(task, struct queue, resume.task);
  pthread_mutex_lock(&queue->lock);
  queue->is_armed = false;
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

static bool on_nudge(struct poll *poll, uint64_t round) {
  (void)round;
  struct queue *queue = CONTAINER_OF(poll, struct queue, nudge);
  pthread_mutex_lock(&queue->lock);
  queue->is_nudged = false;
  if (queue->first && queue->first->work.kind == WORK_TRANSFER)
    move_on(queue, ROLE_BYSTANDER, 0);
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
  } else if (!queue->is_nudged && !work->command.is_awaited) {
    queue->is_nudged = true;
    queue->nudge.due = now_ns() + NUDGE_DELAY_NS;
    object_retain(queue);
    poller_add(&queue->nudge);
  }
}

static ol_result_t hold(struct queue *queue, const struct work *work, uint64_t position,
                        struct marker *marker) {
  TRY(tasks_prepare());
  size_t data_size = work->command.data_size;
  struct held *held = malloc(sizeof *held + data_size);
  if (!held)
    return out_of_memory();
  *held = (struct held){.work = *work, .position = position, .owed = failure_owed(queue, position)};
  held->work.named = NULL;
  if (data_size)
    held->work.command.data = memcpy(held->data, work->command.data, data_size);
  if (work->kind == WORK_WAIT)
    marker_retain(work->awaited);
  if (marker)
    held->marker = marker_retain(marker);
  *(queue->first ? &queue->last->next : &queue->first) = held;
  queue->last = held;
  return OL_SUCCESS;
}

static size_t captured_size(const struct work *work) {
  const struct transfer *transfer = &work->command.transfer;
  return work->kind == WORK_TRANSFER && work->captured ? transfer->width * transfer->height
                                                       : work->command.data_size;
}

// Relaxed: a call that must see these is ordered after the command by the application.
static void note_accepted(struct queue *queue, const struct work *work, bool was_idle) {
  queue->last_type = work->type;
  if (work_is_kernel(work))
    atomic_store_explicit(&queue->last_kernel, queue->enqueued, memory_order_relaxed);
  if (work->kind == WORK_WAIT)
    atomic_store_explicit(&queue->last_wait, queue->enqueued, memory_order_relaxed);
  atomic_store_explicit(&queue->captured, (was_idle ? 0 : queue->captured) + captured_size(work),
                        memory_order_relaxed);
}

static ol_result_t append(struct queue *queue, struct work *work, struct marker *marker) {
  uint64_t position = queue->enqueued + 1, *callers_last;
  bool was_idle = queue->completed == position - 1;
  TRY(failure_track_caller(queue, &callers_last));
  if (work->writes.end || work->kind == WORK_WAIT)
    TRY(writes_note(queue, work, position));
  TRY(holds_prepare(queue, work, position));
  // The queue is busy before the work can start, since a kernel may tell another thread to free.
  queue->enqueued = work->command.position = position;
  busy_note(queue);
  bool is_held = queue->first || runs_on_host(work->kind) || obstacle(queue, work, position);
  ol_result_t refusal =
      is_held ? hold(queue, work, position, marker) : issue(queue, work, position, marker);
  if (refusal) {
    queue->enqueued = position - 1;
    holds_cancel(queue);
    return refusal;
  }

  *callers_last = position;
  note_accepted(queue, work, was_idle);
  if (marker) {
    marker_release(queue->last_marker);
    queue->last_marker = marker_retain(marker);
    if (!is_held)
      place(queue, marker);
    if (timeline_is_on())
      timeline_add_command(work, marker);
  }
  holds_commit(queue, work);
  if (is_held && queue->first == queue->last)
    start_first(queue);
  return OL_SUCCESS;
}

//===-- The interface -----------------------------------------------------------------------===//

void queue_init_order(struct queue *queue) {
  queue->resume = (struct waiter){{.run = on_resume, .pool = TASKS_SERVICE}, STAGE_DONE};
  queue->run.run = on_run;
  queue->nudge.check = on_nudge;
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

ol_result_t queue_enqueue(struct queue *queue, struct work *work) {
  pthread_mutex_lock(&queue->lock);
  ol_result_t result = enqueue_locked(queue, work);
  pthread_mutex_unlock(&queue->lock);
  return result;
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
  bool is_idle = !queue->first && queue->completed == queue->enqueued;
  if (is_idle && !(*out_result = enqueue_locked(queue, &awaited)))
    move_on(queue, ROLE_WAITER, queue->enqueued);
  pthread_mutex_unlock(&queue->lock);
  return is_idle;
}

static struct marker *mark_held(struct queue *queue, struct held *held) {
  if (!held->marker && (held->marker = marker_create(queue, held->position, false)) &&
      held == queue->first && queue->has_started)
    marker_start(held->marker);
  return held->marker ? marker_retain(held->marker) : NULL;
}

struct marker *queue_mark(struct queue *queue) {
  if (queue->end)
    return marker_retain(queue->end);
  if (queue->first)
    return mark_held(queue, queue->last);
  if (queue->last_marker && !queue->is_exposed)
    return marker_retain(queue->last_marker);
  struct marker *marker = marker_create(queue, queue->enqueued, queue->is_timed);
  if (!marker)
    return NULL;
  // On an exposed stream it also covers the application's work, but still describes the command.
  if (marker->timing) {
    marker->timing->submitted = marker->timing->queued;
    marker->timing->same_as = queue->last_marker ? marker_retain(queue->last_marker) : NULL;
  }
  place(queue, marker);
  return marker;
}

struct marker *queue_mark_early(struct queue *queue, uint64_t position) {
  struct held *held = queue->first;
  if (!held)
    return queue_mark(queue);
  bool is_stream_free = !queue->is_running || held->work.kind == WORK_HOST_FUNCTION;
  if (position < held->position && is_stream_free) {
    struct marker *marker = marker_create(queue, held->position - 1, false);
    if (marker)
      place(queue, marker);
    return marker;
  }
  while (held->position < position && held->next)
    held = held->next;
  return mark_held(queue, held);
}

uint64_t queue_unaided_through(const struct queue *queue) {
  for (const struct held *held = queue->first; held; held = held->next) {
    const struct work *work = &held->work;
    // A wait that may write anything has a host function or a host kernel somewhere ahead of it.
    if (work->kind == WORK_HOST_FUNCTION || work->kind == WORK_NATIVE ||
        (work->kind == WORK_WAIT && work->writes.end && !marker_is_released(work->awaited)))
      return held->position - 1;
  }
  return queue->enqueued;
}

uint64_t queue_issued(const struct queue *queue) {
  return queue->first ? queue->first->position - 1 : queue->enqueued;
}

bool queue_is_running_here(const struct queue *queue, ol_result_t *out_failure) {
  *out_failure = turn.failure;
  return turn.queue == queue;
}

ol_result_t queue_check_can_wait(const struct queue *queue, uint64_t position) {
  if (turn.queue == queue && turn.position <= position)
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "a function that is a command of a queue cannot wait for that queue");
  return OL_SUCCESS;
}

void queue_help(struct queue *queue, uint64_t position) {
  pthread_mutex_lock(&queue->lock);
  for (;;) {
    move_on(queue, ROLE_WAITER, position);
    struct held *held = queue->first;
    if (!held || queue->is_running || held->position > position || !held->drain)
      break;
    struct marker *drain = marker_retain(held->drain);
    pthread_mutex_unlock(&queue->lock);
    marker_wait(drain);
    marker_release(drain);
    pthread_mutex_lock(&queue->lock);
  }
  pthread_mutex_unlock(&queue->lock);
}
