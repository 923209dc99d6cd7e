#include "omptarget/table.h"

#include "omptarget/library.h"
#include "support/tuning.h"

#include <stdio.h>

static struct mapping *overlapping(const struct device *device, uintptr_t begin, uintptr_t end) {
  struct range *found =
      begin < end ? range_map_overlapping(&device->mappings, (struct range){begin, end}) : NULL;
  return found ? CONTAINER_OF(found, struct mapping, host) : NULL;
}

// A search gives the match nearest the root, so each further one ends deeper in the tree.
static struct mapping *lowest_in(const struct device *device, uintptr_t begin, uintptr_t end) {
  struct mapping *lowest = NULL;
  for (struct mapping *next; (next = overlapping(device, begin, end)); end = next->host.begin)
    lowest = next;
  return lowest;
}

static struct mapping *highest_below(const struct device *device, uintptr_t end) {
  struct mapping *highest = NULL;
  for (struct mapping *next; (next = overlapping(device, highest ? highest->host.end : 0, end));)
    highest = next;
  return highest;
}

struct mapping *table_find(const struct device *device, struct range range) {
  return lowest_in(device, range.begin, range.end + (range.begin == range.end));
}

struct mapping *table_find_pointee(const struct device *device, uintptr_t pointer) {
  struct mapping *mapping = pointer ? lowest_in(device, pointer, UINTPTR_MAX) : NULL;
  return mapping && mapping->base <= pointer ? mapping : NULL;
}

//===-- Adding and removing -----------------------------------------------------------------===//

static struct mapping *insert(struct device *device, struct mapping contents) {
  struct mapping *mapping = allocated(malloc(sizeof *mapping));
  *mapping = contents;
  mapping->unloaded = libraries_unloaded;
  if (allocated(range_map_insert(&device->mappings, &mapping->host)) == &mapping->host)
    return mapping;
  free(mapping);
  return NULL;
}

ol_result_t table_add(struct device *device, struct range host, uintptr_t base, const char *name,
                      const struct location *location, struct mapping **out_mapping) {
  // Compiled code counts on the alignment of the base, also where only a later part is mapped.
  uintptr_t bits = base | CACHE_LINE, alignment = bits & -bits;
  size_t padding = (host.begin - base) & (alignment - 1);
  char *block;
  ol_result_t error =
      olMemAlloc(device->handle, OL_ALLOC_TYPE_DEVICE, padding + range_size(host), (void **)&block);
  if (!error)
    *out_mapping = insert(device, (struct mapping){.host = host,
                                                   .base = base < host.begin ? base : host.begin,
                                                   .address = block + padding,
                                                   .padding = (uint8_t)padding,
                                                   .name = name,
                                                   .location = location});
  return error;
}

struct mapping *table_add_permanent(struct device *device, enum mapping_kind kind,
                                    struct range host, char *address, const char *name) {
  return insert(device, (struct mapping){.host = host,
                                         .base = host.begin,
                                         .address = address,
                                         .kind = (uint8_t)kind,
                                         .name = name});
}

void table_remove(struct device *device, struct mapping *mapping) {
  range_map_remove(&device->mappings, &mapping->host);
  mapping->is_removed = true;
}

void mapping_destroy(struct mapping *mapping) {
  for (struct range *host; (host = range_map_any(&mapping->attachments));) {
    range_map_remove(&mapping->attachments, host);
    free(CONTAINER_OF(host, struct attachment, host));
  }
  if (mapping->kind == MAPPING_COUNTED)
    must(olMemFree(mapping->address - mapping->padding), NULL, "free mapped memory");
  free(mapping);
}

void table_discard(struct device *device, struct mapping *mapping) {
  table_remove(device, mapping);
  if (!mapping->pins)
    mapping_destroy(mapping);
}

void mapping_visit_attachments(const struct mapping *mapping, struct range range,
                               void (*visit)(struct attachment *, void *), void *argument) {
  for (struct range *found;
       range.begin < range.end && (found = range_map_overlapping(&mapping->attachments, range));
       range.begin = found->end) {
    mapping_visit_attachments(mapping, (struct range){range.begin, found->begin}, visit, argument);
    visit(CONTAINER_OF(found, struct attachment, host), argument);
  }
}

//===-- Showing -----------------------------------------------------------------------------===//

struct phrase describe_mapping(const struct mapping *mapping) {
  bool is_source_there = mapping->unloaded == libraries_unloaded;
  struct phrase phrase, life;
  struct phrase where = describe_location(is_source_there ? mapping->location : NULL);
  if (mapping->kind == MAPPING_COUNTED)
    snprintf(life.text, sizeof life.text, "count %u, hold count %u%s%.200s",
             mapping->counts[COUNT_ORDINARY], mapping->counts[COUNT_HOLD],
             *where.text ? ", mapped at " : "", where.text);
  snprintf(
      phrase.text, sizeof phrase.text, "%.128s, %zu bytes at %p (%p on the device), %.280s",
      describe_name(is_source_there || mapping->kind == MAPPING_GLOBAL ? mapping->name : NULL).text,
      range_size(mapping->host), (void *)mapping->host.begin, (void *)mapping->address,
      mapping->kind == MAPPING_GLOBAL       ? "declare target"
      : mapping->kind == MAPPING_ASSOCIATED ? "from omp_target_associate_ptr"
                                            : life.text);
  return phrase;
}

void table_note_nearby(const struct device *device, struct range range) {
  enum { MAX_SHOWN = 8 };
  if (!range_map_any(&device->mappings)) {
    note("Nothing is mapped on device %d.", device->number);
    return;
  }
  note("Mapped nearby on device %d:", device->number);
  const struct mapping *mapping = highest_below(device, range.begin);
  if (!mapping)
    mapping = lowest_in(device, 0, UINTPTR_MAX);
  for (int shown = 0; mapping && shown < MAX_SHOWN; shown++) {
    bool is_after = mapping->host.begin >= range.end;
    note("  %s: %s",
         is_after                           ? "after"
         : mapping->host.end <= range.begin ? "before"
                                            : "overlaps",
         describe_mapping(mapping).text);
    mapping = is_after ? NULL : lowest_in(device, mapping->host.end, UINTPTR_MAX);
  }
}

static void note_mapping(struct range *host, void *unused) {
  (void)unused;
  note("%s", describe_mapping(CONTAINER_OF(host, struct mapping, host)).text);
}

void table_dump(const struct device *device, const struct location *location) {
  flockfile(stderr);
  inform(location, "device %d: %s", device->number,
         range_map_any(&device->mappings) ? "these are mapped:" : "nothing is mapped");
  range_map_visit(&device->mappings, note_mapping, NULL);
  funlockfile(stderr);
}
