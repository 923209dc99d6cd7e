// The driver's allocations that slabs are cut from.
//
// Some drivers take memory back only between kernels (see drain.h). Until then a released backing
// can serve a new slab, so a long kernel does not keep freed memory from being used.
#pragma once

#include "core/queue/drain.h"

struct backing {
  struct device *root;
  ol_alloc_type_t type;
  void *address;
  size_t size;
  bool is_reusable;

  // Guarded by the lock in backing.c.
  struct drain drain;
  struct list link; // among the reusable ones, while it is released
  bool is_released, is_draining;
};

// Gives at least `request.size` bytes that start at a multiple of `request.alignment`, somewhere in
// the backing. `is_reusable` says that the memory need not be fresh, and gets no advice of its own.
ol_result_t backing_obtain(struct device *root, struct allocation_request request, bool is_reusable,
                           struct backing **out_backing);
// No command uses it any more. The caller holds no lock.
void backing_release(struct backing *backing);
