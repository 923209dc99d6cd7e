// Calls without a queue borrow one that their device keeps, and wait for it.
#include "core/queue.h"
#include "support/tuning.h"

static void drop(struct queue *queue) {
  queue_end(queue);
  object_release(queue);
}

void queues_close_spares(struct device *device) {
  spares_close(&device->spare_queues);
  for (struct queue *queue; (queue = spares_take(&device->spare_queues));)
    drop(queue);
}

ol_result_t queue_enqueue_or_run(struct queue *queue, struct device *device, struct work *work) {
  if (queue)
    return queue_enqueue(queue, work);
  queue = spares_take(&device->spare_queues);
  if (!queue) {
    TRY(queue_create(device, NULL, 0, (struct stream_options){0}, &queue));
    queue->is_spare = true;
  }
  work->command.is_awaited = true;
  ol_result_t result = queue_enqueue(queue, work);
  if (!result)
    result = queue_sync(queue);
  if (!spares_keep(&device->spare_queues, queue, &queue->spare, MAX_SPARE_QUEUES))
    drop(queue);
  return result;
}
