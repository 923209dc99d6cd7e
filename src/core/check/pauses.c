#include "core/check/pauses.h"

#include "base/arithmetic.h"
#include "base/thread.h"
#include "core/check/hints.h"
#include "core/check/report.h"
#include "core/object/current_call.h"
#include "core/queue/marker.h"

#include <stdlib.h>
#include <unistd.h>

#define MILLISECONDS(count) ((int64_t)(count) * (NS_PER_SECOND / 1000))

// A pause outlasts the sleep of a second or two that often stands in for a sync. Ahead of a command
// that may signal it is shorter than the time that a test would allow for that.
#define LONG_PAUSE MILLISECONDS(2500)
#define SHORT_PAUSE MILLISECONDS(250)
// A program that often lets pauses run out must not crawl. So they are paid from a credit, which
// grows by a share of the time that passes, and each gets at most half of what is left.
#define FULL_CREDIT (2 * LONG_PAUSE)
#define LEAST_CREDIT MILLISECONDS(20)
enum { CREDIT_SHARE = 8 };
// A trial is of a kernel that waits for nothing. But it may get no room on a device that is full of
// one which waits for the host.
#define LONGEST_TRIAL MILLISECONDS(20000)
// For one beside work that may wait for the host, and for the timer, which has other pauses to end.
#define SHORT_TRIAL SHORT_PAUSE

enum { MAX_PAUSES = 8 }; // of one queue; past that, its last takes in later events too

// Guarded by check_lock, as all is here.
struct pause {
  struct list link, queue_link;
  struct queue *queue; // with a reference
  struct marker *gate;
  uint64_t position;      // of its wait; or less, if another thread enqueues too
  uint64_t last_position; // of a command with a watched result
  uint64_t event_count, began_at, ends_at;
  enum { PAUSE_HOLDING, PAUSE_ENDING, PAUSE_OVERDUE } state;
  bool was_looked_at;
};

static struct list pauses = LIST_INITIALIZER(pauses);
static _Atomic uint64_t event_count;
static int64_t credit = FULL_CREDIT;
static uint64_t credited_at;
static _Atomic pid_t paused_process; // the last that has had a pause

// The thread that ends the pauses whose time is up.
static struct {
  pthread_t thread;
  bool is_running, is_stopping;
  uint64_t wakes_at;
  struct wait_word bell;
} timer;

void pauses_note_event(void) { event_count++; }

static struct history *history_at(const struct pause *pause) {
  return *queue_history(pause->queue);
}

static struct pause *of_queue_link(struct list *node) {
  return CONTAINER_OF(node, struct pause, queue_link);
}

//===-- Ending ------------------------------------------------------------------------------===//

// Caller holds check_lock, which this drops meanwhile.
static void end(struct pause *pause) {
  struct queue *queue = pause->queue;
  struct history *history = history_at(pause);
  bool was_holding = pause->state == PAUSE_HOLDING;
  pause->state = PAUSE_ENDING;
  bool goes_on = !pause->was_looked_at && history->last_flag < pause->position;
  bool has_trial = results_open_trial(pause, history, goes_on);
  bool is_short = history->last_waiter > history->finished || pause->ends_at <= now_ns();
  uint64_t last_position = pause->last_position;
  pthread_mutex_unlock(&check_lock);
  if (was_holding) {
    marker_finish(pause->gate, OL_SUCCESS);
    queue_resume(queue);
  }
  if (has_trial)
    queue_await_until(queue, last_position, now_ns() + (is_short ? SHORT_TRIAL : LONGEST_TRIAL));

  pthread_mutex_lock(&check_lock);
  ol_result_t error = results_close_trial(pause);
  history->early_touch = history->early_touch ? history->early_touch : error;
  pause->state = PAUSE_OVERDUE;
  if (goes_on && !pause->was_looked_at && results_are_watched(pause))
    return;
  results_forget(pause);
  list_remove(&pause->link);
  list_remove(&pause->queue_link);
  pthread_mutex_unlock(&check_lock);
  marker_release(pause->gate);
  object_release(queue);
  free(pause);
  pthread_mutex_lock(&check_lock);
}

