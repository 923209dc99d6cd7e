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
  ol_result_t (*run)(void *);
  void *argument;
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

static _Noreturn void *serve(void *argument) {
  for (struct initial_thread *self = argument;;) {
    await(&self->has_work);
    self->result = self->run(self->argument);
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
  int error = thread_start(&handle, "offramp-target", NULL, serve, thread);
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

ol_result_t initial_threads_run(size_t count, ol_result_t (*run)(void *), void *argument) {
  bool is_initial = !omp_get_level() && omp_get_num_teams() == 1;
  struct initial_thread *started = NULL;
  for (size_t i = is_initial; i < count; i++) {
    struct initial_thread *thread = take_thread();
    thread->run = run;
    thread->argument = argument;
    thread->next = started;
    started = thread;
    sem_post(&thread->has_work);
  }
  ol_result_t result = is_initial ? run(argument) : OL_SUCCESS;
  while (started) {
    struct initial_thread *thread = started;
    started = thread->next;
    await(&thread->is_done);
    result = result ? result : thread->result;
    give_back(thread);
  }
  return result;
}
