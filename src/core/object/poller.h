// One thread that watches what cannot call back: most drivers' fences, and short timers. It spins
// while things happen, backs off while they do not, and stops when nothing is left.
#pragma once

#include "base/list.h"

#include <stdint.h>

// A staged copy is left this long for a thread that is about to wait for it. 128 KiB with and
// without such a thread, 0: 22.4 and 50 us, 50,000: 21.7 and 114 us, 150,000: 21.6 and 393 us.
enum { DELAYED_START_NS = 50000 };

// Lives inside its owner.
struct poll {
  struct list link;
  // Returns true to end the watch, and may then have freed or added this poll. It must be quick.
  // `round` is the same for all that are checked in one pass, oldest first.
  bool (*check)(struct poll *poll, uint64_t round);
  uint64_t due;   // not checked before this time; 0 for no timer. `check` may move it.
  bool is_urgent; // the poller does not sleep while it has this
};

// tasks_prepare has succeeded. Adding a timer wakes no thread while timers keep coming, and so a
// timer may be late.
void poller_add(struct poll *poll);
