#include "core/device.h"

#include "core/queue.h"
#include "core/staging.h"

#include <stdlib.h>

static void device_close(void *object) {
  struct device *device = object;
  pthread_mutex_lock(&device->spare_lock);
  device->is_closed = true;
  pthread_mutex_unlock(&device->spare_lock);
  queues_drop_spares(device);
}

static void device_destroy(void *object) {
  struct device *device = object;
  staging_drop_lanes(device);
  device->plugin->device->destroy(device->driver_device);
  object_release(device->parent);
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
  *out_device = device;
  return OL_SUCCESS;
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
    device->is_open = !result;
  }
  pthread_mutex_unlock(&device->open_lock);
  return result;
}

ol_result_t api_iterate_devices(ol_device_iterate_cb_t callback, void *user_data) {
  struct platform *const *platforms;
  TRY(platforms_discover(&platforms));
  for (; *platforms; platforms++) {
    for (size_t i = 0; i < (*platforms)->device_count; i++) {
      if (!callback((*platforms)->devices[i]->object.handle, user_data))
        return OL_SUCCESS;
    }
  }
  return OL_SUCCESS;
}
