// Mends the array sections in what flang 22 writes for the host.
//
// flang takes a dimension that has a single subscript to have an extent of 1, and so miscomputes
// the address where the array's shape is not constant. It passes a section with gaps as one stretch
// of memory.
#include "formats/openmp_section.h"
#include "openmp/hlfir.h"

#include <stdlib.h>
#include <string.h>

//===-- Reading -----------------------------------------------------------------------------===//

enum { MOST_DIMENSIONS = 16 };

// The operands of an omp.map.bounds, which count from 0. `stride` is NULL unless it is in bytes.
struct bounds {
  const char *lower, *upper, *extent, *stride, *start;
};

struct section {
  struct program *program;
  size_t index; // of its omp.map.info
  struct bounds bounds[MOST_DIMENSIONS];
  size_t rank;
  const char *constant_shape; // as "4x5xi32>", or NULL
};

static bool read_section(struct section *section) {
  const struct operation *entry = &section->program->at[section->index];
  struct words values = list_after(entry->text, " bounds(");
  for (size_t i = 0; i < values.count && section->rank < MOST_DIMENSIONS; i++) {
    const struct operation *bounds = definition(section->program, entry, values.at[i]);
    const char *line = bounds ? bounds->text : "";
    struct bounds *own = &section->bounds[section->rank++];
    *own = (struct bounds){field(line, "lower_bound(", " "), field(line, "upper_bound(", " "),
                           field(line, "extent(", " "),
                           strstr(line, "stride_in_bytes") ? field(line, "stride(", " ") : NULL,
                           field(line, "start_idx(", " ")};
    if (!own->lower || !own->upper || !own->extent || !own->start)
      return false;
  }
  const char *element = strchr(entry->text, ',') + strlen(", ");
  if (starts_with(element, "!fir.array<"))
    section->constant_shape = element + strlen("!fir.array<");
  return true;
}

static bool is_single(const struct bounds *bounds) { return !strcmp(bounds->lower, bounds->upper); }

//===-- Writing -----------------------------------------------------------------------------===//

// Adds an operation before the section's, and returns its value.
static const char *add(const struct section *section, const char *operation) {
  struct operation *info = &section->program->at[section->index];
  const char *value = format("%%offramp%zu", section->program->values++);
  info->before =
      format("%s%s = %s%s\n", info->before, value, operation, strstr(info->text, " loc("));
  return value;
}

static const char *constant(const struct section *section, long value) {
  return add(section, format("arith.constant %ld : index", value));
}

static const char *compute(const struct section *section, const char *operation, const char *left,
                           const char *right) {
  return add(section, format("arith.%s %s, %s : index", operation, left, right));
}

static const char *add_bounds(const struct section *section, struct bounds bounds) {
  return add(section, format("omp.map.bounds lower_bound(%s : index) upper_bound(%s : index) "
                             "extent(%s : index)",
                             bounds.lower, bounds.upper, bounds.extent));
}

// Returns the section's operation with these bounds, and without its value and its location.
static const char *with_bounds(const struct section *section, const struct bounds *bounds) {
  const char *text = section->program->at[section->index].text, *list = "";
  for (size_t i = 0; i < section->rank; i++)
    list = format("%s%s%s", list, i ? ", " : "", add_bounds(section, bounds[i]));
  const char *old = strstr(text, " bounds(");
  return format("%s bounds(%s%s", trimmed(strstr(text, "omp.map.info"), old), list,
                trimmed(strchr(old, ')'), strstr(old, " loc(")));
}

// The extent of a dimension that is not the last, or NULL if it cannot be found.
static const char *true_extent(const struct section *section, size_t dimension) {
  const struct bounds *bounds = &section->bounds[dimension];
  if (!is_single(bounds))
    return bounds->extent;
  if (section->constant_shape) {
    char *rest = (char *)section->constant_shape;
    long extent = 0;
    for (size_t i = 0; i <= dimension; i++, rest++)
      extent = strtol(rest, &rest, 10);
    return constant(section, extent);
  }
  const char *values[] = {bounds->stride, bounds->start};
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    const struct operation *source =
        definition(section->program, &section->program->at[section->index], values[i]);
    if (source && strstr(source->text, " = fir.box_dims "))
      return format("%.*s#1", (int)strcspn(values[i], "#"), values[i]);
  }
  if (!bounds->stride || !bounds[1].stride)
    return NULL;
  // An optional argument that is absent has strides of 0.
  return compute(section, "divsi", bounds[1].stride,
                 compute(section, "maxsi", bounds->stride, constant(section, 1)));
}

static void add_entry(const struct section *section, const char *operation) {
  struct operation *info = &section->program->at[section->index];
  info->more_entries = format("%s, %s", info->more_entries, add(section, operation));
  info->their_types = format("%s, %s", info->their_types, field(operation, ") -> ", " "));
}

