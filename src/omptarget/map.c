// OpenMP's rules for entering, leaving and updating the device data environment.
//
// A construct changes a mapping's count once, however many of its items lie in that mapping. So the
// members of a struct and the components of a mapper need no rules of their own.
#include "omptarget/construct.h"

#include "base/wait.h"
#include "omptarget/library.h"
#include "omptarget/read_only.h"
#include "omptarget/settings.h"

#include <string.h>

//===-- Errors and information --------------------------------------------------------------===//

static _Noreturn void refuse(const struct construct *construct, const struct item *item,
                             const char *problem, const char *rule) {
  fatal_begin(construct->location, "%s, %zu bytes at %p, %s on device %d",
              describe_name(item->name).text, range_size(item->host), (void *)item->host.begin,
              problem, construct->device->number);
  note("%s", rule);
  table_note_nearby(construct->device, item->host);
  if (info_wanted(INFO_TABLE))
    table_dump(construct->device, NULL);
  fatal_end();
}

static _Noreturn void refuse_part(const struct construct *construct, const struct item *item) {
  refuse(construct, item, "is partly present",
         "A list item must lie wholly inside one mapping, or overlap none.");
}

// Under unified shared memory a declare-target variable is known only by a pointer to it.
static bool is_shared_global(const struct construct *construct, const struct item *item) {
  const struct mapping *holder = has_unified_shared_memory() && item->pointer.begin
                                     ? table_find(construct->device, item->pointer)
                                     : NULL;
  return holder && holder->kind == MAPPING_GLOBAL;
}

static void check_present(const struct construct *construct, const struct item *item) {
  if (item->type & TYPE_PRESENT && !is_shared_global(construct, item))
    refuse(construct, item, "is not present",
           "The 'present' modifier requires all of the item to be mapped already.");
}

// For an item that is absent, and that will stay so.
static void pass_over(const struct construct *construct, const struct item *item) {
  check_present(construct, item);
  if (info_wanted(INFO_ABSENT))
    inform(construct->location, "device %d: %s, %zu bytes at %p, is not present",
           construct->device->number, describe_name(item->name).text, range_size(item->host),
           (void *)item->host.begin);
}

static void tell(const struct construct *construct, enum info kind, const char *what,
                 const struct mapping *mapping) {
  if (info_wanted(kind))
    inform(construct->location, "device %d: %s %s", construct->device->number, what,
           describe_mapping(mapping).text);
}

//===-- What the steps share ----------------------------------------------------------------===//

static bool uses_table(const struct item *item) {
  return item->role != ROLE_LITERAL && item->role != ROLE_PRIVATE;
}

static bool is_owned(const struct mapping *mapping) { return mapping && mapping->owner; }

static bool must_wait(const struct construct *construct) {
  const struct device *device = construct->device;
  FOR_VECTOR (const struct item, item, construct->items) {
    if (!uses_table(item))
      continue;
    const struct mapping *mapping = table_find(device, item->host);
    if (!mapping && !range_size(item->host))
      mapping = table_find_pointee(device, item->host.begin);
    if (is_owned(mapping) || (item->pointer.begin && is_owned(table_find(device, item->pointer))))
      return true;
  }
  return false;
}

static void begin_step(struct construct *construct, bool may_wait) {
  struct device *device = construct->device;
  pthread_mutex_lock(&device->lock);
  while (may_wait && device->owners && must_wait(construct)) {
    device->is_contended = true;
    pthread_cond_wait(&device->settled, &device->lock);
  }
  construct->is_contended = device->is_contended;
  device->pass++;
}

static bool is_new(const struct construct *construct, const struct mapping *mapping) {
  return mapping && mapping->pass == construct->device->pass && mapping->is_new;
}

// Returns the count that `type` means, or NULL if this step has changed it or it never changes.
static uint32_t *claim_count(const struct construct *construct, struct mapping *mapping,
                             uint64_t type) {
  enum count_kind kind = type & TYPE_HOLD ? COUNT_HOLD : COUNT_ORDINARY;
  if (mapping->pass != construct->device->pass) {
    mapping->pass = construct->device->pass;
    mapping->counted = 0;
    mapping->is_new = false;
  }
  bool is_claimed = mapping->counted & 1 << kind;
  mapping->counted |= 1U << kind;
  return is_claimed || mapping->counts[kind] == UINT32_MAX ? NULL : &mapping->counts[kind];
}

