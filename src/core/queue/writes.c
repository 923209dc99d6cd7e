#include "core/queue/writes.h"

#include "base/arithmetic.h"
#include "core/queue/state.h"

#include <stdlib.h>

struct write {
  struct range range;
  struct list link;
  uint64_t position;
};

// Relaxed: if a copy must see this store, the application orders it after this call.
static void set(_Atomic uint64_t *last, uint64_t position) {
  atomic_store_explicit(last, position, memory_order_relaxed);
}

// Caller holds log->lock, here and down to `record`.
static struct write *overlapping(const struct write_log *log, struct range range) {
  struct range *found = range_map_overlapping(&log->ranges, range);
  return found ? CONTAINER_OF(found, struct write, range) : NULL;
}

static bool add(struct write_log *log, struct range range, uint64_t position, struct list *before) {
  struct write *write = malloc(sizeof *write);
  if (write)
    *write = (struct write){.range = range, .position = position};
  if (!write || !range_map_insert(&log->ranges, &write->range)) {
    free(write);
    return false;
  }
  list_append(before, &write->link);
  return true;
}

static void drop(struct write_log *log, struct write *write) {
  range_map_remove(&log->ranges, &write->range);
  list_remove(&write->link);
  free(write);
}

static void drop_up_to(struct write_log *log, uint64_t position) {
  FOR_LIST (node, &log->by_age) {
    struct write *write = CONTAINER_OF(node, struct write, link);
    if (write->position > position)
      break;
    drop(log, write);
  }
}

// Older writes keep what lies outside `range`. Returns false if memory has run out.
static bool record(struct write_log *log, struct range range, uint64_t position) {
  for (struct write *old; (old = overlapping(log, range));) {
    struct range left = {old->range.begin, range.begin}, right = {range.end, old->range.end};
    if (left.begin == left.end && right.begin == right.end) { // as in most loops
      old->position = position;
      list_remove(&old->link);
      list_append(&log->by_age, &old->link);
      return true;
    }
    bool has_left = left.begin < left.end, has_right = right.begin < right.end;
    if (has_left || has_right)
      old->range = has_left ? left : right;
    else
      drop(log, old);
    if (has_left && has_right && !add(log, right, old->position, &old->link))
      return false;
  }
  return add(log, range, position, &log->by_age);
}

// Not inlined, so that a launch, which never comes here, has no registers to save.
__attribute__((noinline)) static ol_result_t note_named(struct queue *queue, struct range range,
                                                        uint64_t position) {
  struct write_log *log = &queue->writes;
  pthread_mutex_lock(&log->lock);
  bool is_recorded = record(log, range, position);
  drop_up_to(log, queue->completed);
  pthread_mutex_unlock(&log->lock);
  if (is_recorded) {
    set(&log->last_named, position);
    return OL_SUCCESS;
  }
  if (log->last_unbounded < log->last_named) // a part of an older range may be lost
    set(&log->last_unbounded, log->last_named);
  return out_of_memory();
}

uint64_t queue_oldest_ended_registration(const struct queue *queue) {
  return queue->completed < queue->writes.last_pin_user ? queue->writes.oldest_ended_registration
                                                        : 0;
}

// The commands up to `position` may write through the ended registration numbered `end`. Caller
// holds the queue's lock.
static void note_pin_user(struct queue *queue, uint64_t position, uint64_t end) {
  struct write_log *log = &queue->writes;
  if (position <= queue->completed)
    return;
  uint64_t first = queue_oldest_ended_registration(queue);
  log->oldest_ended_registration = first ? smaller(first, end) : end;
  log->last_pin_user = larger(log->last_pin_user, position);
}

struct ending {
  const struct resource *registration;
  const struct platform *platform;
  uint64_t end;
};

// Any earlier wait may be for a kernel that uses the registration.
static bool note_ending(struct queue *queue, void *argument) {
  const struct ending *ending = argument;
  pthread_mutex_lock(&queue->lock);
  uint64_t kernel = holds_last_user(queue, ending->registration, ending->platform);
  note_pin_user(queue, larger(kernel, queue->last_wait), ending->end);
  pthread_mutex_unlock(&queue->lock);
  return false;
}

void queues_note_ended_registration(const struct resource *registration,
                                    const struct platform *platform, uint64_t end) {
  if (!platform_is_host(platform))
    busy_visit(note_ending, &(struct ending){registration, platform, end});
}

// olWaitEvents takes this for reading, and olMemUnregister for writing.
static pthread_rwlock_t ending_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void queues_hold_off_waits(void) { pthread_rwlock_wrlock(&ending_lock); }
void queues_allow_waits(void) { pthread_rwlock_unlock(&ending_lock); }

ol_result_t writes_enqueue_wait(struct queue *queue, struct work *wait) {
  pthread_rwlock_rdlock(&ending_lock);
  ol_result_t result = queue_enqueue(queue, wait);
  pthread_rwlock_unlock(&ending_lock);
  return result;
}

// Whether a copy or fill ahead of `awaited` may yet write host memory. Once the marker is on a
// GPU's stream, only copies and fills through pins can. The log of the marker's queue shows those.
// An imported event has no queue, and `may_write_by_pin` covers it.
static bool may_bring_named_writes(const struct marker *awaited) {
  const struct queue *queue = awaited->queue;
  return !marker_is_issued(awaited) || device_is_host(awaited->device) ||
         (queue &&
          queue->completed < larger(queue->writes.last_named, queue->writes.last_writing_wait));
}

static void note_wait(struct queue *queue, const struct marker *awaited, uint64_t position) {
  if (awaited->queue == queue || marker_is_done(awaited))
    return;
  if (may_bring_named_writes(awaited))
    set(&queue->writes.last_writing_wait, position);
  uint64_t end = awaited->queue ? queue_oldest_ended_registration(awaited->queue) : 0;
  if (end)
    note_pin_user(queue, position, end);
}

ol_result_t writes_note(struct queue *queue, const struct work *work, uint64_t position) {
  if (work->writes.end == UINTPTR_MAX)
    set(&queue->writes.last_unbounded, position);
  else if (work->kind != WORK_WAIT)
    return queue->is_spare ? OL_SUCCESS : note_named(queue, work->writes, position);
  if (work->kind == WORK_WAIT)
    note_wait(queue, work->awaited, position);
  return OL_SUCCESS;
}

static bool has_named_write(struct queue *queue, void *argument) {
  struct write_log *log = &queue->writes;
  if (queue->completed >= log->last_named)
    return false;
  pthread_mutex_lock(&log->lock);
  drop_up_to(log, queue->completed);
  bool has_one = overlapping(log, *(const struct range *)argument);
  pthread_mutex_unlock(&log->lock);
  return has_one;
}

static bool may_write_by_pin(const struct queue *queue) {
  return queue->completed < larger(queue->last_kernel, queue->last_wait) || queue->is_exposed;
}

bool queue_may_write(struct queue *queue, struct range range, bool is_pinned) {
  uint64_t completed = queue->completed;
  // After a wait, the named writes of every queue count. That is too many only if some unrelated
  // queue writes the source, and then the application has a race anyway.
  bool is_possible =
      completed < queue->writes.last_unbounded || (is_pinned && may_write_by_pin(queue)) ||
      (completed < queue->writes.last_writing_wait ? busy_visit(has_named_write, &range)
                                                   : has_named_write(queue, &range));
  return is_possible && !queue_poll(queue);
}

void writes_init(struct write_log *log) { list_init(&log->by_age); }
void writes_destroy(struct write_log *log) { drop_up_to(log, UINT64_MAX); }
