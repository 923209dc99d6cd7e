// A device's data environment: the host ranges that are present on it. Except where it says
// otherwise, the caller holds the device's lock.
#pragma once

#include "base/arithmetic.h"
#include "omptarget/device.h"

struct construct;

enum mapping_kind { MAPPING_COUNTED, MAPPING_GLOBAL, MAPPING_ASSOCIATED };
enum count_kind { COUNT_ORDINARY, COUNT_HOLD, COUNT_KINDS };

// A pointer inside a mapping whose device copy holds a device address. Copies leave both alone.
struct attachment {
  struct range host;
  char *value;
};

struct mapping {
  struct range host;
  uintptr_t base; // pointers from here up to the range are translated too
  char *address;  // of `host.begin` on the device
  struct range_map attachments;

  // A construct owns what it creates, ends or attaches to until its copies are done, and others
  // wait for that. It only pins what it merely copies, which keeps the memory from being freed.
  const struct construct *owner;
  uint32_t pins;
  uint32_t counts[COUNT_KINDS]; // one that reaches UINT32_MAX stays there

  uint32_t unloaded; // `libraries_unloaded` when the next two were set
  const char *name;
  const struct location *location;

  uint64_t pass : 51;      // the last step to touch it, which the next two are about
  uint64_t counted : 2;    // a bit for each count that the step has changed
  uint64_t is_new : 1;     // the step created it
  uint64_t is_removed : 1; // from the table
  uint64_t is_on_host : 1; // its device copy is in the host's pinned memory
  uint64_t kind : 2;       // enum mapping_kind
  uint64_t padding : 6;    // between its allocation and `address`; less than a cache line
};

// The part of `range` within `bounds`. If there is none, `begin` is not below `end`.
static inline struct range range_clip(struct range range, struct range bounds) {
  return (struct range){larger(range.begin, bounds.begin), smaller(range.end, bounds.end)};
}

static inline char *mapping_translate(const struct mapping *mapping, uintptr_t host) {
  return (char *)((uintptr_t)mapping->address + (host - mapping->host.begin));
}

// Under unified shared memory most mappings only count, and the device uses the host's storage.
static inline bool mapping_is_in_place(const struct mapping *mapping) {
  return (uintptr_t)mapping->address == mapping->host.begin;
}

static inline bool mapping_is_unused(const struct mapping *mapping) {
  return mapping->kind == MAPPING_COUNTED && !mapping->counts[COUNT_ORDINARY] &&
         !mapping->counts[COUNT_HOLD];
}

// The lowest mapping that overlaps the range, or holds its start if it is empty; or NULL.
struct mapping *table_find(const struct device *device, struct range range);
// The mapping that a pointer points into, or else the next if the pointer is not below its base.
struct mapping *table_find_pointee(const struct device *device, uintptr_t pointer);

// Where the device's copy of a range lies. It has none if it is in place.
enum storage { STORED_ON_DEVICE, STORED_ON_HOST, STORED_IN_PLACE };

// Adds a counted mapping, with no count yet, for a range that overlaps none.
ol_result_t table_add(struct device *device, struct range host, uintptr_t base,
                      enum storage storage, const char *name, const struct location *location,
                      struct mapping **out_mapping);
// Adds a mapping to memory that is not ours, or returns NULL if the range overlaps one.
struct mapping *table_add_permanent(struct device *device, enum mapping_kind kind,
                                    struct range host, char *address, const char *name);
void table_remove(struct device *device, struct mapping *mapping);
// Frees a mapping that is removed and not pinned. Needs no lock. If `device` is given, the caller
// holds none, and a tool hears of it.
void mapping_destroy(struct device *device, struct mapping *mapping);
// Removes a mapping, and frees it unless it is pinned.
void table_discard(struct device *device, struct mapping *mapping);

// Calls `visit` for each attachment that overlaps the range, from the lowest up.
void mapping_visit_attachments(const struct mapping *mapping, struct range range,
                               void (*visit)(struct attachment *, void *), void *argument);

// One line about a mapping.
struct phrase describe_mapping(const struct mapping *mapping);
// These add to a message the mappings in and next to a range, and all of them.
void table_note_nearby(const struct device *device, struct range range);
void table_dump(const struct device *device, const struct location *location);
