// Messages, and the source positions in them. All go to stderr, and a location may be NULL.
#pragma once

#include "base/macros.h"
#include "omptarget/abi.h"

#include <offload/OffloadAPI.h>

// A list item's name or a position as a message shows it. Use as `describe_...(...).text`.
struct phrase {
  char text[512];
};

// "'a[0:n]'", or "a list item" in a program built without -g. `name` may also be a plain symbol.
struct phrase describe_name(const char *name);
// The bare expression, or an empty text.
struct phrase describe_expression(const char *name);
// Whether flang has written the name.
bool is_fortran_name(const char *name);
// "file:line:column", or an empty text.
struct phrase describe_location(const struct location *location);

// The file is empty if it is not known.
struct position {
  struct phrase file;
  unsigned line, column;
};

struct position position_of_location(const struct location *location);
// Of the declaration of the variable that clang's name starts with.
struct position position_of_name(const char *name);

extern bool is_profiling; // set by `settings_read`
ol_code_location_t *code_location_keep(const struct location *location);

// For the timeline, and valid for ever. NULL unless `is_profiling`.
static inline ol_code_location_t *code_location(const struct location *location) {
  return is_profiling ? code_location_keep(location) : NULL;
}

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1), cold))

void inform(const struct location *location, const char *format, ...) PRINTF_LIKE(2);
void warn(const struct location *location, const char *format, ...) PRINTF_LIKE(2);
// A further line of the message before.
void note(const char *format, ...) PRINTF_LIKE(1);

// An error that ends the program: `fatal_begin`, any notes, then `fatal_end`. Or all in one.
void fatal_begin(const struct location *location, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void fatal_end(void);
#define FATAL(...) (fatal_begin(__VA_ARGS__), fatal_end())

// Ends the program if a call of the runtime failed. `action` completes "cannot ...".
static inline void must(ol_result_t result, const struct location *location, const char *action) {
  if (result)
    FATAL(location, "cannot %s: %s", action, result->Details);
}

// Ends the program if an allocation gave NULL: a construct has no way to fail.
static inline void *allocated(void *memory) {
  if (!memory)
    FATAL(NULL, "the host is out of memory");
  return memory;
}
