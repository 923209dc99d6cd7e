// Reading a construct's clauses.
#include "omptarget/construct.h"

#include "omptarget/module.h"

#include <string.h>

// The handle that a mapper gets.
struct expansion {
  struct construct *construct;
  uint32_t clause;
  bool enters;
  size_t first;       // the index of its first item
  uint64_t modifiers; // of the clause, which apply to all that its mapper maps
};

static enum role role_of(uint64_t type) {
  if (type & TYPE_LITERAL)
    return type & TYPE_POINTER_AND_OBJECT ? ROLE_CAPTURE : ROLE_LITERAL;
  if (type & TYPE_PRIVATE)
    return type & TYPE_ATTACH ? ROLE_PRIVATE_POINTER : ROLE_PRIVATE;
  return type & TYPE_ATTACH ? ROLE_ATTACH : type & TYPE_STRIDED ? ROLE_STRIDED : ROLE_MAP;
}

// `[*this]` looks the same, but its field is a copy of the object. If that is too small to be taken
// for a pointer, the item is left with nothing to do.
static void *captured_this(const struct construct *construct, struct item *item) {
  size_t lambda = (item->type >> TYPE_MEMBER_SHIFT) - 1;
  const struct clauses *clauses = construct->clauses;
  if (lambda < item->clause &&
      item->pointer.end > (uintptr_t)clauses->begins[lambda] + (size_t)clauses->sizes[lambda]) {
    item->role = ROLE_LITERAL;
    return NULL;
  }
  void *object;
  memcpy((void *)&object, (const void *)item->pointer.begin, sizeof object);
  return object;
}

static struct item *add_item(struct construct *construct, uint32_t clause, bool enters, void *base,
                             void *begin, int64_t size, uint64_t type, const char *name) {
  struct item *item = VECTOR_ADD(construct->items);
  item->role = role_of(type);
  item->clause = clause;
  item->type = type;
  construct->types |= type;
  item->name = name;
  item->base = (uintptr_t)base;
  item->host = (struct range){(uintptr_t)begin, (uintptr_t)begin + (uintptr_t)size};
  item->pointer = (struct range){0, 0};
  item->mapping = NULL;
  item->device_base = base;
  item->is_reduced = item->is_done = item->is_pointer_done = false;
  item->lost_motion = 0;
  if (item->role == ROLE_LITERAL)
    return item;
  if (size < 0 || item->host.end < item->host.begin)
    FATAL(construct->location, "%s at %p has a length of %ld bytes", describe_name(name).text,
          begin, size);

  if (type & (TYPE_POINTER_AND_OBJECT | TYPE_ATTACH)) {
    size_t pointer_size = type & TYPE_ATTACH && size > 0 ? (size_t)size : sizeof(void *);
    item->pointer = (struct range){item->base, item->base + pointer_size};
    // For a captured `this`, clang passes the field that holds it in place of the object.
    if (item->role == ROLE_CAPTURE && base == begin) {
      begin = captured_this(construct, item);
      item->host.begin = (uintptr_t)begin;
    }
    item->base = (uintptr_t)(item->role != ROLE_CAPTURE && enters ? *(void **)base : begin);
    if (item->role != ROLE_MAP)
      item->host.end = item->host.begin;
  }
  if (item->role == ROLE_STRIDED)
    strided_measure(construct, item);
  return item;
}

EXPORT int64_t __tgt_mapper_num_components(const struct expansion *expansion) {
  return (int64_t)(expansion->construct->items.count - expansion->first);
}

EXPORT void __tgt_push_mapper_component(struct expansion *expansion, void *base, void *begin,
                                        int64_t size, int64_t type, const char *name) {
  uint64_t own = (uint64_t)type & ~(uint64_t)(TYPE_ARGUMENT | TYPE_RETURN);
  add_item(expansion->construct, expansion->clause, expansion->enters, base, begin, size,
           own | expansion->modifiers, name);
  // `present` is about the list item, not about all that it points to.
  expansion->modifiers &= ~(uint64_t)TYPE_PRESENT;
}

