#include "core/device/device.h"

#include "base/wait.h"
#include "core/object/checker.h"

#include <inttypes.h>
#include <stdlib.h>

static void device_close(void *object) { spares_close(&((struct device *)object)->spare_queues); }

static void device_destroy(void *object) {
  struct device *device = object;
  if (device->parent) {
    pthread_mutex_lock(&device->parent->parts_lock);
    list_remove(&device->sibling);
    pthread_mutex_unlock(&device->parent->parts_lock);
  }
  spares_drop_all(&device->spare_channels);
  device->plugin->device->destroy(device->driver_device);
  object_release(device->parent);
  free(device->split);
  free(device);
}

ol_result_t device_create(struct platform *platform, struct device *parent,
                          struct plugin_device *driver_device, struct device **out_device) {
  static const struct object_class class = {OBJECT_DEVICE, device_close, device_destroy};
  struct device *device;
  ol_result_t result = object_create(&class, sizeof *device, &device);
  if (result) {
    platform->plugin->device->destroy(driver_device);
    return result;
  }
  device->platform = platform;
  device->plugin = platform->plugin;
  device->driver_device = driver_device;
  device->parent = parent ? object_retain(parent) : NULL;
  device->root = parent ? parent->root : device;
  list_init(&device->parts);
  list_init(&device->sibling);
  *out_device = device;
  return OL_SUCCESS;
}

static enum batching open_batches(const struct device *device) {
  const char *setting = getenv("OFFRAMP_BATCH");
  if (setting && strcmp(setting, "0") == 0)
    return BATCHING_NONE;
  return device->plugin->stream->open_batches(device->driver_device);
}

ol_result_t device_open(struct device *device) {
  if (device->is_open)
    return OL_SUCCESS;
  if (device->parent)
    TRY(device_open(device->parent));
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&device->open_lock);
  if (!device->is_open) {
    result = device->plugin->device->open(device->driver_device, &device->limits);
    device->batching = result || checker ? BATCHING_NONE : open_batches(device);
    device->is_open = !result;
  }
  pthread_mutex_unlock(&device->open_lock);
  return result;
}

ol_result_t api_retain_device(struct device *device) {
  return device_is_counted(device) ? object_add_user(device) : OL_SUCCESS;
}

ol_result_t api_release_device(struct device *device) {
  bool was_last = false;
  if (device_is_counted(device))
    TRY(object_drop_user(device, &was_last));
  if (was_last)
    object_close(device);
  return OL_SUCCESS;
}

static ol_result_t check_has_native_devices(const struct plugin *plugin) {
  if (!plugin->device->native)
    return fail(OL_ERRC_UNSUPPORTED, "%s has no native devices", plugin->name);
  return OL_SUCCESS;
}

ol_result_t api_get_device_native_handle(struct device *device, ol_native_handle_t *out_native) {
  TRY(check_has_native_devices(device->plugin));
  *out_native = device->plugin->device->native(device->root->driver_device);
  return OL_SUCCESS;
}

ol_result_t api_create_device_with_native_handle(struct platform *platform,
                                                 ol_native_handle_t native, bool is_owned,
                                                 ol_device_handle_t *out_device) {
  (void)is_owned;
  TRY(check_has_native_devices(platform->plugin));
  for (size_t i = 0; i < platform->device_count; i++) {
    if (platform->plugin->device->native(platform->devices[i]->driver_device) == native) {
      *out_device = platform->devices[i]->object.handle;
      return OL_SUCCESS;
    }
  }
  return fail(OL_ERRC_INVALID_ARGUMENT, "NativeDevice is %#" PRIxPTR ", which is no %s device",
              native, platform->plugin->name);
}

ol_result_t api_get_device_global_timestamps(struct device *device, uint64_t *out_device_time,
                                             uint64_t *out_host_time) {
  (void)device;
  uint64_t now = now_ns();
  if (out_device_time)
    *out_device_time = now;
  if (out_host_time)
    *out_host_time = now;
  return OL_SUCCESS;
}

static ol_result_t open_for_limits(struct device *device) {
  if (!device->plugin->program->set_limit)
    return fail(OL_ERRC_UNSUPPORTED, "%s sets no memory aside for kernels", device->plugin->name);
  return device_open(device->root);
}

ol_result_t api_set_device_limit(struct device *device, ol_device_limit_t limit, size_t value) {
  TRY(open_for_limits(device));
  return device->plugin->program->set_limit(device->root->driver_device, limit, value);
}

ol_result_t api_get_device_limit(struct device *device, ol_device_limit_t limit,
                                 size_t *out_value) {
  TRY(open_for_limits(device));
  return device->plugin->program->get_limit(device->root->driver_device, limit, out_value);
}
