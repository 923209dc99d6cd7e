#include "core/queue/writes.h"

#include "base/arithmetic.h"
#include "core/queue/state.h"

#include <stdlib.h>

// A query looks at every strided write, so past this many a write is logged row by row instead.
enum { MAX_STRIDED = 64 };

struct write {
  union {
    struct range range; // of one in `ranges`
    struct rows rows;   // of one in `strided`
  };
  struct list link;
  uint64_t position;
};

// Relaxed: if a copy must see this store, the application orders it after this call.
static void set(_Atomic uint64_t *last, uint64_t position) {
  atomic_store_explicit(last, position, memory_order_relaxed);
}

// Caller holds log->lock, here and down to `is_logged`.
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

static struct write *write_of(struct list *link) { return CONTAINER_OF(link, struct write, link); }

static void drop_up_to(struct write_log *log, uint64_t position) {
  FOR_LIST (node, &log->by_age) {
    if (write_of(node)->position > position)
      break;
    drop(log, write_of(node));
  }
  FOR_LIST (node, &log->strided) {
    if (write_of(node)->position > position)
      break;
    list_remove(node);
    log->strided_count--;
    free(write_of(node));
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

// The entry for a strided write, taken off its list; or a new one, or NULL.
static struct write *take_strided(struct write_log *log, struct rows rows) {
  FOR_LIST (node, &log->strided) {
    if (rows_equal(write_of(node)->rows, rows)) {
      list_remove(node);
      return write_of(node);
    }
  }
  struct write *write = log->strided_count < MAX_STRIDED ? malloc(sizeof *write) : NULL;
  log->strided_count += write != NULL;
  return write;
}

// Returns false if memory has run out.
static bool record_rows(struct write_log *log, struct rows rows, uint64_t position) {
  struct write *strided = rows.height > 1 ? take_strided(log, rows) : NULL;
  if (strided) {
    *strided = (struct write){.rows = rows, .position = position};
    list_append(&log->strided, &strided->link);
    return true;
  }
  for (size_t row = 0; row < rows.height; row++) {
    if (!record(log, rows_at(rows, row), position))
      return false;
  }
  return true;
}

static bool is_logged(struct write_log *log, struct rows rows) {
  FOR_LIST (node, &log->strided) {
    if (rows_overlap(write_of(node)->rows, rows))
      return true;
  }
  bool is_near = overlapping(log, rows_span(rows));
  for (size_t row = 0; is_near && row < rows.height; row++) {
    if (overlapping(log, rows_at(rows, row)))
      return true;
  }
  return false;
}

// Not inlined, so that a launch, which never comes here, has no registers to save.
__attribute__((noinline)) static ol_result_t
note_named(struct queue *queue, const struct work *work, uint64_t position) {
  struct write_log *log = &queue->writes;
  const struct transfer *transfer = &work->command.transfer;
  struct rows rows = {work->writes.begin, transfer->width, transfer->height,
                      transfer->target.pitch};
  pthread_mutex_lock(&log->lock);
  bool is_recorded = record_rows(log, rows, position);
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

static bool note_ending(struct queue *queue, void *argument) {
  const struct ending *ending = argument;
  pthread_mutex_lock(&queue->lock);
  uint64_t kernel = holds_last_user(queue, ending->registration, ending->platform);
  uint64_t wait = queue->writes.awaited_stamp > ending->registration->birth ? queue->last_wait : 0;
  note_pin_user(queue, larger(kernel, wait), ending->end);
  pthread_mutex_unlock(&queue->lock);
  return false;
}

// olWaitEvents takes this for reading, and olMemUnregister for writing.
static pthread_rwlock_t ending_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void queues_note_ended_registration(const struct resource *registration,
                                    const struct platform *platform, uint64_t end) {
  pthread_rwlock_wrlock(&ending_lock);
  busy_visit(note_ending, &(struct ending){registration, platform, end});
  pthread_rwlock_unlock(&ending_lock);
}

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

static void note_wait(struct queue *queue, const struct work *wait, uint64_t position) {
  const struct marker *awaited = wait->awaited;
  if (awaited->queue == queue || marker_is_done(awaited))
    return;
  queue->writes.awaited_stamp = larger(queue->writes.awaited_stamp, wait->kernel_stamp);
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
    return queue->is_spare ? OL_SUCCESS : note_named(queue, work, position);
  if (work->kind == WORK_WAIT)
    note_wait(queue, work, position);
  return OL_SUCCESS;
}

static bool has_named_write(struct queue *queue, void *argument) {
  struct write_log *log = &queue->writes;
  if (queue->completed >= log->last_named)
    return false;
  pthread_mutex_lock(&log->lock);
  drop_up_to(log, queue->completed);
  bool has_one = is_logged(log, *(const struct rows *)argument);
  pthread_mutex_unlock(&log->lock);
  return has_one;
}

static bool may_write_by_pin(const struct queue *queue) {
  return queue->completed < larger(queue->last_kernel, queue->last_wait) || queue->is_exposed;
}

bool queue_may_write(struct queue *queue, struct rows rows, bool is_pinned) {
  uint64_t completed = queue->completed;
  // After a wait, this checks the named writes of every queue, not only the awaited one. It errs
  // only if some unrelated queue writes the source, and then the application has a race anyway.
  bool is_possible =
      completed < queue->writes.last_unbounded || (is_pinned && may_write_by_pin(queue)) ||
      (completed < queue->writes.last_writing_wait ? busy_visit(has_named_write, &rows)
                                                   : has_named_write(queue, &rows));
  return is_possible && !queue_poll(queue);
}

void writes_init(struct write_log *log) {
  list_init(&log->by_age);
  list_init(&log->strided);
}

void writes_destroy(struct write_log *log) { drop_up_to(log, UINT64_MAX); }
