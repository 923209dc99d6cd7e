// Streams, fences and relays that are kept for reuse, since the driver is slow to make them.
#pragma once

#include "support/thread.h"

// Each such object starts with this.
struct spare {
  struct spare *next;
};

struct spares {
  struct spin_lock lock; // guards the rest
  struct spare *first;
  unsigned count;
};

// Returns NULL if there is none.
void *cuda_take_spare(struct spares *spares);
// Returns false if there are `limit` already.
bool cuda_keep_spare(struct spares *spares, struct spare *spare, unsigned limit);
