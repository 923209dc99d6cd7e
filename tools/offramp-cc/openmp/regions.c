// Rewrites the directives of the target regions that clang would compile wrongly, or not at all.
#include "openmp/preprocessed.h"

#include <string.h>

// Of a combined construct's clauses, those that `target` alone takes.
#define CLAUSES_OF_TARGET                                                                          \
  "defaultmap depend device dyn_groupprivate has_device_addr in_reduction is_device_ptr map "      \
  "nowait ompx_* uses_allocators"

// The variable of a list item such as `a[0:n]`.
static const char *variable_of(const char *item) {
  return trimmed(item, item + strcspn(item, "["));
}

// The list of `linear` comes before its colon, and may stand in `val(...)`.
static struct words items_of(const struct clause *clause) {
  if (!matches(clause->name, "linear"))
    return split_list(clause->list);
  const char *list = *clause->modifiers ? clause->modifiers : clause->list;
  const char *inside = strchr(list, '(');
  return split_list(inside ? trimmed(inside + 1, group_end(inside) - 1) : list);
}

static bool is_named_in(const struct directive *directive, const char *clauses, const char *item) {
  FOR_CLAUSES (clause, directive) {
    struct words items = matches(clause->name, clauses) ? items_of(clause) : (struct words){0};
    for (size_t i = 0; i < items.count; i++)
      if (!strcmp(variable_of(items.at[i]), variable_of(item)))
        return true;
  }
  return false;
}

//===-- Combined constructs -----------------------------------------------------------------===//

// OpenMP maps what the clauses of a combined construct write back. This adds the maps that clang
// forgets, as for a loop's counter, and those of `clauses`. Returns whether there were any.
static bool map_results(const struct marks *marks, struct directive *directive,
                        const char *clauses) {
  const struct directive old = *directive;
  FOR_CLAUSES (clause, &old) {
    struct words items = matches(clause->name, "reduction lastprivate linear") ? items_of(clause)
                                                                               : (struct words){0};
    for (size_t i = 0; i < items.count; i++) {
      const char *item = items.at[i], *name = item + strlen(item);
      while (name > item && is_in_word(name[-1])) // after a scope, or `this->`
        name--;
      if ((matches(clause->name, clauses) ||
           has_mark(marks, format(MARK_OF_RESULT "%s_", old.line, name))) &&
          !is_named_in(directive, "map is_device_ptr has_device_addr", item))
        add_written_clause(directive, "map", "tofrom", item);
    }
  }
  return directive->count > old.count;
}

static bool has_sharing(const struct marks *marks, long line, bool is_loop) {
  return has_mark(marks, format(MARK_OF_SHARING, line)) ||
         (!is_loop && has_mark(marks, format(MARK_OF_SYNCHRONISING, line)));
}

static bool must_be_split(const struct marks *marks, const struct directive *directive) {
  return matches(directive->name, "target?teams* target?parallel* target?simd") &&
         !find_clause(directive, "ompx_bare") &&
         has_sharing(marks, directive->line, matches(directive->name, "*distribute* *for* *loop"));
}

// Gives a clause to the constructs that OpenMP says it applies to.
static void deal_clause(const struct directive *combined, const struct clause *clause,
                        struct directive *target, struct directive *rest) {
  bool is_if = matches(clause->name, "if");
  if (matches(clause->name, CLAUSES_OF_TARGET) || (is_if && matches(clause->modifiers, "target")) ||
      (matches(clause->name, "thread_limit") && !starts_with(rest->name, "teams"))) {
    add_clause(target, *clause);
    return;
  }
  if (is_if && !*clause->modifiers) {
    add_clause(target, *clause);
    if (!matches(rest->name, "*parallel* *simd"))
      return;
  }
  struct words items = matches(clause->name, "firstprivate") ? items_of(clause) : (struct words){0};
  for (size_t i = 0; i < items.count; i++)
    if (!is_named_in(combined, "map", items.at[i]))
      add_written_clause(target, "firstprivate", "", items.at[i]);
  if (items.count && matches(rest->name, "simd"))
    return;
  // clang has checked `default(none)`, and would now want the mapped variables named again.
  if (!matches(clause->name, "default") || !matches(clause->list, "none"))
    add_clause(rest, *clause);
}

// Writes `target` and the rest as two directives, which mean the same. Then clang shares a scalar.
static const char *write_split(const struct marks *marks, struct directive *combined) {
  struct directive target = {.name = "target", .line = combined->line};
  struct directive rest = {.name = combined->name + strlen("target "), .line = combined->line};
  map_results(marks, combined, "reduction lastprivate");
  FOR_CLAUSES (clause, combined)
    deal_clause(combined, clause, &target, &rest);
  return format("%s\n%s", write_directive(&target), write_directive(&rest));
}

bool check_hidden_directive(const struct rewriting *rewriting, const struct source_line *line) {
  const char *text = line->text;
  if (!strstr(text, "target") ||
      !matches(text, "*omp*directive*target*parallel* *omp*directive*target*teams*"))
    return true;
  bool is_loop = matches(text, "*distribute* *parallel*for* *loop*");
  if (has_sharing(&rewriting->marks, line->number, is_loop) && !strstr(text, "firstprivate"))
    return report_error("%s:%ld: clang would give each thread its own copy of a scalar that they "
                        "share; name it in a 'map' clause, or use '#pragma omp target'",
                        path_of_line(line), line->number);
  if (matches(text, "*lastprivate* *linear*") &&
      has_mark(&rewriting->marks, format(MARK_OF_RESULT, line->number)))
    return report_error("%s:%ld: clang would not copy this loop's last value back; name "
                        "it in a 'map' clause too",
                        path_of_line(line), line->number);
  return true;
}

