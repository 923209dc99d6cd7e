// How a group's items take turns when each has its own position in the code: because they wait at
// different barriers, or because lanes stop for each other. It is private to an image.
#pragma once

#include "formats/host_image.h"

// A vector holds whole rows or parts of one, so rows may be padded. An item's slot is its index in
// the padded group. The last vector may end in slots that are beyond the group.
enum { MAX_LANES = 64, MAX_SLOTS = 2 * HOST_IMAGE_GROUP_ITEMS + MAX_LANES };

// A position is the number of the region that an item runs next, or 0 if it has ended. This is
// added while it waits at a barrier.
enum { AT_BARRIER = 1 << 30 };

struct schedule {
  uint32_t positions[MAX_SLOTS];
  uint8_t is_chosen[MAX_SLOTS];
  uint32_t first, end; // the slots of the running warp

  // By lane. A lane that stops at a lane operation leaves its value and the lane that it reads, and
  // finds the results here when it goes on.
  uint32_t given[MAX_LANES], sources[MAX_LANES], taken[MAX_LANES];
  uint64_t ballot;
};
