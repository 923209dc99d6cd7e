#include "core/queue/batch.h"

#include "base/arithmetic.h"
#include "core/queue/state.h"

#include <stdlib.h>

enum {
  // A burst ends when no command has come for this long. The application then spends more time
  // between its launches than the driver does in them, and keeping the poller awake would gain
  // little.
  BURST_GAP_NS = 3000,
  // How long a command may stay during a burst. The enqueuing thread tries to flush before then, at
  // a round length: batches that the poller cuts have any length, and so seldom repeat.
  // With the flush itself, which takes up to 11 us on an H100, a command is at most 20 us late.
  BATCH_WAIT_NS = 8000,
  // The device may be idle until it gets a burst's first batch, and flushing takes longer the more
  // there is. That batch's first launch on an H200, 40: 16 to 20 us.
  FIRST_BATCH_COMMANDS = 2 * BATCH_STEP,
  // The poller keeps watching this long after a burst, so that the watch lasts through a sync of
  // small kernels and into the next burst.
  WATCH_LINGER_NS = SPIN_NS,
  // Waking the poller can cost the caller 20 us, which this many launches in a batch make up for.
  LAUNCHES_PER_WATCH = 16,
  // The poller is woken once a burst has LAUNCHES_PER_WATCH launches. A watch that serves fewer
  // than LAUNCHES_PER_WATCH, as happens on a busy machine, is futile. Each futile watch in a row
  // doubles the threshold for waking, at most this many times.
  MAX_FUTILE_WATCHES = 10,
};

struct batch_store {
  struct command commands[BATCH_COMMANDS];
  char data[8 * BATCH_DATA_BYTES];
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
  set_time(&batch->deadline, 0);
  size_t taken;
  ol_result_t refusal = queue->ops->submit_batch(queue->stream, commands, batch->count, &taken);
  if (refusal)
    failure_open(queue, commands[taken].position, refusal);
  batch->count = 0;
  batch->data_bytes = 0;
  batch->is_flush_promised = batch->is_first = false;
}

void batch_turn_off(struct queue *queue) {
  batch_flush(queue);
  queue->batch.mode = BATCHING_NONE;
}

//===-- Watching ----------------------------------------------------------------------------===//

// When the poller next has something to do.
static uint64_t find_due(const struct batch *batch) {
  uint64_t deadline = batch->deadline, burst_time = batch->burst_time;
  return deadline ? smaller(deadline, burst_time + BURST_GAP_NS) : burst_time + WATCH_LINGER_NS;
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
  // Each look takes the batch from the cache of the enqueuing thread. A command that comes after
  // this look is not due for BURST_GAP_NS.
  poll->due = smaller(find_due(batch), now + BURST_GAP_NS);
  if (now < poll->due || pthread_mutex_trylock(&queue->lock) != 0)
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

// Whether the application's command closely follows the last, with no sync between them. Copies and
// fills keep a burst going only for a few commands after its last launch.
static bool is_in_burst(struct queue *queue, const struct command *command, uint64_t *out_now) {
  struct batch *batch = &queue->batch;
  if (queue->completed == command->position - 1 || command->is_awaited ||
      (command->kind != COMMAND_LAUNCH && command->position - queue->last_kernel > BATCH_STEP))
    return false;
  *out_now = now_ns();
  bool is_close = *out_now - batch->burst_time <= BURST_GAP_NS;
  if (!is_close)
    batch->streak = 0;
  return is_close;
}

void batch_note_transfer(struct queue *queue) {
  struct batch *batch = &queue->batch;
  if ((batch->streak || batch->watch) && queue->enqueued - queue->last_kernel <= BATCH_STEP)
    set_time(&batch->burst_time, now_ns());
}

// Counts a launch of a burst, and wakes the poller once the burst is long enough to pay for that.
static void count_launch(struct queue *queue) {
  struct batch *batch = &queue->batch;
  unsigned enough = (unsigned)LAUNCHES_PER_WATCH << batch->futile_watches;
  if (batch->watch == WATCH_NONE && ++batch->streak >= enough)
    ask_for_watch(queue);
  batch->served += batch->watch == WATCH_ON;
}

//===-- Collecting --------------------------------------------------------------------------===//

// Returns false if there is no memory for it. `now` is 0 if the clock has not been read.
static bool add(struct batch *batch, const struct command *command, uint64_t now) {
  if (!batch->store && !(batch->store = malloc(sizeof *batch->store)))
    return false;
  if (!batch->count)
    set_time(&batch->deadline, (now ? now : now_ns()) + BATCH_WAIT_NS);
  struct command *kept = &batch->store->commands[batch->count++];
  *kept = *command;
  if (command->data_size)
    kept->data = memcpy(batch->store->data + batch->data_bytes, command->data, command->data_size);
  batch->data_bytes += command->data_size;
  return true;
}

static bool is_full(const struct batch *batch) {
  return batch->count == BATCH_COMMANDS ||
         batch->data_bytes > sizeof batch->store->data - BATCH_DATA_BYTES;
}

// Whether it has a round number of commands, and at their pace would not get to the next in time.
// The round numbers are 2, 4 and the multiples of BATCH_STEP.
static bool is_ripe(const struct batch *batch, uint64_t now) {
  unsigned count = batch->count, step = smaller(lowest_bit(count), BATCH_STEP);
  if (count == 1 || (step != count && step != BATCH_STEP))
    return false;
  if (batch->is_first && count == FIRST_BATCH_COMMANDS)
    return true;
  uint64_t waited = now - (batch->deadline - BATCH_WAIT_NS);
  return waited * (count + step - 1) > (uint64_t)BATCH_WAIT_NS * (count - 1);
}

// The batch is empty.
static ol_result_t submit_alone(struct queue *queue, const struct command *command) {
  return queue->batch.mode == BATCHING_BURSTS && command->kind == COMMAND_LAUNCH
             ? queue->ops->submit_batch(queue->stream, command, 1, &(size_t){0})
             : queue->ops->submit(queue->stream, command);
}

ol_result_t batch_issue(struct queue *queue, const struct work *work) {
  struct batch *batch = &queue->batch;
  const struct command *command = &work->command;
  bool is_launch = command->kind == COMMAND_LAUNCH;
  bool is_promised = work->is_followed || batch->is_flush_promised;
  bool needs_watch =
      !is_promised && batch_collects_bursts(batch, command->position - queue->completed);
  uint64_t now = 0;
  bool continues_burst = needs_watch && is_in_burst(queue, command, &now);
  if (continues_burst && is_launch)
    count_launch(queue);
  bool may_stay =
      !work->ends_batch && (is_promised || (continues_burst && batch->watch == WATCH_ON));

  ol_result_t refusal = OL_SUCCESS;
  if ((!batch->count && !(may_stay && is_launch)) || !add(batch, command, now))
    refusal = submit_alone(queue, command);
  else if (!may_stay || is_full(batch) || (needs_watch && is_ripe(batch, now)))
    batch_flush(queue);
  else
    batch->is_flush_promised = is_promised;
  batch->is_first |= needs_watch && !continues_burst;
  if (continues_burst || (needs_watch && is_launch))
    set_time(&batch->burst_time, batch->count ? now : now_ns()); // the plugin's time is no gap
  return refusal;
}
