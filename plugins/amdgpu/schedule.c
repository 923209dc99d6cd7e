// A static function that touches the schedule is called with its lock held.
#include "amdgpu.h"
#include "base/arithmetic.h"
#include "base/thread.h"

#include <limits.h>
#include <stdlib.h>

// A copy cannot be cancelled, and may or may not end after a fault. It gets this long, which is
// enough for 16 GiB.
enum { AMDGPU_LOST_COPY_WAIT_NS = 500000000 };

static struct operation *in_stream(struct list *link) {
  return CONTAINER_OF(link, struct operation, link);
}

static struct operation *in_engine(struct list *link) {
  return CONTAINER_OF(link, struct operation, engine_link);
}

static struct engine *engine_of(struct list *link) {
  return CONTAINER_OF(link, struct engine, link);
}

//===-- Signals -----------------------------------------------------------------------------===//

static ol_result_t take_signal(struct schedule *schedule, struct signal **out_signal) {
  struct signal *signal = schedule->spare_signals;
  if (signal) {
    schedule->spare_signals = signal->next_spare;
    rocr.signal_silent_store_relaxed(signal->handle, 1);
  } else {
    if (!(signal = calloc(1, sizeof *signal)))
      return out_of_memory();
    ol_result_t result = HSA(signal_create, 1, 0, NULL, &signal->handle);
    if (result) {
      free(signal);
      return result;
    }
  }
  signal->users = 1;
  *out_signal = signal;
  return OL_SUCCESS;
}

static void drop_signal(struct schedule *schedule, struct signal **signal) {
  if (*signal && --(*signal)->users == 0) {
    struct signal **pile =
        (*signal)->is_spoiled ? &schedule->spoiled_signals : &schedule->spare_signals;
    (*signal)->next_spare = *pile;
    *pile = *signal;
  }
  *signal = NULL;
}

static void drop_signals(struct schedule *schedule, struct operation *operation) {
  drop_signal(schedule, &operation->signal);
  for (size_t i = 0; i < MAX_GATES; i++)
    drop_signal(schedule, &operation->gates[i]);
}

static void destroy_signals(struct signal **pile) {
  for (struct signal *signal; (signal = *pile);) {
    *pile = signal->next_spare;
    rocr.signal_store_screlease(signal->handle, 0); // ROCr keeps it until its handlers have run
    rocr.signal_destroy(signal->handle);
    free(signal);
  }
}

//===-- Other GPUs --------------------------------------------------------------------------===//

// ROCr may give a copy to the engines of any GPU whose memory it touches, and those stop for good
// if that GPU has a memory fault.

static bool is_foreign(const struct operation *copy, const struct plugin_device *gpu) {
  return gpu && gpu != copy->stream->device;
}

static bool needs_other_gpu(const struct operation *operation) {
  return operation->kind == OPERATION_COPY && (is_foreign(operation, operation->copy.target_gpu) ||
                                               is_foreign(operation, operation->copy.source_gpu));
}

static ol_result_t loss_of(const struct plugin_device *gpu) {
  return gpu ? gpu->schedule.loss : OL_SUCCESS;
}

// The fault, if there is one, of a GPU that the operation needs.
static ol_result_t loss_for(const struct operation *operation) {
  ol_result_t loss = loss_of(operation->stream->device);
  if (loss || !needs_other_gpu(operation))
    return loss;
  loss = loss_of(operation->copy.target_gpu);
  return loss ? loss : loss_of(operation->copy.source_gpu);
}

// Whether an operation in flight has waited long enough for another GPU that is lost.
static bool is_hopeless(struct operation *operation) {
  if (!needs_other_gpu(operation) || !loss_for(operation))
    return false;
  if (!operation->copy.deadline)
    operation->copy.deadline = now_ns() + AMDGPU_LOST_COPY_WAIT_NS;
  return now_ns() > operation->copy.deadline;
}

//===-- Finishing ---------------------------------------------------------------------------===//

