#include "omptarget/report.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

//===-- Source positions --------------------------------------------------------------------===//

// The parts of ";first;second;line;column;;".
struct fields {
  const char *first, *second;
  int first_size, second_size;
  unsigned line, column;
};

// Returns false if the compiler did not know them. Works from the right, as a path may hold a ';'.
static bool split(const char *text, struct fields *out_fields) {
  if (!text || *text != ';')
    return false;
  const char *marks[5], *end = text + strlen(text);
  for (size_t i = COUNT_OF(marks); i--;) {
    end = marks[i] = memrchr(text + 1, ';', (size_t)(end - text - 1));
    if (!end)
      return false;
  }
  *out_fields = (struct fields){.first = text + 1,
                                .first_size = (int)(marks[0] - text - 1),
                                .second = marks[0] + 1,
                                .second_size = (int)(marks[1] - marks[0] - 1),
                                .line = (unsigned)strtoul(marks[1] + 1, NULL, 10),
                                .column = (unsigned)strtoul(marks[2] + 1, NULL, 10)};
  return out_fields->line;
}

// clang puts an item's file after its expression, and flang before. Fortran's names have no dots.
static bool is_from_flang(const struct fields *fields) {
  return memchr(fields->first, '.', (size_t)fields->first_size) &&
         strcspn(fields->second, "./<") > (size_t)fields->second_size;
}

bool is_fortran_name(const char *name) {
  struct fields fields;
  return split(name, &fields) && is_from_flang(&fields);
}

struct phrase describe_expression(const char *name) {
  struct phrase phrase = {""};
  struct fields fields;
  if (!split(name, &fields))
    snprintf(phrase.text, sizeof phrase.text, "%s", name && *name != ';' ? name : "");
  else if (!is_from_flang(&fields))
    snprintf(phrase.text, sizeof phrase.text, "%.*s", fields.first_size, fields.first);
  else if (strncmp(fields.second, "unknown;", strlen("unknown;")) != 0)
    snprintf(phrase.text, sizeof phrase.text, "%.*s", fields.second_size, fields.second);
  return phrase;
}

struct phrase describe_name(const char *name) {
  struct phrase phrase = {"a list item"}, expression = describe_expression(name);
  if (*expression.text)
    snprintf(phrase.text, sizeof phrase.text, "'%.500s'", expression.text);
  return phrase;
}

static struct position position_in(const char *text, bool is_name) {
  struct position position = {0};
  struct fields fields;
  if (!split(text, &fields))
    return position;
  snprintf(position.file.text, sizeof position.file.text, "%.*s",
           is_name ? fields.second_size : fields.first_size,
           is_name ? fields.second : fields.first);
  position.line = fields.line;
  position.column = fields.column;
  return position;
}

struct position position_of_location(const struct location *location) {
  return position_in(location ? location->text : NULL, false);
}

struct position position_of_name(const char *name) { return position_in(name, true); }

struct phrase describe_location(const struct location *location) {
  struct phrase phrase = {""};
  struct position position = position_of_location(location);
  if (position.line)
    snprintf(phrase.text, sizeof phrase.text, "%.480s:%u:%u", position.file.text, position.line,
             position.column);
  return phrase;
}

// A copy, since the timeline may be written after the code was unloaded.
struct known_location {
  const char *text;
  ol_code_location_t code;
};

static int compare_locations(const void *left, const void *right) {
  return strcmp(((const struct known_location *)left)->text,
                ((const struct known_location *)right)->text);
}

bool is_profiling;

ol_code_location_t *code_location_keep(const struct location *location) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static void *known; // guarded by lock
  struct fields fields;
  if (!location || !split(location->text, &fields))
    return NULL;
  pthread_mutex_lock(&lock);
  struct known_location key = {.text = location->text};
  struct known_location **slot =
      (struct known_location **)allocated(tsearch(&key, &known, compare_locations));
  if (*slot == &key) {
    *slot = allocated(malloc(sizeof **slot));
    **slot = (struct known_location){allocated(strdup(location->text)),
                                     {allocated(strndup(fields.second, (size_t)fields.second_size)),
                                      allocated(strndup(fields.first, (size_t)fields.first_size)),
                                      fields.line, fields.column}};
  }
  ol_code_location_t *code = &(*slot)->code;
  pthread_mutex_unlock(&lock);
  return code;
}

//===-- Messages ----------------------------------------------------------------------------===//

static bool lacks_debug_info; // of the fatal error; guarded by stderr's lock

static void print(const struct location *location, const char *kind, const char *format,
                  va_list arguments) {
  struct phrase where = describe_location(location);
  flockfile(stderr);
  if (kind)
    fprintf(stderr, "offramp: %s%s%s: ", where.text, *where.text ? ": " : "", kind);
  else
    fputs("  ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  funlockfile(stderr);
}

#define PRINT(location, kind)                                                                      \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  print(location, kind, format, arguments);                                                        \
  va_end(arguments)

void inform(const struct location *location, const char *format, ...) { PRINT(location, "info"); }
void warn(const struct location *location, const char *format, ...) { PRINT(location, "warning"); }
void note(const char *format, ...) { PRINT(NULL, NULL); }

void fatal_begin(const struct location *location, const char *format, ...) {
  fflush(stdout);
  flockfile(stderr); // for good, so that no other thread cuts in
  lacks_debug_info = location && !*describe_location(location).text;
  PRINT(location, "error");
}

void fatal_end(void) {
  if (lacks_debug_info)
    note("Compile with -g to see names and source lines here.");
  fflush(stderr);
  abort();
}
