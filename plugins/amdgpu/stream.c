// Streams and fences, over the schedule.
#include "amdgpu.h"

#include <stdlib.h>

// The core defers commands beyond this many, in memory that is not pinned. The value follows
// CUDA_STREAM_DEPTH, whose figures are an H100's and not an AMD GPU's.
enum { AMDGPU_STREAM_DEPTH = 1024 };

//===-- Waiting -----------------------------------------------------------------------------===//

static void await(struct plugin_device *device, struct operation *operation) {
  for (struct spin spin = {0}; !operation_is_done(operation) && spin_again(&spin);) {
    // Whoever has the lock is advancing the schedule anyway.
    if (pthread_mutex_trylock(&device->schedule.lock) == 0) {
      schedule_advance(device);
      schedule_unlock(device);
    }
  }
  if (operation_is_done(operation))
    return;
  schedule_lock(device);
  if (!operation_is_done(operation))
    schedule_watch(device, operation);
  schedule_unlock(device);
  wait_word_sleep(&operation->is_done, false);
}

//===-- Fences ------------------------------------------------------------------------------===//

// Caller holds the schedule's lock.
static struct plugin_fence end_of(struct plugin_stream *stream) {
  return (struct plugin_fence){
      .device = stream->device,
      .operation = operation_retain(stream->last),
      .error = operation_is_done(stream->last) ? stream->device->schedule.loss : OL_SUCCESS};
}

// The fence is done, and the caller is about to say so.
static ol_result_t outcome(const struct plugin_fence *fence) {
  return fence->error || !fence->operation ? fence->error : fence->operation->error;
}

static ol_result_t record(struct plugin_stream *stream, bool is_timed,
                          struct plugin_fence **out_fence) {
  struct plugin_fence *fence = malloc(sizeof *fence);
  if (!fence)
    return out_of_memory();
  schedule_lock(stream->device);
  *fence = end_of(stream);
  stream->starts_span |= is_timed;
  if (is_timed && !stream->is_timed && !operation_is_done(fence->operation)) {
    fence->operation->is_stamped = true;
    schedule_watch(stream->device, fence->operation);
  }
  schedule_unlock(stream->device);
  fence->recorded = is_timed ? now_ns() : 0;
  *out_fence = fence;
  return OL_SUCCESS;
}

static void fence_release(struct plugin_fence *fence) {
  if (fence->notify) {
    schedule_lock(fence->device);
    list_remove(&fence->link);
    schedule_unlock(fence->device);
  }
  operation_release(fence->operation);
  free(fence);
}

static ol_result_t fence_query(struct plugin_fence *fence, enum progress *out_progress) {
  if (!operation_is_done(fence->operation)) {
    schedule_lock(fence->device);
    schedule_advance(fence->device);
    schedule_unlock(fence->device);
  }
  bool is_done = operation_is_done(fence->operation) &&
                 operation_is_written(fence->operation, &fence->device->printer);
  *out_progress = is_done ? PROGRESS_DONE : PROGRESS_PENDING;
  return is_done ? outcome(fence) : OL_SUCCESS;
}

static ol_result_t fence_sync(struct plugin_fence *fence) {
  await(fence->device, fence->operation);
  printer_flush(&fence->device->printer);
  return outcome(fence);
}

static void fence_notify(struct plugin_fence *fence, void (*notify)(void *), void *argument) {
  fence->notify = notify;
  fence->argument = argument;
  schedule_notify(fence);
}

// Every operation has its own times, so a timed fence costs no packet.
static ol_result_t fence_span(struct plugin_fence *before, struct plugin_fence *after,
                              uint64_t *out_start, uint64_t *out_end) {
  const struct operation *last = after->operation;
  if (last && last != before->operation) {
    *out_start = last->started;
    *out_end = last->ended;
  } else {
    *out_start = *out_end = last && last->ended > after->recorded ? last->ended : after->recorded;
  }
  return OL_SUCCESS;
}

//===-- Streams -----------------------------------------------------------------------------===//

static ol_result_t create(struct plugin_device *device, const struct stream_options *options,
                          struct plugin_stream **out_stream) {
  TRY(device->gpu->schedule.loss);
  // This is for the whole process, and so is never turned off again.
  if (options->is_timed)
    TRY(HSA(amd_profiling_async_copy_enable, true));
  struct plugin_stream *stream = malloc(sizeof *stream);
  if (!stream)
    return out_of_memory();
  *stream = (struct plugin_stream){.device = device->gpu,
                                   .queues = &device->queues,
                                   .priority = options->priority,
                                   .is_timed = options->is_timed,
                                   .starts_span = true};
  list_init(&stream->operations);
  *out_stream = stream;
  return OL_SUCCESS;
}