static void note_times(struct plugin_stream *stream, struct operation *operation) {
  // What the driver does not time lasted from its start until it was seen to be over.
  uint64_t end = now_ns(), start = operation->engine ? operation->started : end;
  if (operation->engine && !operation->error)
    engine_read_times(operation, &start, &end);
  // The clocks are matched only so closely, but a stream runs in order.
  start = larger(start, stream->ended);
  if (operation->starts_span)
    stream->started = start;
  operation->started = stream->started;
  operation->ended = stream->ended = larger(end, start);
}

// Ends the first operation of its stream.
static void finish(struct operation *operation) {
  struct plugin_stream *stream = operation->stream;
  struct schedule *schedule = &stream->device->schedule;
  if (operation->error)
    stream->failure = operation->error;
  if (stream->is_timed)
    note_times(stream, operation);
  else if (operation->is_stamped)
    operation->ended = now_ns();
  if (schedule->cooperative == operation)
    schedule->cooperative = NULL;
  if (operation->engine) {
    list_remove(&operation->engine_link);
    operation->engine->load--;
    operation->engine = NULL;
  }
  drop_signals(schedule, operation);
  operation_strip(operation, &stream->device->parcels);
  list_remove(&operation->link);
  if (list_empty(&stream->operations)) {
    parcel_return(&stream->device->parcels, stream->peer_buffer);
    stream->peer_buffer = NULL;
  }
  list_splice(&schedule->ready, &operation->followers);

  operation->is_done.value = true;
  wait_word_wake(&operation->is_done, INT_MAX);
  list_splice(&schedule->ended_fences, &operation->fences);
  operation_release(operation);
}

// Ends an operation and all before it on its stream. Those have finished too, even if their engines
// have not been looked at yet.
static void finish_through(struct operation *operation, ol_result_t error) {
  struct list *operations = &operation->stream->operations;
  for (bool is_last = false; !is_last;) {
    struct operation *first = in_stream(operations->next);
    is_last = first == operation;
    first->error = error;
    finish(first);
  }
}

static void retire(struct plugin_device *device, struct engine *engine) {
  FOR_LIST (node, &engine->in_flight) {
    struct operation *operation = in_engine(node);
    hsa_signal_value_t value = rocr.signal_load_scacquire(operation->signal->handle);
    // A packet that waits for a failed copy would never start. A prefetch is only a hint.
    if (value < 0 && operation->kind == OPERATION_COPY) {
      schedule_lose_device(device, fail(OL_ERRC_BACKEND_FAILURE, "a copy of %zu bytes failed",
                                        operation->copy.size));
      return;
    }
    if (value <= 0) {
      finish_through(operation, OL_SUCCESS);
    } else if (is_hopeless(operation)) {
      operation->signal->is_spoiled = true;
      finish_through(operation, loss_for(operation));
    } else if (engine->is_leased) {
      return;
    }
  }
}

// Notifies the ended fences whose output is written. For the rest, the printer wakes the monitor.
static void notify_ended(struct plugin_device *device) {
  FOR_LIST (node, &device->schedule.ended_fences) {
    struct plugin_fence *fence = CONTAINER_OF(node, struct plugin_fence, link);
    if (operation_is_written(fence->operation, &device->printer)) {
      list_remove(node);
      fence->notify(fence->argument);
    }
  }
}

// Work may be reported as failed only once it is over, so this first stops the device. Copies
// cannot be stopped: it is called again until they have ended or had their time.
static void abandon(struct schedule *schedule) {
  if (!schedule->copy_deadline) {
    FOR_LIST (node, &schedule->engines)
      engine_destroy_queue(engine_of(node));
    schedule->copy_deadline = now_ns() + AMDGPU_LOST_COPY_WAIT_NS;
  }
  FOR_LIST (node, &schedule->copy_engine.in_flight) {
    if (rocr.signal_load_scacquire(in_engine(node)->signal->handle) > 0 &&
        now_ns() < schedule->copy_deadline)
      return;
  }
  schedule->is_abandoned = true;
  FOR_LIST (node, &schedule->engines) {
    struct engine *engine = engine_of(node);
    while (!list_empty(&engine->in_flight))
      finish_through(in_engine(engine->in_flight.next), schedule->loss);
    list_splice(&schedule->ready, &engine->starved);
  }
}

