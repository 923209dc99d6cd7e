// Events: the application's view of a marker, with its references and its callbacks.
#include "base/arithmetic.h"
#include "core/object/checker.h"
#include "core/object/info.h"
#include "core/queue/state.h"

#include <stdlib.h>

struct callback {
  struct waiter waiter;
  struct callback *next;
  struct event *event;    // with a reference
  ol_event_cb_t function; // NULL once called
  void *user_data;
  ol_event_status_t status;
  ol_result_t owed; // the error owed to the thread that set it; see failure.h
};

struct event {
  struct object object;
  struct marker *marker;
  struct context *context; // with a reference
  ol_command_t type;
  bool shows_times;
  uint64_t last_unbounded_write; // the queue's `last_unbounded` when this was made
  uint64_t kernel_stamp;         // of the youngest kernel ahead of it; see reclaim.h
  ol_result_t owed;              // the error owed to the thread that made it

  pthread_mutex_t lock;                                          // guards the rest
  struct callback *first[STAGE_DONE + 1], *last[STAGE_DONE + 1]; // not yet called, by stage
  unsigned callback_count; // the handle lasts until they have all returned
  bool is_calling;
  struct plugin_fence *stand_in; // the native handle of a marker that needed no fence
};

static const ol_event_status_t statuses[] = {
    [STAGE_DEFERRED] = OL_EVENT_STATUS_QUEUED,
    [STAGE_SUBMITTED] = OL_EVENT_STATUS_SUBMITTED,
    [STAGE_RUNNING] = OL_EVENT_STATUS_RUNNING,
    [STAGE_DONE] = OL_EVENT_STATUS_COMPLETE,
};

static void event_destroy(void *object) {
  struct event *event = object;
  if (event->stand_in)
    event->context->platform->plugin->stream->fence_release(event->stand_in);
  marker_release(event->marker);
  object_release(event->context);
  free(event);
}

static ol_result_t create(struct context *context, struct event **out_event) {
  static const struct object_class class = {OBJECT_EVENT, .destroy = event_destroy};
  TRY(object_create(&class, sizeof **out_event, out_event));
  (*out_event)->context = object_retain(context);
  return OL_SUCCESS;
}

static ol_result_t publish_unless(ol_result_t error, struct event *event,
                                  ol_event_handle_t *out_event) {
  if (error)
    object_release(event);
  else
    *out_event = object_publish(event);
  return error;
}

ol_result_t api_create_event_with_flags(struct queue *queue, ol_event_flags_t flags,
                                        ol_event_handle_t *out_event) {
  TRY(queue_check_not_recording(queue));
  struct event *event;
  TRY(create(queue->context, &event));
  bool is_profiled = queue->flags & OL_QUEUE_FLAG_PROFILING_ENABLE;
  event->shows_times = is_profiled || flags == OL_EVENT_FLAGS_ENABLE_PROFILING;
  ol_result_t error = OL_SUCCESS;
  pthread_mutex_lock(&queue->lock);
  if (event->shows_times && !is_profiled)
    error = queue_add_timed_marker(queue, &event->marker);
  else if (!(event->marker = queue_mark(queue)))
    error = out_of_memory();
  event->owed = failure_owed(queue, queue->enqueued);
  event->type = queue->last_type;
  event->last_unbounded_write = queue->writes.last_unbounded;
  event->kernel_stamp = queue->is_exposed
                            ? reclaim_new_time()
                            : larger(queue->last_kernel_stamp, queue->writes.awaited_stamp);
  pthread_mutex_unlock(&queue->lock);
  return publish_unless(error, event, out_event);
}

ol_result_t api_create_event(struct queue *queue, ol_event_handle_t *out_event) {
  return api_create_event_with_flags(queue, OL_EVENT_FLAGS_NONE, out_event);
}

ol_result_t api_retain_event(struct event *event) { return object_add_user(event); }
ol_result_t api_destroy_event(struct event *event) { return api_release_event(event); }

static void close_if_unused(struct event *event) {
  pthread_mutex_lock(&event->lock);
  bool is_unused = !event->object.users && !event->callback_count;
  pthread_mutex_unlock(&event->lock);
  if (is_unused)
    object_close(event);
}

ol_result_t api_release_event(struct event *event) {
  bool was_last;
  TRY(object_drop_user(event, &was_last));
  if (was_last)
    close_if_unused(event);
  return OL_SUCCESS;
}

//===-- Waiting -----------------------------------------------------------------------------===//

// The error that the event's maker, or the caller, is owed for skipped commands ahead of the event.
// It is owed even though the queue has gone on since.
static ol_result_t owed_for(const struct event *event) {
  struct queue *queue = event->marker->queue;
  if (event->owed || !queue || !queue->failures.debts)
    return event->owed;
  pthread_mutex_lock(&queue->lock);
  ol_result_t owed = failure_owed(queue, event->marker->position);
  pthread_mutex_unlock(&queue->lock);
  return owed;
}

// The result of an event that is done, which the application is about to get.
static ol_result_t show_result(const struct event *event, ol_result_t owed) {
  const struct marker *marker = event->marker;
  if (marker->error && marker->queue)
    failure_note_shown(marker->queue, marker->position);
  return marker->error ? marker->error : owed;
}

