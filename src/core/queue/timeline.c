#include "core/queue/timeline.h"

#include "api_tables.h"
#include "base/arithmetic.h"
#include "core/queue/state.h"
#include "core/queue/trace_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Queues are shown as threads, with numbers that no real thread has.
enum { FIRST_TRACK = 1 << 23 };

// A command, from when it is enqueued until it is written. Its texts follow it in memory.
struct span {
  struct waiter waiter;
  struct list link;
  struct marker *marker, *awaited; // each with a reference; the second may be NULL
  ol_command_t type;
  bool has_command;
  struct command command;      // without its data
  const char *kernel_name;     // or NULL
  ol_code_location_t location; // all 0 if the call gave none
};

static pthread_mutex_t lock; // guards the file, the counters and every track
static struct trace_file file;
static uint64_t track_count, arrow_count;
static atomic_bool is_on;
static pid_t owner; // the process that opened the file

//===-- Writing events; the caller holds the lock -------------------------------------------===//

#define PRINT(...) trace_file_print(&file, __VA_ARGS__)
// A time in nanoseconds, printed in microseconds.
#define TIME_FORMAT "%lu.%03lu"
#define TIME(nanoseconds) (nanoseconds) / 1000, (nanoseconds) % 1000

static bool begin_event(void) {
  if (trace_file_begin_event(&file))
    return true;
  is_on = false;
  return false;
}

static void name_track(uint64_t number, const char *name) {
  if (!begin_event())
    return;
  PRINT("{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%lu,\"args\":{\"name\":", owner,
        number);
  trace_file_text(&file, name);
  PRINT("}}");
}

// This may write an event, so it is called before another is begun.
static uint64_t track_of(struct queue *queue) {
  if (!queue->track.number) {
    struct device *device = queue->device;
    struct answer name = {.bytes = ""};
    device->plugin->device->query(device->driver_device, OL_DEVICE_INFO_NAME, &name);
    char label[sizeof name.buffer + 64];
    queue->track.number = ++track_count;
    snprintf(label, sizeof label, "Queue %lu%s: %s", track_count,
             queue->is_spare ? " (calls without a queue)" : "", (const char *)name.bytes);
    name_track(FIRST_TRACK + track_count, label);
  }
  return FIRST_TRACK + queue->track.number;
}

static void write_arrow_end(char phase, struct queue *queue, uint64_t time) {
  uint64_t track = track_of(queue);
  if (begin_event())
    PRINT("{\"ph\":\"%c\",\"bp\":\"e\",\"cat\":\"wait\",\"name\":\"wait\",\"id\":%lu,\"pid\":%d,"
          "\"tid\":%lu,\"ts\":" TIME_FORMAT "}",
          phase, arrow_count, owner, track, TIME(time));
}

// A slice is an event with a duration. This writes it up to its name, which the caller adds.
static bool begin_slice(const char *category, uint64_t track, uint64_t start, uint64_t end) {
  if (!begin_event())
    return false;
  PRINT("{\"ph\":\"X\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%lu,\"ts\":" TIME_FORMAT
        ",\"dur\":" TIME_FORMAT ",\"name\":",
        category, owner, track, TIME(start), TIME(end - start));
  return true;
}

// Starts one more of a slice's arguments.
static void write_key(const char *key) {
  PRINT("%s\"%s\":", file.buffer[file.used - 1] == '{' ? "" : ",", key);
}

static void write_text(const char *key, const char *text) {
  if (text) {
    write_key(key);
    trace_file_text(&file, text);
  }
}

// `location` may be NULL.
static void begin_arguments(const ol_code_location_t *location) {
  PRINT(",\"args\":{");
  if (location) {
    write_text("function", location->FunctionName);
    write_text("file", location->SourceFile);
  }
  if (location && location->SourceFile)
    PRINT(",\"line\":%u", location->LineNumber);
}

static void end_slice(ol_result_t error) {
  write_text("error", error ? error->Details : NULL);
  PRINT("}}");
}

static void write_command(const struct command *command) {
  const struct transfer *transfer = &command->transfer;
  if (command->kind == COMMAND_LAUNCH) {
    ol_dimensions_t count = command->launch.group_count, size = command->launch.group_size;
    write_key("groups");
    PRINT("[%u,%u,%u],\"group size\":[%u,%u,%u]", count.x, count.y, count.z, size.x, size.y,
          size.z);
    return;
  }
  write_key("bytes");
  PRINT("%zu", transfer->width * transfer->height);
  if (command->kind == COMMAND_COPY || command->kind == COMMAND_WRITE)
    PRINT(",\"from\":\"%s\",\"to\":\"%s\"", transfer->source.owner ? "GPU" : "host",
          transfer->target.owner ? "GPU" : "host");
}

