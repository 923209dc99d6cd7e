#include "core/memory/slab.h"

#include "base/arithmetic.h"
#include "base/thread.h"
#include "core/object/checker.h"

#include <stdlib.h>

static struct sharded_lock lock;
static struct range_map slabs; // guarded by `lock`

ol_result_t slab_create(struct usm_pool *pool, struct device *device,
                        struct allocation_request request, bool is_reusable, size_t block_size,
                        struct slab **out_slab) {
  size_t capacity = smaller(request.size / block_size, UINT32_MAX);
  struct slab *slab = calloc(1, sizeof *slab + capacity * sizeof(struct block));
  if (!slab)
    return out_of_memory();
  slab->block_size = block_size;
  slab->capacity = (uint32_t)capacity;
  slab->pool = pool;
  slab->device = device;
  slab->type = request.type;
  list_init(&slab->class_link);
  list_init(&slab->idle_link);

  ol_result_t result = backing_obtain(device, request, is_reusable, &slab->backing);
  if (!result) {
    slab->driver_size = slab->backing->size;
    slab->range.begin = round_up((uintptr_t)slab->backing->address, request.alignment);
    slab->range.end = slab->range.begin + request.size;
    sharded_write_lock(&lock);
    struct range *inserted = range_map_insert(&slabs, &slab->range);
    sharded_write_unlock(&lock);
    if (inserted != &slab->range) {
      backing_release(slab->backing);
      result = inserted
                   ? fail(OL_ERRC_BACKEND_FAILURE,
                          "the %s driver returned addresses that are in use", device->plugin->name)
                   : out_of_memory();
    }
  }
  if (result) {
    free(slab);
    return result;
  }
  if (checker)
    checker->slab_changes(slab, true);
  object_retain(pool);
  pool->reserved += slab->driver_size;
  *out_slab = slab;
  return OL_SUCCESS;
}

void slab_destroy(struct slab *slab) {
  sharded_write_lock(&lock);
  range_map_remove(&slabs, &slab->range);
  sharded_write_unlock(&lock);
  if (checker)
    checker->slab_changes(slab, false);
  backing_release(slab->backing);
  slab->pool->reserved -= slab->driver_size;
  object_release(slab->pool);
  free(slab);
}

void slabs_destroy_all(void) {
  for (struct range *range; (range = range_map_any(&slabs));)
    slab_destroy(CONTAINER_OF(range, struct slab, range));
}

// The block around `address`, live or not. Caller holds the read lock.
static struct block *find(const void *address, struct slab **out_slab, size_t *out_offset) {
  struct range *range = range_map_at(&slabs, address);
  struct slab *slab = *out_slab = range ? CONTAINER_OF(range, struct slab, range) : NULL;
  if (!slab)
    return NULL;
  size_t offset = (uintptr_t)address - range->begin, index = offset / slab->block_size;
  *out_offset = offset % slab->block_size;
  return index < slab->capacity ? &slab->blocks[index] : NULL;
}

// Its size if it is live, and otherwise 0. Takes NULL too.
static size_t live_size(const struct block *block) {
  return block && block->resource.owner_flag ? block->resource.owner_words[BLOCK_SIZE] : 0;
}

static enum lookup look_up(const void *address, bool retains, struct allocation *out_allocation) {
  struct slab *slab;
  size_t offset = 0;
  sharded_read_lock(&lock);
  struct block *block = find(address, &slab, &offset);
  size_t size = live_size(block);
  if (offset < size && retains && !resource_try_retain(&block->resource))
    size = 0;
  if (offset < size) {
    *out_allocation =
        (struct allocation){.resource = retains ? &block->resource : NULL,
                            .base = (char *)address - offset,
                            .size = size,
                            .type = slab->type,
                            .root = slab->device,
                            .device = (void *)block->resource.owner_words[BLOCK_DEVICE],
                            .pool = slab->pool->object.handle,
                            .context = slab->pool->context->object.handle};
  }
  sharded_read_unlock(&lock);
  return offset < size ? ADDRESS_LIVE : slab ? ADDRESS_NOT_IN_USE : ADDRESS_UNKNOWN;
}

enum lookup slabs_look_up(const void *address, struct allocation *out_allocation) {
  return look_up(address, false, out_allocation);
}

enum lookup slabs_acquire(const void *address, struct allocation *out_allocation) {
  return look_up(address, true, out_allocation);
}

enum lookup slabs_find_usable(const void *address, struct range *out_bytes) {
  struct slab *slab;
  size_t offset = 0;
  sharded_read_lock(&lock);
  struct block *block = find(address, &slab, &offset);
  size_t size = live_size(block);
  // A block that is freed just now may have lost its size as that was read.
  if (block && !block->resource.owner_flag)
    size = block->resource.references ? slab->block_size : 0;
  sharded_read_unlock(&lock);
  *out_bytes = (struct range){(uintptr_t)address - offset, (uintptr_t)address - offset + size};
  return size ? ADDRESS_LIVE : slab ? ADDRESS_NOT_IN_USE : ADDRESS_UNKNOWN;
}

ol_result_t slabs_claim(void *address, struct block **out_block) {
  struct slab *slab;
  size_t offset = 0;
  sharded_read_lock(&lock);
  struct block *block = find(address, &slab, &offset);
  size_t size =
      offset || !block ? live_size(block) : atomic_exchange(&block->resource.owner_flag, false);
  sharded_read_unlock(&lock);

  *out_block = block;
  if (offset >= size)
    return fail(OL_ERRC_INVALID_ARGUMENT, "cannot free %p: it was %s", address,
                slab ? "freed already" : "not allocated here, or was freed already");
  if (offset)
    return fail(OL_ERRC_INVALID_ARGUMENT, "cannot free %p: it is %zu bytes into an allocation",
                address, offset);
  return OL_SUCCESS;
}
