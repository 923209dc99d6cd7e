// <string.h> for GPU kernels.
#include <string.h>

// The back ends turn these three into loops, or into plain moves where the size is known.
void *(memcpy)(void *restrict to, const void *restrict from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
void *(memmove)(void *to, const void *from, size_t size) {
  return __builtin_memmove(to, from, size);
}
void *(memset)(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }

void *memchr(const void *memory, int byte, size_t size) {
  for (const unsigned char *at = memory; size; at++, size--)
    if (*at == (unsigned char)byte)
      return (void *)at;
  return NULL;
}

int memcmp(const void *left, const void *right, size_t size) {
  for (const unsigned char *a = left, *b = right; size; a++, b++, size--)
    if (*a != *b)
      return *a - *b;
  return 0;
}

size_t strnlen(const char *text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length])
    length++;
  return length;
}

size_t strlen(const char *text) { return strnlen(text, (size_t)-1); }

int strncmp(const char *left, const char *right, size_t limit) {
  for (; limit; left++, right++, limit--)
    if (*left != *right || !*left)
      return (unsigned char)*left - (unsigned char)*right;
  return 0;
}

int strcmp(const char *left, const char *right) { return strncmp(left, right, (size_t)-1); }

char *strcpy(char *restrict to, const char *restrict from) {
  return memcpy(to, from, strlen(from) + 1);
}

char *stpcpy(char *restrict to, const char *restrict from) {
  size_t length = strlen(from);
  return (char *)memcpy(to, from, length + 1) + length;
}

char *strncpy(char *restrict to, const char *restrict from, size_t size) {
  size_t length = strnlen(from, size);
  memset(to + length, 0, size - length);
  return memcpy(to, from, length);
}

char *strncat(char *restrict to, const char *restrict from, size_t limit) {
  char *end = to + strlen(to);
  size_t length = strnlen(from, limit);
  memcpy(end, from, length);
  end[length] = 0;
  return to;
}

char *strcat(char *restrict to, const char *restrict from) { return strncat(to, from, (size_t)-1); }

char *strchr(const char *text, int letter) { return memchr(text, letter, strlen(text) + 1); }

char *strrchr(const char *text, int letter) {
  for (size_t i = strlen(text) + 1; i--;)
    if (text[i] == (char)letter)
      return (char *)text + i;
  return NULL;
}

char *strstr(const char *text, const char *part) {
  for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
    if (!*text)
      return NULL;
  return (char *)text;
}

// The length of the start of `text` whose letters are all in `set`, or all outside it.
static size_t span(const char *text, const char *set, bool is_inside) {
  size_t length = 0;
  while (text[length] && (strchr(set, text[length]) != NULL) == is_inside)
    length++;
  return length;
}

size_t strspn(const char *text, const char *set) { return span(text, set, true); }
size_t strcspn(const char *text, const char *set) { return span(text, set, false); }

char *strpbrk(const char *text, const char *set) {
  text += strcspn(text, set);
  return *text ? (char *)text : NULL;
}
