// Rewrites the directives of preprocessed C and C++ that clang would pass on wrongly.
#include "formats/openmp_initial_device.h"
#include "formats/openmp_section.h"
#include "openmp/preprocessed.h"

#include <stdio.h>
#include <string.h>

//===-- Sections in updates -----------------------------------------------------------------===//

struct update {
  bool is_cxx;
  FILE *declarations; // of the variables that the new directive names
  size_t sections;    // that the directive has had so far
};

// Finds the brackets that end an item, from its first section on. Returns what stands before them.
static const char *split_section(const struct update *update, const char *item,
                                 struct words *out_dimensions) {
  // Parentheses around a section, as a macro leaves them, mean nothing.
  struct words inner = {0};
  const char *enclosed = *item == '(' ? trimmed(item + 1, group_end(item) - 1) : NULL;
  const char *array = enclosed ? split_section(update, enclosed, &inner) : NULL;
  for (size_t i = 0; i < inner.count; i++)
    array = format("%s[%s]", array, inner.at[i]);
  if (inner.count)
    item = format("%s%s", array, group_end(item));

  const char *first = item;
  for (const char *at = item; *at; at = group_end(at)) {
    const char *inside = *at == '[' ? trimmed(at + 1, group_end(at) - 1) : NULL;
    if (inside && !out_dimensions->count)
      first = at;
    if (inside && (out_dimensions->count || split_at_colons(inside, update->is_cxx).count > 1))
      words_append(out_dimensions, inside);
    else if (*at != ' ')
      out_dimensions->count = 0;
  }
  return trimmed(item, first);
}

static const char *part_or(const struct words *parts, size_t index, const char *fallback) {
  return index < parts->count && *parts->at[index] ? format("(%s)", parts->at[index]) : fallback;
}

// Declares NAME_i, a pointer to the first index of each dimension, and its length and step. Each of
// the item's expressions is evaluated once, and none where the `if` clause is false.
static void declare_dimensions(const struct update *update, const char *name, const char *array,
                               const struct words *dimensions) {
  FILE *out = update->declarations;
  for (size_t i = 0; i < dimensions->count; i++) {
    struct words parts = split_at_colons(dimensions->at[i], update->is_cxx);
    const char *own = format("%s_%zu", name, i);
    const char *length = parts.count == 1 ? "1" : part_or(&parts, 1, NULL);
    if (!length) {
      fprintf(out, "__auto_type %s_all = __offramp_if ? __builtin_addressof(%s) : 0; ", own, array);
      array = format("(*%s_all)", own);
      length = format("((long)(sizeof %1$s / sizeof *%1$s) - %2$s_lower + %2$s_step - 1) / "
                      "(%2$s_step ?: 1)",
                      array, own);
    }
    fprintf(out,
            "long %1$s_lower = __offramp_if ? %2$s : 0, %1$s_step = __offramp_if ? %3$s : 1, "
            "%1$s_length = __offramp_if ? %4$s : 0; "
            "__auto_type %1$s = __offramp_if ? __builtin_addressof((%5$s)[%1$s_lower]) : 0; ",
            own, part_or(&parts, 0, "0"), part_or(&parts, 2, "1"), length, array);
    array = format("(*%s)", own);
  }
}

// Declares the items that formats/openmp_section.h describes, and returns their list.
static const char *declare_marks(const struct update *update, const char *name, size_t rank,
                                 const char *item) {
  FILE *out = update->declarations;
  const char *list = format("%s_name[0:0]", name), *is_array = "__offramp_if";
  for (size_t i = rank; i--;) {
    const char *own = format("%s_%zu", name, i);
    // An array has the address of its first element, and a pointer to the row does not.
    if (i + 1 < rank)
      is_array = format("%s && (long)%s == (long)*%s", is_array, own, own);
    fprintf(out,
            "char *%s_mark = (char *)(%ldL + (%s ? (long)(sizeof *%s / (sizeof *%s_%zu ?: 1)) * "
            "%s_step : 0)); ",
            own, SECTION_DIMENSION_MARK, is_array, own, name, rank - 1, own);
    list = format("%s_mark[0:%s_length], %s", own, own, list);
  }
  fprintf(out, "char *%s_name = (char *)(%ldL + (long)\"", name, SECTION_NAME_MARK);
  for (const char *at = item; *at; at++)
    if (*at != ' ')
      fprintf(out, "\\%03o", (unsigned char)*at);
  fputs("\"); ", out);
  return list;
}

