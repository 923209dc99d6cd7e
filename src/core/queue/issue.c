// Starting one piece of work: giving it to the stream, or running it on a host thread. order.c
// decides when. The queue's lock is held throughout, except around user code and host work.
#include "core/object/checker.h"
#include "core/queue/drain.h"
#include "core/queue/state.h"

#include <stdlib.h>

enum {
  // The load of work is the room that it takes in a stream, where a plain launch takes 1. On CUDA a
  // small upload takes up to 2, a prefetch 18, and each 4 KiB of data 1 more. These leave a margin.
  COMMAND_LOAD = 4,
  PREFETCH_LOAD = 64,
  BYTES_PER_LOAD = 256,
};

// The host work or native command that this thread is running, and the failure that it lies behind.
static _Thread_local struct turn {
  const struct queue *queue;
  uint64_t position;
  ol_result_t failure;
} turn;

//===-- Giving work to the stream -----------------------------------------------------------===//

void record_marker(struct queue *queue, struct marker *marker) {
  batch_flush(queue);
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
  // There is no fence to be had. A finished marker promises that earlier work is over, so in this
  // rare case wait, even with the lock held.
  marker->error = failure ? failure : error;
  marker_finish(marker, queue->ops->sync(queue->stream));
}

// Notes that a timed command is about to go to the stream.
static ol_result_t start_timing(struct queue *queue, struct marker *marker) {
  if (!marker || !marker->timing)
    return OL_SUCCESS;
  marker->timing->submitted = now_ns();
  queue->load += COMMAND_LOAD; // for the fences before and after the command
  return queue->ops->record(queue->stream, true, &marker->timing->before);
}

static bool can_wait_natively(const struct queue *queue, const struct marker *awaited) {
  return queue->ops->wait_for && marker_stage(awaited) != STAGE_DEFERRED && awaited->fence &&
         !awaited->error && awaited->device->root == queue->device->root;
}

// A driver blocks the caller when its stream is full, so the core counts the load. It records
// `depth_marker` each time the load reaches half the stream's depth, but only once the previous one
// is done. Until then it returns the previous one.
static struct marker *await_room(struct queue *queue, uint64_t position) {
  if (!queue->ops->depth)
    return NULL;
  // Recording a marker flushes the batch. So while the batch is empty, record the marker a little
  // early, rather than split the next batch.
  unsigned lead = queue->batch.mode && !queue->batch.count ? BATCH_COMMANDS - 1 : 0;
  if (queue->load + lead < queue->ops->depth / 2)
    return NULL;
  if (queue->depth_marker && marker_poll(queue->depth_marker) != STAGE_DONE)
    return queue->depth_marker;
  marker_release(queue->depth_marker);
  queue->depth_marker = marker_create(queue, position - 1, false);
  if (queue->depth_marker)
    record_marker(queue, queue->depth_marker);
  queue->load = 0;
  return NULL;
}

// The gate of drain.h, if it is closed and the work might use a pin.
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

