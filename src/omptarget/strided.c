// `target update` of array sections with strides.
//
// clang 22 does not pass on all that it takes to place a section. Some of the rest is read from the
// item's name, which a program has if it was compiled with -g.
#include "omptarget/construct.h"

#include <ctype.h>
#include <string.h>

enum { MAX_DIMENSIONS = 32 };

//===-- The name ----------------------------------------------------------------------------===//

// What a name such as "m[1:4:2][0:n]" tells.
struct spelling {
  size_t rank;                    // at least this many dimensions
  uint64_t steps[MAX_DIMENSIONS]; // from the last dimension outwards; 0 if not known
};

struct brackets {
  const char *open;
  bool is_section; // for certain
  uint64_t step;   // 0 if it is not known
};

// Reads back from a ']'.
static struct brackets read_brackets(const char *text, const char *close) {
  const char *at = close, *last_colon = NULL;
  size_t colons = 0;
  bool has_condition = false, has_scope = false;
  for (int depth = 1; depth && at > text;) {
    at--;
    depth += (*at == ']' || *at == ')') - (*at == '[' || *at == '(');
    has_condition |= *at == '?';
    if (*at != ':' || depth != 1)
      continue;
    if (at > text && at[-1] == ':' && !isdigit((unsigned char)at[1])) {
      has_scope = true;
      at--;
    } else if (!colons++) {
      last_colon = at;
    }
  }
  // With no other colon, "a::b" may also be a section that has a step and no length.
  if (has_condition || (has_scope && !colons))
    return (struct brackets){.open = at};
  if (colons < 2)
    return (struct brackets){at, colons, 1};
  char *end;
  uint64_t step = strtoul(last_colon + 1, &end, 10);
  return (struct brackets){at, true, end == close ? step : 0};
}

static struct spelling spelling_of(const char *name) {
  struct spelling spelling = {0};
  struct phrase expression = describe_expression(name);
  const char *text = expression.text, *end = text + strlen(text);
  for (size_t i = 0; i < MAX_DIMENSIONS && end > text && end[-1] == ']'; i++) {
    struct brackets brackets = read_brackets(text, end - 1);
    spelling.steps[i] = brackets.step;
    if (brackets.is_section) // subscripts before the first section make no dimension
      spelling.rank = i + 1;
    end = brackets.open;
  }
  return spelling;
}

//===-- The section -------------------------------------------------------------------------===//

struct section {
  const struct dimension *dimensions;
  size_t rank, element_size;
  struct spelling spelling;
};

// After the dimensions comes a record of one element. The item's size should count the records, but
// where the last length is not a constant, clang 22 leaves that dimension's bytes there instead. A
// dimension [0:1] can then pass for the last record, and only the name tells them apart.
static struct section section_of(const struct construct *construct, const struct item *item) {
  const struct dimension *records = construct->clauses->begins[item->clause];
  uint64_t size = (uint64_t)construct->clauses->sizes[item->clause];
  struct spelling spelling = spelling_of(item->name);
  for (size_t rank = spelling.rank ? spelling.rank : 1; rank <= MAX_DIMENSIONS; rank++) {
    const struct dimension *last = &records[rank];
    if (!last->offset && last->count == 1 &&
        (size == rank + 1 || size == last->stride * records[rank - 1].count))
      return (struct section){records, rank, last->stride, spelling};
  }
  FATAL(construct->location,
        "the shape of %s cannot be read: it has more than %d dimensions, or clang has lost it "
        "beside another member of the same struct. Give it an update of its own.",
        describe_name(item->name).text, MAX_DIMENSIONS);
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

// An offset counts whole rows, but clang gives only the product of a row's size and the step. A
// divisor of that will do if a row of this size holds the inner dimensions. Returns the size.
static size_t deduce_pitch(const struct construct *construct, const struct item *item,
                           const struct section *section, size_t dimension, size_t inner_reach) {
  uint64_t stride = section->dimensions[dimension].stride;
  uint64_t step = section->spelling.steps[section->rank - 1 - dimension];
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

// The base of a section of a struct's array is the struct, and the array's offset is lost. But the
// entry for the struct reaches from the first element of the lowest member that the construct names
// to that of the highest. Returns the section's first element, or 0 if that does not tell it.
static uintptr_t first_element_of_member(const struct construct *construct, const struct item *item,
                                         const struct section *section) {
  size_t parent = (item->type >> TYPE_MEMBER_SHIFT) - 1;
  const struct clauses *clauses = construct->clauses;
  if (parent < item->clause && (size_t)clauses->sizes[parent] == section->element_size)
    return (uintptr_t)clauses->begins[parent];
  static atomic_flag has_warned = ATOMIC_FLAG_INIT;
  if (!atomic_flag_test_and_set(&has_warned))
    warn(construct->location,
         "taking the array of %s to lie at the start of its struct: beside other members, clang "
         "does not pass its offset on. Give it an update of its own.",
         describe_name(item->name).text);
  return 0;
}

static uintptr_t first_element(const struct construct *construct, const struct item *item,
                               const struct section *section) {
  uintptr_t first =
      item->type & TYPE_MEMBER ? first_element_of_member(construct, item, section) : 0;
  if (first)
    return first;
  size_t offset = section->dimensions[section->rank - 1].offset * section->element_size;
  for (size_t i = section->rank - 1; i--;) {
    if (section->dimensions[i].offset)
      offset += section->dimensions[i].offset *
                deduce_pitch(construct, item, section, i, offset + span_of(section, i + 1));
  }
  return item->base + offset;
}

void strided_measure(const struct construct *construct, struct item *item) {
  struct section section = section_of(construct, item);
  for (size_t i = 0; i < section.rank; i++) {
    if ((int64_t)section.dimensions[i].count < 0 || (int64_t)section.dimensions[i].stride < 0)
      FATAL(construct->location, "dimension %zu of %s has a negative length or step", i + 1,
            describe_name(item->name).text);
  }
  size_t span = span_of(&section, 0);
  uintptr_t first = span ? first_element(construct, item, &section) : item->base;
  item->host = (struct range){first, first + span};
  item->rank = (uint8_t)section.rank;
}

//===-- The copies --------------------------------------------------------------------------===//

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

void strided_request(struct construct *construct, const struct item *item,
                     enum direction direction) {
  if (!range_size(item->host))
    return;
  uintptr_t first = item->host.begin;

  // Inner dimensions without gaps make up a row, and the next one makes the rows.
  const struct dimension *dimensions = construct->clauses->begins[item->clause];
  size_t rank = item->rank, width = dimensions[rank].stride;
  while (rank && (dimensions[rank - 1].stride == width || dimensions[rank - 1].count == 1))
    width *= dimensions[--rank].count;
  struct request rectangle = {item->mapping, {first, first + width}, 1, 0, direction, item->name};
  if (rank) {
    rectangle.rows = dimensions[--rank].count;
    rectangle.pitch = dimensions[rank].stride;
  }
  repeat(construct, rectangle, dimensions, rank);
}
