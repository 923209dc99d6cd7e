// The declarations of a preprocessed CUDA source, found from its tokens alone, and its lines.
#pragma once

#include "frontend/tokens.h"

#include <stddef.h>

// One at the level of a namespace or a class.
struct declaration {
  enum { DECLARES_FUNCTION, DECLARES_CLASS, DECLARES_OTHER } kind;
  const char *start, *end;
  struct token name; // of a function or a class
  const char *body;  // its brace, or the `=` of a variable, or NULL
  size_t owner;      // the index of its class, or its own
  bool is_template;  // or a member of one
  bool is_specialization;
  bool is_for_device, is_kernel;
  bool is_constexpr, is_deduced; // either way, its body matters to others
  bool is_data_member;
};

struct line {
  const char *start;
  const char *file; // as a line marker spells it, from just after the quote
  unsigned number;
  bool is_system;
};

struct outline {
  const char *text;
  struct declaration *declarations; // a class comes before its members
  size_t count, capacity;
  struct line *lines;
  size_t line_count, line_capacity;
};

struct outline outline_of(const char *text);

// The innermost one that holds a place in the text, or NULL.
const struct declaration *declaration_at(const struct outline *outline, const char *place);
const struct line *line_at(const struct outline *outline, const char *place);
// "FILE:LINE", as the user knows them.
const char *describe_line(const struct line *line);
// The line as its file has it, indented and with its end; or "".
const char *quote_line(const struct line *line);

// From "template" or a template's name to the ">" that ends the list after it.
struct token closing_angle(struct token token);

// Whether __device__, __global__, __shared__ or __constant__ stands between two places.
bool has_device_mark(const char *start, const char *end);
static inline struct token token_from(const char *place) {
  return next_token((struct token){place, place});
}
