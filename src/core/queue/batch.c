#include "core/queue/batch.h"

#include "base/arithmetic.h"
#include "core/queue/state.h"

#include <stdlib.h>

enum {
  // A burst ends when no launch has come for this long. The application then spends more time
  // between its launches than the driver does in them, and keeping the poller awake would gain
  // little.
  BURST_GAP_NS = 3000,
  // How long a launch may stay during a burst. The enqueuing thread tries to flush before then, at
  // a multiple of BATCH_STEP: batches that the poller cuts have any length, and so seldom repeat.
  BATCH_WAIT_NS = 16000,
  // The poller watches this long after a burst, which covers a sync of small kernels before the
  // next.
  WATCH_LINGER_NS = SPIN_NS,
  // Waking the poller can cost the caller 20 us, which this many launches in a batch make up for.
  LAUNCHES_PER_WATCH = 16,
  // The poller is woken once a burst has LAUNCHES_PER_WATCH launches. A watch that serves fewer
  // than LAUNCHES_PER_WATCH, as happens on a busy machine, is futile. Each futile watch in a row
  // doubles the threshold for waking, at most this many times.
  MAX_FUTILE_WATCHES = 10,
};

struct batch_store {
  struct command commands[BATCH_LAUNCHES];
  char arguments[8 * BATCH_ARGUMENT_BYTES];
};

// Relaxed: these only tell the poller when to take the lock.
static void set_time(_Atomic uint64_t *time, uint64_t value) {
  atomic_store_explicit(time, value, memory_order_relaxed);
}

void batch_flush(struct queue *queue) {
  struct batch *batch = &queue->batch;
  if (!batch->count)
    return;
  const struct command *commands = batch->store->commands;
  size_t taken;
  ol_result_t refusal = queue->ops->submit_batch(queue->stream, commands, batch->count, &taken);
  if (refusal)
    failure_open(queue, commands[taken].position, refusal);
  batch->count = 0;
  batch->argument_bytes = 0;
  set_time(&batch->deadline, 0);
}

void batch_turn_off(struct queue *queue) {
  batch_flush(queue);
  queue->batch.is_on = false;
}

//===-- Watching ----------------------------------------------------------------------------===//

// When the poller next has something to do.
static uint64_t find_due(const struct batch *batch) {
  uint64_t deadline = batch->deadline, last_launch = batch->last_launch;
  return deadline ? smaller(deadline, last_launch + BURST_GAP_NS) : last_launch + WATCH_LINGER_NS;
}

static void end_watch(struct batch *batch) {
  batch->watch = WATCH_NONE;
  batch->streak = 0;
  if (batch->served >= LAUNCHES_PER_WATCH)
    batch->futile_watches = 0;
  else if (batch->futile_watches < MAX_FUTILE_WATCHES)
    batch->futile_watches++;
}

static bool on_poll(struct poll *poll, uint64_t round) {
  (void)round;
  struct queue *queue = CONTAINER_OF(poll, struct queue, batch.poll);
  struct batch *batch = &queue->batch;
  uint64_t now = now_ns();
  if (batch->watch == WATCH_ASKED)
    batch->watch = WATCH_ON;
  if (now < find_due(batch) || pthread_mutex_trylock(&queue->lock) != 0)
    return false;
  bool is_due = now >= find_due(batch), is_over = is_due && !batch->count;
  if (is_over)
    end_watch(batch);
  else if (is_due)
    batch_flush(queue);
  pthread_mutex_unlock(&queue->lock);
  if (is_over)
    queue_release_later(queue);
  return is_over;
}

static void ask_for_watch(struct queue *queue) {
  struct batch *batch = &queue->batch;
  if (tasks_prepare())
    return;
  batch->watch = WATCH_ASKED;
  batch->served = 0;
  batch->poll = (struct poll){.check = on_poll, .is_urgent = true};
  object_retain(queue);
  poller_add(&batch->poll);
}

// Whether the launch follows another closely, with no sync between them, and the poller is
// watching.
static bool is_in_burst(struct queue *queue, const struct command *launch) {
  struct batch *batch = &queue->batch;
  if (queue->completed == launch->position - 1 || launch->is_awaited)
    return false;
  if (now_ns() - batch->last_launch > BURST_GAP_NS) {
    batch->streak = 0;
    return false;
  }
  if (batch->watch == WATCH_NONE && ++batch->streak >= (unsigned)LAUNCHES_PER_WATCH
                                                           << batch->futile_watches)
    ask_for_watch(queue);
  bool is_watched = batch->watch == WATCH_ON;
  batch->served += is_watched;
  return is_watched;
}

//===-- Collecting --------------------------------------------------------------------------===//

// Returns false if there is no memory for it.
static bool add(struct batch *batch, const struct command *launch) {
  if (!batch->store && !(batch->store = malloc(sizeof *batch->store)))
    return false;
  if (!batch->count)
    set_time(&batch->deadline, now_ns() + BATCH_WAIT_NS);
  struct command *kept = &batch->store->commands[batch->count++];
  *kept = *launch;
  if (launch->data_size)
    kept->data =
        memcpy(batch->store->arguments + batch->argument_bytes, launch->data, launch->data_size);
  batch->argument_bytes += launch->data_size;
  return true;
}

static bool is_full(const struct batch *batch) {
  return batch->count == BATCH_LAUNCHES ||
         batch->argument_bytes > sizeof batch->store->arguments - BATCH_ARGUMENT_BYTES;
}

// Whether it has a round number of launches, and at their pace would not get to the next in time.
static bool is_ripe(const struct batch *batch) {
  if (batch->count % BATCH_STEP)
    return false;
  uint64_t waited = now_ns() - (batch->deadline - BATCH_WAIT_NS);
  return waited * (batch->count + BATCH_STEP) > (uint64_t)BATCH_WAIT_NS * batch->count;
}

ol_result_t batch_issue(struct queue *queue, const struct work *work) {
  struct batch *batch = &queue->batch;
  const struct command *launch = &work->command;
  bool may_stay = !work->ends_batch && (work->is_followed || is_in_burst(queue, launch));
  ol_result_t refusal = OL_SUCCESS;
  if ((!may_stay && !batch->count) || !add(batch, launch))
    refusal = queue->ops->submit_batch(queue->stream, launch, 1, &(size_t){0});
  else if (!may_stay || is_full(batch) || (!work->is_followed && is_ripe(batch)))
    batch_flush(queue);
  if (!work->is_followed)
    set_time(&batch->last_launch, now_ns());
  return refusal;
}
