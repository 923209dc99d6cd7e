#include "core/queue/reclaim.h"

#include "core/queue/state.h"

#include <stdlib.h>

enum {
  // Freed bytes that may wait before the busy queues get markers. A loop that allocates 1 MiB,
  // launches and frees takes 7.8 us if none may wait. With 16 MiB, 64 MiB and 1 GiB it
  // takes 4.7, 4.7 and 5.2 us, and holds 32, 82 and 154 MiB. 64 MiB also suits larger blocks.
  FREE_BATCH_BYTES = 64 * MIB,
  // A queue that nobody asks about gets a marker once it has this many holds, about a full stream.
  UNWATCHED_HOLDS = 1024,
  // What one command can need, twice over, so that a loop of commands and syncs calls no malloc.
  SPARE_HOLDS = 2 * MAX_NAMED,
};

// A queue's commands up to `position` hold a named resource, or every block older than `stamp`.
struct hold {
  struct list in_queue;
  uint64_t position;
  uint64_t stamp;
  struct resource *named; // with a reference; NULL if the hold is opaque

  // Only an opaque hold uses these. Guarded by reclaim.lock.
  struct queue *queue;
  struct list by_age;
  struct resource *parked; // a heap with the youngest on top
  size_t parked_bytes;
};

static struct {
  // Odd while opaque commands are being stamped with it. A birth or a free then makes it even, and
  // the next such command odd again. So a loop of launches, or of allocations, only reads it.
  alignas(CACHE_LINE) _Atomic uint64_t clock;

  // Guards the rest; the atomics are also read without it. It is taken under a queue's lock.
  alignas(CACHE_LINE) pthread_mutex_t lock;
  struct list by_age; // opaque holds
  atomic_size_t opaque_count;
  struct list with_new_holds, watched; // queues with holds
  // The bytes of blocks that have had to wait since the last collection. A queue that could not be
  // watched adds 1, so that `reclaim_collect` tries again.
  atomic_size_t uncollected;
  struct resource *stranded; // there was no memory for their holds, so they last till shutdown
} reclaim = {.by_age = LIST_INITIALIZER(reclaim.by_age),
             .with_new_holds = LIST_INITIALIZER(reclaim.with_new_holds),
             .watched = LIST_INITIALIZER(reclaim.watched)};

// Returns a time that is later than every stamp so far, and earlier than any to come.
static uint64_t tick(void) {
  uint64_t now = reclaim.clock;
  if (now % 2)
    atomic_compare_exchange_strong(&reclaim.clock, &(uint64_t){now}, now + 1);
  return now + now % 2;
}

uint64_t reclaim_new_time(void) { return reclaim.clock += 2; }

void resource_init(struct resource *resource, const struct resource_class *class) {
  resource->class = class;
  resource->birth = tick();
  // Relaxed: the owner publishes the resource afterwards.
  atomic_store_explicit(&resource->is_retired, false, memory_order_relaxed);
  atomic_store_explicit(&resource->references, 1, memory_order_relaxed);
}

//===-- Parked blocks -----------------------------------------------------------------------===//

// Merges two skew heaps, in amortised logarithmic time.
static struct resource *merge(struct resource *a, struct resource *b) {
  struct resource *root = NULL, **slot = &root;
  while (a && b) {
    struct resource *top = a->birth >= b->birth ? a : b;
    b = top == a ? b : a;
    a = top->right;
    top->right = top->left;
    *slot = top;
    slot = &top->left;
  }
  *slot = a ? a : b;
  return root;
}

// Parks a heap of blocks on the hold at `link`, but drops those that are younger than it. Returns
// whether any became ready. The caller of this and of `end_opaque` holds reclaim.lock.
static bool park(struct resource *heap, size_t bytes, struct list *link) {
  struct hold *hold = link == &reclaim.by_age ? NULL : CONTAINER_OF(link, struct hold, by_age);
  bool is_any_ready = false;
  while (heap && (!hold || heap->birth > hold->stamp)) {
    struct resource *top = heap;
    heap = merge(top->left, top->right);
    bytes -= top->class->bytes;
    is_any_ready |= resource_drop(top);
  }
  if (heap) {
    hold->parked = merge(hold->parked, heap);
    hold->parked_bytes += bytes;
  }
  return is_any_ready;
}

static void end_opaque(struct hold *hold) {
  if (list_empty(&hold->by_age))
    return;
  park(hold->parked, hold->parked_bytes, hold->by_age.previous);
  hold->parked = NULL;
  hold->parked_bytes = 0;
  list_remove(&hold->by_age);
  reclaim.opaque_count--;
}

//===-- A queue's holds; the caller holds its lock ------------------------------------------===//

static struct hold *hold_of(struct list *link) { return CONTAINER_OF(link, struct hold, in_queue); }

