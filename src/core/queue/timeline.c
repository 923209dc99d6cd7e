#include "core/queue/timeline.h"

#include "api_tables.h"
#include "base/arithmetic.h"
#include "core/queue/state.h"
#include "core/queue/trace_file.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Queues are shown as threads, with numbers that no real thread has.
enum { FIRST_TRACK = 1 << 23 };

struct span {
  struct waiter waiter;
  struct list link;
  struct marker *marker, *awaited; // each with a reference; the second may be NULL
  json_t *event;                   // all but its times
};

static pthread_mutex_t lock; // guards the file, the counters and every track
static struct trace_file file;
static uint64_t track_count, arrow_count;
static atomic_bool is_on;
static pid_t owner; // the process that opened the file

static double microseconds(uint64_t nanoseconds) { return (double)nanoseconds / 1e3; }

// Caller holds the lock, here and down to `write_span`.
static void write_event(json_t *event) {
  json_object_set_new(event, "pid", json_integer(owner));
  if (!trace_file_add(&file, event))
    is_on = false;
  json_decref(event);
}

static void name_track(json_int_t number, json_t *name) {
  write_event(json_pack("{ss ss sI s{so}}", "ph", "M", "name", "thread_name", "tid", number, "args",
                        "name", name));
}

static json_int_t track_of(struct queue *queue) {
  if (!queue->track.number) {
    struct device *device = queue->device;
    struct answer name = {.bytes = ""};
    device->plugin->device->query(device->driver_device, OL_DEVICE_INFO_NAME, &name);
    char label[sizeof name.buffer + 64];
    queue->track.number = ++track_count;
    snprintf(label, sizeof label, "Queue %lu%s: %s", track_count,
             queue->is_spare ? " (calls without a queue)" : "", (const char *)name.bytes);
    name_track(FIRST_TRACK + (json_int_t)track_count, json_text(label));
  }
  return FIRST_TRACK + (json_int_t)queue->track.number;
}

static void write_arrow_end(const char *phase, struct queue *queue, uint64_t time) {
  write_event(json_pack("{ss ss ss ss sI sI sf}", "ph", phase, "bp", "e", "cat", "wait", "name",
                        "wait", "id", (json_int_t)arrow_count, "tid", track_of(queue), "ts",
                        microseconds(time)));
}

static void write_span(struct span *span) {
  struct marker *marker = span->marker, *awaited = span->awaited;
  struct queue *queue = marker->queue;
  const struct timing *timing = marker->timing;
  // A failed command may have no times. Viewers drop slices of one track that partly overlap.
  uint64_t start = timing->started ? timing->started : timing->queued;
  start = larger(start, queue->track.end);
  queue->track.end = timing->ended > start ? timing->ended : start + 1;

  json_object_set_new(span->event, "tid", json_integer(track_of(queue)));
  json_object_set_new(span->event, "ts", json_real(microseconds(start)));
  json_object_set_new(span->event, "dur", json_real(microseconds(queue->track.end - start)));
  if (marker->error)
    json_object_set_new(json_object_get(span->event, "args"), "error",
                        json_text(marker->error->Details));
  write_event(span->event);

  if (awaited && marker_poll(awaited) == STAGE_DONE && !awaited->error) {
    // Viewers attach an arrow to the slice that contains its time, so start just inside that slice.
    uint64_t from = awaited->timing->ended - (awaited->timing->ended > awaited->timing->started);
    arrow_count++;
    write_arrow_end("s", awaited->queue, smaller(from, start));
    write_arrow_end("f", queue, start);
  }
}

void timeline_collect(struct queue *queue) {
  pthread_mutex_lock(&lock);
  FOR_LIST (node, &queue->track.spans) {
    struct span *span = CONTAINER_OF(node, struct span, link);
    if (marker_poll(span->marker) != STAGE_DONE)
      break;
    list_remove(node);
    write_span(span);
  }
  pthread_mutex_unlock(&lock);
}

static void on_done(struct task *task) {
  struct span *span = CONTAINER_OF(task, struct span, waiter.task);
  // A queue runs in order, so this writes all up to this span.
  timeline_collect(span->marker->queue);
  pthread_mutex_lock(&lock);
  if (!list_empty(&span->link)) { // only after a GPU fault, which ends markers in any order
    list_remove(&span->link);
    write_span(span);
  }
  pthread_mutex_unlock(&lock);
  marker_release(span->awaited);
  marker_release(span->marker);
  free(span);
}

