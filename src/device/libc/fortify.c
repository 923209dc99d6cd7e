// A region is compiled with the host's headers, and under _FORTIFY_SOURCE glibc's call these in
// place of the string functions. `room` is the size of the target, as far as the compiler knows it.
#include <assert.h>
#include <string.h>

static void need(size_t size, size_t room) {
  if (size > room)
    __assert_fail("the target has room for what is written", "offramp", 0, "_FORTIFY_SOURCE");
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type
#define SIZED(name, Source)                                                                        \
  void *__##name##_chk(void *to, Source from, size_t size, size_t room) {                          \
    need(size, room);                                                                              \
    return name(to, from, size);                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
SIZED(memcpy, const void *)
SIZED(memmove, const void *)
SIZED(memset, int)
SIZED(strncpy, const char *)

char *__stpcpy_chk(char *to, const char *from, size_t room) {
  need(strlen(from) + 1, room);
  return stpcpy(to, from);
}

char *__strcpy_chk(char *to, const char *from, size_t room) {
  __stpcpy_chk(to, from, room);
  return to;
}

char *__strncat_chk(char *to, const char *from, size_t limit, size_t room) {
  need(strlen(to) + strnlen(from, limit) + 1, room);
  return strncat(to, from, limit);
}

char *__strcat_chk(char *to, const char *from, size_t room) {
  return __strncat_chk(to, from, (size_t)-1, room);
}
