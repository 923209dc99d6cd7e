// The C names, types and values that records stand for.
#include "model.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

const char *format(const char *pattern, ...) {
  static json_t *kept;
  if (!kept)
    kept = json_array();
  va_list arguments;
  va_start(arguments, pattern);
  json_t *string = json_vsprintf(pattern, arguments);
  va_end(arguments);
  json_array_append_new(kept, string);
  return json_string_value(string);
}

const char *upper(const char *string) {
  char *copy = (char *)format("%s", string);
  for (char *c = copy; *c; c++)
    *c = (char)toupper((unsigned char)*c);
  return copy;
}

bool ends_with(const char *string, const char *suffix) {
  size_t size = strlen(string), suffix_size = strlen(suffix);
  return size >= suffix_size && strcmp(string + size - suffix_size, suffix) == 0;
}

const char *snake_name(const record *function) {
  const char *snake = "";
  const unsigned char *start = (const unsigned char *)name_of(function) + strlen("ol");
  for (const unsigned char *c = start; *c; c++) {
    bool starts_word =
        isdigit(*c) ? !isdigit(c[-1]) : isupper(*c) && (islower(c[-1]) || islower(c[1]));
    snake = format("%s%s%c", snake, starts_word && c != start ? "_" : "", tolower(*c));
  }
  return snake;
}

const char *object_name(const char *handle_type) {
  return format("%.*s", (int)(strlen(handle_type) - strlen("ol__handle_t")),
                handle_type + strlen("ol_"));
}

static const char *skip(const char *string, const char *prefix) {
  return strncmp(string, prefix, strlen(prefix)) == 0 ? string + strlen(prefix) : string;
}

const char *base_type(const char *type) {
  type = skip(skip(type, "const "), "struct ");
  return format("%.*s", (int)strcspn(type, " *["), type);
}

int pointer_depth(const char *type) {
  int depth = 0;
  for (; *type; type++)
    depth += *type == '*';
  return depth;
}

const char *declare(const char *type, const char *name) {
  int stem = (int)strcspn(type, "*");
  const char *stars = type + stem;
  while (stem && type[stem - 1] == ' ')
    stem--;
  return format("%.*s%s%s%s", stem, type, *stars || *name ? " " : "", stars, name);
}

const char *parameter_list(const record *function, const char *extra) {
  const char *list = "";
  FOR_FIELD (param, function, "params")
    list = format("%s, %s", list, declare(text(param, "type"), text(param, "name")));
  if (extra)
    list = format("%s, %s", list, extra);
  return *list ? list + strlen(", ") : "void";
}

const char *condition_code(const json_t *condition) {
  const char *string = json_string_value(condition);
  if (string[0] != '`')
    return NULL;
  const char *end = strchr(string + 1, '`');
  return end && !end[1] ? format("%.*s", (int)(end - string - 1), string + 1) : NULL;
}

const char *null_error(const record *param) {
  const char *type = text(param, "type");
  if (number(param, "flags") & PARAM_OPTIONAL)
    return NULL;
  if (record_find(type, "Handle"))
    return "OL_ERRC_INVALID_NULL_HANDLE";
  if (pointer_depth(type) || record_find(type, "FptrTypedef"))
    return "OL_ERRC_INVALID_NULL_POINTER";
  return NULL;
}

const record *replacement_of(const record *function) {
  FOR_RECORDS (other, "Function") {
    if (strcmp(text(other, "llvm_23_name"), name_of(function)) == 0)
      return other;
  }
  return NULL;
}

const char *etor_prefix(const record *enumeration) {
  const char *name = name_of(enumeration);
  return upper(format("%.*s", (int)(strlen(name) - strlen("_t")), name));
}

const char *etor_name(const record *enumeration, const record *etor) {
  return format("%s_%s", etor_prefix(enumeration), upper(text(etor, "name")));
}

static long long successor(const record *enumeration, long long value) {
  if (!number(enumeration, "is_bit_field"))
    return value + 1;
  return value <= 0 ? 1 : value <= INT32_MAX ? value * 2 : value;
}

long long etor_value(const record *enumeration, size_t index) {
  long long value = -1;
  FOR_FIELD (etor, enumeration, "etors") {
    value = number(etor, "value") >= 0 ? number(etor, "value") : successor(enumeration, value);
    if (etor_index == index)
      break;
  }
  return value;
}

long long enum_last(const record *enumeration) {
  long long value = -1;
  FOR_FIELD (etor, enumeration, "etors") {
    if (number(etor, "value") >= 0)
      break;
    value = successor(enumeration, value);
  }
  return value < 0 ? -1 : successor(enumeration, value);
}
