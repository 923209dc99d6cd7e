// Calls without a queue borrow one that their device keeps, and wait for it.
#include "core/queue.h"
#include "support/tuning.h"

static struct queue *take_spare(struct device *device) {
  pthread_mutex_lock(&device->spare_lock);
  struct queue *queue = device->spare_queues;
  if (queue) {
    device->spare_queues = queue->next_spare;
    device->spare_queue_count--;
  }
  pthread_mutex_unlock(&device->spare_lock);
  return queue;
}

static void drop(struct queue *queue) {
  queue_end(queue);
  object_release(queue);
}

static void keep_spare(struct device *device, struct queue *queue) {
  pthread_mutex_lock(&device->spare_lock);
  bool is_kept = !device->is_closed && device->spare_queue_count < MAX_SPARE_QUEUES;
  if (is_kept) {
    queue->next_spare = device->spare_queues;
    device->spare_queues = queue;
    device->spare_queue_count++;
  }
  pthread_mutex_unlock(&device->spare_lock);
  if (!is_kept)
    drop(queue);
}

void queues_drop_spares(struct device *device) {
  for (struct queue *queue; (queue = take_spare(device));)
    drop(queue);
}

ol_result_t queue_enqueue_or_run(struct queue *queue, struct device *device, struct work *work) {
  if (queue)
    return queue_enqueue(queue, work);
  queue = take_spare(device);
  if (!queue) {
    TRY(queue_create(device, NULL, 0, (struct stream_options){0}, &queue));
    queue->is_spare = true;
  }
  work->command.is_awaited = true;
  ol_result_t result = queue_enqueue(queue, work);
  if (!result)
    result = queue_sync(queue);
  keep_spare(device, queue);
  return result;
}
