// An ordered set of disjoint address ranges, with logarithmic lookup. The caller does the locking.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The addresses [begin, end). A range in a map lives inside its owner, and is not empty.
struct range {
  uintptr_t begin, end;
};

// All zero is empty.
struct range_map {
  void *root;
};

static inline size_t range_size(struct range range) { return range.end - range.begin; }

static inline bool range_contains(struct range outer, struct range inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

static inline bool range_overlaps(struct range a, struct range b) {
  return a.begin < b.end && b.begin < a.end;
}

// The smallest range that contains both.
static inline struct range range_union(struct range a, struct range b) {
  return (struct range){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

// Returns `range`, or a range already there that overlaps it, or NULL if memory has run out.
struct range *range_map_insert(struct range_map *map, struct range *range);
void range_map_remove(struct range_map *map, struct range *range);

// These return NULL if there is no such range.
struct range *range_map_at(const struct range_map *map, const void *address);
struct range *range_map_overlapping(const struct range_map *map, struct range range);
struct range *range_map_any(const struct range_map *map);

// Visits the ranges from the lowest up. `visit` must leave the map alone.
void range_map_visit(const struct range_map *map, void (*visit)(struct range *, void *),
                     void *argument);
