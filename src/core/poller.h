// One thread that watches what cannot call back: most drivers' fences, and short timers. It spins
// while things happen, backs off while they do not, and stops when nothing is left.
#pragma once

#include "support/list.h"

#include <stdint.h>

// Lives inside its owner.
struct poll {
  struct list link;
  // Returns true to end the watch, and may then have freed or added this poll. It must be quick.
  // `round` is the same for all that are checked in one pass, oldest first.
  bool (*check)(struct poll *poll, uint64_t round);
  uint64_t due; // not checked before this time; 0 for no timer
};

// tasks_prepare has succeeded. Adding a timer wakes no thread while timers keep coming, and so a
// timer may be late.
void poller_add(struct poll *poll);
