// Memory, strings, lists and messages.
#include "compiler.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Every block stays on this list until the program exits.
static struct block {
  struct block *next;
  max_align_t bytes[];
} *blocks;

void *allocate(size_t size) {
  struct block *block = calloc(1, sizeof *block + size);
  if (!block) {
    report_error("out of memory");
    exit(EXIT_FAILURE);
  }
  block->next = blocks;
  blocks = block;
  return block->bytes;
}

const char *format(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  size_t size = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
  va_end(arguments);
  char *text = allocate(size);
  va_start(arguments, pattern);
  vsnprintf(text, size, pattern, arguments);
  va_end(arguments);
  return text;
}

bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool matches(const char *word, const char *patterns) {
  for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
    length = strcspn(patterns, " ");
    if (fnmatch(strndupa(patterns, length), word, 0) == 0)
      return true;
  }
  return false;
}

bool words_match(const struct words *words, const char *patterns) {
  for (size_t i = 0; i < words->count; i++)
    if (matches(words->at[i], patterns))
      return true;
  return false;
}

// The C++ ABI's, whose header is not C.
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

const char *readable_name(const char *symbol) {
  char *plain = starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
  const char *name = format("%s", plain ? plain : symbol);
  free(plain);
  return name;
}

void words_append(struct words *words, const char *word) {
  if (words->count + 1 >= words->capacity) {
    words->capacity = 2 * words->capacity + 16;
    const char **grown = (const char **)allocate(words->capacity * sizeof *grown);
    for (size_t i = 0; i < words->count; i++)
      grown[i] = words->at[i];
    words->at = grown;
  }
  words->at[words->count++] = word;
}

void words_add(struct words *words, const char *const *more, size_t count) {
  for (size_t i = 0; i < count; i++)
    words_append(words, more[i]);
}

void words_extend(struct words *words, const struct words *more) {
  words_add(words, more->at, more->count);
}

__attribute__((format(printf, 2, 0))) static void report(const char *kind, const char *pattern,
                                                         va_list arguments) {
  fprintf(stderr, "offramp-cc: %s: ", kind);
  vfprintf(stderr, pattern, arguments);
  fputc('\n', stderr);
}

bool report_error(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  report("error", pattern, arguments);
  va_end(arguments);
  return false;
}

void report_warning(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  report("warning", pattern, arguments);
  va_end(arguments);
}