static void drop_up_to(struct hold_log *log, uint64_t position) {
  FOR_LIST (node, &log->holds) {
    struct hold *hold = hold_of(node);
    if (hold->position > position)
      break;
    if (hold->named) {
      resource_drop(hold->named);
    } else {
      pthread_mutex_lock(&reclaim.lock);
      end_opaque(hold);
      pthread_mutex_unlock(&reclaim.lock);
    }
    if (log->current == hold)
      log->current = NULL;
    list_remove(node);
    log->count--;
    if (log->spare_count == SPARE_HOLDS) {
      free(hold);
    } else {
      list_prepend(&log->spares, node);
      log->spare_count++;
    }
  }
}

static bool reserve(struct hold_log *log, unsigned count) {
  for (struct hold *hold; log->spare_count < count; log->spare_count++) {
    if (!(hold = malloc(sizeof *hold)))
      return false;
    list_prepend(&log->spares, &hold->in_queue);
  }
  return true;
}

static void list_queue(struct hold_log *log, struct list *list) {
  log->has_new_holds = list == &reclaim.with_new_holds;
  pthread_mutex_lock(&reclaim.lock);
  list_remove(&log->link);
  list_append(list, &log->link);
  pthread_mutex_unlock(&reclaim.lock);
}

// The caller has reserved a spare hold.
static struct hold *add_hold(struct queue *queue, uint64_t position, struct resource *named) {
  struct hold_log *log = &queue->holds;
  struct hold *hold = hold_of(log->spares.next);
  list_remove(&hold->in_queue);
  log->spare_count--;
  *hold =
      (struct hold){.position = position, .stamp = reclaim.clock, .named = named, .queue = queue};

  struct list *before = log->holds.previous;
  while (before != &log->holds && hold_of(before)->position > position)
    before = before->previous;
  list_prepend(before, &hold->in_queue);
  log->count++;
  if (!log->has_new_holds)
    list_queue(log, &reclaim.with_new_holds);
  return hold;
}

// Drops the finished holds, and watches the first of the rest. A marker further on could be behind
// a command that blocks. The marker's waiter calls this again.
static void watch_first(struct queue *queue) {
  struct hold_log *log = &queue->holds;
  drop_up_to(log, queue->completed);
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a hold leaves the list before it is freed
  uint64_t position = log->count ? hold_of(log->holds.next)->position : UINT64_MAX;
  if (log->marker || position > log->watched_through)
    return;
  log->marker = tasks_prepare() ? NULL : queue_mark_early(queue, position);
  if (log->marker) {
    marker_add_waiter(log->marker, &log->waiter);
  } else { // the next collection tries again
    list_queue(log, &reclaim.with_new_holds);
    reclaim.uncollected++;
  }
}

static void on_marker_done(struct task *task) {
  struct queue *queue = CONTAINER_OF(task, struct queue, holds.waiter.task);
  pthread_mutex_lock(&queue->lock);
  struct marker *done = queue->holds.marker;
  queue->holds.marker = NULL;
  watch_first(queue);
  pthread_mutex_unlock(&queue->lock);
  resources_reclaim_ready();
  marker_release(done);
}

void holds_watch(struct queue *queue) {
  queue->holds.watched_through = queue->enqueued;
  queue->holds.current = NULL;
  watch_first(queue);
}

// Extends the current hold, if no block was born or freed since it began.
static bool extend(struct hold_log *log, uint64_t position) {
  struct hold *hold = log->current;
  if (!hold || hold->stamp != reclaim.clock)
    return false;
  hold->position = position;
  if (hold->in_queue.next != &log->holds) {
    list_remove(&hold->in_queue);
    list_append(&log->holds, &hold->in_queue);
  }
  return true;
}

// Not inlined, so that the common path, which only extends a hold, has no registers to save.
__attribute__((noinline)) static ol_result_t prepare_new(struct queue *queue, bool is_opaque,
                                                         uint64_t position) {
  struct hold_log *log = &queue->holds;
  drop_up_to(log, queue->completed);
  if (!reserve(log, is_opaque ? 1 : MAX_NAMED))
    return out_of_memory();
  if (is_opaque) {
    struct hold *hold = log->current = add_hold(queue, position, NULL);
    pthread_mutex_lock(&reclaim.lock);
    hold->stamp = atomic_fetch_or(&reclaim.clock, 1) | 1;
    list_append(&reclaim.by_age, &hold->by_age);
    reclaim.opaque_count++;
    pthread_mutex_unlock(&reclaim.lock);
  }
  return OL_SUCCESS;
}

