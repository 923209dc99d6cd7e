// The thread that moves a device's schedule on when no other does.
//
// It has to sleep until any of several signals is lowered. hsa_amd_signal_wait_any would do that,
// but in ROCm 7 it corrupts memory, as do the signal groups that are built on it. So ROCr's event
// thread watches the signals and wakes this one. It does no more than that, since it also has to
// provide scratch memory and report faults, and destroying a queue waits for it.
#include "amdgpu.h"
#include "base/thread.h"

#include <string.h>

// While work is awaited the monitor also looks this often, since the application's own handlers can
// hold ROCr's thread up. A thousand wake-ups a second cost under 1% of a core, and this is a tenth.
enum { LOOK_INTERVAL_NS = 10000000 };

// A handler cannot be withdrawn, and may run after its device has ended. So what it touches is
// static. GPUs that share a word only wake each other in vain.
static struct wait_word alarms[MAX_GPUS];

static bool on_signal(hsa_signal_value_t value, void *alarm) {
  (void)value;
  wait_word_bump(alarm);
  return false; // not again
}

// Gives a handler to each operation in flight whose end matters, and returns whether there is any.
// Caller holds the schedule's lock.
static bool arm_watched(struct schedule *schedule) {
  bool has_watched = false;
  FOR_LIST (link, &schedule->engines) {
    struct engine *engine = CONTAINER_OF(link, struct engine, link);
    FOR_LIST (node, &engine->in_flight) {
      struct operation *operation = CONTAINER_OF(node, struct operation, engine_link);
      if (!operation->is_watched && list_empty(&engine->starved))
        continue;
      has_watched = true;
      if (!operation->is_armed) // a refusal is tried again at the next look
        operation->is_armed =
            rocr.amd_signal_async_handler(operation->signal->handle, HSA_SIGNAL_CONDITION_LT, 1,
                                          on_signal, schedule->monitor.alarm) == HSA_STATUS_SUCCESS;
    }
  }
  return has_watched;
}

// Another thread may retire a watched operation and reuse its signal. That loses nothing: the
// thread has then done what this one would have, and wakes it for whatever is new.
static void *run(void *argument) {
  struct plugin_device *device = argument;
  struct schedule *schedule = &device->schedule;
  for (;;) {
    uint32_t seen = schedule->monitor.alarm->value;
    if (schedule->monitor.is_stopping)
      return NULL;
    schedule_lock(device);
    schedule_advance(device);
    bool has_watched = arm_watched(schedule);
    schedule->has_news = false;
    schedule_unlock(device);
    if (has_watched) {
      printer_make_room(&device->printer);
      wait_word_nap(schedule->monitor.alarm, seen, LOOK_INTERVAL_NS);
    } else {
      wait_word_sleep(schedule->monitor.alarm, seen);
    }
  }
}

ol_result_t monitor_start(struct plugin_device *device) {
  struct schedule *schedule = &device->schedule;
  schedule->monitor = (struct monitor){.alarm = &alarms[device->node % COUNT_OF(alarms)]};
  int error = thread_start(&schedule->monitor.thread, "offramp-amdgpu", NULL, run, device);
  if (error)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "cannot start a thread: %s", strerrordesc_np(error));
  schedule->monitor.is_running = true;
  return OL_SUCCESS;
}

void monitor_wake(struct plugin_device *device) { wait_word_bump(device->schedule.monitor.alarm); }

void monitor_stop(struct plugin_device *device) {
  struct schedule *schedule = &device->schedule;
  if (schedule->monitor.is_running) {
    schedule->monitor.is_stopping = true;
    monitor_wake(device);
    pthread_join(schedule->monitor.thread, NULL);
  }
}
