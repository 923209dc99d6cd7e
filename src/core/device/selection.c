// Lists of devices: by platform and kind, and by ONEAPI_DEVICE_SELECTOR.
#include "core/device/partition.h"
#include "formats/selector.h"

#include <stdlib.h>

// Every device here lasts until shutdown, so the list holds no references.
struct selection {
  struct device **devices;
  size_t count;
  ol_result_t error;

  // One pass over the selector applies one sort of term to one platform.
  const struct plugin *plugin;
  struct platform *platform;
  bool is_discarding;
  bool has_accepts;
  bool is_wanted; // what a pass finds that needs no driver
};

static const ol_device_type_t pattern_types[] = {[SELECTOR_PATH] = OL_DEVICE_TYPE_ALL,
                                                 [SELECTOR_CPU] = OL_DEVICE_TYPE_CPU,
                                                 [SELECTOR_GPU] = OL_DEVICE_TYPE_GPU,
                                                 [SELECTOR_FPGA] = OL_DEVICE_TYPE_FPGA};

// All devices of a plugin have one type.
static bool has_type(const struct plugin *plugin, ol_device_type_t type) {
  if (type == OL_DEVICE_TYPE_ALL || type == OL_DEVICE_TYPE_DEFAULT)
    return true;
  if (plugin->backend == OL_PLATFORM_BACKEND_HOST)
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
  for (size_t i = 0; i < count; i++) {
    uint32_t wanted = pattern->path[level];
    if (wanted != SELECTOR_ANY && wanted != i)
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

static bool concerns(const struct selection *selection, const struct selector_pattern *pattern) {
  return pattern->is_discard == selection->is_discarding &&
         names_backend(pattern->backend, selection->plugin->backend) &&
         has_type(selection->plugin, pattern_types[pattern->kind]);
}

// Finds whether any of the plugin's devices can be left, whatever devices it has.
static const char *foresee(const struct selector_pattern *pattern, void *argument) {
  struct selection *selection = argument;
  bool is_every_device = pattern->depth == 1 && pattern->path[0] == SELECTOR_ANY;
  if (concerns(selection, pattern) && (!pattern->is_discard || is_every_device))
    selection->is_wanted = !pattern->is_discard;
  return NULL;
}

static const char *apply(const struct selector_pattern *pattern, void *argument) {
  struct selection *selection = argument;
  const struct platform *platform = selection->platform;
  if (!selection->error && concerns(selection, pattern))
    selection->error = match(selection, pattern, 0, platform->devices, platform->device_count);
  return NULL;
}

static void visit_accepts_then_discards(struct selection *selection, const char *selector,
                                        const char *(*visit)(const struct selector_pattern *,
                                                             void *)) {
  struct span term;
  selection->is_discarding = false;
  selector_visit(selection->has_accepts ? selector : "*:*", visit, selection, &term);
  selection->is_discarding = true;
  selector_visit(selector, visit, selection, &term);
}

// A driver takes up to a quarter of a second to open, so it opens only if the answer depends on it.
static ol_result_t select_from(struct selection *selection, const char *selector,
                               const struct plugin *plugin) {
  selection->plugin = plugin;
  selection->is_wanted = false;
  visit_accepts_then_discards(selection, selector, foresee);
  if (!selection->is_wanted)
    return OL_SUCCESS;
  TRY(platform_open(plugin, &selection->platform));
  visit_accepts_then_discards(selection, selector, apply);
  return selection->error;
}

static ol_result_t get_devices(const char *selector, const struct platform *only,
                               ol_device_type_t type, size_t capacity,
                               ol_device_handle_t *out_devices, size_t *out_count) {
  enum { QUOTED_LENGTH = 200 };
  if (only && only->devices[0]->guise) {
    size_t count = has_type(only->plugin, type);
    if (count && out_devices && capacity)
      *out_devices = only->devices[0]->object.handle;
    if (out_count)
      *out_count = count;
    return OL_SUCCESS;
  }
  struct selection selection = {0};
  struct span term;
  const char *fault = selector_visit(selector, survey, &selection, &term);
  if (fault)
    return fail(OL_ERRC_INVALID_VALUE, SELECTOR_VARIABLE " has the malformed term '%.*s': %s",
                term.length < QUOTED_LENGTH ? (int)term.length : QUOTED_LENGTH, term.start, fault);

  ol_result_t result = OL_SUCCESS;
  for (const struct plugin *const *plugin = plugins; *plugin && !result; plugin++) {
    if (has_type(*plugin, type) && (!only || only->plugin == *plugin))
      result = select_from(&selection, selector, *plugin);
    // The host comes last, and is the default only if there is no GPU.
    if (type == OL_DEVICE_TYPE_DEFAULT && selection.count)
      type = OL_DEVICE_TYPE_GPU;
    if (!out_count && selection.count && selection.count >= capacity)
      break;
  }
  for (size_t i = 0; !result && out_devices && i < selection.count && i < capacity; i++)
    out_devices[i] = selection.devices[i]->object.handle;
  if (!result && out_count)
    *out_count = selection.count;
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
