// Rewrites the directives of preprocessed C and C++ that clang would pass on wrongly. clang has
// accepted the text already, so it is well formed.
#include "formats/openmp_section.h"
#include "openmp/preprocessed.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

//===-- Text --------------------------------------------------------------------------------===//

// Like `token_end`, but brackets and all that they hold count as one.
static const char *group_end(const char *at) {
  int depth = 0;
  do {
    depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
    at = token_end(at);
  } while (depth > 0 && *at);
  return at;
}

// Splits a list at its commas. Outside brackets, '<' can only start a template's arguments.
static struct words split_list(const char *list) {
  struct words items = {0};
  const char *start = list;
  int depth = 0;
  for (const char *at = list;; at = group_end(at)) {
    depth += (*at == '<') - (*at == '>' && depth && at[-1] != '-');
    if (!*at || (*at == ',' && !depth)) {
      words_append(&items, trimmed(start, at));
      start = at + 1;
    }
    if (!*at)
      return items;
  }
}

// Splits at the colons that belong to neither a condition nor a scope.
static struct words split_at_colons(const char *text, bool is_cxx) {
  struct words parts = {0};
  const char *start = text;
  int conditions = 0;
  for (const char *at = text;; at = group_end(at)) {
    conditions += *at == '?';
    const char *after = is_cxx && starts_with(at, "::") ? at + 2 + strspn(at + 2, " ") : "";
    if (is_in_word(*after) && !isdigit((unsigned char)*after)) {
      at++;
    } else if (*at == ':' && conditions) {
      conditions--;
    } else if (*at == ':' || !*at) {
      words_append(&parts, trimmed(start, at));
      start = at + 1;
    }
    if (!*at)
      return parts;
  }
}

// What follows a clause's modifiers.
static const char *last_part(const struct words *parts) {
  return parts->count ? parts->at[parts->count - 1] : "";
}

//===-- Sections in updates -----------------------------------------------------------------===//

struct rewriting {
  bool is_cxx, splits_maps, is_changed;
  FILE *declarations; // of the variables that the new directive names
  size_t sections;    // that the directive has had so far
};

// Finds the brackets that end an item, from its first section on. Returns what stands before them.
static const char *split_section(const struct rewriting *rewriting, const char *item,
                                 struct words *out_dimensions) {
  // Parentheses around a section, as a macro leaves them, mean nothing.
  struct words inner = {0};
  const char *enclosed = *item == '(' ? trimmed(item + 1, group_end(item) - 1) : NULL;
  const char *array = enclosed ? split_section(rewriting, enclosed, &inner) : NULL;
  for (size_t i = 0; i < inner.count; i++)
    array = format("%s[%s]", array, inner.at[i]);
  if (inner.count)
    item = format("%s%s", array, group_end(item));

  const char *first = item;
  for (const char *at = item; *at; at = group_end(at)) {
    const char *inside = *at == '[' ? trimmed(at + 1, group_end(at) - 1) : NULL;
    if (inside && !out_dimensions->count)
      first = at;
    if (inside && (out_dimensions->count || split_at_colons(inside, rewriting->is_cxx).count > 1))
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
static void declare_dimensions(const struct rewriting *rewriting, const char *name,
                               const char *array, const struct words *dimensions) {
  FILE *out = rewriting->declarations;
  for (size_t i = 0; i < dimensions->count; i++) {
    struct words parts = split_at_colons(dimensions->at[i], rewriting->is_cxx);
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
static const char *declare_marks(const struct rewriting *rewriting, const char *name, size_t rank,
                                 const char *item) {
  FILE *out = rewriting->declarations;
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

// Returns the clauses for one item of a `to` or `from`. One dimension with no step is left alone.
static const char *rewrite_motion(struct rewriting *rewriting, const char *clause,
                                  const char *modifiers, const char *item) {
  struct words dimensions = {0};
  const char *array = split_section(rewriting, item, &dimensions);
  if (dimensions.count < 2 &&
      (!dimensions.count || split_at_colons(dimensions.at[0], rewriting->is_cxx).count < 3))
    return format(" %s(%s%s)", clause, modifiers, item);
  const char *name = format("__offramp_section_%zu", rewriting->sections++);
  declare_dimensions(rewriting, name, array, &dimensions);
  return format(" %s(%s%s_%zu[0:1]) %s(%s)", clause, modifiers, name, dimensions.count - 1, clause,
                declare_marks(rewriting, name, dimensions.count, item));
}

//===-- Directives --------------------------------------------------------------------------===//

// Returns what stands in place of `clause(arguments)`.
static const char *rewrite_clause(struct rewriting *rewriting, bool is_update, const char *clause,
                                  const char *arguments) {
  struct words parts = split_at_colons(arguments, rewriting->is_cxx);
  const char *list = last_part(&parts);
  const char *modifiers = parts.count > 1 ? format("%s: ", parts.at[0]) : "";
  if (is_update && matches(clause, "if"))
    return " if(__offramp_if)";
  bool is_motion = is_update && matches(clause, "to from");
  // clang 23 drops the `from` of a constant, and with it that of the clause's later items.
  bool is_split = rewriting->splits_maps && matches(clause, "map") &&
                  !matches(modifiers, "*to:? *alloc:? *release:? *delete:?");
  struct words items = split_list(list);
  if (strstr(modifiers, "iterator") || !(is_motion || (is_split && items.count > 1)))
    return format(" %s(%s)", clause, arguments);
  rewriting->is_changed |= is_split;
  const char *result = "";
  for (size_t i = 0; i < items.count; i++)
    result = format("%s%s", result,
                    is_motion ? rewrite_motion(rewriting, clause, modifiers, items.at[i])
                              : format(" map(%s%s)", modifiers, items.at[i]));
  return result;
}

// `words` is what follows "#pragma omp". Returns NULL if the directive can stay as it is.
static const char *rewrite_directive(struct rewriting rewriting, const char *words, long line) {
  struct text text;
  rewriting.declarations = text_open(&text);
  bool is_update = matches(words, "target?update*");
  const char *directive = "#pragma omp", *condition = "1";
  for (const char *at = words; *(at += strspn(at, " ,"));) {
    const char *word = trimmed(at, token_end(at));
    at = token_end(at);
    at += strspn(at, " ");
    if (*at != '(') {
      directive = format("%s %s", directive, word);
      continue;
    }
    const char *arguments = trimmed(at + 1, group_end(at) - 1);
    at = group_end(at);
    struct words parts = split_at_colons(arguments, rewriting.is_cxx);
    if (matches(word, "if"))
      condition = last_part(&parts);
    directive = format("%s%s", directive, rewrite_clause(&rewriting, is_update, word, arguments));
  }
  const char *declarations = text_close(&text);
  if (rewriting.sections)
    return format("{ int __offramp_if = !!(%s); %s\n# %ld\n%s\n# %ld\n}", condition, declarations,
                  line, directive, line);
  return rewriting.is_changed ? directive : NULL;
}

bool rewrite_directives(struct source_lines *lines, bool is_cxx, bool is_from_clang_23) {
  struct rewriting rewriting = {.is_cxx = is_cxx, .splits_maps = is_from_clang_23};
  bool is_changed = false;
  FOR_LINES (line, lines) {
    const char *rewritten =
        starts_with(line->text, OPENMP_PRAGMA "target")
            ? rewrite_directive(rewriting, line->text + strlen(OPENMP_PRAGMA), line->number)
            : NULL;
    line->text = rewritten ? rewritten : line->text;
    is_changed |= rewritten != NULL;
  }
  return is_changed;
}
