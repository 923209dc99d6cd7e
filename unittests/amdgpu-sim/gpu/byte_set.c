#include "gpu/byte_set.h"
#include "report.h"

#include <stdlib.h>

static void insert(struct byte_set *set, struct range range) {
  struct range *kept = allocate(sizeof *kept);
  *kept = range;
  range_map_insert(&set->ranges, kept);
}

static struct range extract(struct byte_set *set, struct range *kept) {
  struct range range = *kept;
  range_map_remove(&set->ranges, kept);
  free(kept);
  return range;
}

void byte_set_add(struct byte_set *set, struct range range) {
  struct range reach = {range.begin - 1, range.end + 1};
  for (struct range *met; (met = range_map_overlapping(&set->ranges, reach));) {
    if (range_contains(*met, range))
      return;
    struct range old = extract(set, met);
    range.begin = old.begin < range.begin ? old.begin : range.begin;
    range.end = old.end > range.end ? old.end : range.end;
  }
  insert(set, range);
}

void byte_set_remove(struct byte_set *set, struct range range) {
  for (struct range *met; (met = range_map_overlapping(&set->ranges, range));) {
    struct range old = extract(set, met);
    if (old.begin < range.begin)
      insert(set, (struct range){old.begin, range.begin});
    if (old.end > range.end)
      insert(set, (struct range){range.end, old.end});
  }
}

void byte_set_clear(struct byte_set *set) {
  while (!byte_set_empty(set))
    extract(set, range_map_any(&set->ranges));
}

void byte_set_take(struct byte_set *set, struct byte_set *from) {
  while (!byte_set_empty(from))
    byte_set_add(set, extract(from, range_map_any(&from->ranges)));
}
