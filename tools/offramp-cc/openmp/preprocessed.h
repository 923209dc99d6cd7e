// C and C++ as the preprocessor writes them, line by line.
#pragma once

#include "openmp/openmp.h"

#include <ctype.h>

struct source_line {
  const char *text; // of several lines, if a raw string spans them
  const char *file; // in quotes, as the last line marker has it
  long number;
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

// The rest of that file makes the text compile to just what its source does.
// Takes the output of -dD. Leaves a macro defined only around the pragmas that still name it.
void confine_macros(struct source_lines *lines);
// Whether a #line has put a region into a file that does not exist.
bool has_misplaced_region(const struct source_lines *lines);
// Adds options that hide the #line directives of these lines' files from the front end.
bool hide_line_directives(struct words *options, const char *source,
                          const struct source_lines *lines);
// Puts each such region where `plain`, the text with no #line, has it.
void place_regions(struct source_lines *lines, const struct source_lines *plain);

// directives.c. Returns whether it has changed any.
bool rewrite_directives(struct source_lines *lines, bool is_cxx, bool is_from_clang_23);
