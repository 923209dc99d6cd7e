// The counters of a `loop` construct are lastprivate, and flang 22 makes them only private. Here
// their last values are written out.
#include "openmp/hlfir.h"

// A `teams loop` has three operations around its nest.
enum { MOST_WRAPPERS = 3 };

static const char *first_operand(const struct operation *operation) {
  const char *operand = strchr(strchr(operation->text, '='), '%');
  return operand ? field(operand, "", " ,(") : NULL;
}

// In a clause's entries, such as "%4 -> %arg2", that of a block's argument; or their count.
static size_t place_in(const struct words *entries, const char *argument) {
  size_t place = 0;
  while (place < entries->count &&
         !matches(entries->at[place], format("*->?%1$s *->?%1$s?:*", argument)))
    place++;
  return place;
}

//===-- Which counters ----------------------------------------------------------------------===//

struct counter {
  const char *type, *reference_type, *original;
  size_t place; // among the construct's private variables, of which the listed ones come first
};

// `assignment` gives a private counter its value. Fails for a pointer or an allocatable.
static bool read_counter(const struct program *program, const struct operation *nest,
                         const struct operation *assignment, struct counter *out_counter) {
  const char *copy = field(assignment->text, " to ", " ");
  for (const struct operation *at = assignment; (at = definition(program, at, copy)) && at > nest;)
    if (matches(at->text, "*=?hlfir.declare* *=?fir.volatile_cast*"))
      copy = first_operand(at);
    else
      return false;
  for (const struct operation *owner = nest - 1; owner >= nest - MOST_WRAPPERS; owner--) {
    struct words entries = list_after(owner->text, " private(");
    size_t place = place_in(&entries, copy);
    if (place == entries.count)
      continue;
    *out_counter =
        (struct counter){field(assignment->text, " : ", ","), field(assignment->text, ", ", " "),
                         field(entries.at[place], " ", " "), place};
    return true;
  }
  return false;
}

static size_t count_listed_as_private(const char *directive) {
  size_t count = 0;
  for (const char *at = directive; (at = strstr(at, "private(")); at++)
    if (!matches(trimmed(directive, at), "*first *last"))
      count += list_after(at, "(").count;
  return count;
}

// Whether a variable's scope has code that names it, other than to make a private copy.
static bool is_used(const struct program *program, const struct operation *declaration) {
  const char *value = format("%s#", field(declaration->text, "", ":"));
  size_t depth = strspn(declaration->text, " ");
  for (const struct operation *at = declaration + 1; at != program->at + program->count; at++) {
    if (strspn(at->text, " ") < depth && is_operation(at, "}"))
      break;
    if (strstr(at->text, value) && !strstr(at->text, " private("))
      return true;
  }
  return false;
}

// Whether it declares a variable that its region has by reference.
static bool is_mapped(const struct program *program, const struct operation *declaration) {
  const struct operation *cast = definition(program, declaration, first_operand(declaration));
  const char *argument =
      first_operand(cast && strstr(cast->text, "volatile_cast") ? cast : declaration);
  const struct operation *region = declaration;
  while (region != program->at && strspn(region->text, " ") >= strspn(declaration->text, " "))
    region--;
  struct words entries = list_after(region->text, " map_entries(");
  size_t place = place_in(&entries, argument);
  const struct operation *map =
      place < entries.count ? definition(program, region, field(entries.at[place], "", " ")) : NULL;
  return map && !strstr(map->text, "capture(ByCopy)");
}

// A global variable is on a device only if it is declared so.
static bool is_within_reach(const struct program *program, const char *symbol) {
  if (!program->is_for_device)
    return true;
  const char *pattern = format("??fir.global*%s[![:alnum:]_]*omp.declare_target*", symbol);
  for (size_t i = 0; i < program->count; i++)
    if (matches(program->at[i].text, pattern))
      return true;
  return false;
}

