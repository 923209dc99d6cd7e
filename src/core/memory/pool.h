// Pools: the application's handle on a set of heaps, with their limits and statistics.
#pragma once

#include "core/device/context.h"

// Each kind of memory in a pool caches this much at most, since other libraries may want it.
// Replacing one of 16 random blocks of up to 16 MiB, 64 MiB: 39 us, 256 MiB: 1.8, 1 GiB: 1.5.
enum { POOL_CACHE_CAP = 256 * MIB };

struct usm_pool {
  struct object object;
  struct context *context; // with a reference
  size_t max_block, min_slab;
  ol_usm_pool_flags_t flags;
  bool is_default;
  atomic_bool is_closed;
  atomic_size_t in_use, peak, reserved; // bytes
  _Atomic(struct heap *) heaps[];       // by root device and type; made at first use
};

static inline size_t pool_heap_count(const struct context *context) {
  return context->platform->device_count * OL_ALLOC_TYPE_LAST;
}

// The context's default pool for the device, with a reference.
ol_result_t pool_get_default(struct context *context, struct device *device,
                             struct usm_pool **out_pool);