// Caller holds check_lock. Ends the queue's pauses that hold up `position`, oldest first. With
// `has_looked` they are over for good, and so are those that are overdue.
static void end_through(struct queue *queue, uint64_t position, bool has_looked) {
  struct history *history = *queue_history(queue);
  if (!history || list_empty(&history->pauses))
    return;
  object_retain(queue);
  for (struct list *node = history->pauses.next; node != &history->pauses;) {
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): one that `end` has freed is off the list
    struct pause *pause = of_queue_link(node);
    bool is_holding = pause->state == PAUSE_HOLDING;
    if (is_holding && pause->position > position)
      break;
    pause->was_looked_at |= has_looked;
    if (has_looked && pause->state == PAUSE_ENDING) // this thread does not wait for that trial
      results_forget_untouched(pause);
    if (is_holding || (has_looked && pause->state == PAUSE_OVERDUE)) {
      end(pause);
      node = &history->pauses;
    }
    node = node->next;
  }
  pthread_mutex_unlock(&check_lock);
  object_release(queue);
  pthread_mutex_lock(&check_lock);
}

void pauses_look(struct queue *queue, uint64_t position) {
  pthread_mutex_lock(&check_lock);
  end_through(queue, position, true);
  pthread_mutex_unlock(&check_lock);
}

ol_result_t pauses_sync(struct queue *queue, ol_result_t (*sync)(struct queue *)) {
  pthread_mutex_lock(&check_lock);
  struct history *history = history_of(queue);
  if (history)
    history->syncs++;
  end_through(queue, UINT64_MAX, true);
  pthread_mutex_unlock(&check_lock);
  ol_result_t result = sync(queue);
  pthread_mutex_lock(&check_lock);
  if (history)
    history->syncs--;
  pthread_mutex_unlock(&check_lock);
  return result;
}

void pauses_end_overdue(struct queue *queue) { pauses_look(queue, 0); }

void pauses_look_everywhere(void) {
  pthread_mutex_lock(&check_lock);
  for (struct list *node = pauses.next; node != &pauses; node = node->next) {
    struct pause *pause = (struct pause *)node;
    if (!pause->was_looked_at) {
      end_through(pause->queue, UINT64_MAX, true);
      node = &pauses;
    }
  }
  pthread_mutex_unlock(&check_lock);
}

ol_result_t pauses_take_error(struct queue *queue) {
  pthread_mutex_lock(&check_lock);
  struct history *history = *queue_history(queue);
  ol_result_t error = history ? history->early_touch : OL_SUCCESS;
  if (error)
    history->early_touch = OL_SUCCESS;
  pthread_mutex_unlock(&check_lock);
  return error;
}

void pauses_enter_call(void) {
  if (!results_concern_thread())
    return;
  pthread_mutex_lock(&check_lock);
  results_enter_call();
  for (struct pause *pause;
       (pause = results_touched_by_thread()) && pause->state != PAUSE_ENDING;) {
    if (pause->state == PAUSE_OVERDUE)
      end(pause);
    else
      end_through(pause->queue, pause->position, false);
  }
  pthread_mutex_unlock(&check_lock);
}

void pauses_leave_call(void) {
  if (!results_concern_thread())
    return;
  pthread_mutex_lock(&check_lock);
  results_leave_call();
  pthread_mutex_unlock(&check_lock);
}

//===-- Running out -------------------------------------------------------------------------===//

static struct pause *first_to_run_out(void) {
  struct pause *first = NULL;
  FOR_LIST (node, &pauses) {
    struct pause *pause = (struct pause *)node;
    if (pause->state == PAUSE_HOLDING && (!first || pause->ends_at < first->ends_at))
      first = pause;
  }
  return first;
}

void pauses_before_the_end(bool is_failure) {
  if (current_call || paused_process != getpid()) // a forked child has none of them
    return;
  pauses_enter_call();
  pauses_leave_call();
  if (!is_failure)
    return;
  pthread_mutex_lock(&check_lock);
  hints_after_failure(first_to_run_out());
  pthread_mutex_unlock(&check_lock);
}

static void before_exit(int status, void *unused) {
  (void)unused;
  pauses_before_the_end(status != EXIT_SUCCESS);
}

static void *run_timer(void *unused) {
  pthread_mutex_lock(&check_lock);
  while (!timer.is_stopping) {
    struct pause *first = first_to_run_out();
    uint64_t now = now_ns();
    if (first && first->ends_at <= now) {
      credit -= (int64_t)(first->ends_at - first->began_at);
      end_through(first->queue, first->position, false);
      continue;
    }
    // It keeps a time that no pause needs any more, or each new one would have to wake it.
    timer.wakes_at = smaller(timer.wakes_at > now ? timer.wakes_at : now + FULL_CREDIT,
                             first ? first->ends_at : UINT64_MAX);
    uint64_t duration = timer.wakes_at - now;
    uint32_t seen = timer.bell.value;
    pthread_mutex_unlock(&check_lock);
    wait_word_nap(&timer.bell, seen, duration);
    pthread_mutex_lock(&check_lock);
  }
  pthread_mutex_unlock(&check_lock);
  return unused;
}

