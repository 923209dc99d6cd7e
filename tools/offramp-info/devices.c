// The report on devices. The generated tables give each query's name and type.
#include "api_tables.h"
#include "base/macros.h"
#include "info.h"

#include <stdlib.h>
#include <string.h>

static json_t *name_of_handle(ol_device_info_t query, const void *value) {
  void *handle;
  memcpy((void *)&handle, value, sizeof handle);
  char name[64];
  if (!handle)
    return json_null();
  if (query != OL_DEVICE_INFO_PLATFORM)
    return report_query(handle, OL_DEVICE_INFO_SELECTOR_ID, NULL);
  return olGetPlatformInfo(handle, OL_PLATFORM_INFO_NAME, sizeof name, name) ? json_null()
                                                                             : json_string(name);
}

static json_t *convert(ol_device_info_t query, const struct api_type *type, const char *value) {
  if (type->kind == API_POINTER)
    return name_of_handle(query, value);
  if (type->kind == API_STRUCT) {
    json_t *members = json_object();
    for (const struct api_member *m = type->members; m < type->members + type->count; m++)
      json_object_set_new(members, m->name, convert(query, m->type, value + m->offset));
    return members;
  }

  uint64_t number = api_read_number(type, value);
  if (type->kind == API_FLAGS) {
    json_t *names = json_array();
    for (size_t i = 0; i < type->target->count; i++) {
      if (number & type->target->enumerators[i].value)
        json_array_append_new(names, json_string(type->target->enumerators[i].name));
    }
    return names;
  }
  const struct api_enumerator *named =
      type->kind == API_ENUM ? api_enumerator_find(type, (uint32_t)number) : NULL;
  if (named)
    return json_string(named->name);
  return type->kind == API_BOOL ? json_boolean(number) : json_integer((json_int_t)number);
}

// In the usual groups of 8, 4, 4, 4 and 12 digits.
static json_t *convert_uuid(const char *bytes, size_t size) {
  char text[64] = "", *end = text;
  for (size_t i = 0; i < size && i < 16; i++)
    end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", (uint8_t)bytes[i]);
  return json_string(text);
}

static json_t *convert_answer(const struct api_enumerator *query, const char *value, size_t size) {
  if (!query->is_array)
    return convert(query->value, query->type, value);
  if (query->type->kind == API_CHAR)
    return json_from_bytes(value, strnlen(value, size));
  if (query->value == OL_DEVICE_INFO_UUID)
    return convert_uuid(value, size);
  json_t *elements = json_array();
  for (size_t at = 0; at < size; at += query->type->size)
    json_array_append_new(elements, convert(query->value, query->type, value + at));
  return elements;
}

json_t *report_query(ol_device_handle_t device, ol_device_info_t name, json_t *reasons) {
  const struct api_enumerator *query = api_enumerator_find(&api_type_ol_device_info_t, name);
  size_t size = 0;
  ol_result_t error = olGetDeviceInfoSize(device, name, &size);
  char value[size + 1];
  if (!error)
    error = olGetDeviceInfo(device, name, sizeof value, value);
  if (!error)
    return convert_answer(query, value, size);

  const char *reason = error->Details;
  if (strncmp(reason, query->name, strlen(query->name)) == 0)
    reason += strlen(query->name) + strspn(reason + strlen(query->name), ": ");
  if (error->Code != OL_ERRC_UNSUPPORTED)
    complain(query->name, reason);
  if (reasons)
    set_text(reasons, query->name, reason);
  return json_null();
}

// The others can be slow: some open the device, and some make hwloc look at the machine.
static bool is_in_table(ol_device_info_t name) {
  return name == OL_DEVICE_INFO_SELECTOR_ID || name == OL_DEVICE_INFO_PRODUCT_NAME ||
         name == OL_DEVICE_INFO_ARCHITECTURE || name == OL_DEVICE_INFO_NUM_COMPUTE_UNITS ||
         name == OL_DEVICE_INFO_GLOBAL_MEM_SIZE;
}

json_t *report_device(ol_device_handle_t device, bool is_complete) {
  const struct api_type *queries = &api_type_ol_device_info_t;
  json_t *report = json_object(), *reasons = json_object();
  for (size_t i = 0; i < queries->count; i++) {
    const struct api_enumerator *query = &queries->enumerators[i];
    if (is_complete || is_in_table(query->value))
      json_object_set_new(report, query->name, report_query(device, query->value, reasons));
  }
  json_object_set_new(report, "unsupported", reasons);
  return report;
}

json_t *report_missing_backends(void) {
  static const struct {
    ol_platform_backend_t backend;
    const char *name;
  } backends[] = {{OL_PLATFORM_BACKEND_CUDA, "cuda"}, {OL_PLATFORM_BACKEND_AMDGPU, "amdgpu"}};
  json_t *missing = json_object();
  for (size_t i = 0; i < COUNT_OF(backends); i++) {
    ol_platform_handle_t platform;
    ol_result_t error = olGetPlatformForBackend(backends[i].backend, &platform);
    if (error)
      set_text(missing, backends[i].name, error->Details);
  }
  return missing;
}