struct marker *find_blocker(struct queue *queue, const struct work *work, uint64_t position) {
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

// A wait for a failed event fails this queue, which is then the one to report it.
static void take_over_failure(struct queue *queue, uint64_t position, const struct marker *done) {
  failure_open(queue, position, done->error);
  if (done->error && done->queue && done->queue != queue)
    failure_note_passed(done->queue, done->position);
}

// A batch cannot refuse a command in the call that enqueues it, so it takes none that is likely to
// be refused: none on a failed stream, and no copy or fill of memory that the core has not checked.
static bool can_batch(const struct queue *queue, const struct work *work, uint64_t position) {
  const struct command *command = &work->command;
  return work->kind == WORK_COMMAND &&
         (command->kind == COMMAND_LAUNCH ? !command->launch.is_cooperative
                                          : work->is_within_blocks) &&
         command->data_size <= BATCH_DATA_BYTES && !failure_at(queue, position) &&
         !failure_is_on_stream(&queue->failures) && queue->ops->can_batch(queue->stream, command);
}

__attribute__((cold)) static ol_result_t submit_checked(struct queue *queue,
                                                        const struct work *work) {
  TRY(queue->ops->submit(queue->stream, &work->command));
  if (work->command.kind == COMMAND_LAUNCH)
    queue->load += COMMAND_LOAD * checker->follow_launch(queue, queue->stream, work);
  return OL_SUCCESS;
}

__attribute__((noinline)) static ol_result_t submit_between_batches(struct queue *queue,
                                                                    const struct command *command) {
  queue->load += load_of(command);
  TRY(queue->ops->submit(queue->stream, command));
  batch_note_transfer(queue);
  return OL_SUCCESS;
}

ol_result_t issue(struct queue *queue, const struct work *work, uint64_t position,
                  struct marker *marker) {
  if (batch_is_concerned(&queue->batch, work, position - queue->completed)) {
    if (can_batch(queue, work, position)) {
      queue->load += load_of(&work->command);
      return batch_issue(queue, work);
    }
    batch_flush(queue);
    if (work->kind == WORK_COMMAND && !work_is_kernel(work) && !failure_at(queue, position))
      return submit_between_batches(queue, &work->command);
  }
  TRY(start_timing(queue, marker));
  if (work->kind == WORK_COMMAND && !failure_at(queue, position)) {
    queue->load += load_of(&work->command);
    return checker ? submit_checked(queue, work)
                   : queue->ops->submit(queue->stream, &work->command);
  }
  if (work->kind == WORK_WAIT)
    failure_open(queue, position, work->owed);
  if (work->kind == WORK_WAIT && marker_is_done(work->awaited)) {
    take_over_failure(queue, position, work->awaited);
  } else if (work->kind == WORK_WAIT && work->awaited->queue != queue) {
    queue->load += COMMAND_LOAD;
    return queue->ops->wait_for(queue->stream, work->awaited->fence);
  }
  // Nothing went to the stream, so this is done as soon as all before it is.
  if (queue->completed == position - 1)
    queue_note_done(queue, position, OL_SUCCESS);
  return OL_SUCCESS;
}

//===-- Work that runs on the host ----------------------------------------------------------===//

struct marker *await_dry_stream(struct queue *queue, struct deferred *deferred) {
  if (!deferred->dry_marker && !queue_is_dry(queue, deferred->position - 1)) {
    deferred->dry_marker = marker_create(queue, deferred->position - 1, false);
    // Nothing will be added to the stream meanwhile, so polling the stream itself saves a fence.
    // That is not so if the application may add to it, or if the plugin calls back for fences.
    if (deferred->dry_marker && !queue->ops->fence_notify && !queue->is_exposed)
      marker_submit(deferred->dry_marker, NULL, OL_SUCCESS);
    else if (deferred->dry_marker)
      record_marker(queue, deferred->dry_marker);
  }
  return deferred->dry_marker && !marker_is_done(deferred->dry_marker) ? deferred->dry_marker
                                                                       : NULL;
}

static void run_native(struct queue *queue, struct deferred *deferred) {
  batch_turn_off(queue);
  ol_result_t error = start_timing(queue, deferred->marker);
  if (!error && !failure_at(queue, deferred->position)) {
    pthread_mutex_unlock(&queue->lock);
    error = queue->ops->run_native(queue->stream, deferred->work.native_function,
                                   deferred->work.user_data);
    pthread_mutex_lock(&queue->lock);
    queue->load += COMMAND_LOAD;
  }
  failure_open(queue, deferred->position, error);
  if (deferred->marker)
    record_marker(queue, deferred->marker);
}

// For a host function or a transfer. With no `dry_marker`, this thread waits for the stream itself.
static void run_after_stream(struct queue *queue, struct deferred *deferred) {
  const struct work *work = &deferred->work;
  failure_catch_up(queue);
  bool uses_stream =
      work->kind == WORK_TRANSFER && work->uses_stream && !failure_at(queue, deferred->position);
  ol_result_t earlier = deferred->dry_marker ? deferred->dry_marker->error : OL_SUCCESS;
  if (!deferred->dry_marker && !uses_stream && !queue_is_dry(queue, deferred->position - 1)) {
    pthread_mutex_unlock(&queue->lock);
    earlier = queue->ops->sync(queue->stream);
    pthread_mutex_lock(&queue->lock);
  }
  if (!uses_stream || earlier) {
    queue_note_done(queue, deferred->position - 1, earlier);
    failure_catch_up(queue);
  }
  ol_result_t failure = failure_at(queue, deferred->position);
  turn.failure = failure ? failure : deferred->owed;
  struct timing *timing = deferred->marker ? deferred->marker->timing : NULL;
  if (deferred->marker)
    marker_start(deferred->marker);
  queue->has_started = true;
  pthread_mutex_unlock(&queue->lock);

  ol_result_t error = OL_SUCCESS;
  if (timing)
    timing->submitted = timing->started = now_ns();
  if (work->kind == WORK_HOST_FUNCTION) {
    checker_runs_host_code(true);
    work->host_function(work->user_data);
    checker_runs_host_code(false);
  } else if (!failure) {
    error = work->transfer(work, queue->stream);
  }
  if (timing)
    timing->ended = now_ns();
  if (work->kind == WORK_TRANSFER)
    free(work->captured);
  else
    failure_forget_caller();

  pthread_mutex_lock(&queue->lock);
  queue->has_started = false;
  // The error of a transfer on the stream may be that of an earlier command.
  queue_note_done(queue, deferred->position, uses_stream ? error : OL_SUCCESS);
  failure_catch_up(queue);
  failure_open(queue, deferred->position, error);
  if (deferred->marker) {
    deferred->marker->error = failure_at(queue, deferred->position);
    marker_finish(deferred->marker, OL_SUCCESS);
  }
}

void run_first(struct queue *queue) {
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