static bool start_timer(void) {
  static bool has_exit_handler;
  // Installed this late, it runs before the drivers' own.
  has_exit_handler = has_exit_handler || on_exit(before_exit, NULL) == 0;
  if (!timer.is_running &&
      thread_start(&timer.thread, "offramp-check", NULL, run_timer, NULL) == 0) {
    timer.is_running = true;
    paused_process = getpid();
  }
  return timer.is_running;
}

static void limit_length(struct pause *pause, int64_t length) {
  length = length < credit / 2 ? length : credit / 2;
  pause->ends_at = smaller(pause->ends_at, pause->began_at + (uint64_t)(length > 0 ? length : 0));
  if (pause->ends_at < timer.wakes_at) {
    timer.wakes_at = pause->ends_at;
    wait_word_bump(&timer.bell);
  }
}

void pauses_stop(void) {
  pauses_look_everywhere();
  pthread_mutex_lock(&check_lock);
  timer.is_stopping = true;
  wait_word_bump(&timer.bell);
  pthread_mutex_unlock(&check_lock);
  if (timer.is_running)
    pthread_join(timer.thread, NULL);
  pthread_mutex_lock(&check_lock);
  timer.is_running = timer.is_stopping = false;
  results_stop();
  pthread_mutex_unlock(&check_lock);
}

//===-- Beginning ---------------------------------------------------------------------------===//

struct pause *pause_ahead_of(struct history *history, uint64_t position) {
  struct pause *last =
      list_empty(&history->pauses) ? NULL : of_queue_link(history->pauses.previous);
  if (!last || last->state != PAUSE_HOLDING || last->position >= position)
    return NULL;
  last->last_position = larger(last->last_position, position);
  return last;
}

void pauses_shorten(struct history *history) {
  FOR_LIST (node, &history->pauses)
    if (of_queue_link(node)->state == PAUSE_HOLDING)
      limit_length(of_queue_link(node), SHORT_PAUSE);
}

void pauses_forget_kernels(struct history *history) {
  FOR_LIST (node, &history->pauses)
    results_forget_kernels(of_queue_link(node));
}

static bool last_will_do(struct history *history) {
  size_t count = 0;
  struct pause *last = NULL;
  FOR_LIST (node, &history->pauses) {
    last = of_queue_link(node);
    count++;
  }
  return last && last->state == PAUSE_HOLDING &&
         (last->event_count == event_count || count >= MAX_PAUSES);
}

static struct pause *create(struct queue *queue, struct history *history) {
  uint64_t now = now_ns();
  credit += (int64_t)((now - credited_at) / CREDIT_SHARE);
  credit = credit < FULL_CREDIT ? credit : FULL_CREDIT;
  credited_at = now;
  struct pause *pause = credit >= LEAST_CREDIT && start_timer() ? malloc(sizeof *pause) : NULL;
  struct marker *gate = pause ? marker_create_foreign(queue_device(queue)) : NULL;
  if (!gate) {
    free(pause);
    return NULL;
  }
  *pause = (struct pause){.queue = object_retain(queue),
                          .gate = gate,
                          .position = queue_enqueued(queue) + 1,
                          .event_count = event_count,
                          .began_at = now,
                          .ends_at = UINT64_MAX};
  list_append(&pauses, &pause->link);
  list_append(&history->pauses, &pause->queue_link);
  return pause;
}

void pauses_add(struct queue *queue) {
  struct marker *gate = NULL;
  pthread_mutex_lock(&check_lock);
  struct history *history = history_of(queue);
  struct pause *pause =
      history && !history->syncs && !last_will_do(history) ? create(queue, history) : NULL;
  if (pause) {
    gate = marker_retain(pause->gate);
    limit_length(pause, LONG_PAUSE);
  }
  pthread_mutex_unlock(&check_lock);
  // As a marker it is in no timeline, and counts as none of the application's waits.
  if (gate && queue_enqueue(queue, &(struct work){WORK_WAIT, OL_COMMAND_MARKER, .awaited = gate}))
    pauses_look(queue, UINT64_MAX);
  marker_release(gate);
}