//===-- Starting ----------------------------------------------------------------------------===//

void schedule_watch(struct plugin_device *device, struct operation *operation) {
  device->schedule.has_news |= !operation->is_watched && operation->engine;
  operation->is_watched = true;
}

static void follow(struct plugin_stream *stream, struct operation *operation) {
  list_append(&operation->followers, &stream->waiting);
  schedule_watch(stream->device, operation);
}

static void await_room(struct plugin_stream *stream, struct engine *engine) {
  if (!engine->is_leased) {
    stream->device->schedule.has_news |= list_empty(&engine->starved);
    list_append(&engine->starved, &stream->waiting);
    return;
  }
  // One wake-up then refills half of the queue, while the other half keeps the GPU busy.
  struct list *middle = engine->in_flight.next;
  for (unsigned i = 0; i < engine->capacity / 2; i++)
    middle = middle->next;
  follow(stream, in_engine(middle));
}

// ROCr calls this on its one event thread, having suspended the queue.
static void on_queue_error(hsa_status_t status, hsa_queue_t *queue, void *device) {
  (void)queue;
  schedule_lose_device(
      device, fail(OL_ERRC_BACKEND_FAILURE, "the GPU stopped %s: status %#x (%s)",
                   status == HSA_STATUS_ERROR_EXCEPTION ? "at a trap in a kernel" : "with an error",
                   status, rocr_status_text(status)));
}

static ol_result_t prepare(struct engine *engine) {
  if (engine->queue)
    return OL_SUCCESS;
  struct schedule *schedule = &engine->owner->gpu->schedule;
  TRY(schedule->loss);
  TRY(engine_create_queue(engine, on_queue_error));
  list_append(&schedule->engines, &engine->link);
  return OL_SUCCESS;
}

// A queue that the stream can have to itself, or NULL.
static struct engine *lease(const struct plugin_stream *stream, const struct operation *previous) {
  if (previous && previous->engine->is_leased)
    return previous->engine;
  for (size_t i = 0; i < LEASED_QUEUES; i++) {
    struct engine *engine = &stream->queues->leased[i];
    if (engine->priority == stream->priority && !engine->load)
      return prepare(engine) ? NULL : engine;
  }
  return NULL;
}

static struct engine *common_queue(const struct plugin_stream *stream) {
  struct engine *common = stream->queues->common;
  return &common[prepare(&common[stream->priority]) ? PRIORITY_NORMAL : stream->priority];
}

// Whether a packet can wait for it. The signal of a prefetch, or of a copy that needs another GPU,
// might never come to 0.
static bool can_be_gate(const struct operation *operation) {
  return operation->engine && operation->kind != OPERATION_PREFETCH && !needs_other_gpu(operation);
}

// Such copies share an engine, so the second holds up nothing by waiting for the first.
static bool are_copies_alike(const struct operation *a, const struct operation *b) {
  return a->kind == OPERATION_COPY && b->kind == OPERATION_COPY &&
         a->copy.target_gpu == b->copy.target_gpu && a->copy.source_gpu == b->copy.source_gpu;
}

// The engine that can take an operation in spite of its `gates`, which are not done. NULL if it has
// to wait for them on the host, or is a wait with nothing to wait for.
static struct engine *choose_engine(const struct operation *operation,
                                    struct operation *const gates[MAX_GATES]) {
  const struct plugin_stream *stream = operation->stream;
  const struct operation *previous = gates[0], *awaited = gates[1];
  if (operation->kind == OPERATION_COPY || operation->kind == OPERATION_PREFETCH)
    return !previous || are_copies_alike(previous, operation)
               ? &stream->device->schedule.copy_engine
               : NULL;
  if ((previous && !can_be_gate(previous)) || (awaited && !can_be_gate(awaited)))
    return NULL;
  if (previous || awaited)
    return lease(stream, previous);
  if (operation->kind == OPERATION_WAIT)
    return NULL;
  struct engine *leased = lease(stream, NULL);
  return leased ? leased : common_queue(stream);
}

