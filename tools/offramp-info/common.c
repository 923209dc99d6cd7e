// What every part of the report needs.
#include "base/api_types.h"
#include "info.h"

#include <string.h>

void complain(const char *prefix, const char *text) {
  fputs("offramp-info: ", stderr);
  print_escaped(stderr, prefix);
  fputs(": ", stderr);
  print_escaped(stderr, text);
  fputc('\n', stderr);
}

void set_text(json_t *object, const char *key, const char *text) {
  json_object_set_new(object, key, json_from_bytes(text, strlen(text)));
}
