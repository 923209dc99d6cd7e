#include "core/memory/pool.h"

#include "core/memory/heap.h"
#include "core/object/check.h"
#include "core/object/checker.h"
#include "core/object/info.h"
#include "core/queue/reclaim.h"

#include <stdlib.h>

// Blocks up to this size are cached. Allocating, filling and freeing one takes 34 us, and 144 us
// uncached; one of 256 MiB would take 106 us in place of 291, but fill the whole cache.
enum { POOL_MAX_BLOCK = 64 * MIB };

static size_t cached_bytes(const struct usm_pool *pool) {
  size_t in_use = pool->in_use, reserved = pool->reserved;
  return reserved > in_use ? reserved - in_use : 0;
}

static void trim(struct usm_pool *pool, size_t bytes_to_keep) {
  reclaim_collect_all();
  for (size_t i = 0; i < pool_heap_count(pool->context); i++) {
    size_t cached = cached_bytes(pool);
    if (pool->heaps[i] && cached > bytes_to_keep)
      heap_trim(pool->heaps[i], cached - bytes_to_keep);
  }
}

static void pool_close(void *object) {
  struct usm_pool *pool = object;
  pool->is_closed = true;
  trim(pool, 0);
}

// Each slab refers to its pool, so none is left by now.
static void pool_destroy(void *object) {
  struct usm_pool *pool = object;
  for (size_t i = 0; i < pool_heap_count(pool->context); i++)
    heap_destroy(pool->heaps[i]);
  object_release(pool->context);
  free(pool);
}

static ol_result_t pool_create(struct context *context, const ol_usm_pool_desc_t *desc,
                               struct usm_pool **out_pool) {
  static const struct object_class class = {OBJECT_USM_POOL, pool_close, pool_destroy};
  struct usm_pool *pool;
  TRY(object_create(&class, sizeof *pool + pool_heap_count(context) * sizeof *pool->heaps, &pool));
  pool->context = object_retain(context);
  pool->max_block = desc->MaxPoolableSize ? desc->MaxPoolableSize : POOL_MAX_BLOCK;
  pool->min_slab = desc->MinDriverAllocSize;
  pool->flags = desc->Flags;
  *out_pool = pool;
  return OL_SUCCESS;
}

static ol_result_t create_default_pool(struct context *context, _Atomic(struct usm_pool *) *slot) {
  struct usm_pool *pool;
  TRY(pool_create(context, &(ol_usm_pool_desc_t){0}, &pool));
  pool->is_default = true;
  if (context->object.is_permanent)
    object_publish_permanent(pool);
  else
    object_publish(object_retain(pool));
  *slot = pool;
  return OL_SUCCESS;
}

ol_result_t pool_get_default(struct context *context, struct device *device,
                             struct usm_pool **out_pool) {
  _Atomic(struct usm_pool *) *slot = &context->default_pools[device->root->index];
  // A permanent context's pools are permanent too, so most allocations take no lock here.
  if (context->object.is_permanent && (*out_pool = *slot))
    return OL_SUCCESS;
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&context->lock);
  if (context->is_closed) {
    result = fail(OL_ERRC_INVALID_CONTEXT, "the context was destroyed");
  } else if (!*slot) {
    result = create_default_pool(context, slot);
  }
  if (!result)
    *out_pool = object_retain(*slot);
  pthread_mutex_unlock(&context->lock);
  return result;
}

ol_result_t api_create_usm_pool(struct context *context, const ol_usm_pool_desc_t *desc,
                                ol_usm_pool_handle_t *out_pool) {
  static const ol_usm_pool_desc_t defaults = {.StructSize = sizeof defaults};
  desc = desc ? desc : &defaults;
  TRY(check_descriptor(desc, sizeof *desc));
  TRY(check_flags(&api_type_ol_usm_pool_flags_t, desc->Flags, "Flags"));
  if (desc->Reserved)
    return fail(OL_ERRC_INVALID_VALUE, "Reserved is not 0");
  if (desc->MinDriverAllocSize > HEAP_MAX_SIZE)
    return fail(OL_ERRC_INVALID_SIZE, "MinDriverAllocSize is %zu, more than any device has",
                desc->MinDriverAllocSize);
  struct usm_pool *pool;
  TRY(pool_create(context, desc, &pool));
  *out_pool = object_publish(pool);
  return OL_SUCCESS;
}

ol_result_t api_retain_usm_pool(struct usm_pool *pool) {
  return pool->is_default ? OL_SUCCESS : object_add_user(pool);
}

ol_result_t api_release_usm_pool(struct usm_pool *pool) {
  bool was_last = false;
  if (!pool->is_default)
    TRY(object_drop_user(pool, &was_last));
  if (was_last)
    object_close(pool);
  return OL_SUCCESS;
}

ol_result_t api_trim_usm_pool(struct usm_pool *pool, size_t bytes_to_keep) {
  if (checker)
    checker->before_trim();
  trim(pool, bytes_to_keep);
  return OL_SUCCESS;
}

static ol_result_t query(struct usm_pool *pool, ol_usm_pool_info_t name, struct answer *answer) {
  const uint64_t values[] = {
      [OL_USM_POOL_INFO_REFERENCE_COUNT] = pool->object.users,
      [OL_USM_POOL_INFO_CONTEXT] = (uintptr_t)pool->context->object.handle,
      [OL_USM_POOL_INFO_FLAGS] = pool->flags,
      [OL_USM_POOL_INFO_MAX_POOLABLE_SIZE] = pool->max_block,
      [OL_USM_POOL_INFO_MIN_DRIVER_ALLOC_SIZE] = pool->min_slab,
      [OL_USM_POOL_INFO_BYTES_IN_USE] = pool->in_use,
      [OL_USM_POOL_INFO_BYTES_CACHED] = cached_bytes(pool),
      [OL_USM_POOL_INFO_PEAK_BYTES_IN_USE] = pool->peak,
  };
  return answer_number(answer, values[name]);
}

DEFINE_INFO_QUERY(usm_pool_info, struct usm_pool *, ol_usm_pool_info_t, query)
