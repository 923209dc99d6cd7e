// Contexts: sets of devices of one platform, each with a default pool for every root device.
#pragma once

#include "core/device/device.h"

struct context {
  struct object object;
  struct platform *platform;
  size_t device_count;
  struct device **devices; // each with a reference
  ol_device_handle_t *device_handles;

  pthread_mutex_t lock; // guards the rest; the atomics are also read without it
  _Atomic(struct usm_pool *) *default_pools; // by root device; made at first use
  bool is_closed;
};

// The context is not yet published.
ol_result_t context_create(struct device *const *devices, size_t count,
                           struct context **out_context);

// Gives `given` if the device is in it, or the platform's default context if `given` is NULL.
ol_result_t context_for_device(struct context *given, struct device *device,
                               struct context **out_context);
