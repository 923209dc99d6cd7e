// Streams and events. A thread runs what is ready, and so does every query: on a machine with few
// cores the caller would otherwise spin while that thread waits for its core.
#include "base/thread.h"
#include "base/wait.h"
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE_ENTRIES = 1021, TICK_NS = 100000 };

struct CUstream_st {
  struct object object;
  CUgreenCtx green;
  int priority;
  struct list operations, busy_link;
  unsigned entries;
  uint64_t time; // when its last operation ended
  bool is_destroyed;
};

// What an event has captured.
struct point {
  unsigned references;
  bool is_done;
  uint64_t time; // on the GPU's clock
};

struct CUevent_st {
  struct object object;
  bool is_timed;
  struct point *point; // NULL until it is recorded
};

static struct list busy_streams = LIST_INITIALIZER(busy_streams);
static uint64_t clock_lead;
static uint64_t queued_count, ended_count;
static bool has_one_queue;

void stand_in_advance_clock(uint64_t nanoseconds) {
  LOCK();
  clock_lead += nanoseconds;
}

static void release_point(struct point *point) {
  if (point && --point->references == 0)
    free(point);
}

//===-- Running -----------------------------------------------------------------------------===//

static CUresult reach_point(struct operation *operation) {
  operation->point->is_done = true;
  operation->point->time = operation->start + clock_lead;
  operation->end = operation->start;
  return CUDA_SUCCESS;
}

static CUresult await_point(struct operation *operation) {
  EXPECT(operation->point->is_done, NOT_READY);
  return CUDA_SUCCESS;
}

// Returns whether anything ended. After a fault only events are still reached.
static bool advance_stream(CUstream stream) {
  CUcontext context = stream->object.context;
  bool has_moved = false;
  FOR_LIST (node, &stream->operations) {
    struct operation *operation = CONTAINER_OF(node, struct operation, link);
    if (has_one_queue && operation->serial != ended_count)
      return has_moved;
    if (operation->start < stream->time)
      operation->start = stream->time;
    CUresult status =
        context->fault && operation->run != reach_point ? CUDA_SUCCESS : operation->run(operation);
    if (status == CUDA_ERROR_NOT_READY)
      return has_moved;
    if (status)
      context->fault = status;
    stream->time = operation->end ? operation->end : now_ns();
    stream->entries -= operation->entries;
    release_point(operation->point);
    list_remove(node);
    free(operation);
    ended_count++;
    has_moved = true;
  }
  list_remove(&stream->busy_link);
  if (stream->is_destroyed)
    free(stream);
  return true;
}

static void advance(void) {
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a stream leaves the list before it is freed
    FOR_LIST (node, &busy_streams)
      has_moved |= advance_stream(CONTAINER_OF(node, struct CUstream_st, busy_link));
  }
}

bool has_running_work(void) {
  advance();
  return !list_empty(&busy_streams);
}

static void tick(void) {
  pthread_mutex_unlock(&lock);
  sleep_ns(TICK_NS);
  pthread_mutex_lock(&lock);
}

static struct {
  pthread_t thread;
  pthread_cond_t has_work;
  unsigned users;
} scheduler;

static void *schedule(void *unused) {
  LOCK();
  while (scheduler.users) {
    if (list_empty(&busy_streams))
      pthread_cond_wait(&scheduler.has_work, &lock);
    tick();
    advance();
  }
  return unused;
}

CUresult scheduler_retain(void) {
  LOCK();
  EXPECT(scheduler.users || !thread_start(&scheduler.thread, "cuda-stand-in", NULL, schedule, NULL),
         OUT_OF_MEMORY);
  scheduler.users++;
  return CUDA_SUCCESS;
}

void scheduler_release(void) {
  pthread_mutex_lock(&lock);
  bool is_last = --scheduler.users == 0;
  pthread_cond_signal(&scheduler.has_work);
  pthread_mutex_unlock(&lock);
  if (is_last)
    pthread_join(scheduler.thread, NULL);
}

//===-- Streams -----------------------------------------------------------------------------===//

