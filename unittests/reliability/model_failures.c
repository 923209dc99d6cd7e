// All threads share a queue on each device, and some make it fail: by a trap on the host, and on a
// GPU by a wait for one. Each thread then looks at which of its commands ran. It must be told if it
// lost one, and must not be told of a failure twice.
#include "model.h"

#include <sched.h>

enum { MAX_COMMANDS = 4 };

static struct shared_queue {
  ol_queue_handle_t queue;
  atomic_uint failures_begun, failures_enqueued;
} shared[MAX_DEVICES];

void create_shared_queues(void) {
  for (size_t i = 0; i < devices.count; i++) {
    OK(olCreateQueue(devices.all[i], &shared[i].queue));
    shared[i].failures_begun = shared[i].failures_enqueued = 0;
  }
}

// Each failure was reported to the thread that caused it, so none is left.
void sync_shared_queues(void) {
  for (size_t i = 0; i < devices.count; i++)
    OK(olSyncQueue(shared[i].queue));
}

static bool is_trap(ol_result_t result) {
  MUST(!result || result->Code == OL_ERRC_BACKEND_FAILURE);
  return result;
}

static void trap(ol_queue_handle_t queue) {
  size_t host = devices.count - 1;
  launch_one(queue, host, tools[host].trap_if, &(uint32_t){1}, sizeof(uint32_t));
}

// The last olShutDown must not report this one again.
void learn_of_failure_late(struct player *player) {
  ol_queue_handle_t queue = new_queue(player, devices.count - 1);
  ol_event_handle_t event;
  trap(queue);
  OK(olCreateEvent(queue, &event));
  for (bool is_done = below(player, 2); !is_done; sched_yield())
    OK(olQueryQueue(queue, &is_done));
  OK(olDestroyQueue(queue));
  FAILS(BACKEND_FAILURE, olSyncEvent(event));
  OK(olReleaseEvent(event));
}

void leave_failure_unseen(struct player *player) {
  ol_queue_handle_t queue = new_queue(player, devices.count - 1);
  ol_event_handle_t event;
  trap(queue);
  if (below(player, 2))
    OK(olCreateEvent(queue, &event));
  if (below(player, 2)) {
    ol_queue_handle_t follower = new_queue(player, any_device(player));
    follow_queue(follower, queue);
  }
  if (below(player, 2))
    OK(olDestroyQueue(queue));
}

static void fail_queue(struct player *player, size_t device) {
  struct shared_queue *victim = &shared[device];
  size_t host = devices.count - 1;
  bool is_direct = device == host && below(player, 2);
  ol_queue_handle_t trapping = is_direct ? victim->queue : new_queue(player, host);
  victim->failures_begun++;
  trap(trapping);
  if (!is_direct) {
    follow_queue(victim->queue, trapping);
    // Unless it is reported here, the shared queue's report must do: see the last olShutDown.
    if (below(player, 2))
      FAILS(BACKEND_FAILURE, olSyncQueue(trapping));
    OK(olDestroyQueue(trapping));
  }
  victim->failures_enqueued++;
}

static void pass(void *unused) { (void)unused; }

// Sets a word to 1, in one of the ways that a queue has.
static void set_word(struct player *player, size_t device, uint32_t *word) {
  static const uint32_t one = 1;
  ol_queue_handle_t queue = shared[device].queue;
  uint32_t how = below(player, 3);
  if (!below(player, 6))
    OK(olLaunchHostFunction(queue, pass, NULL));
  OK(how == 0 ? olMemFill(queue, word, sizeof one, &one, sizeof one)
     : how == 1
         ? olMemcpy(queue, word, devices.all[device], &one, devices.host, sizeof one)
         : multiply_add(queue, devices.all[device], tools[device].multiply_add, word, 1, 0, 1));
}

void share_failures(struct player *player) {
  size_t device = below(player, 2) ? devices.count - 1 : any_device(player);
  struct shared_queue *common = &shared[device];
  uint32_t *words, count = 1 + below(player, MAX_COMMANDS), results[MAX_COMMANDS] = {0};
  ol_device_handle_t owner = devices.all[device];
  OK(olMemAlloc(owner, below(player, OL_ALLOC_TYPE_LAST), sizeof results, (void **)&words));
  OK(olMemcpy(NULL, words, owner, results, devices.host, sizeof results));

  bool has_failed = false;
  for (uint32_t i = 0; i < count; i++) {
    if (!below(player, 10)) {
      fail_queue(player, device);
      has_failed = true;
    }
    set_word(player, device, &words[i]);
  }
  bool event_told = true;
  if (below(player, 2)) {
    ol_event_handle_t event;
    OK(olCreateEvent(common->queue, &event));
    event_told = is_trap(olSyncEvent(event));
    OK(olReleaseEvent(event));
  }
  unsigned covered = common->failures_enqueued;
  bool sync_told = is_trap(olSyncQueue(common->queue));
  MUST(!sync_told || common->failures_begun > player->failures_heard[device]);
  player->failures_heard[device] = covered;

  OK(olMemcpy(NULL, results, devices.host, words, owner, sizeof results));
  OK(olMemFree(words));
  for (uint32_t i = 0; i < count; i++)
    has_failed |= results[i] != 1;
  MUST(!has_failed || sync_told);
  MUST(!has_failed || event_told);
}
