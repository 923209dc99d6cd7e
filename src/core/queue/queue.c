// Creating and destroying queues, and the calls that act on a queue alone.
#include "base/thread.h"
#include "core/object/check.h"
#include "core/object/checker.h"
#include "core/object/info.h"
#include "core/queue/state.h"

#include <stdlib.h>

struct device *queue_device(const struct queue *queue) { return queue->device; }
uint64_t queue_enqueued(const struct queue *queue) { return queue->enqueued; }
struct history **queue_history(struct queue *queue) { return &queue->history; }
size_t queue_kept_bytes(const struct queue *queue) { return queue->kept_bytes; }

bool queue_is_busy(const struct queue *queue) {
  return queue->completed < queue->enqueued || queue->is_exposed;
}

static void queue_close(void *object) {
  checker_before_look(object, UINT64_MAX);
  queue_end(object);
  object_release(queue_end_recording(object));
}

static void queue_destroy(void *object) {
  struct queue *queue = object;
  busy_forget(queue);
  if (queue->stream) {
    if (queue_is_busy(queue)) // a safeguard: `queue_end` keeps a busy queue alive
      queue->ops->sync(queue->stream);
    queue->ops->destroy(queue->stream);
  }
  if (checker)
    checker->forget_queue(queue);
  free(queue->batch.store);
  holds_destroy(queue);
  failure_log_destroy(queue);
  writes_destroy(&queue->writes);
  object_release(queue->context);
  object_release(queue->device);
  free(queue);
}

static void dispose(struct task *task) {
  object_release(CONTAINER_OF(task, struct queue, disposal));
}

void queue_release_later(struct queue *queue) {
  if (object_release_unless_last(queue))
    return;
  queue->disposal = (struct task){.run = dispose, .pool = TASKS_TEARDOWN};
  task_post(&queue->disposal);
}

static ol_result_t check_desc(const ol_queue_desc_t *desc) {
  const ol_queue_flags_t priorities = OL_QUEUE_FLAG_PRIORITY_LOW | OL_QUEUE_FLAG_PRIORITY_HIGH;
  TRY(check_descriptor(desc, sizeof *desc));
  TRY(check_flags(&api_type_ol_queue_flags_t, desc->Flags, "Flags"));
  if ((desc->Flags & priorities) == priorities)
    return fail(OL_ERRC_INVALID_VALUE, "Flags has both PRIORITY_LOW and PRIORITY_HIGH");
  return desc->Reserved ? fail(OL_ERRC_INVALID_VALUE, "Reserved is not 0") : OL_SUCCESS;
}

ol_result_t queue_create(struct device *device, struct context *context, ol_queue_flags_t flags,
                         struct stream_options options, struct queue **out_queue) {
  static const struct object_class class = {OBJECT_QUEUE, queue_close, queue_destroy};
  TRY(context_for_device(context, device, &context));
  TRY(device_open(device));
  struct queue *queue;
  TRY(object_create(&class, sizeof *queue, &queue));
  queue->device = object_retain(device);
  queue->context = object_retain(context);
  queue->ops = device->plugin->stream;
  queue->flags = flags;
  queue->is_timed = options.is_timed = flags & OL_QUEUE_FLAG_PROFILING_ENABLE || timeline_is_on();
  queue->batch.mode = queue->is_timed ? BATCHING_NONE : device->batching;
  list_init(&queue->track.spans);
  short_mutex_init(&queue->lock);
  holds_init(&queue->holds);
  writes_init(&queue->writes);
  queue_init_order(queue);

  options.priority = flags & OL_QUEUE_FLAG_PRIORITY_HIGH  ? PRIORITY_HIGH
                     : flags & OL_QUEUE_FLAG_PRIORITY_LOW ? PRIORITY_LOW
                                                          : PRIORITY_NORMAL;
  struct plugin_stream *stream;
  ol_result_t result = queue->ops->create(device->driver_device, &options, &stream);
  if (result) {
    object_release(queue);
    return result;
  }
  queue->stream = stream;
  *out_queue = queue;
  return OL_SUCCESS;
}

static void expose(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  batch_turn_off(queue);
  if (!queue->is_closed && !atomic_exchange(&queue->is_exposed, true))
    resources_count_exposed(1);
  busy_note(queue);
  pthread_mutex_unlock(&queue->lock);
}

