#include "fence.h"

#include "base/arithmetic.h"
#include "clock.h"
#include "stream.h"

#include <stdlib.h>

enum {
  // The shortest sleep takes 55 us, so a wait polls until that is a small share of it. A kernel of
  // 0.5 ms is seen to end, 100,000: 37 us late, 1,000,000: 11 us late.
  CUDA_SPIN_NS = 1000000,
  // After that it naps for this share of the time so far. The lateness and the CPU used for a
  // kernel of 20 ms, 8: 780 us and 6%, 64: 270 us and 8%, 512: 48 us and 11%.
  CUDA_NAP_DIVISOR = 512,
  // A wait does not read the clock for this many polls. Launch + sync, 0: 10.4 us, 64: 10.3 us.
  CUDA_UNTIMED_POLLS = 64,
  // About one for each command of a full stream. Each of 400 launches with an event, 64: 5.1 us,
  // 1,024: 4.7 us.
  CUDA_SPARE_FENCES = 1024,
};

static ol_result_t create(struct plugin_device *root, bool is_timed,
                          struct plugin_fence **out_fence) {
  struct plugin_fence *fence = malloc(sizeof *fence);
  if (!fence)
    return out_of_memory();
  *fence = (struct plugin_fence){.root = root};
  ol_result_t result =
      CU(EventCreate, &fence->event, is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  if (result)
    free(fence);
  else
    *out_fence = fence;
  return result;
}

static void destroy(void *object) {
  struct plugin_fence *fence = object;
  IN_CONTEXT(fence->root->context);
  if (fence->origin != FENCE_BORROWED)
    cuda.EventDestroy(fence->event);
  free(fence);
}

ol_result_t cuda_fence_record(struct plugin_stream *stream, bool is_timed,
                              struct plugin_fence **out_fence) {
  struct plugin_device *root = stream->root;
  IN_CONTEXT(root->context);
  struct plugin_fence *fence = spares_take(&root->fences[is_timed]);
  if (!fence)
    TRY(create(root, is_timed, &fence));
  *fence = (struct plugin_fence){
      .root = root, .event = fence->event, .stream = stream, .steps = stream->steps};
  ol_result_t result = is_timed ? cuda_clock_acquire(root, &fence->base) : OL_SUCCESS;
  if (!result)
    result = CU(EventRecord, fence->event, stream->handle);
  if (result) {
    cuda_clock_release(fence->base);
    destroy(fence);
  } else {
    *out_fence = fence;
  }
  return result;
}

// A pending event can be reused: a stream waits for what it had captured when the wait was queued.
void cuda_fence_release(struct plugin_fence *fence) {
  bool is_timed = fence->base;
  fence->spare.drop = destroy;
  if (is_timed) {
    IN_CONTEXT(fence->root->context);
    cuda_clock_release(fence->base);
  }
  if (fence->origin != FENCE_OURS ||
      !spares_keep(&fence->root->fences[is_timed], fence, &fence->spare, CUDA_SPARE_FENCES))
    destroy(fence);
}

ol_result_t cuda_work_ended(struct plugin_device *root, CUresult status, const char *call) {
  if (status && cuda_is_fault(status))
    root->has_faulted = true;
  return cuda_result(status, call);
}

// The result of a fence whose query gave `status`, which is not NOT_READY.
static ol_result_t conclude(struct plugin_fence *fence, CUresult status) {
  // An error promises that the work is over, even if only the query has failed.
  if (status) {
    IN_CONTEXT(fence->root->context);
    cuda.EventSynchronize(fence->event);
  }
  if (fence->stream)
    atomic_raise(&fence->stream->finished_steps, fence->steps);
  return cuda_work_ended(fence->root, status, "cuEventQuery");
}

// Tells the stream, so that its earlier fences need not wait for the printer again.
static void note_written(const struct plugin_fence *fence) {
  if (fence->stream)
    atomic_raise(&fence->stream->written_steps, fence->steps);
}

// Whether the output of the fence's work, which has finished, is written out.
static bool is_written(struct plugin_fence *fence) {
  struct printer *printer = &fence->root->printer;
  if (!printer_may_have_output(printer) ||
      (fence->stream && fence->stream->written_steps >= fence->steps))
    return true;
  if (!printer_poll(printer, &fence->ticket))
    return false;
  note_written(fence);
  return true;
}

// cuEventQuery needs no current context.
ol_result_t cuda_fence_query(struct plugin_fence *fence, enum progress *out_progress) {
  CUresult status = cuda.EventQuery(fence->event);
  *out_progress = PROGRESS_PENDING;
  if (status == CUDA_ERROR_NOT_READY)
    return OL_SUCCESS;
  ol_result_t result = conclude(fence, status);
  if (!is_written(fence))
    return OL_SUCCESS;
  *out_progress = PROGRESS_DONE;
  return result;
}

// The driver's own waits either spin for ever or sleep at once, by a flag of a context that the
// application shares. So this polls, with naps that are short beside the time already waited.
void cuda_pause(struct plugin_device *root, struct cuda_wait *wait) {
  if (++wait->polls < CUDA_UNTIMED_POLLS)
    return;
  uint64_t now = now_ns();
  wait->start = wait->start ? wait->start : now;
  wait->elapsed = now - wait->start;
  if (wait->elapsed >= CUDA_SPIN_NS) {
    printer_make_room(&root->printer);
    sleep_ns(smaller(wait->elapsed / CUDA_NAP_DIVISOR, POLL_MAX_SLEEP_NS));
  } else if (wait->elapsed >= SPIN_NS) {
    sched_yield();
  }
}

ol_result_t cuda_fence_sync(struct plugin_fence *fence) {
  CUresult status;
  for (struct cuda_wait wait = {0};
       (status = cuda.EventQuery(fence->event)) == CUDA_ERROR_NOT_READY;)
    cuda_pause(fence->root, &wait);
  ol_result_t result = conclude(fence, status);
  if (printer_may_have_output(&fence->root->printer)) {
    printer_flush(&fence->root->printer);
    note_written(fence);
  }
  return result;
}

ol_result_t cuda_fence_span(struct plugin_fence *before, struct plugin_fence *after,
                            uint64_t *out_start, uint64_t *out_end) {
  IN_CONTEXT(before->root->context);
  int64_t duration = 0;
  TRY(cuda_clock_read(before->root, before->base, before->event, out_start));
  if (after != before)
    TRY(cuda_clock_between(before->event, after->event, &duration));
  *out_end = *out_start + (uint64_t)duration;
  return OL_SUCCESS;
}

ol_native_handle_t cuda_fence_native(struct plugin_fence *fence) {
  return (ol_native_handle_t)fence->event;
}

// An event that was never recorded counts as done.
ol_result_t cuda_fence_create_done(struct plugin_device *device, struct plugin_fence **out_fence) {
  IN_CONTEXT(device->root->context);
  return create(device->root, false, out_fence);
}

ol_result_t cuda_fence_import(struct plugin_device *device, ol_native_handle_t native,
                              bool is_owned, struct plugin_fence **out_fence) {
  IN_CONTEXT(device->root->context);
  CUevent event = (CUevent)native;
  CUresult status = cuda.EventQuery(event);
  if (status == CUDA_ERROR_INVALID_HANDLE || status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
    return fail(OL_ERRC_INVALID_ARGUMENT, "the native handle %p is not a live CUevent",
                (void *)event);
  if (status != CUDA_ERROR_NOT_READY)
    TRY(cuda_result(status, "cuEventQuery"));
  struct plugin_fence *fence = malloc(sizeof *fence);
  if (!fence)
    return out_of_memory();
  *fence = (struct plugin_fence){
      .root = device->root, .event = event, .origin = is_owned ? FENCE_ADOPTED : FENCE_BORROWED};
  *out_fence = fence;
  return OL_SUCCESS;
}
