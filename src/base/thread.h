// Threads that stay out of the application's way, and locks that threads do not share.
#pragma once

#include "base/macros.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

// Locks and counters that every call touches are split this many ways, by thread. A lookup on 16
// threads, 4: 390 ns, 16 or 64: 63 ns. An uncached block, which visits all, 16: 0.6 us, 64: 1.3.
enum { SHARD_COUNT = 16 };

// Starts a thread that takes none of the application's signals. `cpus` may be NULL, to inherit the
// caller's. Returns 0 or an errno value.
int thread_start(pthread_t *out_thread, const char *name, const cpu_set_t *cpus,
                 void *(*run)(void *), void *argument);

// Likewise, with a stack of at least `stack_size` bytes.
int thread_start_with_stack(pthread_t *out_thread, const char *name, const cpu_set_t *cpus,
                            size_t stack_size, void *(*run)(void *), void *argument);

// Initialises a mutex that spins before it sleeps, for locks held for well under a microsecond.
void short_mutex_init(pthread_mutex_t *mutex);

// For a few instructions that never block. It takes one atomic step where a mutex takes two, since
// waiters poll. All zero is unlocked.
struct spin_lock {
  atomic_bool is_held;
};

void spin_lock_contended(struct spin_lock *lock);

static inline void spin_lock(struct spin_lock *lock) {
  if (atomic_exchange(&lock->is_held, true))
    spin_lock_contended(lock);
}

// Release is enough: nobody sleeps until woken.
static inline void spin_unlock(struct spin_lock *lock) {
  atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

extern _Thread_local unsigned thread_number; // 0 until taken
unsigned thread_take_number(void);

// A number below SHARD_COUNT that is fixed for the thread. Threads get them in turn.
static inline unsigned thread_shard(void) {
  return (thread_number ? thread_number : thread_take_number()) % SHARD_COUNT;
}

// A lock for data that is read often and written rarely: readers on different threads touch
// different cache lines, and a writer takes them all. All zero is unlocked.
struct sharded_lock {
  struct {
    alignas(CACHE_LINE) struct spin_lock lock;
  } shards[SHARD_COUNT];
};

void sharded_read_lock(struct sharded_lock *lock);
void sharded_read_unlock(struct sharded_lock *lock);
void sharded_write_lock(struct sharded_lock *lock);
void sharded_write_unlock(struct sharded_lock *lock);
