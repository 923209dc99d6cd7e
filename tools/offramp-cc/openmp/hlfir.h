// HLFIR, flang's own IR, which it can write and read as text. It still has facts that flang 22
// loses or gets wrong on the way to LLVM's.
#pragma once

#include "openmp/openmp.h"

#include <string.h>

// An operation's line, and the ones that are added before it.
struct operation {
  const char *text, *before;
  const char *more_entries, *their_types; // of a map.info: what an update names after its own
};

struct program {
  struct operation *at;
  size_t count, capacity;
  size_t values; // that have been added
  bool is_for_device;
};

static inline bool is_operation(const struct operation *at, const char *start) {
  return starts_with(at->text + strspn(at->text, " "), start);
}

// A value is defined before its use, and within a function no two that are in scope share a name.
static inline struct operation *definition(const struct program *program,
                                           const struct operation *user, const char *value) {
  if (!value)
    return NULL;
  size_t length = strcspn(value, "#");
  for (size_t i = (size_t)(user - program->at); i--;) {
    const char *text = program->at[i].text + strspn(program->at[i].text, " ");
    if (!strncmp(text, value, length) && strchr(" :", text[length]))
      return &program->at[i];
  }
  return NULL;
}

// What follows `opening` in a line, up to the first of the `ends` outside brackets; or NULL.
static inline const char *field(const char *line, const char *opening, const char *ends) {
  const char *begin = strstr(line, opening);
  if (!begin)
    return NULL;
  const char *end = begin += strlen(opening);
  for (int depth = 0; *end && (depth || !strchr(ends, *end)); end++)
    depth += !!strchr("(<{", *end) - (strchr(")>}", *end) && end[-1] != '-');
  return trimmed(begin, end);
}

// The list in parentheses that follows `opening`.
static inline struct words list_after(const char *text, const char *opening) {
  struct words items = {0};
  char *rest = (char *)field(text, opening, ")");
  for (const char *item; (item = strsep(&rest, ","));)
    words_append(&items, item + strspn(item, " "));
  return items;
}

// fortran_source.c. The directive of an operation that has a body: in small letters, without its
// sentinel, blanks and continuations. "" if the source does not show it.
const char *directive_of(const struct program *program, const struct operation *construct);

// fortran_loops.c
void keep_last_counters(struct program *program);

// fortran_sections.c: for the host.
bool mend_sections(struct program *program);
