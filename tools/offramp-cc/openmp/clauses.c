// Takes OpenMP's directives apart. clang has accepted the text already, so it is well formed.
#include "openmp/preprocessed.h"

#include <string.h>

#define CONSTRUCT_WORDS "target teams distribute parallel for simd loop enter exit data update"

const char *group_end(const char *at) {
  int depth = 0;
  do {
    depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
    at = token_end(at);
  } while (depth > 0 && *at);
  return at;
}

// Outside brackets, '<' can only start a template's arguments.
struct words split_list(const char *list) {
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

struct words split_at_colons(const char *text, bool is_cxx) {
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

struct directive read_directive(const struct source_line *line, bool is_cxx) {
  struct directive directive = {.name = "", .line = line->number};
  for (const char *at = line->text + strlen(OPENMP_PRAGMA); *(at += strspn(at, " ,"));) {
    struct clause clause = {.name = trimmed(at, token_end(at)), .modifiers = "", .list = ""};
    const char *start = at;
    at = token_end(at);
    at += strspn(at, " ");
    if (*at == '(') {
      struct words parts = split_at_colons(trimmed(at + 1, group_end(at) - 1), is_cxx);
      clause.modifiers = parts.count > 1 ? parts.at[0] : "";
      clause.list = parts.count ? parts.at[parts.count - 1] : "";
      at = group_end(at);
    } else if (!directive.count && matches(clause.name, CONSTRUCT_WORDS)) {
      directive.name = format("%s%s%s", directive.name, *directive.name ? " " : "", clause.name);
      continue;
    }
    clause.text = trimmed(start, at);
    add_clause(&directive, clause);
  }
  return directive;
}

void add_clause(struct directive *directive, struct clause clause) {
  directive->at = make_room(directive->at, directive->count, &directive->capacity, sizeof clause);
  directive->at[directive->count++] = clause;
}

void add_written_clause(struct directive *directive, const char *name, const char *modifiers,
                        const char *list) {
  add_clause(directive, (struct clause){.name = name,
                                        .text = format("%s(%s%s%s)", name, modifiers,
                                                       *modifiers ? ": " : "", list),
                                        .modifiers = modifiers,
                                        .list = list});
}

const struct clause *find_clause(const struct directive *directive, const char *names) {
  FOR_CLAUSES (clause, directive)
    if (matches(clause->name, names))
      return clause;
  return NULL;
}

const char *on_line(const struct directive *directive, const char *text) {
  return format("# %ld\n%s", directive->line, text);
}

const char *write_directive(const struct directive *directive) {
  const char *text = format(OPENMP_PRAGMA "%s", directive->name);
  FOR_CLAUSES (clause, directive)
    text = format("%s %s", text, clause->text);
  return on_line(directive, text);
}