// An implicit item may reach past the part of it that is mapped. So may any, where the rest is just
// as much in place.
static bool covers(const struct mapping *mapping, const struct item *item) {
  return item->type & TYPE_IMPLICIT || range_contains(mapping->host, item->host) ||
         mapping_is_in_place(mapping);
}

// Returns NULL if the item is absent.
static struct mapping *find_whole(const struct construct *construct, const struct item *item) {
  struct mapping *mapping = table_find(construct->device, item->host);
  if (mapping && !covers(mapping, item))
    refuse_part(construct, item);
  return mapping;
}

static bool moves(const struct item *item, enum direction direction) {
  return (item->type | item->lost_motion) & (direction == TO_DEVICE ? TYPE_TO : TYPE_FROM);
}

static _Noreturn void refuse_lost_motion(const struct construct *construct,
                                         const struct item *item) {
  const char *const *names = construct->clauses->names;
  fatal_begin(construct->location, "clang has lost the '%s' of %s",
              item->lost_motion & TYPE_FROM ? "from" : "to",
              describe_name(names ? names[item->clause] : NULL).text);
  note("Its struct has no mapper, but has a member with one. Declare a mapper for the struct too, "
       "which lists each member.");
  fatal_end();
}

static void request_rectangle(void *construct, struct request rectangle) {
  construct_request(construct, rectangle);
}

static void request_copy(struct construct *construct, const struct item *item,
                         enum direction direction) {
  if (mapping_is_in_place(item->mapping))
    return;
  if (item->lost_motion & (direction == TO_DEVICE ? TYPE_TO : TYPE_FROM))
    refuse_lost_motion(construct, item);
  struct range host = range_clip(item->host, item->mapping->host);
  // A constant has not changed. If it is declared for the device, it is read-only there too.
  if ((direction == TO_HOST || item->mapping->kind == MAPPING_GLOBAL) &&
      is_read_only(construct->device, host.begin))
    return;
  struct request request = {item->mapping, host, 1, 0, direction, item->name};
  if (item->role == ROLE_STRIDED)
    strided_visit(construct, item, request, request_rectangle, construct);
  else if (host.begin < host.end)
    construct_request(construct, request);
}

// Whether the item maps its pointer as well. `use_device_ptr` overwrites the pointer's address, so
// the exit could not find it.
static bool maps_pointer(const struct item *item) {
  return item->pointer.begin && !(item->type & TYPE_RETURN);
}

//===-- Entering ----------------------------------------------------------------------------===//

static bool is_in_place(const struct construct *construct, struct range pointer) {
  const struct mapping *holder = pointer.begin ? table_find(construct->device, pointer) : NULL;
  return holder && mapping_is_in_place(holder);
}

// Under unified shared memory only `close` asks for a copy, and it is a hint.
static bool stays_in_place(const struct construct *construct, const struct item *item) {
  if (!has_unified_shared_memory())
    return false;
  // A member cannot move without the rest of its struct.
  bool is_member = item->type & TYPE_MEMBER && !(item->type & TYPE_POINTER_AND_OBJECT);
  if (!(item->type & TYPE_CLOSE) || is_member)
    return true;
  // Nor can what is reached through a pointer that the host and the device share.
  if (item->pointer.begin)
    return is_in_place(construct, item->pointer);
  FOR_VECTOR (const struct item, other, construct->items) {
    if (other->role == ROLE_ATTACH && other->host.begin == item->host.begin &&
        is_in_place(construct, other->pointer))
      return true;
  }
  return false;
}

static struct mapping *create(struct construct *construct, const struct item *item) {
  struct mapping *mapping = NULL;
  bool is_shared = stays_in_place(construct, item);
  if (!item->host.begin && !is_shared)
    refuse(construct, item, "cannot be mapped",
           "Its pointer is NULL, so the array section must have a length of zero.");
  enum storage storage = is_shared          ? STORED_IN_PLACE
                         : item->is_reduced ? STORED_ON_HOST
                                            : STORED_ON_DEVICE;
  uint64_t start = has_tool ? now_ns() : 0;
  ol_result_t error = table_add(construct->device, item->host, item->base, storage, item->name,
                                construct->location, &mapping);
  if (error)
    refuse(construct, item, "cannot be allocated", error->Details);
  if (start && !is_shared)
    *VECTOR_ADD(construct->allocations) =
        (struct operation){.kind = ompt_target_data_alloc,
                           .from = (void *)item->host.begin,
                           .to = mapping->address - mapping->padding,
                           .to_device = construct->device,
                           .size = mapping->padding + range_size(item->host),
                           .start = start,
                           .end = now_ns()};
  mapping->pass = construct->device->pass;
  mapping->is_new = true;
  construct_own(construct, mapping);
  return mapping;
}

