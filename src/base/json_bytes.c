#include "base/json_bytes.h"

#include <stdlib.h>
#include <string.h>

json_t *json_from_bytes(const char *bytes, size_t size) {
  json_t *string = json_stringn(bytes, size);
  char *ascii = string ? NULL : strndup(bytes, size);
  if (!ascii)
    return string;
  for (char *c = ascii; *c; c++)
    *c = (char)(*c & 0x80 ? '?' : *c);
  string = json_string(ascii);
  free(ascii);
  return string;
}
