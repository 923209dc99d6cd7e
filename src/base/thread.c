#include "base/thread.h"

#include "base/wait.h"

#include <signal.h>

int thread_start(pthread_t *out_thread, const char *name, const cpu_set_t *cpus,
                 void *(*run)(void *), void *argument) {
  return thread_start_with_stack(out_thread, name, cpus, 0, run, argument);
}

int thread_start_with_stack(pthread_t *out_thread, const char *name, const cpu_set_t *cpus,
                            size_t stack_size, void *(*run)(void *), void *argument) {
  // Faults belong to the thread that causes them, and profilers want to see every thread.
  static const int kept[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t i = 0; i < COUNT_OF(kept); i++)
    sigdelset(&blocked, kept[i]);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t usual_size;
  if (!pthread_attr_getstacksize(&attributes, &usual_size) && stack_size > usual_size)
    pthread_attr_setstacksize(&attributes, stack_size);
  int error = cpus ? pthread_attr_setaffinity_np(&attributes, sizeof *cpus, cpus) : 0;
  if (!error) {
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    error = pthread_create(out_thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
  }
  pthread_attr_destroy(&attributes);
  if (!error)
    pthread_setname_np(*out_thread, name);
  return error;
}

void short_mutex_init(pthread_mutex_t *mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
  pthread_mutex_init(mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

// The nap lets a holder of lower priority run.
void spin_lock_contended(struct spin_lock *lock) {
  for (struct spin spin = {0}; lock->is_held || atomic_exchange(&lock->is_held, true);) {
    if (!spin_again(&spin))
      sleep_ns(SPIN_NS);
  }
}

_Thread_local unsigned thread_number;

unsigned thread_take_number(void) {
  static atomic_uint threads_seen;
  return thread_number = ++threads_seen;
}

void sharded_read_lock(struct sharded_lock *lock) { spin_lock(&lock->shards[thread_shard()].lock); }

void sharded_read_unlock(struct sharded_lock *lock) {
  spin_unlock(&lock->shards[thread_shard()].lock);
}

void sharded_write_lock(struct sharded_lock *lock) {
  for (size_t i = 0; i < SHARD_COUNT; i++)
    spin_lock(&lock->shards[i].lock);
}

void sharded_write_unlock(struct sharded_lock *lock) {
  for (size_t i = 0; i < SHARD_COUNT; i++)
    spin_unlock(&lock->shards[i].lock);
}
