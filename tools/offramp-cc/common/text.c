// Strings and lists of them, and the memory that they live in.
#include "common/compiler.h"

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

void *make_room(void *array, size_t count, size_t *capacity, size_t element_size) {
  if (count + 2 <= *capacity)
    return array;
  *capacity = 2 * *capacity + 4;
  void *larger = allocate(*capacity * element_size);
  return count ? memcpy(larger, array, count * element_size) : larger;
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
  words->at =
      (const char **)make_room((void *)words->at, words->count, &words->capacity, sizeof word);
  words->at[words->count++] = word;
}

void words_add(struct words *words, const char *const *more, size_t count) {
  for (size_t i = 0; i < count; i++)
    words_append(words, more[i]);
}

void words_extend(struct words *words, const struct words *more) {
  words_add(words, more->at, more->count);
}

size_t byte_order_mark_size(const char *text, size_t size) {
  return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
