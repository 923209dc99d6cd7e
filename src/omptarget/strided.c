// `target update` of array sections with strides.
//
// clang does not pass on all that it takes to place a section. With openmp.cfg, offramp-cc
// describes it in full. Otherwise some of the rest is read from the item's name, which a program
// has if it was compiled with -g. Where more than one reading is left, the program ends: a guess
// would copy the wrong elements in silence.
#include "omptarget/construct.h"

#include "omptarget/library.h"

#include <ctype.h>
#include <string.h>

enum { MAX_DIMENSIONS = 32 };

//===-- The name ----------------------------------------------------------------------------===//

// What a name such as "m[1:4:2][0:n]" tells.
struct spelling {
  size_t rank;                    // at least this many dimensions
  uint64_t steps[MAX_DIMENSIONS]; // from the last dimension outwards; 0 if not known
  uint64_t subscripted;           // likewise, a bit for each pair of brackets that is not "[0]"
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
    spelling.subscripted |= (uint64_t)(strncmp(brackets.open, "[0]", strlen("[0]")) != 0) << i;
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
  bool has_byte_offsets; // as from clang 23
  struct spelling spelling;
};

static _Noreturn void refuse(const struct construct *construct, const struct item *item,
                             const char *what, const char *cure) {
  fatal_begin(construct->location, "cannot update %s: clang does not pass on %s",
              describe_name(item->name).text, what);
  note("%s", cure);
  note("With Offramp's openmp.cfg it needs no change.");
  fatal_end();
}

// After the dimensions comes a record of one element: (0, 1, size) from clang 22, and (0, size, 1)
// from 23. The item's size should count the records, but where the last length is not a constant,
// clang 22 leaves that dimension's bytes there instead. Returns the compilers that may have ended
// the list at `rank`.
static unsigned endings_at(const struct dimension *records, size_t rank, uint64_t size) {
  const struct dimension *last = &records[rank];
  unsigned compilers = 0;
  if (!last->offset && last->count == 1 &&
      (size == rank + 1 || size == last->stride * records[rank - 1].count))
    compilers |= CLANG_22;
  if (!last->offset && last->count && last->stride == 1 && size == rank + 1)
    compilers |= CLANG_23;
  return compilers;
}

static bool has_outer_offset(const struct dimension *records, size_t rank) {
  for (size_t i = 0; i + 1 < rank; i++) {
    if (records[i].offset)
      return true;
  }
  return false;
}

// Counts the readings that these compilers allow, and gives the first. A dimension [0:1] can pass
// for the last record, so without a name this looks on for as long as the records could be ours.
static size_t read_section(const struct dimension *records, uint64_t size, unsigned compilers,
                           struct section *section) {
  size_t readings = 0, named_rank = section->spelling.rank;
  for (size_t rank = named_rank ? named_rank : 1; rank <= MAX_DIMENSIONS; rank++) {
    const struct dimension *last = &records[rank];
    if (readings && (named_rank || !last->stride || last->stride > records[rank - 1].stride ||
                     last->count > records[rank - 1].stride || rank > section->rank + 2))
      break;
    unsigned endings = endings_at(records, rank, size) & compilers;
    if (!endings)
      continue;
    if (!readings) {
      section->rank = rank;
      section->element_size = last->count * last->stride;
      section->has_byte_offsets = endings == CLANG_23;
    } else if (last->count * last->stride == section->element_size &&
               !has_outer_offset(records, rank)) {
      continue; // the same elements
    }
    // Both end a list of bytes alike, and then differ only in the outer offsets.
    readings += endings == (CLANG_22 | CLANG_23) && has_outer_offset(records, rank) ? 2 : 1;
  }
  return readings;
}

