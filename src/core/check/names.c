#include "core/check/names.h"

#include "core/program/program.h"

#include <search.h>
#include <stdlib.h>

struct name {
  const char *key;
  _Atomic(const char *) readable; // once that has been asked for
};

static pthread_mutex_t lock; // guards the tree; no other is taken under it
static void *names;

static int compare(const void *left, const void *right) {
  return strcmp(((const struct name *)left)->key, ((const struct name *)right)->key);
}

static struct name *intern(const char *text) {
  static struct name unknown = {"?", "?"};
  size_t size = strlen(text) + 1;
  pthread_mutex_lock(&lock);
  void *node = tfind(&(struct name){.key = text}, &names, compare);
  struct name *added = node ? NULL : malloc(sizeof *added + size);
  if (added) {
    *added = (struct name){.key = memcpy(added + 1, text, size)};
    if (!(node = tsearch(added, &names, compare)))
      free(added);
  }
  struct name *found = node ? *(struct name **)node : &unknown;
  pthread_mutex_unlock(&lock);
  return found;
}

const char *lasting_text(const char *text) { return intern(text)->key; }

static const char *without_types(char *name) {
  char *end = name + strlen(name);
  for (int depth = 0; end > name && (depth || end[-1] == ')');) {
    end--;
    depth += (*end == ')') - (*end == '(');
  }
  *end = 0;
  return strncmp(name, "void ", strlen("void ")) == 0 ? name + strlen("void ") : name;
}

const char *lasting_kernel_name(const char *symbol) {
  struct name *name = intern(symbol);
  if (!name->readable) {
    char *whole = source_name_of(symbol);
    name->readable = whole ? lasting_text(without_types(whole)) : name->key;
    free(whole);
  }
  return name->readable;
}
