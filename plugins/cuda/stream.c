#include "stream.h"

#include "base/arithmetic.h"
#include "chain.h"
#include "fence.h"
#include "sync.h"

#include <stdlib.h>

enum {
  // Launches in flight on a stream; the driver blocks its caller at 1,021. Streamed launches,
  // 8: 4.5 us, 32: 4.15 us, 128: 4.1 us, 960: 4.0 us.
  CUDA_STREAM_DEPTH = 960,
  // Making and destroying a queue takes 0.46 us with a spare stream, and 6.3 us without.
  CUDA_SPARE_STREAMS = 32,
};

static void lock_if_green(struct plugin_device *device) {
  if (device->green)
    pthread_mutex_lock(&device->green_lock);
}

static void unlock_if_green(struct plugin_device *device) {
  if (device->green)
    pthread_mutex_unlock(&device->green_lock);
}

static ol_result_t create_handle(struct plugin_stream *stream) {
  CUgreenCtx green = stream->device->green;
  int priority = stream->root->priorities[stream->priority];
  return green ? CU(GreenCtxStreamCreate, &stream->handle, green, CU_STREAM_NON_BLOCKING, priority)
               : CU(StreamCreateWithPriority, &stream->handle, CU_STREAM_NON_BLOCKING, priority);
}

static ol_result_t import_handle(struct plugin_stream *stream,
                                 const struct stream_options *options) {
  CUstream handle = (CUstream)options->native;
  if (handle == CU_STREAM_PER_THREAD)
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "CU_STREAM_PER_THREAD cannot be a queue: it is another stream on each thread");
  CUcontext found, wanted = stream->root->context;
  CUresult status = cuda.StreamGetCtx(handle, &found);
  if (status == CUDA_ERROR_INVALID_HANDLE || status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
    return fail(OL_ERRC_INVALID_ARGUMENT, "the native handle %p is not a live CUstream",
                (void *)handle);
  TRY(cuda_result(status, "cuStreamGetCtx"));
  if (stream->device->green)
    TRY(CU(CtxFromGreenCtx, &wanted, stream->device->green));
  if (found != wanted)
    return fail(OL_ERRC_INVALID_DEVICE, "the CUstream %p is not of this device's context",
                (void *)handle);
  stream->handle = handle;
  stream->is_borrowed = !options->is_owned || !handle || handle == CU_STREAM_LEGACY;
  stream->is_exposed = true;
  return OL_SUCCESS;
}

static void discard(void *object) {
  struct plugin_stream *stream = object;
  IN_CONTEXT(stream->root->context);
  cuda_chains_forget_stream(stream);
  lock_if_green(stream->device);
  if (!stream->is_borrowed)
    cuda.StreamDestroy(stream->handle);
  unlock_if_green(stream->device);
  if (stream->write_buffer)
    spares_keep(&stream->root->write_buffers, stream->write_buffer, &stream->write_buffer->spare,
                SPARES_UNLIMITED);
  free(stream->outbox);
  free(stream);
}

static ol_result_t create(struct plugin_device *device, const struct stream_options *options,
                          struct plugin_stream **out_stream) {
  if (!options->is_imported && (*out_stream = spares_take(&device->streams[options->priority])))
    return OL_SUCCESS;
  struct plugin_stream *stream = malloc(sizeof *stream);
  if (!stream)
    return out_of_memory();
  *stream = (struct plugin_stream){
      .spare.drop = discard, .device = device, .root = device->root, .priority = options->priority};
  IN_CONTEXT(device->root->context);
  lock_if_green(device);
  ol_result_t result =
      options->is_imported ? import_handle(stream, options) : create_handle(stream);
  unlock_if_green(device);
  if (result)
    free(stream);
  else
    *out_stream = stream;
  return result;
}

static void destroy(struct plugin_stream *stream) {
  struct spares *spares = &stream->device->streams[stream->priority];
  if (stream->is_exposed || !spares_keep(spares, stream, &stream->spare, CUDA_SPARE_STREAMS))
    discard(stream);
}

// Whether the output of the stream's first `steps`, which have finished, is written out.
static bool is_written(struct plugin_stream *stream, uint64_t steps) {
  if (!printer_may_have_output(&stream->root->printer) || stream->written_steps >= steps)
    return true;
  pthread_mutex_lock(&stream->ticket_lock);
  if (stream->ticket_steps < steps) {
    stream->ticket_steps = steps;
    stream->ticket.pass = 0;
  }
  if (printer_poll(&stream->root->printer, &stream->ticket))
    atomic_raise(&stream->written_steps, stream->ticket_steps);
  pthread_mutex_unlock(&stream->ticket_lock);
  return stream->written_steps >= steps;
}

static bool await_output(struct plugin_device *device) {
  return printer_catch_up(&device->root->printer);
}

static ol_result_t query(struct plugin_stream *stream, bool *out_done) {
  IN_CONTEXT(stream->root->context);
  uint64_t steps = stream->steps;
  CUresult status = cuda.StreamQuery(stream->handle);
  *out_done = status != CUDA_ERROR_NOT_READY;
  if (!*out_done)
    return OL_SUCCESS;
  // An error promises that the work is over, even if only the query has failed.
  if (status)
    cuda.StreamSynchronize(stream->handle);
  atomic_raise(&stream->finished_steps, steps);
  ol_result_t result = cuda_work_ended(stream->root, status, "cuStreamQuery");
  *out_done = is_written(stream, steps);
  return *out_done ? result : OL_SUCCESS;
}

static ol_result_t wait_for(struct plugin_stream *stream, struct plugin_fence *fence) {
  IN_CONTEXT(stream->root->context);
  TRY(CU(StreamWaitEvent, stream->handle, fence->event, CU_EVENT_WAIT_DEFAULT));
  cuda_count_step(stream);
  return OL_SUCCESS;
}

static ol_native_handle_t native(struct plugin_stream *stream) {
  stream->is_exposed = true;
  return (ol_native_handle_t)stream->handle;
}

static ol_result_t run_native(struct plugin_stream *stream, ol_native_command_cb_t callback,
                              void *user_data) {
  struct context_visit visit = cuda_enter(stream->root->context);
  callback(native(stream), user_data);
  cuda_count_step(stream);
  cuda.CtxSetCurrent(visit.before); // whatever the callback has made current
  return OL_SUCCESS;
}

const struct plugin_stream_ops cuda_stream_ops = {
    .depth = CUDA_STREAM_DEPTH,
    .uploads_pageable = true,
    .create = create,
    .destroy = destroy,
    .submit = cuda_submit,
    .open_batches = cuda_open_batches,
    .can_batch = cuda_can_batch,
    .submit_batch = cuda_submit_batch,
    .query = query,
    .sync = cuda_stream_sync,
    .await_output = await_output,
    .record = cuda_fence_record,
    .fence_release = cuda_fence_release,
    .fence_query = cuda_fence_query,
    .fence_sync = cuda_fence_sync,
    .fence_span = cuda_fence_span,
    .wait_for = wait_for,
    .native = native,
    .run_native = run_native,
    .fence_native = cuda_fence_native,
    .fence_create_done = cuda_fence_create_done,
    .fence_import = cuda_fence_import,
};
