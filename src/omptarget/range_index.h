// An ordered set of disjoint ranges, as a B+ tree. With 100,000 ranges a lookup in the binary tree
// of `range_map` misses the cache at most levels; this has four. The caller does the locking.
#pragma once

#include "base/range_map.h"

// All zero is empty.
struct range_index {
  struct index_node *root;
  unsigned height; // the levels above the leaves
};

// The lowest range that ends after `address`, and the highest that does not. NULL if there is none.
struct range *range_index_from(const struct range_index *index, uintptr_t address);
struct range *range_index_before(const struct range_index *index, uintptr_t address);

// `range` overlaps none that is there. Ends the program if memory runs out.
void range_index_insert(struct range_index *index, struct range *range);
// `range` is there.
void range_index_remove(struct range_index *index, const struct range *range);