// Returns NULL if the item stays absent.
static struct mapping *acquire(struct construct *construct, const struct item *item) {
  struct mapping *mapping = find_whole(construct, item);
  bool is_created = !mapping;
  if (!mapping && (item->type & TYPE_PRESENT || !range_size(item->host))) {
    pass_over(construct, item);
    return NULL;
  }
  if (!mapping)
    mapping = create(construct, item);
  uint32_t *count = claim_count(construct, mapping, item->type);
  if (count) {
    ++*count;
    tell(construct, is_created ? INFO_CHANGES : INFO_REUSE, is_created ? "mapped" : "retained",
         mapping);
  }
  return mapping;
}

static void enter_item(struct construct *construct, struct item *item) {
  if (maps_pointer(item)) {
    struct item pointer = {.type = item->type & (TYPE_HOLD | TYPE_PRESENT),
                           .name = item->name,
                           .host = item->pointer,
                           .base = item->pointer.begin};
    item->is_pointer_done = !acquire(construct, &pointer);
  }
  item->mapping = acquire(construct, item);
  item->is_done = !item->mapping;
  if (item->mapping && moves(item, TO_DEVICE) &&
      (item->type & TYPE_ALWAYS || is_new(construct, item->mapping)))
    request_copy(construct, item, TO_DEVICE);
}

// After all items are entered, since a later one may have mapped what this one points to.
static void translate(const struct construct *construct, struct item *item) {
  if (!item->mapping)
    item->mapping = table_find(construct->device, item->host);
  if (!item->mapping && !range_size(item->host) && item->role != ROLE_ATTACH)
    item->mapping = table_find_pointee(construct->device, item->host.begin);
  // A mapper's components may each lie in a mapping, while their array lies in several.
  if (item->role == ROLE_MAPPER && item->mapping && !mapping_is_in_place(item->mapping) &&
      item->mapping->host.end < item->host.end &&
      table_find(construct->device, (struct range){item->mapping->host.end, item->host.end}))
    refuse_part(construct, item);
  item->device_base =
      item->mapping ? mapping_translate(item->mapping, item->base) : (char *)item->base;
}

static void attach(struct construct *construct, const struct item *item) {
  struct range pointer = {item->pointer.begin, item->pointer.begin + sizeof(void *)};
  struct mapping *holder = table_find(construct->device, pointer);
  if (!holder || !range_contains(holder->host, item->pointer) || mapping_is_in_place(holder))
    return;
  // With unified shared memory, what is not mapped is present at its own address.
  if (!item->mapping && item->role != ROLE_CAPTURE && !has_unified_shared_memory())
    return;
  bool is_due =
      item->type & TYPE_ALWAYS || is_new(construct, holder) || is_new(construct, item->mapping);
  if (item->role == ROLE_ATTACH && !is_due && !settings.always_attaches)
    return;

  struct range *found = range_map_overlapping(&holder->attachments, pointer);
  struct attachment *attachment = found ? CONTAINER_OF(found, struct attachment, host) : NULL;
  if (attachment && (found->begin != pointer.begin)) {
    // The storage now holds something else, and the old pointer is gone.
    range_map_remove(&holder->attachments, found);
    free(attachment);
    attach(construct, item);
    return;
  }
  if (attachment && attachment->value == item->device_base && !is_due)
    return;
  if (!attachment) {
    attachment = allocated(malloc(sizeof *attachment));
    attachment->host = pointer;
    allocated(range_map_insert(&holder->attachments, &attachment->host));
  }
  attachment->value = item->device_base;
  construct->has_attached = true;
  construct_own(construct, holder);
  // Writes the pointer, and the rest of a descriptor.
  construct_request(construct,
                    (struct request){holder, item->pointer, 1, 0, TO_DEVICE, item->name});
  FOR_VECTOR (const struct mirror, mirror, construct->device->mirrors) {
    if (mirror->host != pointer.begin)
      continue;
    char *value =
        memcpy(allocated(malloc(sizeof(void *))), (const void *)&item->device_base, sizeof(void *));
    *VECTOR_ADD(construct->copies) =
        buffered_upload(mirror->address, value, sizeof(void *), item->name);
  }
}