// Adds the clauses for one item of a `to` or `from`. One dimension with no step is left alone.
static void add_motion(struct update *update, struct directive *directive,
                       const struct clause *clause, const char *item) {
  struct words dimensions = {0};
  const char *array = split_section(update, item, &dimensions);
  if (dimensions.count < 2 &&
      (!dimensions.count || split_at_colons(dimensions.at[0], update->is_cxx).count < 3)) {
    add_written_clause(directive, clause->name, clause->modifiers, item);
    return;
  }
  const char *name = format("__offramp_section_%zu", update->sections++);
  declare_dimensions(update, name, array, &dimensions);
  add_written_clause(directive, clause->name, clause->modifiers,
                     format("%s_%zu[0:1]", name, dimensions.count - 1));
  add_written_clause(directive, clause->name, "",
                     declare_marks(update, name, dimensions.count, item));
}

// Returns NULL if the directive can stay as it is.
static const char *rewrite_update(const struct directive *old, bool is_cxx) {
  struct text text;
  struct update update = {.is_cxx = is_cxx, .declarations = text_open(&text)};
  struct directive directive = {.name = old->name, .line = old->line};
  const char *condition = "1";
  FOR_CLAUSES (clause, old) {
    if (matches(clause->name, "if")) {
      condition = clause->list;
      add_written_clause(&directive, "if", "", "__offramp_if");
    } else if (matches(clause->name, "to from") && !strstr(clause->modifiers, "iterator")) {
      struct words items = split_list(clause->list);
      for (size_t i = 0; i < items.count; i++)
        add_motion(&update, &directive, clause, items.at[i]);
    } else {
      add_clause(&directive, *clause);
    }
  }
  const char *declarations = text_close(&text);
  return update.sections ? format("{ int __offramp_if = !!(%s); %s\n%s\n%s", condition,
                                  declarations, write_directive(&directive), on_line(old, "}"))
                         : NULL;
}

//===-- Directives --------------------------------------------------------------------------===//

// clang 23 drops the `from` of a constant, and with it that of the clause's later items. So each
// item gets a clause of its own. Returns whether there are more clauses now.
static bool split_maps(struct directive *directive) {
  struct directive old = *directive;
  *directive = (struct directive){.name = old.name, .line = old.line};
  FOR_CLAUSES (clause, &old) {
    if (!matches(clause->name, "map") ||
        matches(clause->modifiers, "*to *alloc *release *delete *iterator*")) {
      add_clause(directive, *clause);
      continue;
    }
    struct words items = split_list(clause->list);
    for (size_t i = 0; i < items.count; i++)
      add_written_clause(directive, "map", clause->modifiers, items.at[i]);
  }
  return directive->count > old.count;
}

// clang 23 allows a constant -1, which its IR does not tell from no clause. Returns whether the
// directive has a `device` clause that might be -1.
static bool name_initial_device(struct directive *directive) {
  struct directive old = *directive;
  const struct clause *device = find_clause(&old, "device");
  if (!device || !device->list[strspn(device->list, "0123456789")])
    return false;
  *directive = (struct directive){.name = old.name, .line = old.line};
  FOR_CLAUSES (clause, &old) {
    if (clause == device)
      add_written_clause(
          directive, "device", device->modifiers,
          format("((long)(%s) + 1 ?: %ldL + 1) - 1", device->list, NAMED_INITIAL_DEVICE));
    else
      add_clause(directive, *clause);
  }
  return true;
}

bool rewrite_directives(struct rewriting *rewriting, struct source_lines *lines) {
  FOR_LINES (line, lines) {
    if (!starts_with(line->text, OPENMP_PRAGMA "target")) {
      if (!check_hidden_directive(rewriting, line))
        return false;
      continue;
    }
    struct directive directive = read_directive(line, rewriting->is_cxx);
    bool has_new_clauses = rewriting->is_from_clang_23 && split_maps(&directive);
    has_new_clauses |= rewriting->is_from_clang_23 && name_initial_device(&directive);
    const char *text = NULL;
    if (matches(directive.name, "target?update"))
      text = rewrite_update(&directive, rewriting->is_cxx);
    else if (!matches(directive.name, "*data"))
      text = rewrite_region(rewriting, &directive);
    if (!text && has_new_clauses)
      text = write_directive(&directive);
    line->text = text ? text : line->text;
    rewriting->is_changed |= text != NULL;
  }
  if (rewriting->needs_dynamic_allocators)
    require_dynamic_allocators(lines);
  return true;
}
