#include "core/queue/resource.h"

#include "core/queue/drain.h"

static void reclaim_drained(struct drain *drain);

static struct {
  atomic_uint exposed;
  atomic_size_t retired, retired_bytes;

  pthread_mutex_t lock; // guards the rest; `ready` is also read without it
  _Atomic(struct resource *) ready;
  struct resource *draining; // ready ones that wait for the exposed streams
  struct drain drain;
  unsigned reclaiming; // lists that have left `ready`, and are not yet reclaimed
  pthread_cond_t reclaimed;
} state = {.drain.run = reclaim_drained};

static _Thread_local bool is_reclaiming;

size_t resources_retired(void) { return state.retired; }
size_t resources_retired_bytes(void) { return state.retired_bytes; }
bool resources_may_be_exposed(void) { return state.exposed; }

static void reclaim_list(struct resource *list) {
  bool was_reclaiming = is_reclaiming;
  is_reclaiming = true;
  for (struct resource *next; list; list = next) {
    next = list->left;
    state.retired_bytes -= list->class->bytes;
    list->class->reclaim(list);
    state.retired--;
  }
  is_reclaiming = was_reclaiming;
  pthread_mutex_lock(&state.lock);
  state.reclaiming--;
  pthread_cond_broadcast(&state.reclaimed);
  pthread_mutex_unlock(&state.lock);
}

void resources_reclaim_ready(void) {
  if (!state.ready)
    return;
  pthread_mutex_lock(&state.lock);
  bool must_drain = state.exposed;
  struct resource *list = must_drain && state.draining ? NULL : atomic_exchange(&state.ready, NULL);
  state.reclaiming += list != NULL;
  if (list && must_drain)
    state.draining = list;
  pthread_mutex_unlock(&state.lock);
  if (list && must_drain)
    drain_exposed(&state.drain);
  else if (list)
    reclaim_list(list);
}

static void reclaim_drained(struct drain *drain) {
  (void)drain;
  pthread_mutex_lock(&state.lock);
  struct resource *list = state.draining;
  state.draining = NULL;
  pthread_mutex_unlock(&state.lock);
  // Take the newly ready resources first, so that `reclaiming` does not reach 0 between the lists.
  resources_reclaim_ready();
  reclaim_list(list);
}

void resources_count_exposed(int change) { state.exposed += (unsigned)change; }

bool resource_try_retain(struct resource *resource) {
  unsigned count = resource->references;
  while (count && !atomic_compare_exchange_weak(&resource->references, &count, count + 1))
    continue;
  return count;
}

bool resource_drop(struct resource *resource) {
  if (--resource->references)
    return false;
  pthread_mutex_lock(&state.lock);
  resource->left = state.ready;
  state.ready = resource;
  pthread_mutex_unlock(&state.lock);
  return true;
}

void resource_release(struct resource *resource) {
  if (resource_drop(resource))
    resources_reclaim_ready();
}

bool resource_reclaim_if_unused(struct resource *resource) {
  if (state.exposed || !atomic_compare_exchange_strong(&resource->references, &(unsigned){1}, 0))
    return false;
  resource->class->reclaim(resource);
  return true;
}

void resource_note_retired(struct resource *resource) {
  resource->is_retired = true;
  state.retired++;
  state.retired_bytes += resource->class->bytes;
}

void resources_await_reclaiming(void) {
  pthread_mutex_lock(&state.lock);
  // User code that reclaiming runs, such as a program's destructor, would wait for itself.
  while (state.reclaiming && !is_reclaiming)
    pthread_cond_wait(&state.reclaimed, &state.lock);
  pthread_mutex_unlock(&state.lock);
}