ol_result_t holds_prepare(struct queue *queue, const struct work *work, uint64_t position) {
  bool is_opaque = work_is_opaque(work);
  if (is_opaque ? !extend(&queue->holds, position) : work->named && *work->named)
    TRY(prepare_new(queue, is_opaque, position));
  if (work_is_kernel(work))
    queue->last_kernel_stamp = queue->holds.current->stamp;
  return OL_SUCCESS;
}

void holds_cancel(struct queue *queue) {
  struct hold *current = queue->holds.current;
  if (current && current->position > queue->enqueued)
    current->position = queue->enqueued;
}

void holds_commit(struct queue *queue, const struct work *work) {
  struct hold_log *log = &queue->holds;
  for (struct resource *const *named = work->named; named && *named; named++)
    add_hold(queue, queue->enqueued, *named);
  if (log->count >= UNWATCHED_HOLDS && !log->marker)
    holds_watch(queue);
}

void holds_init(struct hold_log *log) {
  list_init(&log->holds);
  list_init(&log->spares);
  list_init(&log->link);
  log->waiter = (struct waiter){{.run = on_marker_done, .pool = TASKS_TEARDOWN}, STAGE_DONE};
}

void holds_destroy(struct queue *queue) {
  struct hold_log *log = &queue->holds;
  drop_up_to(log, UINT64_MAX);
  FOR_LIST (node, &log->spares)
    free(hold_of(node));
  pthread_mutex_lock(&reclaim.lock);
  list_remove(&log->link);
  pthread_mutex_unlock(&reclaim.lock);
}

//===-- Collecting --------------------------------------------------------------------------===//

// Polls and watches the queues that have new holds, or all that have any.
static void collect(bool includes_watched) {
  struct list queues = LIST_INITIALIZER(queues);
  pthread_mutex_lock(&reclaim.lock);
  reclaim.uncollected = 0;
  list_splice(&queues, &reclaim.with_new_holds);
  if (includes_watched)
    list_splice(&queues, &reclaim.watched);
  while (!list_empty(&queues)) {
    struct queue *queue = CONTAINER_OF(queues.next, struct queue, holds.link);
    list_remove(queues.next);
    if (!object_try_retain(queue))
      continue;
    pthread_mutex_unlock(&reclaim.lock);
    queue_poll_stream(queue);
    pthread_mutex_lock(&queue->lock);
    queue->holds.has_new_holds = false;
    holds_watch(queue);
    if (queue->holds.marker)
      list_queue(&queue->holds, &reclaim.watched);
    pthread_mutex_unlock(&queue->lock);
    object_release(queue);
    pthread_mutex_lock(&reclaim.lock);
  }
  pthread_mutex_unlock(&reclaim.lock);
  resources_reclaim_ready();
}

bool reclaim_collect(void) {
  bool has_news = reclaim.uncollected;
  if (has_news)
    collect(false);
  return has_news;
}

void reclaim_collect_all(void) { collect(true); }

//===-- Retiring ----------------------------------------------------------------------------===//

// Caller holds reclaim.lock, which comes after a queue's lock in the order of locks. So this only
// tries the queue's lock. If another thread has it, that thread may be extending the hold.
static bool end_if_finished(struct hold *hold) {
  if (pthread_mutex_trylock(&hold->queue->lock) != 0)
    return false;
  bool is_finished = hold->queue->completed >= hold->position;
  if (is_finished)
    end_opaque(hold);
  pthread_mutex_unlock(&hold->queue->lock);
  return is_finished;
}

void reclaim_block(struct resource *block, bool is_urgent) {
  if ((!reclaim.opaque_count || reclaim.clock == block->birth) && resource_reclaim_if_unused(block))
    return;
  size_t bytes = block->class->bytes;
  resource_note_retired(block);
  pthread_mutex_lock(&reclaim.lock);
  tick();
  while (!list_empty(&reclaim.by_age) &&
         end_if_finished(CONTAINER_OF(reclaim.by_age.previous, struct hold, by_age)))
    continue;
  block->left = block->right = NULL;
  // While a stream is exposed, reclaiming has to ask its driver. So even a block that no command
  // holds waits until FREE_BATCH_BYTES have been freed.
  bool is_exposed = resources_may_be_exposed();
  bool must_wait = !park(block, bytes, reclaim.by_age.previous) || is_exposed;
  bool is_due = must_wait && ((reclaim.uncollected += bytes) >= FREE_BATCH_BYTES || is_urgent);
  pthread_mutex_unlock(&reclaim.lock);
  if (is_due)
    collect(false);
  else if (!is_exposed)
    resources_reclaim_ready();
}

// A program or a registration that is being retired.
struct retirement {
  struct resource *resource;
  const struct platform *platform; // whose kernels hold it; NULL if all work does
  bool is_stranded;
};

