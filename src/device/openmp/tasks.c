// Explicit tasks. Each runs at once, on the thread that makes it, so there is nothing to wait for
// and every dependence holds. Only `detach` changes that; see detach.c.
#include "task.h"

#include <string.h>

enum { FINAL = 0x2, HAS_DESTRUCTORS = 0x8 };

// It comes just before the task.
struct header {
  alignas(16) struct context outer;
  size_t size; // of both, with the pointers to the shared variables
  int32_t flags;
  bool is_running, has_next_part;
};

#define UNLESS_DETACHED __attribute__((weak))
UNLESS_DETACHED void scopes_start(void) {}
UNLESS_DETACHED void scope_enter(enum scope) {}
UNLESS_DETACHED void scope_wait(enum scope) {}
UNLESS_DETACHED void scope_leave(enum scope) {}
UNLESS_DETACHED bool tasks_can_wait(void) { return false; }
UNLESS_DETACHED bool task_defer(struct task *, const struct dependence *, int32_t) { return false; }
UNLESS_DETACHED void task_await(const struct dependence *, int32_t) {}
UNLESS_DETACHED void task_has_run(struct task *) {}

static struct header *header_of(struct task *task) { return (struct header *)task - 1; }

struct task *__kmpc_omp_task_alloc(loc, int32_t, int32_t flags, size_t task_size,
                                   size_t shared_size, int32_t (*run)(int32_t, struct task *)) {
  task_size = __builtin_align_up(task_size, sizeof(void *));
  size_t size = sizeof(struct header) + task_size + shared_size;
  struct header *header = tasks_can_wait() ? heap_allocate(size) : stack_push(size);
  *header = (struct header){.size = size, .flags = flags};
  struct task *task = (struct task *)(header + 1);
  *task = (struct task){.shared = (char *)task + task_size, .run = run};
  return task;
}

static void destroy(int32_t gtid, struct task *task) {
  struct header *header = header_of(task);
  if (header->flags & HAS_DESTRUCTORS)
    task->destroy(gtid, task);
  stack_pop(header, header->size);
}

// The compiler calls the task's first part itself, between these two.
void __kmpc_omp_task_begin_if0(loc, int32_t, struct task *task) {
  struct header *header = header_of(task);
  header->outer = save_context();
  header->is_running = true;
  set_state(state() | IN_TASK | (header->flags & FINAL ? IN_FINAL : 0));
  scope_enter(SCOPE_TASK);
}

void __kmpc_omp_task_complete_if0(loc, int32_t gtid, struct task *task) {
  struct header *header = header_of(task);
  while (header->has_next_part) {
    header->has_next_part = false;
    task->run(gtid, task);
  }
  scope_leave(SCOPE_TASK);
  task_has_run(task);
  restore_context(header->outer);
  destroy(gtid, task);
}

// An untied task calls this for itself at the end of each part but the last.
int32_t __kmpc_omp_task(loc location, int32_t gtid, struct task *task) {
  header_of(task)->has_next_part = true;
  if (!header_of(task)->is_running) {
    __kmpc_omp_task_begin_if0(location, gtid, task);
    __kmpc_omp_task_complete_if0(location, gtid, task);
  }
  return 0;
}

// No compiler fills the second list of dependences.
int32_t __kmpc_omp_task_with_deps(loc location, int32_t gtid, struct task *task, int32_t count,
                                  const struct dependence *dependences, int32_t, void *) {
  return task_defer(task, dependences, count) ? 0 : __kmpc_omp_task(location, gtid, task);
}

void __kmpc_omp_wait_deps(loc, int32_t, int32_t count, const struct dependence *dependences,
                          int32_t, void *) {
  task_await(dependences, count);
}

void __kmpc_omp_taskwait_deps_51(loc, int32_t, int32_t count, const struct dependence *dependences,
                                 int32_t, void *, int32_t) {
  task_await(dependences, count);
}

int32_t __kmpc_omp_taskwait(loc, int32_t) {
  scope_wait(SCOPE_TASK);
  return 0;
}