//===-- uses_allocators ---------------------------------------------------------------------===//
// clang's code for a GPU leaves out an allocator that the clause makes from traits, and clang
// crashes at its first use. So a small region makes it before, and another destroys it after.

struct allocators {
  struct words names, traits;
};

// Takes `name(traits)` and `traits(traits): name` out of a clause. The predefined allocators stay.
static void take_allocators(struct allocators *made, struct directive *directive,
                            const struct clause *clause) {
  const char *traits = "";
  for (const char *at = strchr(clause->text, '(') + 1; *(at += strspn(at, " ,;:")) != ')';) {
    const char *name = at;
    while (is_in_word(*at) || starts_with(at, "::"))
      at += 1 + (*at == ':');
    name = trimmed(name, at);
    at += strspn(at, " ");
    if (*at == '(' && !matches(name, "memspace"))
      traits = trimmed(at + 1, group_end(at) - 1);
    at = *at == '(' || !*name ? group_end(at) : at;
    if (!*name || matches(name, "memspace traits"))
      continue;
    if (matches(name, "omp_*_mem_alloc omp_null_allocator")) {
      add_written_clause(directive, clause->name, "", name);
    } else {
      words_append(&made->names, name);
      words_append(&made->traits, traits);
    }
    traits = "";
  }
}

// `where` has the clauses that choose the device.
static const char *write_small_region(const struct directive *where, const struct allocators *made,
                                      bool is_making) {
  struct directive place = {.name = "target", .line = where->line};
  FOR_CLAUSES (clause, where)
    add_clause(&place, *clause);
  const char *body = "";
  for (size_t i = 0; i < made->names.count; i++) {
    const char *name = made->names.at[i], *traits = made->traits.at[i];
    add_written_clause(&place, "map", is_making ? "from" : "to", name);
    if (is_making && *traits && !is_named_in(&place, "firstprivate", traits))
      add_written_clause(&place, "firstprivate", "", traits);
    const char *arguments =
        *traits ? format("sizeof %1$s / sizeof *%1$s, (omp_alloctrait_t *)%1$s", traits) : "0, 0";
    body = is_making ? format("%s %s = omp_init_allocator((omp_memspace_handle_t)0, %s);", body,
                              name, arguments)
                     : format("%s omp_destroy_allocator(%s);", body, name);
  }
  return format("%s\n%s", write_directive(&place), on_line(&place, format("{%s }", body)));
}

// Returns what goes before the directive, or "". It is one statement with the region, whose end we
// do not know: a loop that runs the three regions in turn. So the region is never deferred.
static const char *make_allocators(struct directive *directive) {
  struct allocators made = {0};
  struct directive region = {.name = directive->name, .line = directive->line};
  struct directive place = {.line = directive->line};
  const char *variables = "long __offramp_step = 0";
  FOR_CLAUSES (clause, directive) {
    if (matches(clause->name, "uses_allocators")) {
      take_allocators(&made, &region, clause);
    } else if (matches(clause->name, "device") ||
               (matches(clause->name, "if") &&
                (!*clause->modifiers || matches(clause->modifiers, "target")))) {
      const char *value = format("__offramp_%s", clause->name);
      variables = format("%s, %s = %s(%s)", variables, value, *clause->name == 'i' ? "!!" : "",
                         clause->list);
      add_written_clause(&region, clause->name, clause->modifiers, value);
      add_written_clause(&place, clause->name, "", value);
    } else if (!matches(clause->name, "nowait")) {
      add_clause(&region, *clause);
    }
  }
  // A local variable cannot hide a name with a scope.
  if (!made.names.count || words_match(&made.names, "*::*"))
    return "";
  const char *handles = "";
  for (size_t i = 0; i < made.names.count; i++) {
    handles = format("%s%s %s = omp_null_allocator", handles, i ? "," : "", made.names.at[i]);
    add_written_clause(&region, "firstprivate", "", made.names.at[i]);
  }
  *directive = region;
  return format("for (%s; !__offramp_step;) for (omp_allocator_handle_t%s; __offramp_step < 3; "
                "__offramp_step++) if (!__offramp_step) {\n%s } else if (__offramp_step == 2) {\n"
                "%s } else\n",
                variables, handles, write_small_region(&place, &made, true),
                write_small_region(&place, &made, false));
}

// Without this, a region may name an allocator in `allocate` only if `uses_allocators` has it.
void require_dynamic_allocators(struct source_lines *lines) {
  FOR_LINES (line, lines)
    if (matches(line->text, "#pragma?omp?requires*dynamic_allocators*"))
      return;
  lines->at->text =
      format("%1$s\n" OPENMP_PRAGMA "requires dynamic_allocators\n%1$s", lines->at->text);
}

//===-- Regions -----------------------------------------------------------------------------===//

const char *rewrite_region(struct rewriting *rewriting, const struct directive *old) {
  struct directive directive = *old;
  const char *before =
      has_mark(&rewriting->marks, MARK_OF_ALLOCATORS) ? make_allocators(&directive) : "";
  rewriting->needs_dynamic_allocators |= *before != '\0';
  if (must_be_split(&rewriting->marks, &directive))
    return format("%s%s", before, write_split(&rewriting->marks, &directive));
  bool has_new_map = map_results(&rewriting->marks, &directive, "");
  return *before || has_new_map ? format("%s%s", before, write_directive(&directive)) : NULL;
}
