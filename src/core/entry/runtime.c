// Starting and stopping the runtime.
#include "api_tables.h"
#include "base/macros.h"
#include "core/check/check.h"
#include "core/device/platform.h"
#include "core/entry/call.h"
#include "core/memory/heap.h"
#include "core/memory/pinning.h"
#include "core/object/object.h"
#include "core/object/task.h"
#include "core/queue/queue.h"
#include "core/queue/reclaim.h"
#include "core/queue/timeline.h"

#include <pthread.h>

// `users` leaves and reaches 0 only under the lock. Other changes need none, so callbacks can make
// them while the last olShutDown waits for those callbacks.
static pthread_mutex_t lifecycle_lock;
static atomic_uint users;
static bool is_fork_handled; // guarded by lifecycle_lock

static void after_fork_in_child(void) {
  if (users || pthread_mutex_trylock(&lifecycle_lock) != 0)
    calls_forbid();
  else
    pthread_mutex_unlock(&lifecycle_lock);
}

static bool is_in_callback(void) { return current_call->outer || task_is_running_here(); }

// Changes `users`, unless it is `floor` or less.
static bool change_users_above(unsigned floor, int change) {
  unsigned count = users;
  while (count > floor && !atomic_compare_exchange_weak(&users, &count, count + (unsigned)change))
    continue;
  return count > floor;
}

static ol_result_t add_user(void) {
  if (change_users_above(0, 1))
    return OL_SUCCESS;
  if (is_in_callback())
    return fail(OL_ERRC_UNINITIALIZED, "the runtime is shutting down");

  pthread_mutex_lock(&lifecycle_lock);
  if (!is_fork_handled)
    is_fork_handled = pthread_atfork(NULL, NULL, after_fork_in_child) == 0;
  ol_result_t result = is_fork_handled ? OL_SUCCESS : out_of_memory();
  if (!result && !users)
    result = check_start();
  if (!result) {
    if (!users) {
      heaps_start();
      timeline_start();
      calls_open();
    }
    users++;
  }
  pthread_mutex_unlock(&lifecycle_lock);
  return result;
}

ol_result_t api_init_with_args(const ol_init_args_t *arguments) {
  if (arguments && arguments->Size < sizeof *arguments)
    return fail(OL_ERRC_INVALID_SIZE, "InitArgs->Size is %zu, but the struct has %zu bytes",
                arguments->Size, sizeof *arguments);
  uint32_t count = arguments ? arguments->NumPlatforms : 0;
  if (count && !arguments->Platforms)
    return fail(OL_ERRC_INVALID_NULL_POINTER, "NumPlatforms is %u, but Platforms is NULL", count);
  unsigned backend_set = count ? 0 : ~0U;
  for (uint32_t i = 0; i < count; i++) {
    TRY(call_check_enum(&api_type_ol_platform_backend_t, arguments->Platforms[i],
                        "an element of Platforms"));
    backend_set |= 1U << arguments->Platforms[i];
  }
  TRY(add_user());
  platforms_include(backend_set);
  return OL_SUCCESS;
}

ol_result_t api_init(void) { return api_init_with_args(NULL); }

// Callbacks can enqueue more, so this goes on until a pass finds nothing.
static void finish_pending_work(void) {
  do {
    queues_finish();
    if (!queues_have_commands())
      reclaim_finish();
    tasks_finish();
  } while (queues_have_commands() || resources_retired());
}

// Returns a failure that the application never saw.
static ol_result_t tear_down(void) {
  static const enum object_kind kinds[] = {OBJECT_EVENT,   OBJECT_QUEUE,    OBJECT_GRAPH,
                                           OBJECT_PROGRAM, OBJECT_USM_POOL, OBJECT_CONTEXT,
                                           OBJECT_DEVICE};
  calls_close();
  finish_pending_work();
  check_finish();
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    finish_pending_work();
    objects_close_all(kinds[i]);
  }
  platforms_close();
  finish_pending_work();
  ol_result_t unseen = queues_take_unseen_failure();
  tasks_stop();
  pinning_stop();
  heaps_stop();
  ol_result_t reported = check_stop();
  platforms_stop();
  timeline_flush();
  return unseen ? unseen : reported;
}

ol_result_t api_shut_down(void) {
  while (!change_users_above(1, -1)) {
    if (!users)
      return fail(OL_ERRC_UNINITIALIZED, "olShutDown was called more often than olInit");
    if (is_in_callback())
      return fail(OL_ERRC_INVALID_ARGUMENT, "the last olShutDown cannot be called in a callback");

    pthread_mutex_lock(&lifecycle_lock);
    if (users == 1)
      finish_pending_work();
    bool is_last = atomic_compare_exchange_strong(&users, &(unsigned){1}, 0);
    ol_result_t unseen = is_last ? tear_down() : OL_SUCCESS;
    pthread_mutex_unlock(&lifecycle_lock);
    if (is_last)
      return unseen;
  }
  return OL_SUCCESS;
}
