#include "core/memory/heap.h"

#include "base/arithmetic.h"
#include "base/thread.h"
#include "base/wait.h"
#include "core/memory/slab.h"
#include "core/object/checker.h"

#include <stdlib.h>
#include <string.h>

enum {
  // Each doubling has 2^this size classes. The memory lost to rounding, and the time to replace one
  // of 16 random blocks, 1: 18% and 0.9 us, 2: 9% and 1.7 us, 3: 4% and 16 us.
  POOL_CLASS_BITS = 2,
  // A class starts with slabs of this size. One pinned block in each of eight classes, 4 KiB or
  // 64 KiB: 0.8 ms, 2 MiB: 8 ms and 16 MiB unused.
  POOL_FIRST_SLAB = 64 * KIB,
  // It doubles them up to this, a GPU's large page. Each of 10,000 pinned blocks of 4 KiB,
  // 64 KiB: 2.2 us, 2 MiB: 2.0 us, 16 MiB: 2.2 us and 9 MiB unused.
  POOL_FULL_SLAB = 2 * MIB,
};

enum { CLASSES_PER_DOUBLING = 1 << POOL_CLASS_BITS, CLASS_COUNT = 48 * CLASSES_PER_DOUBLING };

struct heap {
  struct list link; // guarded by all_heaps_lock

  struct spin_lock lock; // guards the rest, and the heap's part of its slabs
  struct list idle;      // empty slabs, oldest first
  size_t idle_bytes;
  struct size_class {
    struct list slabs; // with free blocks
    size_t next_slab_size;
  } classes[CLASS_COUNT];
};

static pthread_mutex_t all_heaps_lock; // guards the list, and is held to give a pool a heap
static struct list all_heaps = LIST_INITIALIZER(all_heaps);
static bool is_caching; // constant while the runtime is up

// Rounds a size of more than CLASSES_PER_DOUBLING up to its class, and returns that. A multiple of
// a power of two stays one, so a block in an aligned slab is aligned too.
static size_t classify(size_t *size) {
  int doubling = 63 - __builtin_clzl(*size - 1), step = doubling - POOL_CLASS_BITS;
  size_t steps_below = (*size - 1) >> step;
  *size = (steps_below + 1) << step;
  return (size_t)doubling * CLASSES_PER_DOUBLING + steps_below % CLASSES_PER_DOUBLING;
}

static ol_result_t find_heap(const struct block_request *request, struct heap **out_heap) {
  _Atomic(struct heap *) *slot =
      &request->pool->heaps[request->device->root->index * OL_ALLOC_TYPE_LAST + request->type];
  if (!*slot) {
    pthread_mutex_lock(&all_heaps_lock);
    struct heap *heap = *slot ? NULL : calloc(1, sizeof *heap);
    if (heap) {
      list_init(&heap->idle);
      for (size_t i = 0; i < CLASS_COUNT; i++)
        list_init(&heap->classes[i].slabs);
      list_append(&all_heaps, &heap->link);
      *slot = heap;
    }
    pthread_mutex_unlock(&all_heaps_lock);
  }
  *out_heap = *slot;
  return *out_heap ? OL_SUCCESS : out_of_memory();
}

void heap_destroy(struct heap *heap) {
  if (!heap)
    return;
  pthread_mutex_lock(&all_heaps_lock);
  list_remove(&heap->link);
  pthread_mutex_unlock(&all_heaps_lock);
  free(heap);
}

//===-- Giving memory back ------------------------------------------------------------------===//

// Moves the oldest empty slabs to `doomed`, until at most `keep` bytes stay. Caller holds
// heap->lock.
static void evict(struct heap *heap, size_t keep, struct list *doomed) {
  while (heap->idle_bytes > keep) {
    struct slab *slab = CONTAINER_OF(heap->idle.next, struct slab, idle_link);
    list_remove(&slab->class_link);
    list_remove(&slab->idle_link);
    list_append(doomed, &slab->idle_link);
    heap->idle_bytes -= slab->driver_size;
  }
}

// With no lock held, since the driver is slow and the last slab may take its pool along.
static void destroy_slabs(struct list *doomed) {
  FOR_LIST (node, doomed)
    slab_destroy(CONTAINER_OF(node, struct slab, idle_link));
}