static ol_result_t acquire_all(const ol_event_handle_t *handles, size_t count,
                               struct event ***out_events) {
  return objects_acquire((const void *const *)handles, count, OBJECT_EVENT, "an element of Events",
                         (void *)out_events);
}

ol_result_t api_sync_event(struct event *event) {
  checker_before_look(event->marker->queue, event->marker->position);
  ol_result_t error = marker_wait(event->marker);
  if (timeline_is_on() && event->marker->queue)
    timeline_collect(event->marker->queue);
  if (!marker_is_done(event->marker))
    return error;
  return checker_after_wait(event->marker->queue, show_result(event, owed_for(event)));
}

ol_result_t api_sync_events(const ol_event_handle_t *handles, size_t count) {
  struct event **events;
  TRY(acquire_all(handles, count, &events));
  ol_result_t result = OL_SUCCESS;
  for (size_t i = 0; i < count; i++) {
    ol_result_t error = api_sync_event(events[i]);
    result = result ? result : error;
  }
  objects_release((void **)events, count);
  return result;
}

// Nothing is known of the work ahead of an imported event.
static bool may_follow_unbounded_write(const struct event *event) {
  const struct queue *queue = event->marker->queue;
  return queue ? queue->completed < event->last_unbounded_write : !marker_is_done(event->marker);
}

ol_result_t api_wait_events(struct queue *queue, ol_event_handle_t *handles, size_t count) {
  struct event **events;
  TRY(acquire_all(handles, count, &events));
  ol_result_t result = OL_SUCCESS;
  for (size_t i = 0; i < count && !result; i++) {
    struct marker *awaited = events[i]->marker;
    struct work work = {.kind = WORK_WAIT, .type = OL_COMMAND_EVENTS_WAIT, .awaited = awaited};
    work.owed = owed_for(events[i]);
    work.kernel_stamp = awaited->queue ? events[i]->kernel_stamp : reclaim_new_time();
    if (awaited->queue != queue && may_follow_unbounded_write(events[i]))
      work.writes = ALL_MEMORY;
    result = writes_enqueue_wait(queue, &work);
  }
  objects_release((void **)events, count);
  return result;
}

//===-- Callbacks ---------------------------------------------------------------------------===//

// Takes the callback of the earliest stage that has been reached. Caller holds event->lock.
static bool take_due(struct event *event, struct callback *out_callback) {
  enum stage reached = marker_stage(event->marker);
  for (enum stage stage = STAGE_SUBMITTED; stage <= reached; stage++) {
    struct callback *due = event->first[stage];
    if (due) {
      event->first[stage] = due->next;
      *out_callback = (struct callback){
          .function = due->function, .user_data = due->user_data, .status = due->status};
      if (reached == STAGE_DONE && show_result(event, due->owed))
        out_callback->status = OL_EVENT_STATUS_ERROR;
      due->function = NULL;
      if (!due->event) // its own task has already run
        free(due);
      return true;
    }
  }
  return false;
}

// Each callback has a task, but whichever task comes first calls all that are due, in order.
static void on_reached(struct task *task) {
  struct callback *own = CONTAINER_OF(task, struct callback, waiter.task);
  struct event *event = own->event;
  pthread_mutex_lock(&event->lock);
  own->event = NULL;
  if (!own->function)
    free(own);
  for (struct callback due; !event->is_calling && take_due(event, &due);) {
    event->is_calling = true;
    pthread_mutex_unlock(&event->lock);
    checker_runs_host_code(true);
    due.function(event->object.handle, due.status, due.user_data);
    checker_runs_host_code(false);
    failure_forget_caller();
    pthread_mutex_lock(&event->lock);
    event->is_calling = false;
    event->callback_count--;
  }
  pthread_mutex_unlock(&event->lock);
  close_if_unused(event);
  object_release(event);
}

ol_result_t api_set_event_callback(struct event *event, ol_event_status_t status,
                                   ol_event_cb_t function, void *user_data) {
  enum stage stage = STAGE_SUBMITTED;
  while (stage < STAGE_DONE && statuses[stage] != status)
    stage++;
  TRY(tasks_prepare());
  checker_before_look(event->marker->queue, event->marker->position);
  struct callback *callback = malloc(sizeof *callback);
  if (!callback)
    return out_of_memory();
  *callback = (struct callback){.waiter = {{.run = on_reached, .pool = TASKS_CALLBACKS}, stage},
                                .event = object_retain(event),
                                .function = function,
                                .user_data = user_data,
                                .status = status,
                                .owed = owed_for(event)};
  pthread_mutex_lock(&event->lock);
  *(event->first[stage] ? &event->last[stage]->next : &event->first[stage]) = callback;
  event->last[stage] = callback;
  event->callback_count++;
  pthread_mutex_unlock(&event->lock);
  marker_add_waiter(event->marker, &callback->waiter);
  return OL_SUCCESS;
}