// Adds the entries that formats/openmp_section.h describes. They belong to no descriptor or
// structure, so flang keeps their order.
static void describe(const struct section *section, const char *name) {
  const char *zero = constant(section, 0), *one = constant(section, 1), *distances[MOST_DIMENSIONS];
  struct bounds first[MOST_DIMENSIONS];
  for (size_t i = 0; i < section->rank; i++) {
    first[i] = section->bounds[i];
    first[i].upper = first[i].lower;
    distances[i] = i ? compute(section, "muli", distances[i - 1], first[i - 1].extent) : one;
  }
  const char *element = with_bounds(section, first);
  const char *holder = field(element, "var_ptr_ptr(", ")");
  if (holder) {
    const char *type = field(holder, "!fir.llvm_ptr<", ">");
    const char *mapper = field(element, " mapper(", ")");
    const char *pointer = field(element, "var_ptr(", ",");
    element = format(
        "omp.map.info var_ptr(%s : %s, %s) map_clauses(%s) capture(ByRef)%s bounds(%s) -> %s",
        add(section, format("fir.load %s", holder)), type,
        field(element, format("%s, ", pointer), ")"), field(element, "map_clauses(", ")"),
        mapper ? format(" mapper(%s)", mapper) : "", field(element, " bounds(", ")"), type);
  }
  add_entry(section, element);
  struct operation *info = &section->program->at[section->index];
  info->before = format("%s loc(\"%s\"(\"section.f90\":1:1))\n",
                        trimmed(info->before, strrchr(info->before, ' ')), name);
  for (size_t i = section->rank; i--;) {
    static const char bytes[] = "!fir.ref<!fir.array<?xi8>>";
    const char *mark =
        compute(section, "addi", constant(section, SECTION_DIMENSION_MARK), distances[i]);
    const char *last = compute(section, "maxsi", constant(section, -1),
                               compute(section, "subi", section->bounds[i].upper, first[i].lower));
    const char *address = add(section, format("fir.convert %s : (index) -> %s", mark, bytes));
    add_entry(
        section,
        format("omp.map.info var_ptr(%s : %s, i8) map_clauses(%s) capture(ByRef) bounds(%s) -> %s",
               address, bytes, field(element, "map_clauses(", ")"),
               add_bounds(section, (struct bounds){zero, last, .extent = one}), bytes));
  }
}

//===-- Mending -----------------------------------------------------------------------------===//

// The first operation after this one that is no omp.map.info and names its value.
static struct operation *construct_of(const struct program *program, size_t index) {
  const char *value = field(program->at[index].text, "%", " ");
  while (++index < program->count) {
    const char *entries = field(program->at[index].text, " map_entries(", ":");
    if (entries && strstr(format("%s,", entries), format("%%%s,", value)))
      return &program->at[index];
    if (strstr(program->at[index].text, "func.func "))
      break;
  }
  return NULL;
}

static const char *with_blanks(const char *name) {
  const char *comma = strchr(name, ',');
  return comma ? format("%.*s, %s", (int)(comma - name), name, with_blanks(comma + 1)) : name;
}

static bool mend_section(struct program *program, size_t index) {
  struct operation *info = &program->at[index];
  // The data behind a descriptor has no name, and the descriptor follows it.
  const char *name = field(info->text, "{name = \"", "\"");
  for (size_t i = index + 1; name && !*name && i < program->count; i++)
    if (strstr(program->at[i].text, " = omp.map.info "))
      name = field(program->at[i].text, "{name = \"", "\"");
  struct section section = {.program = program, .index = index};
  if (!name || !matches(name, "*(*,*)") || !read_section(&section) || section.rank < 2)
    return true;

  bool may_have_gaps = false;
  for (size_t i = 0; i + 1 < section.rank; i++) {
    if (!(section.bounds[i].extent = true_extent(&section, i)))
      return report_error("flang miscomputes the address of '%s'; write a subscript i as i:i",
                          name);
    may_have_gaps |= !is_single(&section.bounds[i + 1]);
  }
  struct operation *update = may_have_gaps ? construct_of(program, index) : NULL;
  if (update && strstr(update->text, " omp.target_update ")) {
    describe(&section, with_blanks(name));
    const char *entries = field(update->text, " map_entries(", ")");
    const char *begin = strstr(update->text, entries), *colon = strstr(begin, " : ");
    const char *end = begin + strlen(entries);
    update->text = format("%.*s%s%.*s%s%s", (int)(colon - update->text), update->text,
                          info->more_entries, (int)(end - colon), colon, info->their_types, end);
    // flang's own entry is left with no elements.
    section.bounds[0].upper =
        compute(&section, "subi", section.bounds[0].lower, constant(&section, 1));
  }
  info->text = format("%%%s = %s%s", field(info->text, "%", " "),
                      with_bounds(&section, section.bounds), strstr(info->text, " loc("));
  return true;
}

bool mend_sections(struct program *program) {
  for (size_t i = 0; i < program->count; i++) {
    const char *text = program->at[i].text;
    if (strstr(text, " = omp.map.info ") && strstr(text, " bounds(") && !mend_section(program, i))
      return false;
    // The blanks tell the library that the section is mended.
    const char *name = starts_with(text, "#loc") ? field(text, " = loc(\"", "\"") : NULL;
    if (name && matches(name, "*(*,*)"))
      program->at[i].text = format("%s\"%s%s", trimmed(text, strchr(text, '"')), with_blanks(name),
                                   strchr(text, '"') + 1 + strlen(name));
  }
  return true;
}