void heap_trim(struct heap *heap, size_t bytes) {
  struct list doomed = LIST_INITIALIZER(doomed);
  spin_lock(&heap->lock);
  evict(heap, heap->idle_bytes > bytes ? heap->idle_bytes - bytes : 0, &doomed);
  spin_unlock(&heap->lock);
  destroy_slabs(&doomed);
}

static void trim_all(void) {
  struct list doomed = LIST_INITIALIZER(doomed);
  pthread_mutex_lock(&all_heaps_lock);
  FOR_LIST (node, &all_heaps) {
    struct heap *heap = CONTAINER_OF(node, struct heap, link);
    spin_lock(&heap->lock);
    evict(heap, 0, &doomed);
    spin_unlock(&heap->lock);
  }
  pthread_mutex_unlock(&all_heaps_lock);
  destroy_slabs(&doomed);
}

static void put_back(struct resource *resource) {
  if (checker && checker->keeps(resource))
    return;
  struct block *block = CONTAINER_OF(resource, struct block, resource);
  struct slab *slab = block_slab(block);
  struct heap *heap = slab->heap;
  if (!slab->size_class) {
    slab_destroy(slab);
    return;
  }
  struct list doomed = LIST_INITIALIZER(doomed);
  spin_lock(&heap->lock);
  block->resource.left = (struct resource *)slab->free;
  slab->free = block;
  if (slab->used-- == slab->capacity)
    list_prepend(slab->size_class, &slab->class_link);
  if (!slab->used) {
    list_append(&heap->idle, &slab->idle_link);
    heap->idle_bytes += slab->driver_size;
    // A pool whose own limits ask for a larger slab than the cap still caches one.
    evict(heap, slab->pool->is_closed ? 0 : larger(POOL_CACHE_CAP, slab->driver_size), &doomed);
  }
  spin_unlock(&heap->lock);
  destroy_slabs(&doomed);
}

ol_result_t heap_free(void *address) {
  struct block *block;
  TRY(slabs_claim(address, &block));
  struct slab *slab = block_slab(block);
  slab->pool->in_use -= slab->block_size;
  reclaim_block(&block->resource, !slab->size_class || slab->pool->is_closed);
  return OL_SUCCESS;
}

//===-- Handing memory out ------------------------------------------------------------------===//

// Caller holds heap->lock, unless nobody else knows the slab.
static struct block *carve(struct slab *slab) {
  struct block *block = slab->free;
  if (!slab->carved)
    slab->class = (struct resource_class){put_back, slab->block_size};
  if (block)
    slab->free = (struct block *)block->resource.left;
  else
    block = &slab->blocks[slab->carved++];
  resource_init(&block->resource, &slab->class);
  if (++slab->used == slab->capacity)
    list_remove(&slab->class_link);
  return block;
}

static struct block *take_cached(struct heap *heap, struct size_class *class) {
  struct block *block = NULL;
  spin_lock(&heap->lock);
  if (!list_empty(&class->slabs)) {
    struct slab *slab = CONTAINER_OF(class->slabs.next, struct slab, class_link);
    if (!slab->used) {
      list_remove(&slab->idle_link);
      heap->idle_bytes -= slab->driver_size;
    }
    block = carve(slab);
  }
  spin_unlock(&heap->lock);
  return block;
}

// A slab for one block, which goes back to the driver with it.
static ol_result_t take_alone(const struct block_request *request, struct block **out_block) {
  struct usm_pool *pool = request->pool;
  const struct device_limits *limits = &request->device->root->limits;
  struct allocation_request wanted = {request->type, request->size,
                                      larger(request->alignment, limits->alignment),
                                      request->write_combined};
  // A memory checker needs the exact size. Otherwise the block's pages are its own.
  if (is_caching || !pool->is_default || request->is_alone) {
    size_t page = limits->page_size[request->type];
    wanted.alignment = larger(wanted.alignment, page);
    wanted.size = round_up(larger(wanted.size, is_caching ? pool->min_slab : 0), page);
  }
  struct slab *slab;
  TRY(slab_create(pool, request->device->root, wanted, is_caching && !request->is_alone,
                  wanted.size, &slab));
  *out_block = carve(slab);
  return OL_SUCCESS;
}

