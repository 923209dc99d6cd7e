#include "base/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// After this long a spinning thread yields, in case what it awaits needs its core. Short kernels
// back to back, 0 to 16,000: 54 to 57 us, never: 60 us. All were alike with 32 threads.
enum { SPIN_YIELD_NS = 4000 };

static uint64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t now_ns(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t coarse_now_ns(void) { return read_clock(CLOCK_MONOTONIC_COARSE); }

static struct timespec timespec_of(uint64_t duration) {
  return (struct timespec){(time_t)(duration / NS_PER_SECOND), (long)(duration % NS_PER_SECOND)};
}

void sleep_ns(uint64_t duration) {
  struct timespec time = timespec_of(duration);
  nanosleep(&time, NULL);
}

bool spin_again(struct spin *spin) {
  uint64_t now = now_ns();
  if (!spin->start)
    spin->start = now;
  spin->elapsed = now - spin->start;
  if (spin->elapsed >= SPIN_NS)
    return false;
  if (spin->elapsed >= SPIN_YIELD_NS)
    sched_yield();
  else
    __builtin_ia32_pause();
  return true;
}

void spin_prolong(struct spin *spin) {
  if (spin->elapsed > SPIN_YIELD_NS)
    spin->start += spin->elapsed - SPIN_YIELD_NS;
}

void wait_word_await(struct wait_word *word, uint32_t seen) {
  for (struct spin spin = {0}; word->value == seen;) {
    if (!spin_again(&spin))
      wait_word_sleep(word, seen);
  }
}

void wait_word_sleep(struct wait_word *word, uint32_t seen) {
  word->sleepers++;
  while (word->value == seen)
    syscall(SYS_futex, &word->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
  word->sleepers--;
}

void wait_word_nap(struct wait_word *word, uint32_t seen, uint64_t duration) {
  struct timespec time = timespec_of(duration);
  word->sleepers++;
  syscall(SYS_futex, &word->value, FUTEX_WAIT_PRIVATE, seen, &time, NULL, 0);
  word->sleepers--;
}

void wait_word_wake(struct wait_word *word, int count) {
  if (word->sleepers)
    syscall(SYS_futex, &word->value, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

void wait_word_bump(struct wait_word *word) {
  word->value++;
  wait_word_wake(word, INT_MAX);
}

void word_lock_contended(struct word_lock *lock) {
  for (struct spin spin = {0}; spin.elapsed < SPIN_YIELD_NS && spin_again(&spin);) {
    if (lock->state.value == WORD_UNLOCKED && word_try_lock(lock))
      return;
  }
  // Whoever has slept cannot know that it was the last to, so it leaves the mark on.
  while (atomic_exchange(&lock->state.value, WORD_LOCKED_WITH_SLEEPERS) != WORD_UNLOCKED)
    wait_word_sleep(&lock->state, WORD_LOCKED_WITH_SLEEPERS);
}