int32_t __kmpc_omp_taskyield(loc, int32_t, int32_t) { return 0; }
int32_t __kmpc_omp_reg_task_with_affinity(loc, int32_t, struct task *, int32_t, void *) {
  return 0;
}
void __kmpc_taskgroup(loc, int32_t) { scope_enter(SCOPE_TASK_GROUP); }
void __kmpc_end_taskgroup(loc, int32_t) { scope_leave(SCOPE_TASK_GROUP); }

//===-- Task loops --------------------------------------------------------------------------===//

enum { GRAINSIZE = 1, NUM_TASKS = 2 };
typedef void duplicate_function(struct task *copy, struct task *pattern, int32_t is_last);

// `lower` and `upper` point into the pattern, and count in steps of one.
void __kmpc_taskloop_5(loc location, int32_t gtid, struct task *pattern, int32_t, uint64_t *lower,
                       uint64_t *upper, int64_t, int32_t, int32_t clause, uint64_t value,
                       int32_t is_strict, duplicate_function *duplicate) {
  uint64_t left = (int64_t)*upper < 0 ? 0 : *upper - *lower + 1, first = *lower;
  bool has_exact_size = clause == GRAINSIZE && is_strict && value;
  uint64_t tasks = !value                ? 1
                   : has_exact_size      ? (left + value - 1) / value
                   : clause == GRAINSIZE ? left / value
                   : clause == NUM_TASKS ? value
                                         : 1;
  size_t size = header_of(pattern)->size;
  for (tasks += !tasks; left; tasks--) {
    uint64_t count = has_exact_size ? smaller(value, left) : (left - 1) / tasks + 1;
    *lower = first;
    *upper = first + count - 1;
    struct header *header = memcpy(stack_push(size), header_of(pattern), size);
    struct task *task = (struct task *)(header + 1);
    if (duplicate)
      duplicate(task, pattern, count == left);
    __kmpc_omp_task(location, gtid, task);
    first += count;
    left -= count;
  }
  destroy(gtid, pattern);
}

void __kmpc_taskloop(loc location, int32_t gtid, struct task *pattern, int32_t is_deferred,
                     uint64_t *lower, uint64_t *upper, int64_t step, int32_t has_no_group,
                     int32_t clause, uint64_t value, duplicate_function *duplicate) {
  __kmpc_taskloop_5(location, gtid, pattern, is_deferred, lower, upper, step, has_no_group, clause,
                    value, false, duplicate);
}

//===-- Task reductions ---------------------------------------------------------------------===//

// One thread runs all the tasks of a task group, so they update the variable itself. Under
// reduction(task, ...) the threads share the original, and each one's tasks update its own copy.
struct reduction_item {
  char *copy, *original;
  size_t size;
  void *functions[3];
  uint32_t flags;
};

struct reductions {
  struct reductions *outer;
  const struct reduction_item *items;
  int32_t count;
};

static SHARED pointer innermost_reductions[MAX_THREADS];

static struct reductions *own_reductions(void) {
  return state() & HAS_REDUCTIONS ? innermost_reductions[thread_id()] : NULL;
}

void *__kmpc_taskred_init(int32_t, int32_t, struct reduction_item *items) { return items; }

void *__kmpc_taskred_modifier_init(loc, int32_t, int32_t, int32_t count,
                                   struct reduction_item *items) {
  struct reductions *reductions = stack_push(sizeof *reductions);
  *reductions = (struct reductions){own_reductions(), items, count};
  innermost_reductions[thread_id()] = reductions;
  set_state(state() | HAS_REDUCTIONS);
  return items;
}

void __kmpc_task_reduction_modifier_fini(loc, int32_t, int32_t) {
  struct reductions *reductions = innermost_reductions[thread_id()];
  innermost_reductions[thread_id()] = reductions->outer;
  stack_pop(reductions, sizeof *reductions);
}

void *__kmpc_task_reduction_get_th_data(int32_t, void *, char *variable) {
  for (const struct reductions *at = own_reductions(); at; at = at->outer)
    for (const struct reduction_item *item = at->items; item < at->items + at->count; item++)
      if ((uintptr_t)variable - (uintptr_t)item->original < item->size)
        return item->copy + (variable - item->original);
  return variable;
}
