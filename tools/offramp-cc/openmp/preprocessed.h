// C and C++ as the preprocessor writes them, line by line.
#pragma once

#include "openmp/openmp.h"

#include <ctype.h>

struct source_line {
  const char *text; // of several lines, if a raw string spans them
  const char *file; // in quotes, as the last line marker has it
  long number;
  const char *resumption; // or NULL; the marker of the next line, if this region has been moved
};

struct source_lines {
  struct source_line *at;
  size_t count, capacity;
};

#define FOR_LINES(each, all)                                                                       \
  for (struct source_line * (each) = (all)->at; (size_t)((each) - (all)->at) < (all)->count;       \
       (each)++)

#define OPENMP_PRAGMA "#pragma omp "

static inline bool is_in_word(char character) {
  return isalnum((unsigned char)character) || character == '_' || character == '$' || character < 0;
}

// preprocessed.c. Returns the end of the word, number, literal or single character at `at`.
const char *token_end(const char *at);
struct source_lines split_lines(const char *text);
const char *join_lines(const struct source_lines *lines);
const char *path_of_line(const struct source_line *line);

// The rest of that file makes the text compile to just what its source does.
// Takes the output of -dD. Leaves a macro defined only around the pragmas that still name it.
void confine_macros(struct source_lines *lines);
// Puts each region on the line where its directive starts.
void place_continued_regions(struct source_lines *lines);
// Whether a #line has put a region into a file that does not exist.
bool has_misplaced_region(const struct source_lines *lines);
// Adds options that hide the #line directives of these lines' files from the front end.
bool hide_line_directives(struct words *options, const char *source,
                          const struct source_lines *lines);
// Puts each such region where `plain`, the text with no #line, has it.
void place_regions(struct source_lines *lines, const struct source_lines *plain);

// clauses.c. Like `token_end`, but brackets and all that they hold count as one.
const char *group_end(const char *at);
// Splits a list at its commas.
struct words split_list(const char *list);
// Splits at the colons that belong to neither a condition nor a scope.
struct words split_at_colons(const char *text, bool is_cxx);

struct clause {
  const char *name, *text;
  const char *modifiers, *list; // before the first colon, or "", and after the last
};

struct directive {
  const char *name; // such as "target teams"
  long line;
  struct clause *at;
  size_t count, capacity;
};

#define FOR_CLAUSES(each, all)                                                                     \
  for (const struct clause *(each) = (all)->at; (size_t)((each) - (all)->at) < (all)->count;       \
       (each)++)

// Takes a pragma whose name starts with `target`.
struct directive read_directive(const struct source_line *line, bool is_cxx);
void add_clause(struct directive *directive, struct clause clause);
void add_written_clause(struct directive *directive, const char *name, const char *modifiers,
                        const char *list);
// The first whose name matches, or NULL.
const struct clause *find_clause(const struct directive *directive, const char *names);
// Both return a line marker and a line, so that all which replaces a directive has its number.
const char *write_directive(const struct directive *directive);
const char *on_line(const struct directive *directive, const char *text);

// The rewriting of one file.
struct rewriting {
  bool is_cxx, is_from_clang_23;
  struct marks marks;
  bool is_changed, needs_dynamic_allocators;
};

// directives.c
bool rewrite_directives(struct rewriting *rewriting, struct source_lines *lines);

// regions.c. Returns what replaces the directive of a target region, or NULL if it can stay.
const char *rewrite_region(struct rewriting *rewriting, const struct directive *old);
// Refuses a region that would need that, but whose directive is in an attribute or a metadirective.
bool check_hidden_directive(const struct rewriting *rewriting, const struct source_line *line);
void require_dynamic_allocators(struct source_lines *lines);
