#include "clock.h"

#include <stdlib.h>

enum {
  // A base lasts this long. The GPU's clock drifts by 6 us a second, and a float of milliseconds
  // has steps of 0.06 us after a second and of 4 us after a minute.
  CUDA_CLOCK_RENEWAL_NS = 1000000000,
  // An event on an idle stream happens after 6 us, and took 78 us at most in 3,000 tries. Longer
  // means that its hardware queue is taken.
  CUDA_CLOCK_PATIENCE_NS = 200000,
  // Its time is usually known to within 1.8 us. A try is repeated if it is worse than this, as 34
  // of the 3,000 were.
  CUDA_CLOCK_CLOSE_NS = 5000,
  // In those 3,000, no three tries in a row had to be repeated.
  CUDA_CLOCK_TRIES = 3,
};

struct clock_base {
  atomic_uint references;
  CUevent event;
  uint64_t time;    // never after the event, so that no command seems to end after it was seen to
  uint64_t checked; // when a renewal was last tried; guarded by clock_lock
};

void cuda_clock_release(struct clock_base *base) {
  if (base && --base->references == 0) {
    cuda.EventDestroy(base->event);
    free(base);
  }
}

void cuda_clock_stop(struct plugin_device *root) {
  cuda_clock_release(root->clock_base);
  root->clock_base = NULL;
}

// Records the base's event and watches it happen. The idle stream can share a hardware queue with a
// busy one, so this gives up with NOT_READY unless it `must_succeed`.
static CUresult observe(struct plugin_device *root, struct clock_base *base, bool must_succeed) {
  uint64_t start = base->time = now_ns();
  CUresult status = cuda.EventRecord(base->event, root->idle_stream);
  if (status)
    return status;
  for (uint64_t now;
       now = now_ns(), (status = cuda.EventQuery(base->event)) == CUDA_ERROR_NOT_READY;) {
    base->time = now;
    if (now - start > CUDA_CLOCK_PATIENCE_NS && !must_succeed)
      return status;
  }
  base->checked = now_ns();
  return status;
}

ol_result_t cuda_clock_renew(struct plugin_device *root) {
  struct clock_base *base = malloc(sizeof *base), *old = root->clock_base;
  if (!base)
    return out_of_memory();
  *base = (struct clock_base){.references = 1};
  ol_result_t result = CU(EventCreate, &base->event, CU_EVENT_DEFAULT);
  if (result) {
    free(base);
    return result;
  }
  // A thread that was preempted has only a rough idea of when the event happened.
  CUresult status = observe(root, base, !old);
  for (int i = 1;
       i < CUDA_CLOCK_TRIES && !status && base->checked - base->time > CUDA_CLOCK_CLOSE_NS; i++)
    status = observe(root, base, !old);

  root->clock_base = status ? old : base;
  cuda_clock_release(status ? base : old);
  if (status != CUDA_ERROR_NOT_READY)
    return cuda_result(status, "cuEventRecord");
  if (old)
    old->checked = now_ns();
  return OL_SUCCESS;
}

static ol_result_t acquire(struct plugin_device *root, uint64_t max_age,
                           struct clock_base **out_base) {
  pthread_mutex_lock(&root->clock_lock);
  bool is_fresh = now_ns() - root->clock_base->checked < max_age;
  ol_result_t result = is_fresh ? OL_SUCCESS : cuda_clock_renew(root);
  if (!result)
    (*out_base = root->clock_base)->references++;
  pthread_mutex_unlock(&root->clock_lock);
  return result;
}

ol_result_t cuda_clock_acquire(struct plugin_device *root, struct clock_base **out_base) {
  return acquire(root, CUDA_CLOCK_RENEWAL_NS, out_base);
}

ol_result_t cuda_clock_between(CUevent from, CUevent to, int64_t *out_interval) {
  float milliseconds;
  TRY(CU(EventElapsedTime, &milliseconds, from, to));
  *out_interval = (int64_t)((double)milliseconds * 1e6);
  return OL_SUCCESS;
}

ol_result_t cuda_clock_read(struct plugin_device *root, struct clock_base *base, CUevent event,
                            uint64_t *out_time) {
  int64_t offset, fresh_offset = INT64_MAX;
  TRY(cuda_clock_between(base->event, event, &offset));
  *out_time = base->time + (uint64_t)offset;
  if (llabs(offset) < 2LL * CUDA_CLOCK_RENEWAL_NS)
    return OL_SUCCESS;

  // The event waited long for its turn, so the present may be closer to it.
  struct clock_base *fresh;
  TRY(acquire(root, 0, &fresh));
  ol_result_t result = cuda_clock_between(fresh->event, event, &fresh_offset);
  if (llabs(fresh_offset) < llabs(offset))
    *out_time = fresh->time + (uint64_t)fresh_offset;
  cuda_clock_release(fresh);
  return result;
}