static ol_result_t start(struct operation *operation, struct engine *engine,
                         struct operation *const gates[MAX_GATES]) {
  struct plugin_device *device = operation->stream->device;
  TRY(take_signal(&device->schedule, &operation->signal));
  for (size_t i = 0; i < MAX_GATES; i++) {
    // Within a leased queue, the barrier bit keeps the order.
    if (gates[i] && !(engine->is_leased && gates[i]->engine == engine)) {
      operation->gates[i] = gates[i]->signal;
      operation->gates[i]->users++;
    }
  }
  if (operation->stream->is_timed)
    operation->started = now_ns();
  TRY(engine_start(engine, operation));
  operation->engine = engine;
  list_append(&engine->in_flight, &operation->engine_link);
  engine->load++;
  if (operation->is_cooperative)
    device->schedule.cooperative = operation;
  device->schedule.has_news |= operation->is_watched;
  return OL_SUCCESS;
}

// Starts the stream's deferred operations in order, until one has to wait.
static void move_on(struct plugin_stream *stream) {
  for (struct operation *operation; (operation = stream->first_deferred);) {
    struct list *link = &operation->link;
    struct operation *awaited = operation->awaited;
    if (!operation->error)
      operation->error = stream->failure ? stream->failure : loss_for(operation);
    if (!operation->error && awaited && operation_is_done(awaited))
      operation->error = awaited->error;
    struct operation *gates[MAX_GATES] = {
        link->previous == &stream->operations ? NULL : in_stream(link->previous),
        operation->error || operation_is_done(awaited) ? NULL : awaited};

    // Two cooperative launches could each get half of the GPU, and wait for ever. One starts only
    // when it can run, so that it keeps the others waiting no longer than that takes.
    struct operation *rival = gates[0] ? gates[0] : stream->device->schedule.cooperative;
    if (operation->is_cooperative && !operation->error && rival) {
      follow(stream, rival);
      return;
    }
    struct engine *engine = operation->error ? NULL : choose_engine(operation, gates);
    if (engine && engine->load == engine->capacity) {
      await_room(stream, engine);
      return;
    }
    if (engine)
      operation->error = start(operation, engine, gates);
    if (!operation->engine && (gates[0] || gates[1])) {
      follow(stream, gates[0] ? gates[0] : gates[1]);
      return;
    }
    stream->first_deferred = link->next == &stream->operations ? NULL : in_stream(link->next);
    if (!operation->engine)
      finish(operation);
  }
}

static void move_first_on(struct list *streams) {
  struct list *first = streams->next;
  list_remove(first);
  move_on(CONTAINER_OF(first, struct plugin_stream, waiting));
}

//===-- The interface -----------------------------------------------------------------------===//

void schedule_advance(struct plugin_device *device) {
  struct schedule *schedule = &device->schedule;
  FOR_LIST (node, &schedule->engines)
    retire(device, engine_of(node));
  if (schedule->loss && !schedule->is_abandoned)
    abandon(schedule);
  // Those that have waited for room go first, and the monitor watches what they start.
  FOR_LIST (node, &schedule->engines) {
    struct engine *engine = engine_of(node);
    while (engine->load < engine->capacity && !list_empty(&engine->starved)) {
      move_first_on(&engine->starved);
      schedule->has_news = true;
    }
  }
  while (!list_empty(&schedule->ready))
    move_first_on(&schedule->ready);
  FOR_LIST (node, &schedule->engines)
    engine_ring(engine_of(node));
  notify_ended(device);
}

