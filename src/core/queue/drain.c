#include "core/queue/drain.h"

#include "base/arithmetic.h"
#include "core/queue/state.h"

enum {
  // How long the gate first stays closed for kernels to end. It doubles with each attempt, so long
  // kernels cannot put a step off for ever.
  FIRST_PATIENCE_NS = 1000000,
  // After a failed attempt the gate stays open this many times as long, so launches lose little.
  OPEN_PER_CLOSED = 16,
  // The first pause between polls of a kernel that keeps the gate closed. Later pauses grow. A
  // launch that waits at the gate loses up to one pause.
  GATE_POLL_NS = 20000,
};

// Steps that wait for the same streams, and the task that runs them.
struct line {
  bool (*concerns)(const struct queue *queue);
  struct task task;
  // Guarded by `lock`.
  struct drain *waiting;
  uint64_t added, finished;
};

static bool has_waiting_driver(const struct queue *queue) {
  return queue->device->plugin->release_waits;
}
static bool is_exposed(const struct queue *queue) { return queue->is_exposed; }
static void serve(struct task *task);

static pthread_mutex_t lock; // no other is taken under it but a task pool's
static pthread_cond_t step_finished;
static struct line for_drivers = {has_waiting_driver,
                                  .task = {.run = serve, .pool = TASKS_TEARDOWN}};
static struct line for_exposed = {is_exposed, .task = {.run = serve, .pool = TASKS_TEARDOWN}};
// These change under `lock`.
static _Atomic(struct marker *) gate;
static unsigned closings;

// Such a command has passed the gate, and may launch a kernel at any moment.
static bool runs_native_command(struct queue *queue) {
  pthread_mutex_lock(&queue->lock);
  bool is_native = queue->is_running && queue->first->work.kind == WORK_NATIVE;
  pthread_mutex_unlock(&queue->lock);
  return is_native;
}

static bool is_at_work(struct queue *queue, void *line) {
  return ((struct line *)line)->concerns(queue) &&
         ((line == &for_drivers && runs_native_command(queue)) || !queue_poll_stream(queue));
}

static bool may_run_a_kernel(struct queue *queue, void *unused) {
  (void)unused;
  return is_at_work(queue, &for_drivers) && queue->completed < queue->last_kernel;
}

static bool await_stream(struct queue *queue, void *line) {
  if (is_at_work(queue, line))
    queue_await(queue, 0);
  return false;
}

// Whether a kernel that is on the queue's stream is still running at the deadline.
static bool outlasts(struct queue *queue, void *deadline) {
  if (!may_run_a_kernel(queue, NULL))
    return false;
  pthread_mutex_lock(&queue->lock);
  struct marker *marker = queue_mark_early(queue, 0);
  pthread_mutex_unlock(&queue->lock);
  bool is_running;
  for (uint64_t pause = GATE_POLL_NS; (is_running = !marker || marker_poll(marker) != STAGE_DONE) &&
                                      now_ns() < *(const uint64_t *)deadline;
       pause = smaller(pause + pause / 8, POLL_MAX_SLEEP_NS))
    sleep_ns(pause);
  marker_release(marker);
  return is_running;
}

static void run_all(struct drain *steps) {
  for (struct drain *next; steps; steps = next) {
    next = steps->next;
    steps->run(steps);
  }
}

// Returns false, and runs none, if a kernel is still running after `patience` nanoseconds.
static bool try_steps(struct line *line, struct drain *steps, uint64_t patience) {
  bool is_gated = line == &for_drivers && !drain_close_gate(steps->root);
  bool can_run = !is_gated || !busy_visit(outlasts, &(uint64_t){now_ns() + patience});
  if (can_run)
    run_all(steps);
  if (is_gated)
    drain_open_gate();
  return can_run;
}

static void wait_and_run(struct line *line, struct drain *steps) {
  for (uint64_t patience = FIRST_PATIENCE_NS;; patience *= 2) {
    busy_visit(await_stream, line);
    if (try_steps(line, steps, patience))
      return;
    for (uint64_t end = now_ns() + OPEN_PER_CLOSED * patience;
         now_ns() < end && busy_visit(may_run_a_kernel, NULL);)
      sleep_ns(POLL_MAX_SLEEP_NS);
  }
}

static void serve(struct task *task) {
  struct line *line = CONTAINER_OF(task, struct line, task);
  pthread_mutex_lock(&lock);
  for (struct drain *steps; (steps = line->waiting);) {
    uint64_t taken = line->added;
    line->waiting = NULL;
    pthread_mutex_unlock(&lock);
    wait_and_run(line, steps);
    pthread_mutex_lock(&lock);
    line->finished = taken;
    pthread_cond_broadcast(&step_finished);
  }
  pthread_mutex_unlock(&lock);
}

static void add(struct line *line, struct drain *drain) {
  drain->next = NULL;
  if (!busy_visit(is_at_work, line) && try_steps(line, drain, 0))
    return;
  if (tasks_prepare()) { // with no thread to be had, waiting here is the only safe way
    wait_and_run(line, drain);
    return;
  }
  pthread_mutex_lock(&lock);
  drain->next = line->waiting;
  line->waiting = drain;
  if (line->added++ == line->finished)
    task_post(&line->task);
  pthread_mutex_unlock(&lock);
}

void drain_for_driver(struct device *device, struct drain *drain) {
  drain->root = device->root;
  if (device->plugin->release_waits)
    add(&for_drivers, drain);
  else
    drain->run(drain);
}

void drain_try_for_driver(struct device *device, struct drain *drain, uint64_t patience) {
  *drain = (struct drain){.root = device->root, .run = drain->run};
  try_steps(&for_drivers, drain, patience);
}

void drain_exposed(struct drain *drain) { add(&for_exposed, drain); }

static bool is_inside_native_command(struct queue *queue, void *unused) {
  (void)unused;
  return queue_is_running_here(queue, &(ol_result_t){NULL}) && runs_native_command(queue);
}

void drain_wait_for_drivers(void) {
  if (busy_visit(is_inside_native_command, NULL)) // the steps are waiting for the caller
    return;
  pthread_mutex_lock(&lock);
  for (uint64_t added = for_drivers.added; for_drivers.finished < added;)
    pthread_cond_wait(&step_finished, &lock);
  pthread_mutex_unlock(&lock);
}

ol_result_t drain_close_gate(struct device *root) {
  pthread_mutex_lock(&lock);
  if (!closings)
    gate = marker_create_foreign(root);
  bool is_closed = gate;
  closings += is_closed;
  pthread_mutex_unlock(&lock);
  return is_closed ? OL_SUCCESS : out_of_memory();
}

void drain_open_gate(void) {
  pthread_mutex_lock(&lock);
  struct marker *opened = --closings ? NULL : atomic_exchange(&gate, NULL);
  pthread_mutex_unlock(&lock);
  if (opened)
    marker_finish(opened, OL_SUCCESS);
  marker_release(opened);
}

struct marker *drain_gate(void) {
  if (!gate)
    return NULL;
  pthread_mutex_lock(&lock);
  struct marker *closed = gate ? marker_retain(gate) : NULL;
  pthread_mutex_unlock(&lock);
  return closed;
}