static struct section section_of(const struct construct *construct, const struct item *item) {
  const struct dimension *records = construct->clauses->begins[item->clause];
  uint64_t size = (uint64_t)construct->clauses->sizes[item->clause];
  struct section section = {.dimensions = records, .spelling = spelling_of(item->name)};
  size_t readings = read_section(records, size, CLANG_22 | CLANG_23, &section);
  if (!readings)
    FATAL(construct->location,
          "the shape of %s cannot be read: it has more than %d dimensions, or clang has lost it "
          "beside another member of the same struct. Give it an update of its own.",
          describe_name(item->name).text, MAX_DIMENSIONS);
  if (readings > 1 && read_section(records, size, libraries_compilers(), &section) != 1)
    refuse(construct, item, "enough to tell the section's shape",
           "Compile with -g and with one version of clang, or update each row by itself.");
  return section;
}

// Makes clang's records of an item that offramp-cc has described, and returns the rank; or else 0.
static size_t read_description(const struct construct *construct, const struct item *item,
                               struct dimension records[MAX_DIMENSIONS + 1]) {
  const struct clauses *clauses = construct->clauses;
  uint64_t size = (uint64_t)clauses->sizes[item->clause];
  size_t rank = 0;
  for (uint32_t i = item->clause + 1;
       i < clauses->count && has_section_mark(clauses->begins[i], SECTION_DIMENSION_MARK); i++) {
    if (rank == MAX_DIMENSIONS)
      FATAL(construct->location, "a section has more than %d dimensions", MAX_DIMENSIONS);
    uint64_t distance = (uintptr_t)clauses->begins[i] - (uint64_t)SECTION_DIMENSION_MARK;
    records[rank++] = (struct dimension){0, (uint64_t)clauses->sizes[i], distance * size};
  }
  records[rank] = (struct dimension){0, 1, size};
  return rank;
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

// clang 22's offset counts whole rows, but it gives only the product of a row's size and the step.
// A divisor of that could be the size if it holds the inner dimensions. Returns the size.
static size_t deduce_pitch(const struct construct *construct, const struct item *item,
                           const struct section *section, size_t dimension, size_t inner_reach) {
  uint64_t stride = section->dimensions[dimension].stride;
  uint64_t step = section->spelling.steps[section->rank - 1 - dimension];
  if (step)
    return stride / step;
  for (step = 2; step <= stride / inner_reach; step++) {
    if (stride % (step * section->element_size) == 0)
      refuse(construct, item, "the step of an outer dimension that has a lower bound",
             "Write the step as a literal, or leave it out, and compile with -g.");
  }
  return stride;
}

// The base of a section of a struct's array is the struct, and the array's offset is lost. But the
// entry for the struct reaches from the first element of the lowest member that the construct names
// to that of the highest. An end that no other member accounts for is this section's.
static uintptr_t first_element_of_member(const struct construct *construct, const struct item *item,
                                         const struct section *section) {
  size_t parent = (item->type >> TYPE_MEMBER_SHIFT) - 1;
  const struct clauses *clauses = construct->clauses;
  if (parent < item->clause) {
    uintptr_t begin = (uintptr_t)clauses->begins[parent];
    uintptr_t end = begin + (size_t)clauses->sizes[parent];
    if (end - begin == section->element_size)
      return begin;
    bool is_lowest = true, is_highest = true;
    for (uint32_t i = 0; i < clauses->count; i++) {
      uint64_t type = (uint64_t)clauses->types[i];
      if (i == item->clause || (type & TYPE_MEMBER) != (item->type & TYPE_MEMBER))
        continue;
      bool is_placed = !(type & (TYPE_STRIDED | TYPE_POINTER_AND_OBJECT));
      uintptr_t other = (uintptr_t)clauses->begins[i];
      is_lowest &= is_placed && other > begin;
      is_highest &= is_placed && other + (size_t)clauses->sizes[i] < end;
    }
    if (is_lowest != is_highest)
      return is_lowest ? begin : end - section->element_size;
  }
  refuse(construct, item, "where the array lies in its struct, beside these other members",
         "Give it an update of its own.");
}

static uintptr_t first_element(const struct construct *construct, const struct item *item,
                               const struct section *section) {
  if (item->type & TYPE_MEMBER)
    return first_element_of_member(construct, item, section);
  if (section->spelling.subscripted >> section->rank)
    refuse(construct, item, "a subscript that comes before the first section",
           "Write [i:1] in place of [i], or take the section of a pointer to that row.");
  size_t offset = 0;
  for (size_t i = section->rank; i--;) {
    size_t lower = section->dimensions[i].offset;
    if (section->has_byte_offsets || !lower)
      offset += lower;
    else if (i == section->rank - 1)
      offset += lower * section->element_size;
    else
      offset += lower * deduce_pitch(construct, item, section, i, offset + span_of(section, i + 1));
  }
  return item->base + offset;
}

void strided_check_contiguous(const struct construct *construct, const struct item *item) {
  const char *colon = item->name ? strchr(item->name, ':') : NULL;
  if (!colon || !strchr(colon + 1, ':'))
    return; // most names, quickly
  struct phrase expression = describe_expression(item->name);
  const char *text = expression.text, *end = text + strlen(text);
  if (end == text || end[-1] != ']')
    return;
  struct brackets brackets = read_brackets(text, end - 1);
  if (brackets.is_section && !brackets.step && !strstr(brackets.open, ":1:"))
    refuse(construct, item, "a step that is not a constant",
           "Write the step as a literal, or update the elements in a loop.");
}

void strided_measure(const struct construct *construct, struct item *item) {
  const struct clauses *clauses = construct->clauses;
  struct dimension records[MAX_DIMENSIONS + 1];
  size_t described = read_description(construct, item, records);
  struct section section = {
      .dimensions = records, .rank = described, .element_size = records[described].stride};
  if (!described)
    section = section_of(construct, item);
  else if (strided_description_size(clauses, item->clause) > described)
    item->name = (const char *)((uintptr_t)clauses->begins[item->clause + described + 1] -
                                (uint64_t)SECTION_NAME_MARK);
  size_t span = span_of(&section, 0);
  for (size_t i = 0; i < section.rank; i++) {
    const struct dimension *dimension = &section.dimensions[i];
    if ((int64_t)dimension->count < 0 || (int64_t)dimension->stride < 0)
      FATAL(construct->location, "dimension %zu of %s has a negative length or step", i + 1,
            describe_name(item->name).text);
    if (span && dimension->count > 1 && !dimension->stride)
      FATAL(construct->location,
            "dimension %zu of %s has a step of 0, or its rows are reached through pointers. "
            "Update each row by itself.",
            i + 1, describe_name(item->name).text);
  }
  uintptr_t first = described ? item->host.begin
                    : span    ? first_element(construct, item, &section)
                              : item->base;
  item->host = (struct range){first, first + span};
  item->rank = (uint8_t)section.rank;
}

//===-- The copies --------------------------------------------------------------------------===//

// Visits `rectangle` for each index of the `count` outer dimensions.
static void repeat(struct request rectangle, const struct dimension *outer, size_t count,
                   void (*visit)(void *, struct request), void *argument) {
  if (!count) {
    visit(argument, rectangle);
    return;
  }
  for (uint64_t i = 0; i < outer->count; i++) {
    repeat(rectangle, outer + 1, count - 1, visit, argument);
    rectangle.host.begin += outer->stride;
    rectangle.host.end += outer->stride;
  }
}

void strided_visit(const struct construct *construct, const struct item *item, struct request model,
                   void (*visit)(void *argument, struct request rectangle), void *argument) {
  if (!range_size(item->host))
    return;
  uintptr_t first = item->host.begin;

  // Inner dimensions without gaps make up a row, and the next one makes the rows.
  struct dimension records[MAX_DIMENSIONS + 1];
  const struct dimension *dimensions = read_description(construct, item, records)
                                           ? records
                                           : construct->clauses->begins[item->clause];
  size_t rank = item->rank, width = dimensions[rank].count * dimensions[rank].stride;
  while (rank && (dimensions[rank - 1].stride == width || dimensions[rank - 1].count == 1))
    width *= dimensions[--rank].count;
  model.host = (struct range){first, first + width};
  if (rank) {
    model.rows = dimensions[--rank].count;
    model.pitch = dimensions[rank].stride;
  }
  repeat(model, dimensions, rank, visit, argument);
}
