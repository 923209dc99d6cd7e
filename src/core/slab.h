// Slabs: allocations from a driver, cut into equal blocks, and the map that finds them by address.
#pragma once

#include "core/epoch.h"
#include "core/pool.h"

struct block {
  struct deferred deferred; // while freed; `next` also links a slab's free blocks
  struct slab *slab;
  _Atomic(ol_device_handle_t) device; // may be a sub-device, so no reference is held
  atomic_size_t size;                 // as asked for; 0 unless live
};

struct slab {
  struct range range; // of its blocks
  void *driver_address;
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
  char *base;
  size_t size;
  ol_alloc_type_t type;
  struct device *root;
  ol_device_handle_t device;
  ol_usm_pool_handle_t pool;
  ol_context_handle_t context;
};

enum lookup { ADDRESS_UNKNOWN, ADDRESS_NOT_IN_USE, ADDRESS_LIVE };

// Allocates `request.size` bytes that do meet `request.alignment`.
ol_result_t slab_create(struct usm_pool *pool, struct device *device,
                        struct allocation_request request, size_t block_size,
                        struct slab **out_slab);
void slab_destroy(struct slab *slab);
// For shutdown: destroys those that the application never freed.
void slabs_destroy_all(void);

static inline char *block_address(const struct block *block) {
  const struct slab *slab = block->slab;
  return (char *)slab->range.begin + (size_t)(block - slab->blocks) * slab->block_size;
}

// Fills in `out_allocation` if the address is in a live one.
enum lookup slabs_look_up(const void *address, struct allocation *out_allocation);
// Ends the life of the block that starts at `address`. Only one caller can succeed.
ol_result_t slabs_claim(void *address, struct block **out_block);
