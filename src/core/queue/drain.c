#include "core/queue/drain.h"

#include "core/queue/state.h"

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

static bool is_at_work(struct queue *queue, void *line) {
  return ((struct line *)line)->concerns(queue) && !queue_poll_stream(queue);
}

static bool await_stream(struct queue *queue, void *line) {
  if (is_at_work(queue, line))
    queue_await(queue, 0);
  return false;
}

static void serve(struct task *task) {
  struct line *line = CONTAINER_OF(task, struct line, task);
  pthread_mutex_lock(&lock);
  for (struct drain *steps; (steps = line->waiting);) {
    uint64_t taken = line->added;
    line->waiting = NULL;
    pthread_mutex_unlock(&lock);
    busy_visit(await_stream, line);
    for (struct drain *next; steps; steps = next) {
      next = steps->next;
      steps->run(steps);
    }
    pthread_mutex_lock(&lock);
    line->finished = taken;
    pthread_cond_broadcast(&step_finished);
  }
  pthread_mutex_unlock(&lock);
}

static void add(struct line *line, struct drain *drain) {
  if (!busy_visit(is_at_work, line)) {
    drain->run(drain);
    return;
  }
  if (tasks_prepare()) { // with no thread to be had, waiting here is the only safe way
    busy_visit(await_stream, line);
    drain->run(drain);
    return;
  }
  pthread_mutex_lock(&lock);
  drain->next = line->waiting;
  line->waiting = drain;
  if (line->added++ == line->finished)
    task_post(&line->task);
  pthread_mutex_unlock(&lock);
}

void drain_for_driver(const struct plugin *plugin, struct drain *drain) {
  if (plugin->release_waits)
    add(&for_drivers, drain);
  else
    drain->run(drain);
}

void drain_exposed(struct drain *drain) { add(&for_exposed, drain); }

void drain_wait_for_drivers(void) {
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
