// Time, and waiting that spins briefly and then sleeps.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
  // A waiter spins this long, since waking a thread takes 26 us. Short kernels on every core with
  // 10 us between them, 0: 71 us, 20,000: 70 us, 60,000: 52 us, 200,000: 50 us.
  SPIN_NS = 60000,
  // The longest sleep between two polls. The delay and the CPU used behind a 50 ms kernel,
  // 0.1 ms: 0.3 ms and 5%, 1 ms: 0.9 ms and 2%, 10 ms: 4.3 ms and 1%.
  POLL_MAX_SLEEP_NS = 1000000,
};

enum { NS_PER_SECOND = 1000000000 };

// CLOCK_MONOTONIC, the clock of every timestamp.
uint64_t now_ns(void);
// The same clock as of its last tick, a few milliseconds ago at most. It is quicker to read.
uint64_t coarse_now_ns(void);
void sleep_ns(uint64_t duration);

// Paces a loop: `for (struct spin spin = {0}; !done() && spin_again(&spin);)`.
struct spin {
  uint64_t start, elapsed;
};

// Pauses for a moment. Returns false once it is time to sleep instead.
bool spin_again(struct spin *spin);
// Puts that time off as a new spin would, but a spin that has begun to yield goes on yielding.
void spin_prolong(struct spin *spin);

// A value that threads can wait on. Changing it makes no system call unless one sleeps.
struct wait_word {
  _Atomic uint32_t value;
  _Atomic uint32_t sleepers;
};

// Return once the value is no longer `seen`; the second does not spin first.
void wait_word_await(struct wait_word *word, uint32_t seen);
void wait_word_sleep(struct wait_word *word, uint32_t seen);
// Sleeps likewise, but for at most `duration` nanoseconds, and may return early.
void wait_word_nap(struct wait_word *word, uint32_t seen, uint64_t duration);
// Call after changing the value. `count` may be INT_MAX.
void wait_word_wake(struct wait_word *word, int count);
// Changes the value and wakes every sleeper.
void wait_word_bump(struct wait_word *word);

// A mutex that spins before it sleeps, for the path of a launch: glibc's takes 65 instructions to
// lock and unlock. All zero is unlocked. Its memory must outlast every call of `word_unlock`.
struct word_lock {
  struct wait_word state;
};
enum { WORD_UNLOCKED, WORD_LOCKED, WORD_LOCKED_WITH_SLEEPERS };

void word_lock_contended(struct word_lock *lock);

static inline bool word_try_lock(struct word_lock *lock) {
  return atomic_compare_exchange_strong(&lock->state.value, &(uint32_t){WORD_UNLOCKED},
                                        WORD_LOCKED);
}

static inline void word_lock(struct word_lock *lock) {
  if (!word_try_lock(lock))
    word_lock_contended(lock);
}

static inline void word_unlock(struct word_lock *lock) {
  if (atomic_exchange(&lock->state.value, WORD_UNLOCKED) == WORD_LOCKED_WITH_SLEEPERS)
    wait_word_wake(&lock->state, 1);
}
