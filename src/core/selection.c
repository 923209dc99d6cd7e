// Lists of devices: by platform and kind, and by ONEAPI_DEVICE_SELECTOR.
#include "core/partition.h"
#include "support/selector.h"

#include <stdlib.h>

// Every device here lasts until shutdown, so the list holds no references.
struct selection {
  struct device **devices;
  size_t count;
  ol_result_t error;

  // One pass over the selector applies one sort of term to one platform.
  struct platform *platform;
  bool is_discarding;
  bool has_accepts;
};

static bool has_type(const struct device *device, ol_device_type_t type) {
  if (type == OL_DEVICE_TYPE_ALL)
    return true;
  if (device_is_host(device))
    return type == OL_DEVICE_TYPE_HOST || type == OL_DEVICE_TYPE_CPU;
  return type == OL_DEVICE_TYPE_GPU;
}

static ol_result_t accept(struct selection *selection, struct device *device) {
  for (size_t i = 0; i < selection->count; i++) {
    if (selection->devices[i] == device)
      return OL_SUCCESS;
  }
  void *grown =
      reallocarray((void *)selection->devices, selection->count + 1, sizeof(struct device *));
  if (!grown)
    return out_of_memory();
  selection->devices = (struct device **)grown;
  selection->devices[selection->count++] = device;
  return OL_SUCCESS;
}

static bool is_within(const struct device *device, const struct device *whole) {
  return device && (device == whole || is_within(device->parent, whole));
}

static void discard(struct selection *selection, const struct device *device) {
  size_t kept = 0;
  for (size_t i = 0; i < selection->count; i++) {
    if (!is_within(selection->devices[i], device))
      selection->devices[kept++] = selection->devices[i];
  }
  selection->count = kept;
}

// Applies the pattern from `level` of its path on, to the devices of that level.
static ol_result_t match(struct selection *selection, const struct selector_pattern *pattern,
                         size_t level, struct device *const *devices, size_t count) {
  static const ol_device_type_t types[] = {[SELECTOR_PATH] = OL_DEVICE_TYPE_ALL,
                                           [SELECTOR_CPU] = OL_DEVICE_TYPE_CPU,
                                           [SELECTOR_GPU] = OL_DEVICE_TYPE_GPU,
                                           [SELECTOR_FPGA] = OL_DEVICE_TYPE_FPGA};
  for (size_t i = 0; i < count; i++) {
    uint32_t wanted = pattern->path[level];
    if ((wanted != SELECTOR_ANY && wanted != i) || !has_type(devices[i], types[pattern->kind]))
      continue;
    if (level + 1 < pattern->depth && level + 1 < SELECTOR_DEPTH) {
      struct device **parts;
      size_t part_count;
      TRY(device_listed_parts(devices[i], &parts, &part_count));
      ol_result_t result = match(selection, pattern, level + 1, parts, part_count);
      free((void *)parts);
      TRY(result);
    } else if (pattern->is_discard) {
      discard(selection, devices[i]);
    } else {
      TRY(accept(selection, devices[i]));
    }
  }
  return OL_SUCCESS;
}

static bool names_backend(struct span name, ol_platform_backend_t backend) {
  const char *const *names = backends[backend].names;
  return span_is(name, "*") || span_is(name, "offload") || (names[0] && span_is(name, names[0])) ||
         (names[1] && span_is(name, names[1]));
}

static const char *survey(const struct selector_pattern *pattern, void *argument) {
  ((struct selection *)argument)->has_accepts |= !pattern->is_discard;
  for (ol_platform_backend_t backend = 0; backend < OL_PLATFORM_BACKEND_LAST; backend++) {
    if (names_backend(pattern->backend, backend))
      return NULL;
  }
  return "the backend is none of cuda, amdgpu, hip, host, native_cpu, offload and *";
}

static const char *apply(const struct selector_pattern *pattern, void *argument) {
  struct selection *selection = argument;
  const struct platform *platform = selection->platform;
  if (!selection->error && pattern->is_discard == selection->is_discarding &&
      names_backend(pattern->backend, platform->plugin->backend))
    selection->error = match(selection, pattern, 0, platform->devices, platform->device_count);
  return NULL;
}

static ol_result_t select_devices(struct selection *selection, const char *selector,
                                  const struct platform *only) {
  enum { QUOTED_LENGTH = 200 };
  struct span term;
  const char *fault = selector_visit(selector, survey, selection, &term);
  if (fault)
    return fail(OL_ERRC_INVALID_VALUE, SELECTOR_VARIABLE " has the malformed term '%.*s': %s",
                term.length < QUOTED_LENGTH ? (int)term.length : QUOTED_LENGTH, term.start, fault);

  struct platform *const *platform;
  TRY(platforms_discover(&platform));
  for (; *platform; platform++) {
    if (only && only != *platform)
      continue;
    selection->platform = *platform;
    selection->is_discarding = false;
    selector_visit(selection->has_accepts ? selector : "*:*", apply, selection, &term);
    selection->is_discarding = true;
    selector_visit(selector, apply, selection, &term);
  }
  return selection->error;
}

static ol_result_t get_devices(const char *selector, const struct platform *platform,
                               ol_device_type_t type, size_t capacity,
                               ol_device_handle_t *out_devices, size_t *out_count) {
  struct selection selection = {0};
  ol_result_t result = select_devices(&selection, selector, platform);
  if (!result) {
    // GPUs come first, so the first device is of the preferred kind.
    if (type == OL_DEVICE_TYPE_DEFAULT && selection.count)
      type = device_is_host(selection.devices[0]) ? OL_DEVICE_TYPE_HOST : OL_DEVICE_TYPE_GPU;
    size_t count = 0;
    for (size_t i = 0; i < selection.count; i++) {
      if (has_type(selection.devices[i], type) && count++ < capacity && out_devices)
        out_devices[count - 1] = selection.devices[i]->object.handle;
    }
    if (out_count)
      *out_count = count;
  }
  free((void *)selection.devices);
  return result;
}

ol_result_t api_get_devices(struct platform *platform, ol_device_type_t type, size_t capacity,
                            ol_device_handle_t *out_devices, size_t *out_count) {
  return get_devices("", platform, type, capacity, out_devices, out_count);
}

ol_result_t api_get_selected_devices(struct platform *platform, ol_device_type_t type,
                                     size_t capacity, ol_device_handle_t *out_devices,
                                     size_t *out_count) {
  const char *selector = getenv(SELECTOR_VARIABLE);
  return get_devices(selector ? selector : "", platform, type, capacity, out_devices, out_count);
}
