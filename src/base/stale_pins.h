// Keeping GPU drivers away from addresses that they still have pinned.
//
// The application may unmap a range whose pin has to stay for a while. If a driver then maps memory
// of its own there, CUDA fails the allocation, and ROCr takes it for the pinned range. So for the
// length of a driver call that may map memory, the holes in such ranges are reserved.
#pragma once

#include "base/list.h"
#include "base/range_map.h"

// Lives inside its owner.
struct stale_pin {
  struct list link;
  struct range range;
};

void stale_pin_init(struct stale_pin *pin, struct range range);
// Either may be repeated.
void stale_pin_add(struct stale_pin *pin);
void stale_pin_remove(struct stale_pin *pin);

// The pages that it lies on.
struct range whole_pages(struct range range);
// Whether every page of it is mapped.
bool range_is_mapped(struct range range);

// Returns whether `stale_pins_release` has anything to do.
bool stale_pins_reserve(void);
void stale_pins_release(const bool *is_reserved);

// Until the end of the block, nothing is mapped where a stale pin is.
#define AVOID_STALE_PINS()                                                                         \
  __attribute__((cleanup(stale_pins_release), unused)) const bool avoids_stale_pins =              \
      stale_pins_reserve()