static enum stage stage_now(struct marker *marker) {
  checker_before_look(marker->queue, marker->position);
  enum stage stage = marker_poll(marker);
  return stage != STAGE_DONE && device_await_output(marker->device) ? marker_poll(marker) : stage;
}

//===-- Queries -----------------------------------------------------------------------------===//

static ol_result_t query(struct event *event, ol_event_info_t name, struct answer *answer) {
  struct marker *marker = event->marker;
  switch (name) {
  case OL_EVENT_INFO_QUEUE:
    return answer_handle(answer, marker->queue);
  case OL_EVENT_INFO_CONTEXT:
    return answer_handle(answer, event->context);
  case OL_EVENT_INFO_COMMAND_TYPE:
    return answer_number(answer, event->type);
  case OL_EVENT_INFO_REFERENCE_COUNT:
    return answer_number(answer, event->object.users);
  default:
    break;
  }
  enum stage stage = stage_now(marker);
  if (name == OL_EVENT_INFO_IS_COMPLETE)
    return answer_number(answer, stage == STAGE_DONE);
  ol_result_t error = stage == STAGE_DONE ? show_result(event, owed_for(event)) : OL_SUCCESS;
  if (name == OL_EVENT_INFO_ERROR)
    return answer_number(answer, (uintptr_t)error);
  return answer_number(answer, error ? OL_EVENT_STATUS_ERROR : statuses[stage]);
}

DEFINE_INFO_QUERY(event_info, struct event *, ol_event_info_t, query)

static ol_result_t check_is_timed(const struct event *event) {
  struct marker *marker = event->marker;
  const char *why = NULL;
  if (!marker->timing || !event->shows_times)
    why = "its queue was not created with OL_QUEUE_FLAG_PROFILING_ENABLE, nor it with "
          "OL_EVENT_FLAGS_ENABLE_PROFILING";
  else if (stage_now(marker) != STAGE_DONE)
    why = "its command has not finished";
  else if (marker->error)
    why = "its command failed";
  return why ? fail(OL_ERRC_PROFILING_INFO_NOT_AVAILABLE, "the event has no times: %s", why)
             : OL_SUCCESS;
}

static ol_result_t query_time(struct event *event, ol_profiling_info_t name,
                              struct answer *answer) {
  TRY(check_is_timed(event));
  const struct timing *timing = event->marker->timing;
  const uint64_t times[] = {
      [OL_PROFILING_INFO_COMMAND_QUEUED] = timing->queued,
      [OL_PROFILING_INFO_COMMAND_SUBMIT] = timing->submitted,
      [OL_PROFILING_INFO_COMMAND_START] = timing->started,
      [OL_PROFILING_INFO_COMMAND_END] = timing->ended,
      [OL_PROFILING_INFO_COMMAND_COMPLETE] = timing->ended,
  };
  return answer_number(answer, times[name]);
}

DEFINE_INFO_QUERY(event_profiling_info, struct event *, ol_profiling_info_t, query_time)

ol_result_t api_get_event_elapsed_time(struct event *start, struct event *end, float *out_ms) {
  TRY(check_is_timed(start));
  TRY(check_is_timed(end));
  int64_t elapsed = (int64_t)(end->marker->timing->ended - start->marker->timing->ended);
  *out_ms = (float)((double)elapsed / 1e6);
  return OL_SUCCESS;
}

//===-- Native handles ----------------------------------------------------------------------===//

static ol_result_t check_has_native_events(const struct device *device) {
  if (!device->plugin->stream->fence_native)
    return fail(OL_ERRC_UNSUPPORTED, "%s has no native events", device->plugin->name);
  return OL_SUCCESS;
}

ol_result_t api_get_event_native_handle(struct event *event, ol_native_handle_t *out_native) {
  struct marker *marker = event->marker;
  struct device *device = marker->device;
  const struct plugin_stream_ops *ops = device->plugin->stream;
  TRY(check_has_native_events(device));
  if (!marker_is_issued(marker))
    return fail(OL_ERRC_INVALID_EVENT, "the event has no native handle yet: its command is still "
                                       "on the host");
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&event->lock);
  if (!marker->fence && !event->stand_in)
    result = ops->fence_create_done(device->driver_device, &event->stand_in);
  if (!result)
    *out_native = ops->fence_native(marker->fence ? marker->fence : event->stand_in);
  pthread_mutex_unlock(&event->lock);
  return result;
}

ol_result_t api_create_event_with_native_handle(struct context *context, ol_native_handle_t native,
                                                bool is_owned, ol_event_handle_t *out_event) {
  struct device *device = context->devices[0];
  TRY(check_has_native_events(device));
  TRY(device_open(device));
  struct event *event;
  TRY(create(context, &event));
  event->type = OL_COMMAND_NATIVE;
  // The marker comes first: once the plugin owns the native event, nothing may fail.
  event->marker = marker_create_foreign(device);
  struct plugin_fence *fence = NULL;
  ol_result_t result =
      event->marker
          ? device->plugin->stream->fence_import(device->driver_device, native, is_owned, &fence)
          : out_of_memory();
  if (!result)
    marker_submit(event->marker, fence, OL_SUCCESS);
  return publish_unless(result, event, out_event);
}
