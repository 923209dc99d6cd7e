// Handing a queue's commands to a recorder, in place of running them.
#include "core/queue/state.h"

ol_result_t queue_begin_recording(struct queue *queue, struct recorder *recorder) {
  pthread_mutex_lock(&queue->lock);
  ol_result_t result = queue->is_closed ? fail(OL_ERRC_INVALID_QUEUE, "the queue was destroyed")
                                        : queue_check_not_recording(queue);
  if (!result)
    queue->recorder = recorder;
  pthread_mutex_unlock(&queue->lock);
  return result;
}

struct recorder *queue_end_recording(struct queue *queue) {
  if (!queue->recorder)
    return NULL;
  pthread_mutex_lock(&queue->lock);
  struct recorder *recorder = atomic_exchange(&queue->recorder, NULL);
  pthread_mutex_unlock(&queue->lock);
  return recorder;
}

bool queue_is_recording(const struct queue *queue) { return queue->recorder; }

bool queue_record(struct queue *queue, const struct work *work, ol_result_t *out_result) {
  pthread_mutex_lock(&queue->lock);
  struct recorder *recorder = queue->recorder;
  if (recorder)
    *out_result = recorder->record(recorder, work);
  pthread_mutex_unlock(&queue->lock);
  return recorder;
}
