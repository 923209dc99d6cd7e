#include "base/range_map.h"

#include <search.h>

// Ranges that overlap compare as equal.
static int compare(const void *left, const void *right) {
  const struct range *a = left, *b = right;
  return a->end <= b->begin ? -1 : a->begin >= b->end;
}

// A node of tsearch's tree starts with its key.
static struct range *key_of(const void *node) { return node ? *(struct range *const *)node : NULL; }

struct range *range_map_insert(struct range_map *map, struct range *range) {
  return key_of(tsearch(range, &map->root, compare));
}

void range_map_remove(struct range_map *map, struct range *range) {
  tdelete(range, &map->root, compare);
}

struct range *range_map_at(const struct range_map *map, const void *address) {
  return range_map_overlapping(map, (struct range){(uintptr_t)address, (uintptr_t)address + 1});
}

struct range *range_map_overlapping(const struct range_map *map, struct range range) {
  return key_of(tfind(&range, &map->root, compare));
}

struct range *range_map_any(const struct range_map *map) { return key_of(map->root); }

struct visitor {
  void (*visit)(struct range *, void *);
  void *argument;
};

static void visit_node(const void *node, VISIT moment, void *argument) {
  const struct visitor *visitor = argument;
  if (moment == postorder || moment == leaf)
    visitor->visit(key_of(node), visitor->argument);
}

void range_map_visit(const struct range_map *map, void (*visit)(struct range *, void *),
                     void *argument) {
  twalk_r(map->root, visit_node, &(struct visitor){visit, argument});
}
