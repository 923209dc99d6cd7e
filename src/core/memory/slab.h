// Slabs: allocations from a driver, cut into equal blocks, and the map that finds them by address.
#pragma once

#include "core/memory/backing.h"
#include "core/memory/pool.h"
#include "core/queue/reclaim.h"

// The class of its resource is its slab's, and `left` also links a slab's free blocks. While it is
// live, the resource's `owner_flag` is set, and its `owner_words` are these.
struct block {
  struct resource resource;
};
enum {
  BLOCK_SIZE,   // as asked for
  BLOCK_DEVICE, // a handle; it may be a sub-device's, so no reference is held
};

struct slab {
  struct resource_class class;
  struct range range; // of its blocks
  struct backing *backing;
  size_t driver_size, block_size;
  struct usm_pool *pool; // with a reference
  struct device *device; // a root
  ol_alloc_type_t type;

  // The rest is the heap's, under its lock.
  struct heap *heap;
  struct list *size_class; // NULL if the slab is not cached
  struct list class_link;  // while it has free blocks
  struct list idle_link;   // while it has no others
  struct block *free;
  uint32_t capacity, carved, used;
  struct block blocks[];
};

// A snapshot of an allocation.
struct allocation {
  struct resource *resource; // with a reference, from `slabs_acquire`
  char *base;
  size_t size;
  ol_alloc_type_t type;
  struct device *root;
  ol_device_handle_t device;
  ol_usm_pool_handle_t pool;
  ol_context_handle_t context;
};

enum lookup { ADDRESS_UNKNOWN, ADDRESS_NOT_IN_USE, ADDRESS_LIVE };

// Allocates `request.size` bytes that do meet `request.alignment`; see `backing_obtain`.
ol_result_t slab_create(struct usm_pool *pool, struct device *device,
                        struct allocation_request request, bool is_reusable, size_t block_size,
                        struct slab **out_slab);
// Its memory goes back as soon as the driver can take it without waiting.
void slab_destroy(struct slab *slab);
// For shutdown: destroys those that the application never freed.
void slabs_destroy_all(void);

static inline struct slab *block_slab(const struct block *block) {
  return CONTAINER_OF(block->resource.class, struct slab, class);
}

static inline char *block_address(const struct block *block) {
  const struct slab *slab = block_slab(block);
  return (char *)slab->range.begin + (size_t)(block - slab->blocks) * slab->block_size;
}

// Makes a block live.
static inline void block_publish(struct block *block, size_t size, const struct device *device) {
  // Relaxed: whoever sees the flag, which is released, sees these too.
  _Atomic uintptr_t *words = block->resource.owner_words;
  atomic_store_explicit(&words[BLOCK_SIZE], size, memory_order_relaxed);
  atomic_store_explicit(&words[BLOCK_DEVICE], (uintptr_t)device->object.handle,
                        memory_order_relaxed);
  atomic_store_explicit(&block->resource.owner_flag, true, memory_order_release);
}

// Fills in `out_allocation` if the address is in a live one.
enum lookup slabs_look_up(const void *address, struct allocation *out_allocation);
// The same, and keeps a live one from being released.
enum lookup slabs_acquire(const void *address, struct allocation *out_allocation);
// For a kernel's access: the bytes of the allocation whose block has the address, if that is live
// or unfinished work still holds it. Of the second only its block's size is known.
enum lookup slabs_find_usable(const void *address, struct range *out_bytes);
// Ends the life of the block that starts at `address`. Only one caller can succeed.
ol_result_t slabs_claim(void *address, struct block **out_block);