// `present` is about the time before the construct, whatever its other clauses map.
static void check_all_present(const struct construct *construct) {
  FOR_VECTOR (const struct item, item, construct->items) {
    if (item->role == ROLE_MAP && item->type & TYPE_PRESENT && !find_whole(construct, item))
      check_present(construct, item);
  }
}

void map_enter(struct construct *construct) {
  if (!construct->items.count)
    return;
  begin_step(construct, true);
  if (construct->types & TYPE_PRESENT)
    check_all_present(construct);
  FOR_VECTOR (struct item, item, construct->items) {
    if (item->role == ROLE_MAP)
      enter_item(construct, item);
  }
  FOR_VECTOR (struct item, item, construct->items) {
    if (!uses_table(item))
      continue;
    translate(construct, item);
    if (item->pointer.begin && item->role != ROLE_PRIVATE_POINTER)
      attach(construct, item);
  }
  construct_commit(construct);
}

//===-- Leaving -----------------------------------------------------------------------------===//

static void release(struct construct *construct, struct mapping *mapping, uint64_t type) {
  uint32_t *count = claim_count(construct, mapping, type);
  if (type & TYPE_DELETE)
    mapping->counts[type & TYPE_HOLD ? COUNT_HOLD : COUNT_ORDINARY] = 0;
  else if (count && *count)
    --*count;
  if (mapping_is_unused(mapping))
    construct_own(construct, mapping);
  else if (count)
    tell(construct, INFO_REUSE, "released", mapping);
}

static void leave_item(struct construct *construct, struct item *item, bool only_owned) {
  if (!item->is_done) {
    struct mapping *mapping = find_whole(construct, item);
    item->is_done = !only_owned || (mapping && mapping->owner == construct);
    if (item->is_done && mapping)
      release(construct, item->mapping = mapping, item->type);
    else if (item->is_done)
      pass_over(construct, item);
  }
  if (maps_pointer(item) && !item->is_pointer_done) {
    struct mapping *holder = table_find(construct->device, item->pointer);
    item->is_pointer_done = !only_owned || (holder && holder->owner == construct);
    if (item->is_pointer_done && holder)
      release(construct, holder, item->type & TYPE_HOLD);
  }
}

static bool has_counts_left(const struct construct *construct) {
  FOR_VECTOR (const struct item, item, construct->items) {
    if (item->role == ROLE_MAP &&
        (!item->is_done || (maps_pointer(item) && !item->is_pointer_done)))
      return true;
  }
  return false;
}

void map_exit(struct construct *construct, bool only_owned) {
  if (!has_counts_left(construct))
    return;
  begin_step(construct, !only_owned);
  FOR_VECTOR (struct item, item, construct->items) {
    item->mapping = NULL;
    if (item->role == ROLE_MAP)
      leave_item(construct, item, only_owned);
  }
  for (size_t i = 0, count = construct->items.count; i < count; i++) {
    // A tool hears of the copies in LLVM's order. Otherwise neighbours can merge.
    const struct item *item = &construct->items.data[has_tool ? count - 1 - i : i];
    if (item->mapping && moves(item, TO_HOST) &&
        (item->type & TYPE_ALWAYS || mapping_is_unused(item->mapping)))
      request_copy(construct, item, TO_HOST);
  }
  construct_commit(construct);
}

//===-- Updating ----------------------------------------------------------------------------===//

void map_update(struct construct *construct) {
  begin_step(construct, true);
  check_cut_sections(construct);
  FOR_VECTOR (struct item, item, construct->items) {
    if (item->role != ROLE_MAP && item->role != ROLE_STRIDED)
      continue;
    // The entry for a struct moves nothing itself, and its members may be mapped apart.
    if (!moves(item, TO_DEVICE) && !moves(item, TO_HOST) && !(item->type & TYPE_PRESENT))
      continue;
    item->mapping = find_whole(construct, item);
    if (!item->mapping) {
      pass_over(construct, item);
      continue;
    }
    if (item->role == ROLE_MAP) {
      strided_check_contiguous(construct, item);
      check_fortran_section(construct, item, true);
    }
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
      if (moves(item, direction))
        request_copy(construct, item, direction);
    }
  }
  construct_commit(construct);
}