static json_t *location_arguments(const struct call *call) {
  json_t *arguments = json_object();
  const ol_code_location_t *location = call ? call->location : NULL;
  if (location && location->FunctionName)
    json_object_set_new(arguments, "function", json_text(location->FunctionName));
  if (location && location->SourceFile) {
    json_object_set_new(arguments, "file", json_text(location->SourceFile));
    json_object_set_new(arguments, "line", json_integer(location->LineNumber));
  }
  return arguments;
}

static json_t *describe(const struct work *work) {
  static const char *const names[OL_COMMAND_LAST] = {
      [OL_COMMAND_KERNEL_LAUNCH] = "kernel",
      [OL_COMMAND_EVENTS_WAIT] = "wait",
      [OL_COMMAND_USM_FILL] = "fill",
      [OL_COMMAND_USM_MEMCPY] = "copy",
      [OL_COMMAND_USM_FILL_2D] = "fill",
      [OL_COMMAND_USM_MEMCPY_2D] = "copy",
      [OL_COMMAND_USM_PREFETCH] = "prefetch",
      [OL_COMMAND_USM_ADVISE] = "advise",
      [OL_COMMAND_HOST_FUNCTION] = "host function",
      [OL_COMMAND_NATIVE] = "native",
  };
  const struct command *command = &work->command;
  const char *name = names[work->type];
  json_t *arguments = location_arguments(current_call);
  if (work->type == OL_COMMAND_KERNEL_LAUNCH) {
    ol_dimensions_t count = command->launch.group_count, size = command->launch.group_size;
    name = work->kernel_name;
    json_object_set_new(arguments, "groups", json_pack("[iii]", count.x, count.y, count.z));
    json_object_set_new(arguments, "group size", json_pack("[iii]", size.x, size.y, size.z));
  } else if (work->kind == WORK_COMMAND || work->kind == WORK_TRANSFER) {
    const struct transfer *transfer = &command->transfer;
    size_t bytes = transfer->width * transfer->height;
    json_object_set_new(arguments, "bytes", json_integer((json_int_t)bytes));
    if (command->kind == COMMAND_COPY || command->kind == COMMAND_WRITE) {
      json_object_set_new(arguments, "from", json_string(transfer->source.owner ? "GPU" : "host"));
      json_object_set_new(arguments, "to", json_string(transfer->target.owner ? "GPU" : "host"));
    }
  }
  return json_pack("{ss ss so so}", "ph", "X", "cat", names[work->type], "name", json_text(name),
                   "args", arguments);
}

void timeline_add_command(const struct work *work, struct marker *marker) {
  // The program matters more than its trace, so a lack of memory only loses the command.
  struct span *span = tasks_prepare() ? NULL : malloc(sizeof *span);
  if (!span)
    return;
  *span = (struct span){.waiter = {{.run = on_done, .pool = TASKS_SERVICE}, STAGE_DONE},
                        .marker = marker_retain(marker),
                        .event = describe(work)};
  if (work->kind == WORK_WAIT && work->awaited->timing && work->awaited->position)
    span->awaited = marker_retain(work->awaited);
  pthread_mutex_lock(&lock);
  list_append(&marker->queue->track.spans, &span->link);
  pthread_mutex_unlock(&lock);
  marker_add_waiter(marker, &span->waiter);
}

void timeline_add_call(const struct call *call, ol_result_t result) {
  static _Thread_local pid_t thread, process; // a fork changes both
  uint64_t end = now_ns();
  json_t *arguments = location_arguments(call);
  if (result)
    json_object_set_new(arguments, "error", json_text(result->Details));
  pthread_mutex_lock(&lock);
  if (process != owner) {
    char name[32] = "";
    process = owner;
    thread = gettid();
    pthread_getname_np(pthread_self(), name, sizeof name);
    name_track(thread, json_text(name));
  }
  write_event(json_pack("{ss ss ss si sf sf so}", "ph", "X", "cat", "call", "name",
                        call->function->name, "tid", thread, "ts", microseconds(call->start), "dur",
                        microseconds(end - call->start), "args", arguments));
  pthread_mutex_unlock(&lock);
}

bool timeline_is_on(void) { return is_on; }

// Also at exit. The child of a fork leaves its parent's file alone.
__attribute__((destructor)) void timeline_flush(void) {
  if (!is_on || owner != getpid())
    return;
  pthread_mutex_lock(&lock);
  is_on = trace_file_flush(&file);
  pthread_mutex_unlock(&lock);
}

void timeline_start(void) {
  const char *path = secure_getenv("OFFRAMP_PROFILE");
  if (owner == getpid())
    return;
  is_on = false;
  if (!path || !*path || (owner && !strstr(path, "%p")))
    return;
  owner = getpid();
  is_on = trace_file_open(&file, path);
}
