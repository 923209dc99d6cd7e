// `target update` of array sections with strides.
#include "omptarget/construct.h"

#include <string.h>

enum { MAX_DIMENSIONS = 32 };

struct section {
  const struct dimension *dimensions;
  size_t rank, element_size;
  uintptr_t base;
};

// After the dimensions comes a record of one element. The item's size should count the records, but
// where a length is not a constant, clang 22 leaves the bytes of the last dimension there instead.
static struct section section_of(const struct clauses *clauses, uint32_t clause) {
  const struct dimension *records = clauses->begins[clause];
  uint64_t size = (uint64_t)clauses->sizes[clause];
  for (size_t rank = 1; rank <= MAX_DIMENSIONS; rank++) {
    const struct dimension *last = &records[rank];
    if (!last->offset && last->count == 1 &&
        (size == rank + 1 || size == last->stride * records[rank - 1].count))
      return (struct section){records, rank, last->stride, (uintptr_t)clauses->bases[clause]};
  }
  FATAL(NULL, "a strided array section has more than %d dimensions", MAX_DIMENSIONS);
}

// The bytes from the first element to the end of the last, over the dimensions from `first` on.
static size_t span_of(const struct section *section, size_t first) {
  size_t span = section->element_size;
  for (size_t i = first; i < section->rank; i++) {
    if (!section->dimensions[i].count)
      return 0;
    span += (section->dimensions[i].count - 1) * section->dimensions[i].stride;
  }
  return span;
}

struct range strided_extent(const struct clauses *clauses, uint32_t clause) {
  struct section section = section_of(clauses, clause);
  uintptr_t begin = section.base, reach = 0;
  begin += section.dimensions[section.rank - 1].offset * section.element_size;
  for (size_t i = 0; i + 1 < section.rank; i++)
    reach += section.dimensions[i].offset * section.dimensions[i].stride;
  size_t span = span_of(&section, 0);
  return (struct range){begin, span ? begin + reach + span : begin};
}

// The step of a dimension as the source has it, such as 2 in "m[1:4:2][0:n]"; 0 if it is not known.
static uint64_t written_step(const char *name, size_t dimensions_after) {
  struct phrase expression = describe_expression(name);
  char *text = expression.text, *close = text + strlen(text);
  while (close > text && close[-1] == ']') {
    char *open = --close, *colons[2] = {NULL, NULL};
    for (int depth = 1; depth && open > text;) {
      open--;
      depth += (*open == ']' || *open == ')') - (*open == '[' || *open == '(');
      if (*open == '?')
        return 0;
      if (*open == ':' && depth == 1)
        colons[colons[0] != NULL] = open;
    }
    if (!dimensions_after--) {
      if (!colons[1])
        return 1;
      char *end;
      uint64_t step = strtoul(colons[0] + 1, &end, 10);
      return end == close ? step : 0;
    }
    close = open;
  }
  return 0;
}

// An offset counts whole rows, but clang gives only the product of a row's size and the step. A
// divisor of that will do if a row of this size holds the inner dimensions. Returns the size.
static size_t deduce_pitch(const struct construct *construct, const struct item *item,
                           const struct section *section, size_t dimension, size_t inner_reach) {
  uint64_t stride = section->dimensions[dimension].stride;
  uint64_t step = written_step(item->name, section->rank - 1 - dimension);
  if (step)
    return stride / step;
  for (step = 2; step <= stride / inner_reach; step++) {
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (stride % (step * section->element_size))
      continue;
    if (!atomic_flag_test_and_set(&has_warned))
      warn(construct->location,
           "taking the step of dimension %zu of %s as 1: where an outer dimension has a lower "
           "bound, clang does not pass its step on. Write it as a literal and compile with -g.",
           dimension + 1, describe_name(item->name).text);
    break;
  }
  return stride;
}

static uintptr_t first_element(const struct construct *construct, const struct item *item,
                               const struct section *section) {
  size_t offset = section->dimensions[section->rank - 1].offset * section->element_size;
  for (size_t i = section->rank - 1; i--;) {
    if (section->dimensions[i].offset)
      offset += section->dimensions[i].offset *
                deduce_pitch(construct, item, section, i, offset + span_of(section, i + 1));
  }
  return section->base + offset;
}

// Requests `rectangle` for each index of the `count` outer dimensions.
static void repeat(struct construct *construct, struct request rectangle,
                   const struct dimension *outer, size_t count) {
  if (!count) {
    construct_request(construct, rectangle);
    return;
  }
  for (uint64_t i = 0; i < outer->count; i++) {
    repeat(construct, rectangle, outer + 1, count - 1);
    rectangle.host.begin += outer->stride;
    rectangle.host.end += outer->stride;
  }
}

bool strided_request(struct construct *construct, struct item *item, enum direction direction) {
  struct section section = section_of(construct->clauses, item->clause);
  size_t span = span_of(&section, 0);
  if (!span)
    return true;
  uintptr_t first = first_element(construct, item, &section);
  item->host = (struct range){first, first + span};
  item->mapping = table_find(construct->device, item->host);
  if (!item->mapping || !range_contains(item->mapping->host, item->host))
    return false;

  // Inner dimensions without gaps make up a row, and the next one makes the rows.
  const struct dimension *dimensions = section.dimensions;
  size_t rank = section.rank, width = section.element_size;
  while (rank && (dimensions[rank - 1].stride == width || dimensions[rank - 1].count == 1))
    width *= dimensions[--rank].count;
  struct request rectangle = {item->mapping, {first, first + width}, 1, 0, direction, item->name};
  if (rank--) {
    rectangle.rows = dimensions[rank].count;
    rectangle.pitch = dimensions[rank].stride;
    repeat(construct, rectangle, dimensions, rank);
  } else {
    construct_request(construct, rectangle);
  }
  return true;
}
