// A set of addresses, kept as ranges that neither overlap nor touch. All zero is empty.
#pragma once

#include "base/range_map.h"

struct byte_set {
  struct range_map ranges;
};

void byte_set_add(struct byte_set *set, struct range range);
void byte_set_remove(struct byte_set *set, struct range range);
void byte_set_clear(struct byte_set *set);

// Moves all of `from` to `set`.
void byte_set_take(struct byte_set *set, struct byte_set *from);

static inline bool byte_set_empty(const struct byte_set *set) { return !set->ranges.root; }

static inline bool byte_set_meets(const struct byte_set *set, struct range range) {
  return !byte_set_empty(set) && range_map_overlapping(&set->ranges, range);
}