static void destroy(struct plugin_stream *stream) {
  // The thread that finished its last operation may still be looking at the stream.
  schedule_lock(stream->device);
  schedule_unlock(stream->device);
  parcel_return(&stream->device->parcels, stream->peer_buffer);
  operation_release(stream->last);
  free(stream);
}

// Adds all of a command's operations to `plan`, or none.
static ol_result_t plan_command(struct plugin_stream *stream, const struct command *command,
                                struct list *plan) {
  struct plugin_device *device = stream->device;
  TRY(device->schedule.loss);
  struct list own = LIST_INITIALIZER(own);
  ol_result_t result =
      command->kind == COMMAND_LAUNCH
          ? amdgpu_plan_launch(&command->launch, command->data, command->data_size, &own)
          : amdgpu_plan_transfer(stream, command, &own);
  if (!result)
    list_splice(plan, &own);
  FOR_LIST (node, &own) {
    struct operation *operation = CONTAINER_OF(node, struct operation, link);
    operation_strip(operation, &device->parcels);
    operation_release(operation);
  }
  return result;
}

// One plan takes the schedule's lock once, and rings the doorbell once for all that can start.
static ol_result_t submit_batch(struct plugin_stream *stream, const struct command *commands,
                                size_t count, size_t *out_taken) {
  struct list plan = LIST_INITIALIZER(plan);
  ol_result_t refusal = OL_SUCCESS;
  for (*out_taken = 0; *out_taken < count; ++*out_taken) {
    if ((refusal = plan_command(stream, &commands[*out_taken], &plan)))
      break;
  }
  if (!list_empty(&plan))
    schedule_append(stream, &plan);
  return refusal;
}

static ol_result_t submit(struct plugin_stream *stream, const struct command *command) {
  return submit_batch(stream, command, 1, &(size_t){0});
}

// A batch saves the host a lock and a doorbell for each launch, but the GPU still gets a packet for
// each. On the simulator, holding a burst back saved nothing of a launch's 0.7 to 1.4 us.
static enum batching open_batches(struct plugin_device *device) {
  (void)device;
  return BATCHING_AT_HAND;
}

static bool can_batch(const struct plugin_stream *stream, const struct command *command) {
  (void)command;
  return !stream->device->schedule.loss;
}

static ol_result_t wait_for(struct plugin_stream *stream, struct plugin_fence *fence) {
  struct list plan = LIST_INITIALIZER(plan);
  struct operation *operation;
  TRY(operation_add(&plan, OPERATION_WAIT, &operation));
  operation->awaited = operation_retain(fence->operation);
  schedule_append(stream, &plan);
  return OL_SUCCESS;
}

static ol_result_t query(struct plugin_stream *stream, bool *out_done) {
  schedule_lock(stream->device);
  schedule_advance(stream->device);
  struct plugin_fence end = end_of(stream);
  schedule_unlock(stream->device);
  *out_done = operation_is_done(end.operation) &&
              operation_is_written(end.operation, &stream->device->printer);
  ol_result_t result = *out_done ? outcome(&end) : OL_SUCCESS;
  operation_release(end.operation);
  return result;
}

static ol_result_t sync_stream(struct plugin_stream *stream) {
  schedule_lock(stream->device);
  struct plugin_fence end = end_of(stream);
  schedule_unlock(stream->device);
  ol_result_t result = fence_sync(&end);
  operation_release(end.operation);
  return result;
}

static bool await_output(struct plugin_device *device) {
  return printer_catch_up(&device->gpu->printer);
}

// Only an operation that could not be started can be recovered from. A lost device stays lost.
static void recover(struct plugin_stream *stream) {
  schedule_lock(stream->device);
  struct operation *skipped = stream->failure ? operation_retain(stream->last) : NULL;
  schedule_unlock(stream->device);
  await(stream->device, skipped);
  operation_release(skipped);

  schedule_lock(stream->device);
  stream->failure = OL_SUCCESS;
  if (operation_is_done(stream->last)) {
    operation_release(stream->last);
    stream->last = NULL;
  }
  schedule_unlock(stream->device);
}

const struct plugin_stream_ops amdgpu_stream_ops = {
    .depth = AMDGPU_STREAM_DEPTH,
    .create = create,
    .destroy = destroy,
    .submit = submit,
    .open_batches = open_batches,
    .can_batch = can_batch,
    .submit_batch = submit_batch,
    .query = query,
    .sync = sync_stream,
    .await_output = await_output,
    .recover = recover,
    .record = record,
    .fence_release = fence_release,
    .fence_query = fence_query,
    .fence_sync = fence_sync,
    .fence_notify = fence_notify,
    .fence_span = fence_span,
    .wait_for = wait_for,
};
