#include "core/memory/backing.h"

#include <stdlib.h>

// How many released backings of each of two orders of size are tried, which bounds a search.
enum { MAX_TRIES = 32 };

static pthread_mutex_t lock; // no other is taken under it
// By the base-2 logarithm of their size, the latest first. All zero until the first use.
static struct list released[64];

// Caller holds the lock.
static struct list *released_of(size_t size) {
  struct list *list = &released[63 - __builtin_clzl(size)];
  if (!list->next)
    list_init(list);
  return list;
}

static bool has_room(const struct backing *backing, const struct allocation_request *request) {
  return -(uintptr_t)backing->address % request->alignment + request->size <= backing->size;
}

// Caller holds the lock.
static struct backing *find_in(struct list *list, const struct device *root,
                               const struct allocation_request *request) {
  unsigned tries = 0;
  for (struct list *node = list->next; node != list && tries++ < MAX_TRIES; node = node->next) {
    struct backing *backing = CONTAINER_OF(node, struct backing, link);
    if (backing->root == root && backing->type == request->type && has_room(backing, request) &&
        backing->size <= 2 * request->size)
      return backing;
  }
  return NULL;
}

static struct backing *reuse(const struct device *root, const struct allocation_request *request) {
  pthread_mutex_lock(&lock);
  struct backing *found = find_in(released_of(request->size), root, request);
  if (!found)
    found = find_in(released_of(2 * request->size), root, request);
  if (found) {
    list_remove(&found->link);
    found->is_released = false;
  }
  pthread_mutex_unlock(&lock);
  return found;
}

static void on_drained(struct drain *drain) {
  struct backing *backing = CONTAINER_OF(drain, struct backing, drain);
  pthread_mutex_lock(&lock);
  bool is_released = backing->is_released;
  backing->is_draining = false;
  list_remove(&backing->link);
  pthread_mutex_unlock(&lock);
  if (is_released) {
    struct device *root = backing->root;
    const struct plugin_memory_ops *ops = root->plugin->memory;
    ops->free(root->driver_device, backing->type, backing->address);
    if (ops->restore_cache && backing->type == OL_ALLOC_TYPE_DEVICE)
      ops->restore_cache(root->driver_device); // an allocation may have emptied it
    free(backing);
  }
}

void backing_release(struct backing *backing) {
  pthread_mutex_lock(&lock);
  bool was_draining = backing->is_draining;
  backing->is_released = backing->is_draining = true;
  if (backing->is_reusable)
    list_prepend(released_of(backing->size), &backing->link);
  pthread_mutex_unlock(&lock);
  if (!was_draining)
    drain_for_driver(backing->root, &backing->drain);
}

static ol_result_t allocate(struct device *root, const struct allocation_request *request,
                            struct backing **out_backing) {
  struct backing *backing = malloc(sizeof *backing);
  if (!backing)
    return out_of_memory();
  *backing = (struct backing){root, request->type, .size = request->size, .drain.run = on_drained};
  list_init(&backing->link);
  ol_result_t result =
      root->plugin->memory->allocate(root->driver_device, request, &backing->address);
  if (result)
    free(backing);
  else
    *out_backing = backing;
  return result;
}

ol_result_t backing_obtain(struct device *root, struct allocation_request request, bool is_reusable,
                           struct backing **out_backing) {
  is_reusable &= root->plugin->release_waits;
  if (is_reusable && (*out_backing = reuse(root, &request)))
    return OL_SUCCESS;
  TRY(allocate(root, &request, out_backing));
  if (!has_room(*out_backing, &request)) { // the driver has not aligned it
    (*out_backing)->is_reusable = is_reusable;
    backing_release(*out_backing);
    request.size += request.alignment - 1;
    TRY(allocate(root, &request, out_backing));
  }
  (*out_backing)->is_reusable = is_reusable;
  return OL_SUCCESS;
}