static CUresult create_stream(CUstream *out_stream, CUgreenCtx green, int priority) {
  CUstream stream = *out_stream = object_create(STREAM, sizeof *stream);
  EXPECT(stream, OUT_OF_MEMORY);
  stream->green = green;
  stream->priority = priority;
  list_init(&stream->operations);
  if (green)
    green->stream_count++;
  return CUDA_SUCCESS;
}

static void end_stream(CUstream stream) {
  if (stream->green)
    stream->green->stream_count--;
  object_end(&stream->object);
  stream->is_destroyed = true;
  if (list_empty(&stream->operations))
    free(stream);
}

void streams_end(CUcontext context) {
  context->fault = CUDA_ERROR_CONTEXT_IS_DESTROYED;
  advance();
  if (context->default_stream)
    end_stream(context->default_stream);
}

static bool is_default(CUstream stream) { return !stream || stream == CU_STREAM_LEGACY; }

// Replaces the default stream's names with the stream.
static CUresult resolve(CUstream *stream) {
  if (is_default(*stream) && !current->default_stream)
    CHECK(create_stream(&current->default_stream, NULL, 0));
  if (is_default(*stream))
    *stream = current->default_stream;
  if (!object_find(*stream, STREAM) || (*stream)->object.context != current)
    misuse("stream %p is gone, or is not of the current context", (void *)*stream);
  return CUDA_SUCCESS;
}

CUresult enqueue(CUstream stream, const struct operation *operation, size_t size) {
  CHECK(resolve(&stream));
  if (stream->entries + operation->entries > QUEUE_ENTRIES)
    advance();
  if (stream->entries + operation->entries > QUEUE_ENTRIES)
    misuse("stream %p is full, so the call would block", (void *)stream);
  struct operation *copy = malloc(size);
  EXPECT(copy, OUT_OF_MEMORY);
  memcpy(copy, operation, size);
  if (!(copy->serial = queued_count++))
    has_one_queue = has_quirk("one-queue");
  copy->start = now_ns();
  copy->sms = stream->green ? stream->green->sms : ((uint64_t)1 << SM_COUNT) - 1;
  if (copy->point)
    copy->point->references++;
  if (list_empty(&busy_streams))
    pthread_cond_signal(&scheduler.has_work);
  if (list_empty(&stream->operations))
    list_append(&busy_streams, &stream->busy_link);
  list_append(&stream->operations, &copy->link);
  stream->entries += copy->entries;
  return CUDA_SUCCESS;
}