static bool may_be_read(const struct program *program, const struct operation *nest,
                        const char *original) {
  const struct operation *declaration = definition(program, nest, original);
  if (!declaration || !strstr(declaration->text, " = hlfir.declare "))
    return false;
  for (const struct operation *at = declaration; at;) {
    const char *symbol = field(at->text, "fir.address_of(", ")");
    if (symbol)
      return is_within_reach(program, symbol);
    at = definition(program, at, first_operand(at));
  }
  return matches(declaration->text, "*dummy_scope* *host_assoc* *storage(*") ||
         is_mapped(program, declaration) || is_used(program, declaration);
}

//===-- Their last values -------------------------------------------------------------------===//

// Gives each operation a location. Otherwise it would have its line in the text that we write.
static const char *located(const char *code, const struct operation *model) {
  struct text text;
  FILE *out = text_open(&text);
  char *rest = (char *)code;
  for (const char *line; (line = strsep(&rest, "\n")) && rest;)
    fprintf(out, matches(line, "*{") ? "%s\n" : "%s loc(%s)\n", line,
            field(model->text, " loc(", ")"));
  return text_close(&text);
}

// A nest's body starts by assigning to each counter, from the outermost on. One thread runs a
// `simd` loop, so there the stores stand before it, at no cost. Else they are in the last
// iteration.
static void keep_counters_of(struct program *program, struct operation *nest,
                             const char *directive) {
  struct words values = list_after(nest->text, "omp.loop_nest (");
  struct words starts = list_after(nest->text, " = ("), ends = list_after(nest->text, " to (");
  struct words steps = list_after(nest->text, " step (");
  // The host's version of a region may not use the bounds that were worked out for its launch.
  if (words_match(&ends, "%arg*"))
    return;
  bool is_simd = is_operation(nest - 1, "omp.simd ");
  const char *type = field(nest->text, ") : ", " "), *stores = "";
  const char *is_due = format("%%offramp%zu", program->values++);
  const char *code = format("%s = arith.constant true\n", is_due);
  struct operation *at = nest;
  for (size_t i = 0; i < values.count; i++) {
    while (!is_operation(++at, "hlfir.assign "))
      if (is_operation(at, "omp."))
        return;
    const char *own = format("%%offramp%zu", program->values++);
    code = format("%1$s%2$s_zero = arith.constant 0 : %6$s\n"
                  "%2$s_span = arith.subi %4$s, %3$s : %6$s\n"
                  "%2$s_wider = arith.addi %2$s_span, %5$s : %6$s\n"
                  "%2$s_count = arith.divsi %2$s_wider, %5$s : %6$s\n"
                  "%2$s_length = arith.muli %2$s_count, %5$s : %6$s\n"
                  "%2$s_last = arith.addi %3$s, %2$s_length : %6$s\n"
                  "%2$s_before = arith.subi %2$s_last, %5$s : %6$s\n"
                  "%2$s_is = arith.cmpi %7$s : %6$s\n"
                  "%2$s = arith.andi %8$s, %2$s_is : i1\n",
                  code, own, starts.at[i], ends.at[i], steps.at[i], type,
                  is_simd ? format("sgt, %1$s_count, %1$s_zero", own)
                          : format("eq, %s, %s_before", values.at[i], own),
                  is_due);
    is_due = own;
    struct counter counter;
    if (read_counter(program, nest, at, &counter) &&
        counter.place >= count_listed_as_private(directive) &&
        may_be_read(program, nest, counter.original))
      stores = format("%1$s%2$s_own = fir.convert %2$s_last : (%3$s) -> %4$s\n"
                      "hlfir.assign %2$s_own to %5$s : %4$s, %6$s\n",
                      stores, own, type, counter.type, counter.original, counter.reference_type);
  }
  struct operation *place = is_simd ? nest - 1 : at;
  if (*stores)
    place->before = format("%s%s", place->before,
                           located(format("%sfir.if %s {\n%s}\n", code, is_due, stores), at));
}

void keep_last_counters(struct program *program) {
  for (struct operation *at = program->at; at != program->at + program->count; at++) {
    const char *directive = is_operation(at, "omp.loop_nest ") ? directive_of(program, at) : "";
    if (matches(directive, "loop* teamsloop* targetteamsloop* targetparallelloop*"))
      keep_counters_of(program, at, directive);
  }
}