static void write_span(struct span *span) {
  static const char *const categories[OL_COMMAND_LAST] = {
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
  struct marker *marker = span->marker, *awaited = span->awaited;
  struct queue *queue = marker->queue;
  const struct timing *timing = marker->timing;
  // A failed command may have no times. Viewers drop slices of one track that partly overlap.
  uint64_t start = timing->started ? timing->started : timing->queued;
  start = larger(start, queue->track.end);
  queue->track.end = timing->ended > start ? timing->ended : start + 1;

  const char *category = categories[span->type];
  if (!begin_slice(category, track_of(queue), start, queue->track.end))
    return;
  trace_file_text(&file, span->kernel_name ? span->kernel_name : category);
  begin_arguments(&span->location);
  if (span->has_command)
    write_command(&span->command);
  end_slice(marker->error);

  if (awaited && marker_poll(awaited) == STAGE_DONE && !awaited->error) {
    // Viewers attach an arrow to the slice that contains its time, so start just inside that slice.
    uint64_t from = awaited->timing->ended - (awaited->timing->ended > awaited->timing->started);
    arrow_count++;
    write_arrow_end('s', awaited->queue, smaller(from, start));
    write_arrow_end('f', queue, start);
  }
}

// Writes the queue's finished commands up to `position`, in order.
static void write_finished(struct queue *queue, uint64_t position) {
  FOR_LIST (node, &queue->track.spans) {
    struct span *span = CONTAINER_OF(node, struct span, link);
    if (span->marker->position > position || marker_poll(span->marker) != STAGE_DONE)
      break;
    list_remove(node);
    write_span(span);
  }
}

//===-- The interface -----------------------------------------------------------------------===//

void timeline_collect(struct queue *queue) {
  pthread_mutex_lock(&lock);
  write_finished(queue, UINT64_MAX);
  pthread_mutex_unlock(&lock);
}

static void on_done(struct task *task) {
  struct span *span = CONTAINER_OF(task, struct span, waiter.task);
  pthread_mutex_lock(&lock);
  // A queue runs in order, so this writes all up to this span.
  write_finished(span->marker->queue, span->marker->position);
  if (!list_empty(&span->link)) { // only after a GPU fault, which ends markers in any order
    list_remove(&span->link);
    write_span(span);
  }
  pthread_mutex_unlock(&lock);
  marker_release(span->awaited);
  marker_release(span->marker);
  free(span);
}

// Makes a span with its own copies of the texts, which last only as long as the call.
static struct span *describe(const struct work *work) {
  struct span head = {.waiter = {{.run = on_done, .pool = TASKS_SERVICE}, STAGE_DONE},
                      .type = work->type,
                      .has_command = work->kind == WORK_COMMAND || work->kind == WORK_TRANSFER,
                      .command = work->command};
  if (work->type == OL_COMMAND_KERNEL_LAUNCH)
    head.kernel_name = work->kernel_name;
  if (current_call && current_call->location)
    head.location = *current_call->location;
  const char **texts[] = {&head.kernel_name, &head.location.FunctionName,
                          &head.location.SourceFile};
  size_t lengths[COUNT_OF(texts)], size = sizeof head;
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    lengths[i] = *texts[i] ? strnlen(*texts[i], TRACE_MAX_TEXT) : 0;
    size += lengths[i] + 1;
  }
  struct span *span = calloc(1, size);
  if (!span)
    return NULL;
  char *copy = (char *)(span + 1);
  for (size_t i = 0; i < COUNT_OF(texts); copy += lengths[i++] + 1) {
    if (*texts[i])
      *texts[i] = memcpy(copy, *texts[i], lengths[i]);
  }
  *span = head;
  return span;
}

void timeline_add_command(const struct work *work, struct marker *marker) {
  // The program matters more than its trace, so a lack of memory only loses the command.
  struct span *span = work->type == OL_COMMAND_MARKER || tasks_prepare() ? NULL : describe(work);
  if (!span)
    return;
  span->marker = marker_retain(marker);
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
  pthread_mutex_lock(&lock);
  if (process != owner) {
    char name[32] = "";
    process = owner;
    thread = gettid();
    pthread_getname_np(pthread_self(), name, sizeof name);
    name_track((uint64_t)thread, name);
  }
  if (begin_slice("call", (uint64_t)thread, call->start, end)) {
    PRINT("\"%s\"", call->function->name);
    begin_arguments(call->location);
    end_slice(result);
  }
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
