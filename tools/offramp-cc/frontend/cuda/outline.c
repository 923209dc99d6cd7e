#include "frontend/cuda/outline.h"

#include "common/compiler.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_MARK "__attribute__((global))"

static bool is_device_mark(struct token token) {
  static const char *const marks[] = {KERNEL_MARK, "__attribute__((device))",
                                      "__attribute__((shared))", "__attribute__((constant))"};
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    if (starts_with(token.start, marks[i]))
      return true;
  return false;
}

bool has_device_mark(const char *start, const char *end) {
  for (struct token at = token_from(start); *at.start && at.start < end; at = next_token(at))
    if (is_device_mark(at))
      return true;
  return false;
}

// Words whose parentheses hold no parameters.
static bool takes_operand(struct token token) {
  return token_is_any(token, "__attribute__ alignas decltype __declspec __typeof__ typeof noexcept "
                             "throw asm __asm__ __asm requires static_assert");
}

// 1 if the token seems to open a template's arguments, -1 if it may close them, and else 0.
static int angle_of(struct token previous, struct token token) {
  if (token_is(token, "<"))
    return is_word_character(*previous.start) && !isdigit((unsigned char)*previous.start) &&
           !strchr("<=", *token.end);
  return -(token_is(token, ">") && token.start[-1] != '-');
}

// `N < M` can mislead it, but never past the end of a declaration or of a scope.
struct token closing_angle(struct token token) {
  for (int depth = 0;;) {
    struct token next = next_token(token);
    if (!*next.start || token_is_one_of(next, ";{}"))
      return token;
    depth += angle_of(token, next);
    token = closing_bracket(next);
    if (depth <= 0)
      return token;
  }
}

// What has been seen of a declaration, outside brackets.
struct reading {
  struct declaration declaration;
  struct token previous;
  int angles;
  bool has_class_key, has_parameters, has_colon, has_value, is_static;
};

static void note_word(struct reading *reading, struct token token) {
  struct declaration *declaration = &reading->declaration;
  declaration->is_for_device |= is_device_mark(token);
  declaration->is_kernel |= starts_with(token.start, KERNEL_MARK);
  declaration->is_constexpr |= token_is_any(token, "constexpr consteval");
  declaration->is_deduced |= token_is(token, "auto");
  reading->is_static |= token_is_any(token, "static typedef using friend enum static_assert");
  if (token_is_any(token, "struct class union") && !token_is(reading->previous, "enum"))
    reading->has_class_key = true;
  else if (!reading->has_parameters && !reading->has_colon && !takes_operand(token) &&
           !token_is(token, "final"))
    declaration->name = token;
}

static bool is_lone_colon(struct token token) {
  return token_is(token, ":") && token.start[1] != ':' && token.start[-1] != ':';
}

// Takes in one token ahead of a body or a value. Returns the last token that it has read.
static struct token read_head(struct reading *reading, struct token token) {
  struct declaration *declaration = &reading->declaration;
  if (token_is(token, "template") && token_is(next_token(token), "<")) {
    declaration->is_template = true;
    struct token end = closing_angle(token);
    declaration->is_for_device |= has_device_mark(token.start, end.end);
    return end;
  }
  if (token_is(token, "operator")) {
    declaration->name = token;
    while (*token.start && !token_is_one_of(next_token(token), "(;{}"))
      token = next_token(token);
    return token;
  }
  int angle = reading->has_parameters ? 0 : angle_of(reading->previous, token);
  reading->angles += reading->angles + angle >= 0 ? angle : 0;
  if (reading->angles)
    return closing_bracket(token);
  if (is_word_character(*token.start))
    note_word(reading, token);
  else if (token_is(token, "(") && !takes_operand(reading->previous))
    reading->has_parameters |= !reading->has_colon;
  else if (token_is(token, "=") || is_lone_colon(token)) {
    declaration->is_specialization |= declaration->is_template && token_is(reading->previous, ">");
    reading->has_colon |= token_is(token, ":");
    reading->has_value = token_is(token, "=");
    declaration->body = reading->has_value ? token.start : NULL;
  }
  return closing_bracket(token);
}

// In a constructor's list of initializers, a brace may also hold a member's value.
static bool starts_function_body(const struct reading *reading) {
  return reading->has_parameters &&
         (!reading->has_colon || token_is_one_of(reading->previous, ")}."));
}

static struct token read_scope(struct outline *outline, struct token token, const size_t *owner);

