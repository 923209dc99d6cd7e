// The thread that moves a device's schedule on when no other does. ROCr's own handlers would not
// serve: they all run on one thread, which also has to provide scratch memory and report faults.
#include "amdgpu.h"
#include "support/thread.h"

#include <string.h>

// Room for all of a GPU's own engines. Only busy sub-devices can have more.
enum { MAX_WATCHED = LEASED_QUEUES + (PRIORITY_COUNT + 1) * AMDGPU_COMMON_ENGINE_LOAD + 1 };

// Caller holds the schedule's lock.
static uint32_t list_watched(struct schedule *schedule, hsa_signal_t *out_signals) {
  uint32_t count = 0;
  FOR_LIST (link, &schedule->engines) {
    struct engine *engine = CONTAINER_OF(link, struct engine, link);
    FOR_LIST (node, &engine->in_flight) {
      const struct operation *operation = CONTAINER_OF(node, struct operation, engine_link);
      if (!operation->is_watched && list_empty(&engine->starved))
        continue;
      out_signals[count++] = operation->signal->handle;
      if (count == MAX_WATCHED)
        return count;
      if (engine->is_leased)
        break;
    }
  }
  return count;
}

// Another thread may retire a watched operation and reuse its signal. That loses nothing: the
// thread has then done what this one would have, and wakes it for whatever is new.
static void *run(void *argument) {
  struct plugin_device *device = argument;
  struct schedule *schedule = &device->schedule;
  hsa_signal_t signals[1 + MAX_WATCHED] = {schedule->monitor.signal};
  hsa_signal_condition_t conditions[1 + MAX_WATCHED];
  hsa_signal_value_t values[1 + MAX_WATCHED], value;
  for (size_t i = 0; i < COUNT_OF(signals); i++) {
    conditions[i] = HSA_SIGNAL_CONDITION_LT;
    values[i] = 1;
  }

  for (;;) {
    // An exchange, so that no wake-up after the reads below is overwritten.
    rocr.signal_exchange_scacq_screl(schedule->monitor.signal, 1);
    uint32_t seen = schedule->monitor.word.value;
    if (schedule->monitor.is_stopping)
      return NULL;
    schedule_lock(device);
    schedule_advance(device);
    uint32_t count = list_watched(schedule, signals + 1);
    schedule->has_news = false;
    schedule_unlock(device);
    unsigned looks =
        count == MAX_WATCHED ? AMDGPU_CROWDED_LOOKS_PER_SECOND : AMDGPU_MONITOR_LOOKS_PER_SECOND;
    if (count)
      rocr.amd_signal_wait_any(1 + count, signals, conditions, values,
                               rocr_ticks_per_second() / looks, HSA_WAIT_STATE_BLOCKED, &value);
    else
      wait_word_sleep(&schedule->monitor.word, seen);
  }
}

ol_result_t monitor_start(struct plugin_device *device) {
  struct schedule *schedule = &device->schedule;
  schedule->monitor = (struct monitor){0};
  hsa_signal_t signal;
  TRY(HSA(signal_create, 1, 0, NULL, &signal));
  schedule->monitor.signal = signal;
  int error = thread_start(&schedule->monitor.thread, "offramp-amdgpu", NULL, run, device);
  if (error)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "cannot start a thread: %s", strerrordesc_np(error));
  schedule->monitor.is_running = true;
  return OL_SUCCESS;
}

void monitor_wake(struct schedule *schedule) {
  wait_word_bump(&schedule->monitor.word);
  rocr.signal_store_screlease(schedule->monitor.signal, 0);
}

void monitor_stop(struct schedule *schedule) {
  if (schedule->monitor.is_running) {
    schedule->monitor.is_stopping = true;
    monitor_wake(schedule);
    pthread_join(schedule->monitor.thread, NULL);
  }
  if (schedule->monitor.signal.handle)
    rocr.signal_destroy(schedule->monitor.signal);
}
