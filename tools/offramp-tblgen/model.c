#include "model.h"

#include <stdlib.h>
#include <string.h>

static json_t *root;

static const char *location_of(const record *item) {
  const json_t *locations = json_object_get(item, "!locs");
  const char *last = json_string_value(json_array_get(locations, json_array_size(locations) - 1));
  return last ? last : "";
}

static int compare_locations(const void *left, const void *right) {
  const record *a = record_find(json_string_value(*(json_t *const *)left), NULL);
  const record *b = record_find(json_string_value(*(json_t *const *)right), NULL);
  int order = strverscmp(location_of(a), location_of(b));
  return order ? order : strcmp(name_of(a), name_of(b));
}

// llvm-tblgen lists records by name; readers want them as they were written.
static void sort_by_location(json_t *names) {
  size_t count = json_array_size(names);
  json_t *sorted[count + 1];
  for (size_t i = 0; i < count; i++)
    sorted[i] = json_incref(json_array_get(names, i));
  qsort((void *)sorted, count, sizeof(json_t *), compare_locations);
  json_array_clear(names);
  for (size_t i = 0; i < count; i++) {
    json_array_append_new(names, json_pack("{sO}", "def", sorted[i]));
    json_decref(sorted[i]);
  }
}

bool model_load(const char *path) {
  json_error_t error;
  root = strcmp(path, "-") == 0 ? json_loadf(stdin, 0, &error) : json_load_file(path, 0, &error);
  if (!root) {
    fprintf(stderr, "offramp-tblgen: %s: %s\n", path, error.text);
    return false;
  }
  if (!records_of("APIObject")) {
    fprintf(stderr, "offramp-tblgen: %s: not a dump of records that include APIDefs.td\n", path);
    return false;
  }
  const char *class_name;
  json_t *names;
  json_object_foreach (json_object_get(root, "!instanceof"), class_name, names)
    sort_by_location(names);
  return true;
}

json_t *records_of(const char *class_name) {
  return json_object_get(json_object_get(root, "!instanceof"), class_name);
}

record *record_find(const char *name, const char *class_name) {
  record *found = json_object_get(root, name);
  if (!class_name)
    return found;
  FOR_FIELD (base, found, "!superclasses") {
    if (strcmp(json_string_value(base), class_name) == 0)
      return found;
  }
  return NULL;
}

static record *dereference(json_t *value) {
  const char *name = json_string_value(json_object_get(value, "def"));
  return name ? json_object_get(root, name) : value;
}

record *element(const json_t *array, size_t index) {
  return dereference(json_array_get(array, index));
}

record *child(const record *owner, const char *field) {
  return dereference(json_object_get(owner, field));
}

const char *text(const record *owner, const char *field) {
  const char *value = json_string_value(json_object_get(owner, field));
  return value ? value : "";
}

long long number(const record *owner, const char *field) {
  return json_integer_value(json_object_get(owner, field));
}

size_t length(const record *owner, const char *field) {
  return json_array_size(json_object_get(owner, field));
}

const char *name_of(const record *item) { return text(item, "!name"); }

const char *file_of(const record *item) {
  const char *location = location_of(item);
  return format("%.*s", (int)strcspn(location, ":"), location);
}

int param_position(const record *function, const char *name) {
  FOR_FIELD (param, function, "params") {
    if (strcmp(text(param, "name"), name) == 0)
      return (int)param_index;
  }
  return -1;
}
