#include "omptarget/table.h"

#include "omptarget/library.h"
#include "omptarget/tool.h"

#include <stdio.h>

static struct mapping *mapping_of(struct range *host) {
  return host ? CONTAINER_OF(host, struct mapping, host) : NULL;
}

// The mapping that holds an address, or else the next.
static struct mapping *first_from(const struct device *device, uintptr_t address) {
  return mapping_of(range_index_from(&device->mappings, address));
}

struct mapping *table_find(const struct device *device, struct range range) {
  struct mapping *mapping = first_from(device, range.begin);
  return mapping && (mapping->host.begin < range.end || mapping->host.begin == range.begin)
             ? mapping
             : NULL;
}

struct mapping *table_find_pointee(const struct device *device, uintptr_t pointer) {
  struct mapping *mapping = pointer ? first_from(device, pointer) : NULL;
  return mapping && mapping->base <= pointer ? mapping : NULL;
}

//===-- Adding and removing -----------------------------------------------------------------===//

static struct mapping *insert(struct device *device, struct mapping contents) {
  struct mapping *mapping = allocated(malloc(sizeof *mapping));
  *mapping = contents;
  mapping->unloaded = libraries_unloaded;
  range_index_insert(&device->mappings, &mapping->host);
  return mapping;
}

ol_result_t table_add(struct device *device, struct range host, uintptr_t base,
                      enum storage storage, const char *name, const struct location *location,
                      struct mapping **out_mapping) {
  bool is_in_place = storage == STORED_IN_PLACE, is_on_host = storage == STORED_ON_HOST;
  // Compiled code counts on the alignment of the base, also where only a later part is mapped.
  uintptr_t alignment = lowest_bit(base | CACHE_LINE);
  size_t padding = is_in_place ? 0 : (host.begin - base) & (alignment - 1);
  char *block = (char *)host.begin;
  ol_result_t error =
      is_in_place
          ? OL_SUCCESS
          : olMemAlloc(device->handle, is_on_host ? OL_ALLOC_TYPE_HOST : OL_ALLOC_TYPE_DEVICE,
                       padding + range_size(host), (void **)&block);
  if (!error)
    *out_mapping = insert(device, (struct mapping){.host = host,
                                                   .base = smaller(base, host.begin),
                                                   .address = block + padding,
                                                   .padding = padding,
                                                   .is_on_host = is_on_host,
                                                   .name = name,
                                                   .location = location});
  return error;
}

struct mapping *table_add_permanent(struct device *device, enum mapping_kind kind,
                                    struct range host, char *address, const char *name) {
  if (table_find(device, host))
    return NULL;
  return insert(
      device,
      (struct mapping){
          .host = host, .base = host.begin, .address = address, .kind = kind, .name = name});
}

void table_remove(struct device *device, struct mapping *mapping) {
  range_index_remove(&device->mappings, &mapping->host);
  mapping->is_removed = true;
}

void mapping_destroy(struct device *device, struct mapping *mapping) {
  for (struct range *host;
       mapping->attachments.root && (host = range_map_any(&mapping->attachments));) {
    range_map_remove(&mapping->attachments, host);
    free(CONTAINER_OF(host, struct attachment, host));
  }
  char *block = mapping->address - mapping->padding;
  if (mapping->kind == MAPPING_COUNTED && !mapping_is_in_place(mapping)) {
    if (device)
      must_on(device, device_free(device, block), NULL, "free mapped memory");
    else
      must(olMemFree(block), NULL, "free mapped memory");
  }
  free(mapping);
}

void table_discard(struct device *device, struct mapping *mapping) {
  table_remove(device, mapping);
  if (!mapping->pins)
    mapping_destroy(NULL, mapping);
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
  if (!first_from(device, 0)) {
    note("Nothing is mapped on device %d.", device->number);
    return;
  }
  note("Mapped nearby on device %d:", device->number);
  const struct mapping *mapping = mapping_of(range_index_before(&device->mappings, range.begin));
  if (!mapping)
    mapping = first_from(device, 0);
  for (int shown = 0; mapping && shown < MAX_SHOWN; shown++) {
    bool is_after = mapping->host.begin >= range.end;
    note("  %s: %s",
         is_after                           ? "after"
         : mapping->host.end <= range.begin ? "before"
                                            : "overlaps",
         describe_mapping(mapping).text);
    mapping = is_after ? NULL : first_from(device, mapping->host.end);
  }
}

void table_dump(const struct device *device, const struct location *location) {
  flockfile(stderr);
  inform(location, "device %d: %s", device->number,
         first_from(device, 0) ? "these are mapped:" : "nothing is mapped");
  for (const struct mapping *at = first_from(device, 0); at; at = first_from(device, at->host.end))
    note("%s", describe_mapping(at).text);
  funlockfile(stderr);
}
