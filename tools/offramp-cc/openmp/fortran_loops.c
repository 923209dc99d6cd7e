// The counters of a `loop` construct are lastprivate, and flang 22 makes them only private. Here
// the last iteration writes their last values out.
#include "openmp/hlfir.h"

// A `teams loop` has three operations around its nest.
enum { MOST_WRAPPERS = 3 };

// The list in parentheses that follows `opening`.
static struct words list_after(const struct operation *nest, const char *opening) {
  struct words items = {0};
  char *rest = (char *)field(nest->text, opening, ")");
  for (const char *item; (item = strsep(&rest, ","));)
    words_append(&items, item + strspn(item, " "));
  return items;
}

struct counter {
  const char *name, *type, *original;
  const struct operation *owner; // which has made the private copy
};

// `assignment` gives a private counter its value. Fails for a pointer or an allocatable.
static bool read_counter(const struct operation *nest, const struct operation *assignment,
                         struct counter *out_counter) {
  const char *declared = format("%s:2 = hlfir.declare ", field(assignment->text, " to ", "#"));
  const struct operation *at = assignment;
  while (at != nest && !is_operation(at, declared))
    at--;
  if (at == nest || !matches(at->text, "*(!fir.ref<i[0-9]*"))
    return false;
  const char *copy = field(at->text, "hlfir.declare ", " ");
  for (const struct operation *owner = nest - 1; owner >= nest - MOST_WRAPPERS; owner--) {
    struct words entries = list_after(owner, " private(");
    for (size_t i = 0; i < entries.count; i++) {
      if (!matches(entries.at[i], format("*->?%1$s *->?%1$s?:*", copy)))
        continue;
      *out_counter = (struct counter){strrchr(field(at->text, "uniq_name = \"", "\""), 'E') + 1,
                                      field(at->text, "!fir.ref<", ">"),
                                      field(entries.at[i], " ", " "), owner};
      return true;
    }
  }
  return false;
}

static bool is_listed_as_private(const char *directive, const char *name) {
  for (const char *at = directive; (at = strstr(at, "private(")); at++)
    if (strstr(format(",%s,", field(at, "(", ")")), format(",%s,", name)))
      return true;
  return false;
}

// Nothing of a region follows its `teams`, so there only a mapped counter can be read. The host's
// version of such a loop may not use its own bounds.
static bool is_left_alone(const struct program *program, const struct counter *counter) {
  const char *name = format("{name = \"%s\"}", counter->name);
  if (!is_operation(counter->owner, "omp.parallel") &&
      !is_operation(counter->owner, "omp.distribute"))
    return false;
  if (!program->is_for_device)
    return true;
  for (const struct operation *at = counter->owner;
       at != program->at && !is_operation(at, "func.func"); at--)
    if (strstr(at->text, " = omp.map.info ") && strstr(at->text, name))
      return strstr(at->text, "capture(ByCopy)");
  return false;
}

// A nest's body starts by assigning to each counter, from the outermost on.
static void keep_counters_of(struct program *program, struct operation *nest,
                             const char *directive) {
  struct words values = list_after(nest, "omp.loop_nest ("), ends = list_after(nest, " to (");
  struct words steps = list_after(nest, " step (");
  const char *type = field(nest->text, ") : ", " "), *stores = "";
  const char *is_last = format("%%offramp%zu", program->values++);
  const char *test = format("%s = arith.constant true\n", is_last);
  struct operation *at = nest;
  for (size_t i = 0; i < values.count; i++) {
    while (!is_operation(++at, "hlfir.assign "))
      if (is_operation(at, "omp."))
        return;
    const char *own = format("%%offramp%zu", program->values++);
    test = format("%1$s%2$s_next = arith.addi %3$s, %4$s : %6$s\n"
                  "%2$s_up = arith.cmpi sgt, %2$s_next, %3$s : %6$s\n"
                  "%2$s_above = arith.cmpi sgt, %2$s_next, %5$s : %6$s\n"
                  "%2$s_below = arith.cmpi slt, %2$s_next, %5$s : %6$s\n"
                  "%2$s_past = arith.select %2$s_up, %2$s_above, %2$s_below : i1\n"
                  "%2$s = arith.andi %7$s, %2$s_past : i1\n",
                  test, own, values.at[i], steps.at[i], ends.at[i], type, is_last);
    is_last = own;
    struct counter counter;
    if (read_counter(nest, at, &counter) && !is_listed_as_private(directive, counter.name) &&
        !is_left_alone(program, &counter))
      stores = format("%1$s%2$s_last = fir.convert %2$s_next : (%3$s) -> %4$s\n"
                      "fir.store %2$s_last to %5$s : !fir.ref<%4$s>\n",
                      stores, own, type, counter.type, counter.original);
  }
  if (*stores)
    at->before = format("%s%sfir.if %s {\n%s}\n", at->before, test, is_last, stores);
}

void keep_last_counters(struct program *program) {
  for (struct operation *at = program->at; at != program->at + program->count; at++) {
    const char *directive = is_operation(at, "omp.loop_nest ") ? directive_of(program, at) : "";
    if (matches(directive, "loop* teamsloop* targetteamsloop* targetparallelloop*"))
      keep_counters_of(program, at, directive);
  }
}
