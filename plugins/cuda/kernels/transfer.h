// The kernel that stands for a small copy or fill in a chain: its arguments, and one item's work.
#pragma once

#include "base/macros.h"

#include <stdint.h>

#define TRANSFER_KERNEL_NAME "offramp_transfer"

enum {
  // One warp, so that it fits on a crowded GPU wherever the driver's own kernel would.
  TRANSFER_GROUP_ITEMS = 32,
  // Makes the arguments 256 bytes. They are all compared and copied at each launch of a chain.
  TRANSFER_INLINE_BYTES = 232,
};

struct transfer_arguments {
  uint64_t target;
  uint64_t source; // 0 to repeat the first `period` bytes of `data` instead
  uint32_t size, period;
  uint32_t data[TRANSFER_INLINE_BYTES / sizeof(uint32_t)];
};

// How many bytes each item moves: a word where everything is aligned to one.
static inline uint32_t transfer_unit(const struct transfer_arguments *arguments) {
  uint64_t bits = arguments->target | arguments->source | arguments->size | arguments->period;
  return bits % sizeof(uint32_t) ? 1 : sizeof(uint32_t);
}

static inline void transfer_item(const struct transfer_arguments *arguments, uint32_t item) {
  uint32_t unit = transfer_unit(arguments), at = item * unit, value;
  if (at >= arguments->size)
    return;
  if (!arguments->source)
    value = arguments->data[at % arguments->period / 4] >> at % arguments->period % 4 * 8;
  else if (unit == 1)
    value = *(const uint8_t *)(arguments->source + at);
  else
    value = *(const uint32_t *)(arguments->source + at);
  if (unit == 1)
    *(uint8_t *)(arguments->target + at) = (uint8_t)value;
  else
    *(uint32_t *)(arguments->target + at) = value;
}