void schedule_notify(struct plugin_fence *fence) {
  struct schedule *schedule = &fence->device->schedule;
  schedule_lock(fence->device);
  bool is_done = operation_is_done(fence->operation);
  list_append(is_done ? &schedule->ended_fences : &fence->operation->fences, &fence->link);
  schedule_advance(fence->device);
  if (!operation_is_done(fence->operation))
    schedule_watch(fence->device, fence->operation);
  schedule_unlock(fence->device);
}

void schedule_append(struct plugin_stream *stream, struct list *plan) {
  schedule_lock(stream->device);
  FOR_LIST (node, plan)
    in_stream(node)->stream = stream;
  struct operation *first = in_stream(plan->next);
  first->starts_span = stream->starts_span;
  stream->starts_span = false;
  operation_release(stream->last);
  stream->last = operation_retain(in_stream(plan->previous));
  list_splice(&stream->operations, plan);
  if (!stream->first_deferred) {
    stream->first_deferred = first;
    list_append(&stream->device->schedule.ready, &stream->waiting);
  }
  schedule_advance(stream->device);
  schedule_unlock(stream->device);
}

void schedule_lock(struct plugin_device *device) { pthread_mutex_lock(&device->schedule.lock); }

void schedule_unlock(struct plugin_device *device) {
  bool has_news = device->schedule.has_news;
  device->schedule.has_news = false;
  pthread_mutex_unlock(&device->schedule.lock);
  if (has_news)
    monitor_wake(device);
}

void schedule_lose_device(struct plugin_device *device, ol_result_t error) {
  if (atomic_compare_exchange_strong(&device->schedule.loss, &(ol_result_t){OL_SUCCESS}, error))
    monitor_wake(device);
}

static void init_engine(struct engine *engine, struct plugin_device *owner,
                        enum stream_priority priority, bool is_leased) {
  *engine =
      (struct engine){.owner = owner,
                      .priority = priority,
                      .is_leased = is_leased,
                      .capacity = is_leased ? AMDGPU_LEASED_QUEUE_LOAD : AMDGPU_COMMON_ENGINE_LOAD};
  list_init(&engine->link);
  list_init(&engine->in_flight);
  list_init(&engine->starved);
}

ol_result_t schedule_add_queues(struct plugin_device *owner) {
  struct engine *leased = owner->queues.leased, *common = owner->queues.common;
  for (enum stream_priority priority = 0; priority < PRIORITY_COUNT; priority++) {
    init_engine(&common[priority], owner, priority, false);
    unsigned count =
        priority == PRIORITY_NORMAL ? AMDGPU_LEASED_NORMAL_QUEUES : AMDGPU_LEASED_OTHER_QUEUES;
    while (count--)
      init_engine(leased++, owner, priority, true);
  }
  // With this one, all work can run even if no other queue is to be had.
  schedule_lock(owner->gpu);
  ol_result_t result = prepare(&common[PRIORITY_NORMAL]);
  schedule_unlock(owner->gpu);
  return result;
}

void schedule_remove_queues(struct plugin_device *owner) {
  schedule_lock(owner->gpu);
  FOR_LIST (node, &owner->gpu->schedule.engines) {
    struct engine *engine = engine_of(node);
    if (engine->owner == owner) {
      engine_destroy_queue(engine);
      list_remove(node);
    }
  }
  schedule_unlock(owner->gpu);
}

ol_result_t schedule_start(struct plugin_device *device) {
  struct schedule *schedule = &device->schedule;
  short_mutex_init(&schedule->lock);
  list_init(&schedule->ready);
  list_init(&schedule->ended_fences);
  list_init(&schedule->engines);
  init_engine(&schedule->copy_engine, device, PRIORITY_NORMAL, false);
  list_append(&schedule->engines, &schedule->copy_engine.link);
  TRY(monitor_start(device));
  return schedule_add_queues(device);
}

void schedule_stop(struct plugin_device *device) {
  struct schedule *schedule = &device->schedule;
  schedule_remove_queues(device);
  monitor_stop(device);
  destroy_signals(&schedule->spare_signals);
  destroy_signals(&schedule->spoiled_signals);
}
