// A pool grows only when its tasks block. While tasks wait and every thread is busy, one more
// thread stands by and counts how many get started. If that shows that the others are stuck, it
// joins them, and the next stands by. Threads that the pool has not needed for a while end, but for
// the last.
#include "core/object/task.h"

#include "base/thread.h"
#include "base/wait.h"

#include <limits.h>
#include <string.h>

enum {
  // User code may wait for other user code, so this is only a bound on a runaway program. Reaching
  // it takes 13 ms and 2 MiB.
  MAX_CALLBACK_THREADS = 256,
  // The channels of two staged copies, and some to move other queues on. A copy of 64 MiB, 4: 2.6
  // ms,
  // 12 or 32: 2.4 ms.
  MAX_SERVICE_THREADS = 32,
  // A pool has this many threads before any must stand by, so one slow task delays no other.
  EAGER_THREADS = 2,
  // A task that takes longer than this counts as blocked. It is several times what it takes to
  // start a thread, and is paid once: the thread then stays.
  STALL_NS = 200000,
  // Far longer than the gaps in a program's main loop.
  LINGER_NS = NS_PER_SECOND,
};

enum standby { STANDBY_NONE, STANDBY_WATCHING, STANDBY_ASLEEP };

static struct pool {
  pthread_mutex_t lock; // guards the rest; `waiting` is also read without it
  pthread_cond_t posted, backed_up, emptied;
  struct task *first, *last;
  atomic_uint waiting;     // tasks that no thread has taken
  uint64_t taken;          // tasks, ever
  unsigned idle, spinning; // threads; those that spin are idle too
  unsigned thread_count;   // without the one that stands by
  enum standby standby;
  uint64_t needed_at; // when every thread last had a task
  bool is_stopping;
  bool has_ended; // a thread has, and nobody has joined it
  pthread_t ended;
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

static void *serve(void *argument);
static void *stand_by(void *argument);

// Caller holds pool->lock, here and down to `leave`.
static int start_thread(struct pool *pool, void *(*run)(void *)) {
  pthread_t thread;
  return thread_start(&thread, kinds[pool - pools].name, NULL, run, pool);
}

// A thread counts as idle from now, as it will look for a task.
static int add_thread(struct pool *pool) {
  int error = start_thread(pool, serve);
  if (!error) {
    pool->thread_count++;
    pool->idle++;
  }
  return error;
}

static bool is_backed_up(const struct pool *pool) { return pool->waiting > pool->idle; }

// If no thread can start, the tasks wait for one of the old.
static void relieve(struct pool *pool) {
  if (!is_backed_up(pool) || pool->thread_count >= kinds[pool - pools].max_threads)
    return;
  if (pool->standby == STANDBY_ASLEEP) {
    pool->standby = STANDBY_WATCHING;
    pthread_cond_signal(&pool->backed_up);
  } else if (pool->standby == STANDBY_NONE && pool->thread_count < EAGER_THREADS) {
    add_thread(pool);
  } else if (pool->standby == STANDBY_NONE && start_thread(pool, stand_by) == 0) {
    pool->standby = STANDBY_WATCHING;
  }
}

// Returns false if the time is up.
static bool wait_until(struct pool *pool, pthread_cond_t *condition, uint64_t deadline) {
  struct timespec at = {(time_t)(deadline / NS_PER_SECOND), (long)(deadline % NS_PER_SECOND)};
  return pthread_cond_clockwait(condition, &pool->lock, CLOCK_MONOTONIC, &at) == 0;
}

// Returns false if the thread should end. One thread spins, since a chain of tasks needs no more.
static bool await_task(struct pool *pool) {
  pool->idle++;
  if (!pool->spinning) {
    pool->spinning++;
    pthread_mutex_unlock(&pool->lock);
    for (struct spin spin = {0}; !pool->waiting && spin_again(&spin);)
      continue;
    pthread_mutex_lock(&pool->lock);
    pool->spinning--;
  }
  while (!pool->first && !pool->is_stopping) {
    uint64_t deadline = pool->needed_at + LINGER_NS;
    if (pool->thread_count == 1)
      pthread_cond_wait(&pool->posted, &pool->lock);
    else if (now_ns() < deadline)
      wait_until(pool, &pool->posted, deadline);
    else
      break;
  }
  pool->idle--;
  return pool->first;
}

static void run_tasks(struct pool *pool) {
  is_task_thread = true;
  while (pool->first || await_task(pool)) {
    struct task *task = pool->first;
    pool->first = task->next;
    pool->waiting--;
    pool->taken++;
    if (!pool->idle && pool->thread_count > 1)
      pool->needed_at = coarse_now_ns();
    relieve(pool);
    pthread_mutex_unlock(&pool->lock);
    task->run(task);
    task_arrived();
    pthread_mutex_lock(&pool->lock);
  }
  pool->thread_count--;
}

// Returns whether the pool needs another thread, or false once it has not been backed up for long.
static bool await_stall(struct pool *pool) {
  while (!pool->is_stopping) {
    if (!is_backed_up(pool)) {
      pool->standby = STANDBY_ASLEEP;
      if (!wait_until(pool, &pool->backed_up, now_ns() + LINGER_NS) &&
          pool->standby == STANDBY_ASLEEP)
        return false;
      pool->standby = STANDBY_WATCHING;
    }
    uint64_t taken = pool->taken;
    wait_until(pool, &pool->backed_up, now_ns() + STALL_NS);
    // A thread that is still idle has been woken, and lacks only a core.
    if (pool->waiting && !pool->idle && pool->taken - taken < pool->thread_count)
      return true;
  }
  return false;
}

// Unlocks. In `tasks_stop` each thread joins the one before it, and that call joins the last. One
// that ends for lack of work detaches, since the process may exit with no shutdown.
static void *leave(struct pool *pool) {
  bool has_earlier = pool->has_ended;
  pthread_t earlier = pool->ended;
  pool->has_ended = pool->is_stopping;
  pool->ended = pthread_self();
  if (!pool->is_stopping)
    pthread_detach(pthread_self());
  pthread_cond_signal(&pool->emptied);
  pthread_mutex_unlock(&pool->lock);
  if (has_earlier)
    pthread_join(earlier, NULL);
  return NULL;
}

static void *serve(void *argument) {
  struct pool *pool = argument;
  pthread_mutex_lock(&pool->lock);
  pool->idle--; // see add_thread
  run_tasks(pool);
  return leave(pool);
}

static void *stand_by(void *argument) {
  struct pool *pool = argument;
  pthread_mutex_lock(&pool->lock);
  bool is_needed = await_stall(pool);
  pool->standby = STANDBY_NONE;
  if (is_needed) {
    pool->thread_count++;
    run_tasks(pool);
  }
  return leave(pool);
}

ol_result_t tasks_prepare(void) {
  if (is_prepared)
    return OL_SUCCESS;
  for (enum task_pool kind = 0; kind < TASK_POOL_COUNT; kind++) {
    pthread_mutex_lock(&pools[kind].lock);
    int error = pools[kind].thread_count ? 0 : add_thread(&pools[kind]);
    pthread_mutex_unlock(&pools[kind].lock);
    if (error)
      return fail(OL_ERRC_OUT_OF_RESOURCES, "cannot start a thread: %s", strerrordesc_np(error));
  }
  is_prepared = true;
  return OL_SUCCESS;
}

void task_post(struct task *task) {
  struct pool *pool = &pools[task->pool];
  task_expect();
  task->next = NULL;
  pthread_mutex_lock(&pool->lock);
  *(pool->first ? &pool->last->next : &pool->first) = task;
  pool->last = task;
  if (++pool->waiting > pool->spinning)
    pthread_cond_signal(&pool->posted);
  relieve(pool);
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
    pthread_cond_signal(&pool->backed_up);
    while (pool->thread_count || pool->standby != STANDBY_NONE)
      pthread_cond_wait(&pool->emptied, &pool->lock);
    bool has_ended = pool->has_ended;
    pool->is_stopping = pool->has_ended = false;
    pthread_mutex_unlock(&pool->lock);
    if (has_ended)
      pthread_join(pool->ended, NULL);
  }
  is_prepared = false;
}