// For a struct that has no mapper but a member with one, clang writes a mapper itself. It may give
// that only the map type of the file's first such clause. A plain member shows this: it is marked
// implicit, as otherwise only an array is, which its elements follow. So does the name "_s".
static void find_lost_motion(struct construct *construct, size_t first, uint64_t motion) {
  struct item *end = construct->items.data + construct->items.count, *element = NULL;
  uint64_t passed = 0;
  for (struct item *item = &construct->items.data[first]; item != end; item++) {
    bool is_array =
        item->type & TYPE_IMPLICIT && item + 1 != end &&
        range_contains(item->host, (struct range){item[1].host.begin, item[1].host.begin + 1});
    if (item->type & TYPE_IMPLICIT && item->type & TYPE_MEMBER && !item->pointer.begin &&
        !is_array && range_size(item->host))
      item->lost_motion = (uint8_t)(motion & ~item->type);
    if (!element && !is_array)
      element = item;
    passed |= item->type;
  }
  if (element && element->name && !strncmp(element->name, ";_s;", strlen(";_s;")))
    element->lost_motion |= (uint8_t)(motion & ~passed);
}

static void map_rows(void *argument, struct request rectangle) {
  struct expansion *expansion = argument;
  const struct clauses *clauses = expansion->construct->clauses;
  uint64_t type = (uint64_t)clauses->types[expansion->clause] & ~TYPE_STRIDED;
  for (size_t i = 0; i < rectangle.rows; i++) {
    char *row = (char *)rectangle.host.begin + i * rectangle.pitch;
    clauses->mappers[expansion->clause](expansion, row, row, (int64_t)range_size(rectangle.host),
                                        (int64_t)type, rectangle.name);
  }
}

// Adds the items that the mapper of `item`, which is the last so far, makes of it.
static void call_mapper(struct construct *construct, struct item *item, bool enters) {
  const struct clauses *clauses = construct->clauses;
  const struct item original = *item; // which moves as items are added
  uint32_t i = item->clause;
  item->role = ROLE_MAPPER;
  construct->has_mapper = true;
  struct expansion expansion = {
      construct, i, enters, construct->items.count,
      item->type & (TYPE_ALWAYS | TYPE_DELETE | TYPE_CLOSE | TYPE_PRESENT | TYPE_HOLD)};
  if (original.role == ROLE_STRIDED)
    strided_visit(construct, &original, (struct request){.rows = 1, .name = original.name},
                  map_rows, &expansion);
  else
    clauses->mappers[i](&expansion, clauses->bases[i], clauses->begins[i], clauses->sizes[i],
                        clauses->types[i], original.name);
  find_lost_motion(construct, expansion.first, clauses->types[i] & (TYPE_TO | TYPE_FROM));
}

void construct_begin(struct construct *construct, struct device *device,
                     const struct location *location, const struct clauses *clauses, bool enters) {
  device_prepare(device);
  construct->device = device;
  construct->location = location;
  construct->code_location = code_location(location);
  construct->clauses = clauses;
  construct->has_mapper = construct->has_attached = false;
  construct->types = 0;
  construct->queue = NULL;
  construct->landing = NULL;
  construct->is_owner = construct->is_contended = false;
  construct->copies_started = 0;
  VECTOR_INIT(construct->items);
  VECTOR_INIT(construct->pinned);
  VECTOR_INIT(construct->requests);
  VECTOR_INIT(construct->copies);
  VECTOR_INIT(construct->deliveries);
  VECTOR_INIT(construct->allocations);
  construct->allocations_told = 0;

  for (uint32_t i = 0; i < clauses->count; i++) {
    uint32_t description = enters ? 0 : strided_description_size(clauses, i);
    struct item *item =
        add_item(construct, i, enters, clauses->bases[i], clauses->begins[i], clauses->sizes[i],
                 (uint64_t)clauses->types[i] | (description ? TYPE_STRIDED : 0),
                 clauses->names ? clauses->names[i] : NULL);
    if (item->type & TYPE_POINTER_AND_OBJECT)
      check_fortran_section(construct, item, false);
    if (clauses->mappers && clauses->mappers[i] && clauses->sizes[i] &&
        (item->role == ROLE_MAP || item->role == ROLE_STRIDED))
      call_mapper(construct, item, enters);
    i += description;
  }
}

void construct_end(struct construct *construct) {
  construct_settle(construct);
  VECTOR_FREE(construct->items);
  VECTOR_FREE(construct->pinned);
  VECTOR_FREE(construct->requests);
  VECTOR_FREE(construct->copies);
  VECTOR_FREE(construct->deliveries);
  VECTOR_FREE(construct->allocations);
}