static ol_result_t create_described(struct device *device, const ol_queue_desc_t *desc,
                                    struct stream_options options, ol_queue_handle_t *out_queue) {
  struct context *context = NULL;
  if (desc)
    TRY(check_desc(desc));
  if (desc && desc->Context)
    TRY(object_acquire(desc->Context, OBJECT_CONTEXT, "Desc->Context", &context));
  struct queue *queue;
  ol_result_t result = queue_create(device, context, desc ? desc->Flags : 0, options, &queue);
  object_release(context);
  TRY(result);
  if (options.is_imported)
    expose(queue);
  *out_queue = object_publish(queue);
  return OL_SUCCESS;
}

static ol_result_t check_has_native_streams(const struct device *device) {
  if (!device->plugin->stream->native)
    return fail(OL_ERRC_UNSUPPORTED, "%s has no native streams", device->plugin->name);
  return OL_SUCCESS;
}

ol_result_t api_create_queue(struct device *device, ol_queue_handle_t *out_queue) {
  return api_create_queue_with_desc(device, NULL, out_queue);
}

ol_result_t api_create_queue_with_desc(struct device *device, const ol_queue_desc_t *desc,
                                       ol_queue_handle_t *out_queue) {
  return create_described(device, desc, (struct stream_options){0}, out_queue);
}

ol_result_t api_create_queue_with_native_handle(struct device *device, ol_native_handle_t native,
                                                bool is_owned, const ol_queue_desc_t *desc,
                                                ol_queue_handle_t *out_queue) {
  TRY(check_has_native_streams(device));
  struct stream_options options = {.is_imported = true, .is_owned = is_owned, .native = native};
  return create_described(device, desc, options, out_queue);
}

ol_result_t api_destroy_queue(struct queue *queue) { return object_destroy_handle(queue); }

ol_result_t api_sync_queue(struct queue *queue) {
  TRY(queue_check_not_recording(queue));
  return checker ? checker->sync(queue, queue_sync) : queue_sync(queue);
}

static bool is_idle_now(struct queue *queue) {
  checker_before_look(queue, UINT64_MAX);
  return queue_poll(queue) || (device_await_output(queue->device) && queue_poll(queue));
}

ol_result_t api_query_queue(struct queue *queue, bool *out_is_done) {
  bool is_done = is_idle_now(queue);
  if (out_is_done)
    *out_is_done = is_done;
  return OL_SUCCESS;
}

ol_result_t api_get_queue_native_handle(struct queue *queue, ol_native_handle_t *out_native) {
  TRY(check_has_native_streams(queue->device));
  expose(queue);
  *out_native = queue->ops->native(queue->stream);
  return OL_SUCCESS;
}

ol_result_t api_launch_host_function(struct queue *queue, ol_host_function_cb_t function,
                                     void *user_data) {
  return queue_enqueue(queue, &(struct work){.kind = WORK_HOST_FUNCTION,
                                             .type = OL_COMMAND_HOST_FUNCTION,
                                             .writes = ALL_MEMORY,
                                             .host_function = function,
                                             .user_data = user_data});
}

ol_result_t api_launch_native_command(struct queue *queue, ol_native_command_cb_t function,
                                      void *user_data) {
  TRY(check_has_native_streams(queue->device));
  return queue_enqueue(queue, &(struct work){.kind = WORK_NATIVE,
                                             .type = OL_COMMAND_NATIVE,
                                             .writes = ALL_MEMORY,
                                             .native_function = function,
                                             .user_data = user_data});
}

static ol_result_t query(struct queue *queue, ol_queue_info_t name, struct answer *answer) {
  switch (name) {
  case OL_QUEUE_INFO_DEVICE:
    return answer_handle(answer, queue->device);
  case OL_QUEUE_INFO_EMPTY:
    return answer_number(answer, is_idle_now(queue));
  case OL_QUEUE_INFO_ERROR:
    checker_before_look(queue, UINT64_MAX);
    return answer_number(answer, (uintptr_t)queue_peek_failure(queue));
  case OL_QUEUE_INFO_CONTEXT:
    return answer_handle(answer, queue->context);
  default:
    return answer_number(answer, queue->flags);
  }
}

DEFINE_INFO_QUERY(queue_info, struct queue *, ol_queue_info_t, query)