uint64_t holds_last_user(const struct queue *queue, const struct resource *registration,
                         const struct platform *platform) {
  bool may_use =
      queue->device->platform == platform && queue->last_kernel_stamp > registration->birth;
  return may_use ? queue->last_kernel : 0;
}

static bool hold_on_queue(struct queue *queue, void *argument) {
  struct retirement *retirement = argument;
  struct resource *resource = retirement->resource;
  pthread_mutex_lock(&queue->lock);
  uint64_t position = retirement->platform ? holds_last_user(queue, resource, retirement->platform)
                                           : queue->enqueued;
  if (position > queue->completed) {
    retirement->is_stranded = !reserve(&queue->holds, 1);
    if (!retirement->is_stranded) {
      resource->references++;
      add_hold(queue, position, resource);
    }
  }
  pthread_mutex_unlock(&queue->lock);
  return retirement->is_stranded;
}

static void retire_behind_queues(struct retirement retirement) {
  struct resource *resource = retirement.resource;
  bool is_stranded = busy_visit(hold_on_queue, &retirement);
  if (!is_stranded && resource_reclaim_if_unused(resource))
    return;
  resource_note_retired(resource);
  if (is_stranded) {
    pthread_mutex_lock(&reclaim.lock);
    resource->left = reclaim.stranded;
    reclaim.stranded = resource;
    pthread_mutex_unlock(&reclaim.lock);
  } else {
    resource_drop(resource);
  }
  collect(false);
}

void reclaim_program(struct resource *program) {
  retire_behind_queues((struct retirement){.resource = program});
}

void reclaim_registration(struct resource *registration, const struct platform *platform) {
  retire_behind_queues((struct retirement){registration, platform, false});
}

void reclaim_finish(void) {
  pthread_mutex_lock(&reclaim.lock);
  struct resource *stranded = reclaim.stranded;
  reclaim.stranded = NULL;
  pthread_mutex_unlock(&reclaim.lock);
  for (struct resource *next; stranded; stranded = next) {
    next = stranded->left;
    resource_drop(stranded);
  }
  collect(true);
}

//===-- When memory runs out ----------------------------------------------------------------===//

// Adds up the retired bytes of the queue's holds that end by position `limit` and are older than
// `stamp`. Also gives the position of the last such hold. Caller holds the queue's lock.
static size_t count_held(const struct queue *queue, uint64_t limit, uint64_t stamp,
                         uint64_t *out_position) {
  size_t total = 0;
  pthread_mutex_lock(&reclaim.lock);
  FOR_LIST (node, &queue->holds.holds) {
    const struct hold *hold = hold_of(node);
    size_t bytes =
        hold->named && hold->named->is_retired ? hold->named->class->bytes : hold->parked_bytes;
    if (bytes && hold->position <= limit && hold->stamp < stamp) {
      total += bytes;
      *out_position = hold->position;
    }
  }
  pthread_mutex_unlock(&reclaim.lock);
  return total;
}

struct shortage {
  uint64_t began; // later work is not waited for, so that the wait ends
  bool has_waited;
};

static bool await_holders(struct queue *queue, void *argument) {
  struct shortage *shortage = argument;
  uint64_t position = 0;
  pthread_mutex_lock(&queue->lock);
  bool holds = count_held(queue, queue_unaided_through(queue), shortage->began, &position);
  pthread_mutex_unlock(&queue->lock);
  if (holds)
    queue_await(queue, position);
  shortage->has_waited |= holds;
  return false;
}

void reclaim_wait(void) {
  struct shortage shortage = {.began = reclaim_new_time()};
  // A block that one queue lets go of may move on to an earlier hold of another.
  do {
    collect(true);
    shortage.has_waited = false;
    busy_visit(await_holders, &shortage);
  } while (shortage.has_waited);
  collect(true);
  resources_await_reclaiming();
}

struct culprit {
  size_t bytes;
  const void *handle;
  const char *backend;
};

static bool weigh(struct queue *queue, void *argument) {
  struct culprit *culprit = argument;
  pthread_mutex_lock(&queue->lock);
  size_t bytes = count_held(queue, UINT64_MAX, UINT64_MAX, &(uint64_t){0});
  pthread_mutex_unlock(&queue->lock);
  if (bytes > culprit->bytes)
    *culprit = (struct culprit){bytes, queue->object.handle, queue->device->plugin->name};
  return false;
}

ol_result_t reclaim_explain(ol_result_t error) {
  struct culprit culprit = {0};
  busy_visit(weigh, &culprit);
  if (!culprit.bytes)
    return error;
  return fail(error->Code,
              "%s; %zu freed bytes are held by commands that wait for the application, the most by "
              "those of %s queue %p",
              error->Details, resources_retired_bytes(), culprit.backend, culprit.handle);
}
