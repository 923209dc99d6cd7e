// Devices, which are opened at their first use.
#pragma once

#include "base/list.h"
#include "base/spares.h"
#include "core/device/platform.h"

#include <pthread.h>

enum { KEPT_ANSWERS = 3 };

struct device {
  struct object object;
  struct platform *platform;
  const struct plugin *plugin;
  struct plugin_device *driver_device;
  struct device *parent; // with a reference; NULL for a root
  struct device *root;   // which holds the memory and the programs
  size_t index;          // within its platform, or within the split that made it

  struct platform *guise; // of the CPU's second listing; see platform.c

  // Of a sub-device; see partition.c.
  ol_device_partition_property_t *split; // what made it
  size_t split_length;
  size_t serial;  // among all the parts that its parent has had
  bool is_listed; // the selector made it, so it lasts as a root does

  pthread_mutex_t parts_lock; // guards these two, and each part's `sibling`
  struct list parts;          // without references
  size_t parts_made;
  struct list sibling;

  pthread_mutex_t open_lock; // held to change the next three
  atomic_bool is_open;
  enum batching batching;      // constant once open; see src/core/queue/batch.h
  struct device_limits limits; // constant once open

  // Answers that programs ask for before each launch, or 0 until then; see device_info.c.
  _Atomic uint32_t kept_answers[KEPT_ANSWERS];

  atomic_bool has_shown_failure; // of a root: the application has been given an error of its work

  struct spares spare_queues;   // idle ones, for calls without a queue
  struct spares spare_channels; // of a root; see staging.c
};

// Takes over `driver_device`, even on failure. The device is not yet published.
ol_result_t device_create(struct platform *platform, struct device *parent,
                          struct plugin_device *driver_device, struct device **out_device);

// Opens the device and its ancestors, if they are not open.
ol_result_t device_open(struct device *device);

// Answers as olGetDeviceInfo does.
ol_result_t device_query(struct device *device, ol_device_info_t name, struct answer *answer);
ol_result_t device_query_number(struct device *device, ol_device_info_t name, uint64_t *out_number);

// Whether the application's references decide how long its handle lasts.
static inline bool device_is_counted(const struct device *device) {
  return device->parent && !device->is_listed;
}

// For the application's own queries, which must not call work pending that a sync has seen end. The
// caller holds no lock. Returns whether to ask again.
static inline bool device_await_output(const struct device *device) {
  const struct plugin_stream_ops *ops = device->plugin->stream;
  return ops->await_output && ops->await_output(device->driver_device);
}

// The platform that the application sees it on.
static inline struct platform *device_shown_platform(const struct device *device) {
  return device->guise ? device->guise : device->platform;
}

static inline bool device_is_host(const struct device *device) {
  return platform_is_host(device->platform);
}
