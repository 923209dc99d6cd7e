// Objects that are kept for reuse, since they are slow to make. The last one kept is taken first.
#pragma once

#include "base/thread.h"

#include <limits.h>

// A member of each such object.
struct spare {
  struct spare *next;
  void *object;
  void (*drop)(void *object); // its owner sets this, for `spares_drop_all`
};

// All zero is empty.
struct spares {
  struct spin_lock lock; // guards the rest
  bool is_closed;
  unsigned count;
  struct spare *first;
};

// For objects of which there are never more than were in use at once.
#define SPARES_UNLIMITED UINT_MAX

// Returns an object, or NULL if there is none.
void *spares_take(struct spares *spares);
// `link` is the object's. Returns false if there are `limit` already, or the list is closed.
bool spares_keep(struct spares *spares, void *object, struct spare *link, unsigned limit);
void spares_drop_all(struct spares *spares);
// The same, and nothing more is kept.
void spares_close(struct spares *spares);