// Returns its last token.
static struct token read_declaration(struct outline *outline, struct token token,
                                     const size_t *owner) {
  outline->declarations = make_room(outline->declarations, outline->count, &outline->capacity,
                                    sizeof *outline->declarations);
  const size_t index = outline->count++;
  struct reading reading = {
      .declaration = {DECLARES_OTHER, token.start, .name = token, .owner = owner ? *owner : index},
      .previous = token};
  struct declaration *declaration = &reading.declaration;
  bool is_in_template = owner && outline->declarations[*owner].is_template;
  for (; *token.start && !token_is_one_of(token, ";}"); token = next_token(token)) {
    bool is_in_head = !reading.has_value && declaration->kind != DECLARES_CLASS;
    if (is_in_head && !token_is(token, "{")) {
      token = read_head(&reading, token);
    } else if (is_in_head && starts_function_body(&reading)) {
      declaration->body = token.start;
      reading.previous = token = closing_bracket(token);
      break;
    } else if (is_in_head && reading.has_class_key && !reading.has_parameters) {
      declaration->kind = DECLARES_CLASS;
      declaration->body = token.start;
      declaration->is_specialization |= declaration->is_template && token_is(reading.previous, ">");
      outline->declarations[index].is_template = declaration->is_template || is_in_template;
      token = read_scope(outline, next_token(token), &index);
    } else {
      token = closing_bracket(token);
    }
    reading.previous = token;
  }
  // The brace of the scope ends a declaration that lacks its semicolon.
  if (!token_is(token, ";"))
    token = reading.previous;
  bool is_function = reading.has_parameters && (!reading.has_value || declaration->is_for_device);
  if (declaration->kind != DECLARES_CLASS && is_function)
    declaration->kind = DECLARES_FUNCTION;
  declaration->is_data_member = owner && declaration->kind == DECLARES_OTHER && !reading.is_static;
  declaration->is_template |= is_in_template;
  declaration->end = token.end;
  outline->declarations[index] = *declaration;
  return token;
}

// The brace of a namespace or of `extern "C"` that starts here, or else an empty token.
static struct token opening_of_scope(struct token token) {
  if (token_is(token, "inline"))
    token = next_token(token);
  if (token_is(token, "extern") && *next_token(token).start == '"')
    token = next_token(next_token(token));
  else if (token_is(token, "namespace"))
    while (*token.start && !token_is_one_of(token, "{;"))
      token = next_token(closing_bracket(token));
  return token_is(token, "{") ? token : (struct token){0};
}

// Returns the closing brace, or the end of the text. `owner` is NULL outside classes.
static struct token read_scope(struct outline *outline, struct token token, const size_t *owner) {
  for (; *token.start && !token_is(token, "}"); token = next_token(token)) {
    struct token opening = opening_of_scope(token);
    if (opening.start)
      token = read_scope(outline, next_token(opening), NULL);
    else if (token_is_any(token, "public protected private"))
      token = next_token(token);
    else
      token = read_declaration(outline, token, owner);
  }
  return token;
}

// A marker reads: # NUMBER "FILE" FLAGS, where the flag 3 means a system header.
static void read_lines(struct outline *outline) {
  struct line line = {.file = "\"", .number = 1};
  for (const char *at = outline->text, *end; *at; at = end + (*end != 0)) {
    end = at + strcspn(at, "\n");
    outline->lines = make_room(outline->lines, outline->line_count, &outline->line_capacity,
                               sizeof *outline->lines);
    line.start = at;
    outline->lines[outline->line_count++] = line;
    line.number++;
    const char *quote = memchr(at, '"', (size_t)(end - at));
    if (!starts_with(at, "# ") || !isdigit((unsigned char)at[2]) || !quote)
      continue;
    const char *flags = token_from(quote).end;
    line = (struct line){.file = quote + 1,
                         .number = (unsigned)strtoul(at + 2, NULL, 10),
                         .is_system = memchr(flags, '3', (size_t)(end - flags))};
  }
}

struct outline outline_of(const char *text) {
  struct outline outline = {.text = text};
  for (struct token token = {text, text}; *token.start;)
    token = read_scope(&outline, next_token(token), NULL);
  read_lines(&outline);
  return outline;
}

const struct declaration *declaration_at(const struct outline *outline, const char *place) {
  for (size_t i = outline->count; i-- > 0;)
    if (outline->declarations[i].start <= place && place < outline->declarations[i].end)
      return &outline->declarations[i];
  return NULL;
}

const struct line *line_at(const struct outline *outline, const char *place) {
  size_t low = 0;
  for (size_t high = outline->line_count; high - low > 1;) {
    size_t middle = low + (high - low) / 2;
    *(outline->lines[middle].start <= place ? &low : &high) = middle;
  }
  return &outline->lines[low];
}

// A marker escapes quotes and backslashes, and writes bytes beyond ASCII in octal.
static const char *file_of(const struct line *line) {
  char *file = allocate(strcspn(line->file, "\n") + 1), *end = file;
  for (const char *at = line->file; *at && *at != '"' && *at != '\n'; at++) {
    at += *at == '\\';
    bool is_octal = at[-1] == '\\' && strspn(at, "01234567") >= 3;
    *end++ = is_octal ? (char)strtol(format("%.3s", at), NULL, 8) : *at;
    at += is_octal ? 2 : 0;
  }
  return file;
}

const char *describe_line(const struct line *line) {
  return format("%s:%u", file_of(line), line->number);
}

const char *quote_line(const struct line *line) {
  FILE *file = line->is_system ? NULL : fopen(file_of(line), "re");
  if (!file)
    return "";
  char *text = NULL;
  size_t size = 0;
  unsigned count = 0;
  while (count < line->number && getline(&text, &size, file) >= 0)
    count++;
  const char *start = count && count == line->number ? text + strspn(text, " \t") : NULL;
  const char *quoted = start ? format("    %.*s\n", (int)strcspn(start, "\r\n"), start) : "";
  free(text);
  fclose(file);
  return quoted;
}