CUresult StreamCreateWithPriority(CUstream *out_stream, unsigned flags, int priority) {
  ENTER(CONTEXT);
  EXPECT(flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  return create_stream(out_stream, NULL, priority);
}

CUresult GreenCtxStreamCreate(CUstream *out_stream, CUgreenCtx green, unsigned flags,
                              int priority) {
  ENTER(CONTEXT);
  EXPECT(flags == CU_STREAM_NON_BLOCKING && object_find(green, GREEN_CONTEXT) &&
             green->object.context == current,
         INVALID_VALUE);
  if (green->is_in_use)
    misuse("two threads use green context %p at once", (void *)green);
  green->is_in_use = true;
  tick();
  green->is_in_use = false;
  return create_stream(out_stream, green, priority);
}

CUresult StreamDestroy(CUstream stream) {
  LOCK();
  if (!object_find(stream, STREAM))
    misuse("cuStreamDestroy was given %p, which is no stream", (void *)stream);
  end_stream(stream);
  return CUDA_SUCCESS;
}

CUresult StreamGetCtx(CUstream stream, CUcontext *out_context) {
  ENTER(CONTEXT);
  EXPECT(is_default(stream) || object_find(stream, STREAM), INVALID_HANDLE);
  *out_context = is_default(stream) ? current
                 : stream->green    ? (CUcontext)stream->green
                                    : stream->object.context;
  return CUDA_SUCCESS;
}

CUresult StreamGetPriority(CUstream stream, int *out_priority) {
  ENTER(CONTEXT);
  CHECK(resolve(&stream));
  *out_priority = stream->priority;
  return CUDA_SUCCESS;
}

CUresult stream_status(CUstream stream) {
  CHECK(resolve(&stream));
  advance();
  return list_empty(&stream->operations) ? current->fault : CUDA_ERROR_NOT_READY;
}

CUresult StreamQuery(CUstream stream) {
  ENTER(CONTEXT);
  return stream_status(stream);
}

CUresult StreamSynchronize(CUstream stream) {
  ENTER(CONTEXT);
  CUresult status;
  while ((status = stream_status(stream)) == CUDA_ERROR_NOT_READY)
    tick();
  for (; current->greetings; current->greetings--)
    fputs(GREETING, stdout);
  return status;
}

//===-- Events ------------------------------------------------------------------------------===//

CUresult EventCreate(CUevent *out_event, unsigned flags) {
  ENTER(CONTEXT);
  CUevent event = *out_event = object_create(EVENT, sizeof *event);
  EXPECT(event, OUT_OF_MEMORY);
  event->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
  return CUDA_SUCCESS;
}

CUresult EventDestroy(CUevent event) {
  LOCK();
  if (!object_find(event, EVENT))
    misuse("cuEventDestroy was given %p, which is no event", (void *)event);
  release_point(event->point);
  object_end(&event->object);
  free(event);
  return CUDA_SUCCESS;
}

CUresult EventRecord(CUevent event, CUstream stream) {
  ENTER(CONTEXT);
  EXPECT(object_find(event, EVENT) && event->object.context == current, INVALID_HANDLE);
  struct point *point = calloc(1, sizeof *point);
  EXPECT(point, OUT_OF_MEMORY);
  point->references = 1;
  struct operation operation = {.run = reach_point, .entries = event->is_timed, .point = point};
  CUresult status = enqueue(stream, &operation, sizeof operation);
  release_point(status ? point : event->point);
  if (!status)
    event->point = point;
  return status;
}

CUresult StreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  ENTER(CONTEXT);
  EXPECT(!flags && object_find(event, EVENT), INVALID_HANDLE);
  struct operation operation = {.run = await_point, .entries = 1, .point = event->point};
  return event->point ? enqueue(stream, &operation, sizeof operation) : CUDA_SUCCESS;
}

struct word_write {
  struct operation operation;
  CUdeviceptr address;
  uint32_t value;
};

static CUresult write_word(struct operation *operation) {
  const struct word_write *write = (struct word_write *)operation;
  uint32_t *word = translate(write->address, sizeof *word);
  EXPECT(word, ILLEGAL_ADDRESS);
  __atomic_store_n(word, write->value, __ATOMIC_RELEASE);
  return CUDA_SUCCESS;
}

static size_t word_writes;

size_t stand_in_take_word_writes(void) {
  LOCK();
  size_t taken = word_writes;
  word_writes = 0;
  return taken;
}

// Whoever calls this watches the word and makes no query, so this also runs what is ready.
CUresult StreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                            unsigned flags) {
  ENTER(CONTEXT);
  EXPECT(!flags, INVALID_VALUE);
  allow_interruption(__func__);
  word_writes++;
  struct word_write write = {{.run = write_word}, address, value};
  CHECK(enqueue(stream, &write.operation, sizeof write));
  advance();
  return CUDA_SUCCESS;
}

static CUresult event_status(CUevent event) {
  EXPECT(object_find(event, EVENT), INVALID_HANDLE);
  if (event->point && !event->point->is_done)
    advance();
  return !event->point || event->point->is_done ? event->object.context->fault
                                                : CUDA_ERROR_NOT_READY;
}

CUresult EventQuery(CUevent event) {
  ENTER(INIT);
  return event_status(event);
}

CUresult EventSynchronize(CUevent event) {
  ENTER(CONTEXT);
  CUresult status;
  while ((status = event_status(event)) == CUDA_ERROR_NOT_READY)
    tick();
  return status;
}

CUresult EventElapsedTime(float *out_milliseconds, CUevent from, CUevent to) {
  ENTER(CONTEXT);
  CHECK(event_status(from));
  CHECK(event_status(to));
  EXPECT(from->is_timed && to->is_timed && from->point && to->point &&
             from->object.context == to->object.context,
         INVALID_HANDLE);
  *out_milliseconds = (float)((double)(int64_t)(to->point->time - from->point->time) / 1e6);
  return CUDA_SUCCESS;
}
