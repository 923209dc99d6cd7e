#include "omptarget/initial_thread.h"

#include "base/thread.h"
#include "base/wait.h"
#include "omptarget/report.h"

#include <omp.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

// It never ends, since libomp keeps its teams. There are as many as regions have run at once.
struct initial_thread {
  struct initial_thread *next; // among the idle ones, or those of one caller
  sem_t has_work, is_done;     // these order the rest between the caller and the thread
  const struct initial_task *task;
  int thread_limit; // of the caller's task, or 0
  ol_result_t result;
};

static struct spin_lock lock;
static struct initial_thread *idle; // guarded by lock

static void await(sem_t *semaphore) {
  for (struct spin spin = {0}; spin_again(&spin);) {
    if (!sem_trywait(semaphore))
      return;
  }
  while (sem_wait(semaphore)) {
  } // a signal has interrupted it
}

// The thread goes on to other work, for the host or for a later region.
static ol_result_t run_and_restore(const struct initial_task *task) {
  if (!task->may_set_controls)
    return task->run(task->argument);
  int threads = omp_get_max_threads(), is_dynamic = omp_get_dynamic(), chunk;
  int levels = omp_get_max_active_levels();
  omp_allocator_handle_t allocator = omp_get_default_allocator();
  omp_sched_t schedule;
  omp_get_schedule(&schedule, &chunk);
  ol_result_t result = task->run(task->argument);
  omp_set_num_threads(threads);
  omp_set_dynamic(is_dynamic);
  omp_set_max_active_levels(levels);
  omp_set_default_allocator(allocator);
  omp_set_schedule(schedule, chunk);
  return result;
}

// libomp keeps such a limit with a task.
static ol_result_t run_with_limit(const struct initial_task *task, int thread_limit) {
  if (!thread_limit || thread_limit >= omp_get_thread_limit())
    return run_and_restore(task);
  int32_t thread = __kmpc_global_thread_num(&nowhere);
  struct task *own = __kmpc_omp_task_alloc(&nowhere, thread, TASK_TIED, sizeof *own, 0, NULL);
  __kmpc_omp_task_begin_if0(&nowhere, thread, own);
  __kmpc_set_thread_limit(&nowhere, thread, thread_limit);
  ol_result_t result = run_and_restore(task);
  __kmpc_omp_task_complete_if0(&nowhere, thread, own);
  return result;
}

static _Noreturn void *serve(void *argument) {
  for (struct initial_thread *self = argument;;) {
    await(&self->has_work);
    self->result = run_with_limit(self->task, self->thread_limit);
    sem_post(&self->is_done);
  }
}

// A forked child has none of the threads.
static void forget_threads(void) {
  idle = NULL;
  spin_unlock(&lock);
}

static struct initial_thread *take_thread(void) {
  static atomic_flag watches_forks = ATOMIC_FLAG_INIT;
  spin_lock(&lock);
  struct initial_thread *thread = idle;
  if (thread)
    idle = thread->next;
  spin_unlock(&lock);
  if (thread)
    return thread;
  if (!atomic_flag_test_and_set(&watches_forks))
    pthread_atfork(NULL, NULL, forget_threads);
  thread = allocated(malloc(sizeof *thread));
  sem_init(&thread->has_work, 0, 0);
  sem_init(&thread->is_done, 0, 0);
  pthread_t handle;
  // It stands in for one of libomp's threads, whose stacks OMP_STACKSIZE sets.
  int error = thread_start_with_stack(&handle, "offramp-target", NULL, kmp_get_stacksize_s(), serve,
                                      thread);
  if (error)
    FATAL(NULL, "cannot start a thread for a target region: %s", strerrordesc_np(error));
  return thread;
}

static void give_back(struct initial_thread *thread) {
  spin_lock(&lock);
  thread->next = idle;
  idle = thread;
  spin_unlock(&lock);
}

// Only an initial task has no parent. A league of one team has no level, but its task is implicit.
static bool is_in_no_team(void) {
  return !__kmpc_get_parent_taskid() || (omp_in_explicit_task() && !omp_get_level() &&
                                         omp_get_num_teams() == 1 && !__kmpc_in_parallel(&nowhere));
}

ol_result_t initial_threads_run(size_t count, const struct initial_task *task) {
  bool is_initial = is_in_no_team();
  struct initial_thread *started = NULL;
  for (size_t i = is_initial; i < count; i++) {
    struct initial_thread *thread = take_thread();
    thread->task = task;
    // clang gives a `target`'s limit to a task that it makes around the construct.
    thread->thread_limit =
        task->may_have_limit && omp_in_explicit_task() ? omp_get_thread_limit() : 0;
    thread->next = started;
    started = thread;
    sem_post(&thread->has_work);
  }
  ol_result_t result = is_initial ? run_and_restore(task) : OL_SUCCESS;
  while (started) {
    struct initial_thread *thread = started;
    started = thread->next;
    await(&thread->is_done);
    result = result ? result : thread->result;
    give_back(thread);
  }
  return result;
}
