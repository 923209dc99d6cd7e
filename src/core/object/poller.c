#include "core/object/poller.h"

#include "base/arithmetic.h"
#include "base/wait.h"
#include "core/object/task.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

enum {
  // The poller sleeps for this share of the time since anything happened. The delay of a host
  // function behind a 2 ms kernel, and the CPU used, 2: 820 us and 17%, 8: 290 and 21%, 32: 210 and
  // 23%.
  POLL_BACKOFF_DIVISOR = 8,
  // The poller keeps ticking this long after the last timer, at that delay and with no need of a
  // wake-up. 128 KiB with and without a thread that waits, 0: 22.1 and 1,050 us, 2 ms: 21.0 and
  // 122 us.
  TIMER_LINGER_NS = 2000000,
};

static void poll_until_idle(struct task *task);

static struct {
  pthread_mutex_t lock; // guards the rest; `has_news` is also read without it
  pthread_cond_t added;
  struct list incoming;
  atomic_bool has_news;
  bool is_running;
  struct task task;
} poller = {.incoming = LIST_INITIALIZER(poller.incoming),
            .task = {.run = poll_until_idle, .pool = TASKS_POLLER}};

// The poller thread's own.
struct watch_list {
  struct list polls;
  uint64_t last_event, last_timer;
};

static void take_news(struct watch_list *watched, uint64_t now) {
  pthread_mutex_lock(&poller.lock);
  FOR_LIST (node, &poller.incoming) {
    *(CONTAINER_OF(node, struct poll, link)->due ? &watched->last_timer : &watched->last_event) =
        now;
  }
  list_splice(&watched->polls, &poller.incoming);
  poller.has_news = false;
  pthread_mutex_unlock(&poller.lock);
}

// Returns whether an urgent poll is left.
static bool check_all(struct watch_list *watched, uint64_t now) {
  static uint64_t round;
  round++;
  bool is_any_urgent = false;
  struct list unchecked = LIST_INITIALIZER(unchecked);
  list_splice(&unchecked, &watched->polls);
  FOR_LIST (node, &unchecked) {
    struct poll *poll = CONTAINER_OF(node, struct poll, link);
    uint64_t due = poll->due;
    list_remove(node);
    if (due > now || !poll->check(poll, round)) {
      list_append(&watched->polls, node);
      is_any_urgent |= poll->is_urgent;
    } else if (!due) {
      watched->last_event = now;
    }
  }
  return is_any_urgent;
}

// Sleeps, or returns false if the poller's work is over.
static bool rest(const struct watch_list *watched, uint64_t now) {
  bool expects_timers = now - watched->last_timer < TIMER_LINGER_NS;
  uint64_t longest = expects_timers ? DELAYED_START_NS : POLL_MAX_SLEEP_NS;
  uint64_t backoff = (now - watched->last_event) / POLL_BACKOFF_DIVISOR;
  uint64_t until = now + smaller(backoff, longest);

  pthread_mutex_lock(&poller.lock);
  bool goes_on = poller.has_news || expects_timers || !list_empty(&watched->polls);
  if (goes_on && !poller.has_news)
    pthread_cond_clockwait(
        &poller.added, &poller.lock, CLOCK_MONOTONIC,
        &(struct timespec){(time_t)(until / NS_PER_SECOND), (long)(until % NS_PER_SECOND)});
  poller.is_running = goes_on;
  pthread_mutex_unlock(&poller.lock);
  return goes_on;
}

static void poll_until_idle(struct task *task) {
  (void)task;
  struct watch_list watched = {.polls = LIST_INITIALIZER(watched.polls)};
  for (;;) {
    uint64_t now = now_ns();
    if (poller.has_news)
      take_news(&watched, now);
    if (check_all(&watched, now))
      sched_yield(); // the thread that it serves may need this core
    else if (!spin_again(&(struct spin){.start = watched.last_event | 1}) &&
             !rest(&watched, now_ns()))
      return;
  }
}

void poller_add(struct poll *poll) {
  pthread_mutex_lock(&poller.lock);
  list_append(&poller.incoming, &poll->link);
  poller.has_news = true;
  if (!poller.is_running)
    task_post(&poller.task);
  else if (!poll->due)
    pthread_cond_signal(&poller.added);
  poller.is_running = true;
  pthread_mutex_unlock(&poller.lock);
}
