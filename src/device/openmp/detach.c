// Tasks with `detach`, which are complete only once their event is fulfilled. offramp-cc links this
// file only into a program that has the clause, and its functions then replace the empty ones of
// tasks.c. A task that depends on an incomplete one waits in its thread's list, and that thread
// runs it at a later `taskwait` or barrier, or at the end of a task group or region.
#include "task.h"

#include <stdlib.h>
#include <string.h>

enum { ONLY_READS = 1, ALL_MEMORY = 0x80 };

// An incomplete task, or the start of a scope. Only `is_fulfilled` is touched by other threads.
struct entry {
  struct entry *older;
  enum scope scope;  // SCOPE_NONE for a task
  struct task *task; // NULL once it has run
  bool is_deferred;
  uint32_t is_fulfilled;
  int32_t count;
  struct dependence *dependences;
};

static SHARED pointer newest_entries[MAX_THREADS];

static struct entry **newest(void) { return (struct entry **)&newest_entries[thread_id()]; }

static struct entry *add_entry(struct entry contents) {
  struct entry *entry = heap_allocate(sizeof *entry);
  *entry = contents;
  entry->older = *newest();
  return *newest() = entry;
}

static void remove_entry(struct entry **link) {
  struct entry *entry = *link;
  *link = entry->older;
  free(entry->dependences);
  free(entry);
}

static bool is_incomplete(struct entry *entry) {
  if (entry->scope)
    return false;
  if (entry->task ||
      !__scoped_atomic_load_n(&entry->is_fulfilled, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE))
    return true;
  __scoped_atomic_thread_fence(__ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE);
  return false;
}

//===-- Dependences -------------------------------------------------------------------------===//

static bool conflict(struct dependence a, struct dependence b) {
  return (a.kind | b.kind) & ALL_MEMORY ||
         (a.address == b.address && (a.kind | b.kind) != ONLY_READS);
}

// Whether a sibling from `entry` back is incomplete and conflicts with one of the dependences.
static bool is_blocked(struct entry *entry, const struct dependence *dependences, int32_t count) {
  for (; entry && entry->scope < SCOPE_TASK; entry = entry->older) {
    for (int32_t i = 0; i < entry->count * count; i++) {
      if (conflict(entry->dependences[i / count], dependences[i % count]) && is_incomplete(entry))
        return true;
    }
  }
  return false;
}

static void keep_dependences(struct entry *entry, const struct dependence *dependences,
                             int32_t count) {
  size_t size = (size_t)count * sizeof *dependences;
  entry->dependences = size ? memcpy(heap_allocate(size), dependences, size) : NULL;
  entry->count = count;
}

// The entry of a task that has been given its event, but has not been started or deferred.
static struct entry *entry_being_made(void) {
  struct entry *entry = *newest();
  return entry && entry->task && !entry->is_deferred ? entry : NULL;
}

// Forgets the complete tasks, and runs one that is ready.
static void make_progress(void) {
  for (struct entry **link = newest(), *entry; (entry = *link);) {
    if (entry->is_deferred && !is_blocked(entry->older, entry->dependences, entry->count)) {
      entry->is_deferred = false;
      __kmpc_omp_task(NULL, 0, entry->task);
      return;
    }
    if (!entry->scope && !is_incomplete(entry))
      remove_entry(link);
    else
      link = &entry->older;
  }
}

bool tasks_can_wait(void) { return true; }

bool task_defer(struct task *task, const struct dependence *dependences, int32_t count) {
  struct entry *entry = entry_being_made();
  bool must_wait = is_blocked(entry ? entry->older : *newest(), dependences, count);
  if (must_wait && !entry)
    entry = add_entry((struct entry){.task = task, .is_fulfilled = true});
  if (entry) {
    keep_dependences(entry, dependences, count);
    entry->is_deferred = must_wait;
  }
  return must_wait;
}

void task_await(const struct dependence *dependences, int32_t count) {
  struct entry *entry = entry_being_made();
  while (is_blocked(entry ? entry->older : *newest(), dependences, count)) {
    let_others_run();
    make_progress();
  }
  if (entry)
    keep_dependences(entry, dependences, count);
}

void task_has_run(struct task *task) {
  for (struct entry *entry = *newest(); entry; entry = entry->older) {
    if (entry->task == task)
      entry->task = NULL;
  }
}

//===-- Scopes ------------------------------------------------------------------------------===//

void scopes_start(void) { *newest() = NULL; }

void scope_enter(enum scope scope) { add_entry((struct entry){.scope = scope}); }

static bool has_incomplete_task(enum scope scope) {
  for (struct entry *entry = *newest(); entry && entry->scope < scope; entry = entry->older) {
    if (is_incomplete(entry))
      return true;
  }
  return false;
}

void scope_wait(enum scope scope) {
  // An AMD wave's lanes may be unable to take turns, so first all do what comes before.
  if (scope == SCOPE_REGION)
    sync_team();
  for (make_progress(); has_incomplete_task(scope); make_progress())
    let_others_run();
}

// What is left of a task's children belongs to the scope around it.
void scope_leave(enum scope scope) {
  if (scope != SCOPE_TASK)
    scope_wait(scope);
  struct entry **link = newest();
  while ((*link)->scope != scope)
    link = &(*link)->older;
  remove_entry(link);
}

//===-- Events ------------------------------------------------------------------------------===//

void *__kmpc_task_allow_completion_event(loc, int32_t, struct task *task) {
  return add_entry((struct entry){.task = task});
}

void omp_fulfill_event(omp_event_handle_t event) {
  __scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
  __scoped_atomic_store_n(&((struct entry *)event)->is_fulfilled, true, __ATOMIC_RELAXED,
                          __MEMORY_SCOPE_DEVICE);
}
