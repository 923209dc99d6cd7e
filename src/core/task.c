#include "core/task.h"

#include "support/thread.h"
#include "support/wait.h"

#include <limits.h>
#include <string.h>

static struct pool {
  pthread_mutex_t lock; // guards the rest; `waiting` is also read without it
  pthread_cond_t posted;
  struct task *first, *last;
  atomic_uint waiting;     // tasks that no thread has taken
  unsigned idle, spinning; // threads; those that spin are idle too
  unsigned thread_count;
  bool is_stopping;
  pthread_t threads[MAX_CALLBACK_THREADS];
} pools[TASK_POOL_COUNT];

static const struct {
  const char *name;
  unsigned max_threads;
} kinds[TASK_POOL_COUNT] = {
    [TASKS_POLLER] = {"offramp-poll", 1},
    [TASKS_SERVICE] = {"offramp-service", MAX_SERVICE_THREADS},
    [TASKS_TEARDOWN] = {"offramp-free", MAX_SERVICE_THREADS},
    [TASKS_CALLBACKS] = {"offramp-call", MAX_CALLBACK_THREADS},
};

static atomic_bool is_prepared;
static struct wait_word unfinished; // counts tasks
static _Thread_local bool is_task_thread;

void task_expect(void) { unfinished.value++; }

void task_arrived(void) {
  if (--unfinished.value == 0)
    wait_word_wake(&unfinished, INT_MAX);
}

// Caller holds pool->lock. One thread spins, since a chain of tasks needs no more.
static void await_task(struct pool *pool) {
  pool->idle++;
  if (!pool->spinning) {
    pool->spinning++;
    pthread_mutex_unlock(&pool->lock);
    for (struct spin spin = {0}; !pool->waiting && spin_again(&spin);)
      continue;
    pthread_mutex_lock(&pool->lock);
    pool->spinning--;
  }
  if (!pool->first && !pool->is_stopping)
    pthread_cond_wait(&pool->posted, &pool->lock);
  pool->idle--;
}

static void *serve(void *argument) {
  struct pool *pool = argument;
  is_task_thread = true;
  pthread_mutex_lock(&pool->lock);
  pool->idle--; // see add_thread
  while (pool->first || !pool->is_stopping) {
    struct task *task = pool->first;
    if (!task) {
      await_task(pool);
      continue;
    }
    pool->first = task->next;
    pool->waiting--;
    pthread_mutex_unlock(&pool->lock);
    task->run(task);
    task_arrived();
    pthread_mutex_lock(&pool->lock);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

// Caller holds the pool's lock. A thread counts as idle from now, as it will look for a task.
static int add_thread(enum task_pool kind) {
  struct pool *pool = &pools[kind];
  int error = thread_start(&pool->threads[pool->thread_count], kinds[kind].name, NULL, serve, pool);
  if (!error) {
    pool->thread_count++;
    pool->idle++;
  }
  return error;
}

ol_result_t tasks_prepare(void) {
  if (is_prepared)
    return OL_SUCCESS;
  for (enum task_pool kind = 0; kind < TASK_POOL_COUNT; kind++) {
    pthread_mutex_lock(&pools[kind].lock);
    int error = pools[kind].thread_count ? 0 : add_thread(kind);
    pthread_mutex_unlock(&pools[kind].lock);
    if (error)
      return fail(OL_ERRC_OUT_OF_RESOURCES, "cannot start a thread: %s", strerrordesc_np(error));
  }
  is_prepared = true;
  return OL_SUCCESS;
}

void task_post(struct task *task) {
  enum task_pool kind = task->pool;
  struct pool *pool = &pools[kind];
  task_expect();
  task->next = NULL;
  pthread_mutex_lock(&pool->lock);
  *(pool->first ? &pool->last->next : &pool->first) = task;
  pool->last = task;
  unsigned waiting = ++pool->waiting;
  if (waiting > pool->spinning)
    pthread_cond_signal(&pool->posted);
  // If there is no new thread, the task waits for one of the old.
  if (waiting > pool->idle && pool->thread_count < kinds[kind].max_threads)
    add_thread(kind);
  pthread_mutex_unlock(&pool->lock);
}

bool task_is_running_here(void) { return is_task_thread; }

void tasks_finish(void) {
  for (uint32_t count; (count = unfinished.value);)
    wait_word_await(&unfinished, count);
}

void tasks_stop(void) {
  for (struct pool *pool = pools; pool < pools + TASK_POOL_COUNT; pool++) {
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    while (pool->thread_count)
      pthread_join(pool->threads[--pool->thread_count], NULL);
    pool->is_stopping = false;
  }
  is_prepared = false;
}
