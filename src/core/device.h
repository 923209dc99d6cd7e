// Devices, which are opened at their first use.
#pragma once

#include "core/platform.h"
#include "support/list.h"

#include <pthread.h>

struct device {
  struct object object;
  struct platform *platform;
  const struct plugin *plugin;
  struct plugin_device *driver_device;
  struct device *parent; // with a reference; NULL for a root
  struct device *root;   // which holds the memory and the programs
  size_t index;          // of a root, within its platform

  pthread_mutex_t open_lock;
  atomic_bool is_open;
  struct device_limits limits; // constant once open

  pthread_mutex_t spare_lock; // guards the rest
  struct queue *spare_queues; // idle ones, for calls without a queue
  size_t spare_queue_count;
  struct lane *spare_lanes; // of a root; see staging.c
  bool is_closed;
};

// Takes over `driver_device`, even on failure. The device is not yet published.
ol_result_t device_create(struct platform *platform, struct device *parent,
                          struct plugin_device *driver_device, struct device **out_device);

// Opens the device and its ancestors, if they are not open.
ol_result_t device_open(struct device *device);

static inline bool device_is_host(const struct device *device) {
  return platform_is_host(device->platform);
}
