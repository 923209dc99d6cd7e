// All threads use and destroy a few common objects with no care at all, which may fail but only in
// the right way.
#include "model.h"

enum { COMMON = 3 };

static _Atomic(ol_queue_handle_t) common_queues[COMMON];
static _Atomic(ol_event_handle_t) common_events[COMMON];
static _Atomic(ol_symbol_handle_t) common_kernel;
static _Atomic(ol_program_handle_t) common_program;

static bool succeeds_or_is(ol_errc_t code, ol_result_t result) {
  MUST(!result || result->Code == code || result->Code == OL_ERRC_INVALID_NULL_HANDLE);
  return !result;
}

static void pay(void *unused) {
  (void)unused;
  calls_owed--;
}

void race(struct player *player) {
  _Atomic(ol_queue_handle_t) *queue = &common_queues[below(player, COMMON)];
  _Atomic(ol_event_handle_t) *event = &common_events[below(player, COMMON)];
  ol_queue_handle_t new_queue;
  ol_event_handle_t new_event;
  ol_program_handle_t new_program;
  ol_symbol_handle_t new_kernel;
  switch (below(player, 8)) {
  case 0:
    OK(olCreateQueue(devices.all[any_device(player)], &new_queue));
    succeeds_or_is(OL_ERRC_INVALID_QUEUE, olDestroyQueue(atomic_exchange(queue, new_queue)));
    break;
  case 1:
    if (succeeds_or_is(OL_ERRC_INVALID_QUEUE, olCreateEvent(*queue, &new_event)))
      succeeds_or_is(OL_ERRC_INVALID_EVENT, olReleaseEvent(atomic_exchange(event, new_event)));
    break;
  case 2:
    calls_owed++;
    calls_owed -= !succeeds_or_is(OL_ERRC_INVALID_QUEUE, olLaunchHostFunction(*queue, pay, NULL));
    break;
  case 3:
    succeeds_or_is(OL_ERRC_INVALID_QUEUE, olSyncQueue(*queue));
    succeeds_or_is(OL_ERRC_INVALID_EVENT, olSyncEvent(*event));
    break;
  case 4:
    succeeds_or_is(OL_ERRC_INVALID_EVENT,
                   olWaitEvents(any_lane(player)->queue, &(ol_event_handle_t){*event}, 1));
    break;
  case 5:
    if (below(player, 10))
      break;
    OK(load_kernel(devices.host, "do_nothing", &new_program, &new_kernel));
    common_kernel = new_kernel;
    succeeds_or_is(OL_ERRC_INVALID_ARGUMENT,
                   olDestroyProgram(atomic_exchange(&common_program, new_program)));
    break;
  default: {
    struct lane *lane = any_lane(player);
    ol_kernel_launch_size_args_t grid = {1, {1 + below(player, 9), 1, 1}, {1, 1, 1}, 0};
    succeeds_or_is(OL_ERRC_INVALID_ARGUMENT,
                   olLaunchKernel(devices.all[lane->device] == devices.host ? lane->queue : NULL,
                                  devices.host, common_kernel, NULL, 0, &grid));
  }
  }
}