static ol_result_t take_from_new_slab(const struct block_request *request, struct heap *heap,
                                      struct size_class *class, size_t block_size,
                                      struct block **out_block) {
  struct device *root = request->device->root;
  size_t page = root->limits.page_size[request->type];
  spin_lock(&heap->lock);
  size_t size = larger(class->next_slab_size, POOL_FIRST_SLAB);
  class->next_slab_size = size < POOL_FULL_SLAB ? 2 * size : size;
  spin_unlock(&heap->lock);
  size = larger(size, request->pool->min_slab);
  size = round_up(round_up(size, block_size), page);

  struct slab *slab;
  TRY(slab_create(request->pool, root,
                  (struct allocation_request){request->type, size, page, false}, true, block_size,
                  &slab));
  slab->heap = heap;
  slab->size_class = &class->slabs;
  spin_lock(&heap->lock);
  list_prepend(&class->slabs, &slab->class_link);
  *out_block = carve(slab);
  spin_unlock(&heap->lock);
  return OL_SUCCESS;
}

static ol_result_t take(const struct block_request *request, struct block **out_block) {
  const struct device_limits *limits = &request->device->root->limits;
  size_t alignment = larger(request->alignment, limits->alignment);
  size_t size = round_up(request->size, alignment);
  if (!is_caching || request->is_alone || request->size > request->pool->max_block ||
      alignment > limits->page_size[request->type])
    return take_alone(request, out_block);

  struct heap *heap;
  TRY(find_heap(request, &heap));
  struct size_class *class = &heap->classes[classify(&size)];
  *out_block = take_cached(heap, class);
  if (!*out_block && reclaim_collect())
    *out_block = take_cached(heap, class);
  return *out_block ? OL_SUCCESS : take_from_new_slab(request, heap, class, size, out_block);
}

static bool is_out_of_resources(ol_result_t result) {
  return result && result->Code == OL_ERRC_OUT_OF_RESOURCES;
}

// An allocation that is tried once more, with the plugin's cache out of its way.
struct last_try {
  struct drain drain;
  const struct block_request *request;
  struct block *block;
  ol_result_t result;
};

static void take_from_plugins_cache(struct drain *drain) {
  struct last_try *last = CONTAINER_OF(drain, struct last_try, drain);
  const struct plugin_memory_ops *ops = drain->root->plugin->memory;
  ops->empty_cache(drain->root->driver_device);
  if ((last->result = take_alone(last->request, &last->block)))
    ops->restore_cache(drain->root->driver_device);
}

// That takes a pause between kernels. So it is not tried for a block that could not fit anyway, and
// is given up for a kernel that goes on, which may be waiting for the caller.
static ol_result_t take_at_last(const struct block_request *request, struct block **out_block) {
  enum { PATIENCE_NS = 2 * NS_PER_SECOND };
  struct last_try last = {.drain.run = take_from_plugins_cache, request};
  last.result = take_alone(request, &last.block); // it may fit where its class's slab does not
  struct device *root = request->device->root;
  const struct plugin_memory_ops *ops = root->plugin->memory;
  bool may_gain = is_out_of_resources(last.result) && request->type == OL_ALLOC_TYPE_DEVICE;
  uint64_t cached = may_gain && ops->cached_bytes ? ops->cached_bytes(root->driver_device) : 0;
  uint64_t unused;
  if (cached && !device_query_number(root, OL_DEVICE_INFO_GLOBAL_MEM_FREE, &unused) &&
      request->size <= unused + cached)
    drain_try_for_driver(root, &last.drain, PATIENCE_NS);
  *out_block = last.block;
  return last.result;
}

ol_result_t heap_allocate(const struct block_request *request, void **out_address) {
  struct block *block = NULL;
  ol_result_t result = take(request, &block);
  if (is_out_of_resources(result)) {
    trim_all();
    result = take(request, &block);
  }
  if (is_out_of_resources(result)) {
    reclaim_wait();
    trim_all();
    drain_wait_for_drivers();
    result = take(request, &block);
  }
  if (is_out_of_resources(result))
    result = take_at_last(request, &block);
  TRY(is_out_of_resources(result) ? reclaim_explain(result) : result);

  struct usm_pool *pool = request->pool;
  size_t in_use = pool->in_use += block_slab(block)->block_size, peak = pool->peak;
  while (peak < in_use && !atomic_compare_exchange_weak(&pool->peak, &peak, in_use))
    continue;
  block_publish(block, request->size, request->device);
  *out_address = block_address(block);
  return OL_SUCCESS;
}

void heaps_start(void) {
  const char *setting = getenv("OFFRAMP_POOL");
  is_caching = !setting || strcmp(setting, "0") != 0;
}

void heaps_stop(void) { slabs_destroy_all(); }
