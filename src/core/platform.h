// Platforms: one for each plugin, whether or not its driver works.
#pragma once

#include "core/object.h"
#include "plugin.h"
#include "support/range_map.h"

// What is true of a backend whether or not its plugin was built.
struct backend {
  const char *names[2];      // in the selector: its own, and perhaps an alias
  const char *binary_target; // its OL_DEVICE_BINARY_TARGET_*
  const char *build_needs;   // without which its plugin is left out
};
extern const struct backend backends[OL_PLATFORM_BACKEND_LAST];

// All but `pins` is constant once discovered.
struct platform {
  struct object object;
  const struct plugin *plugin;
  ol_result_t failure; // why it has no devices
  struct device **devices;
  size_t device_count;
  struct context *default_context; // NULL if it has no devices
  struct range_map pins;           // see pinning.c
};

// Opens the drivers the first time. The list ends with the host's platform and then NULL.
ol_result_t platforms_discover(struct platform *const **out_platforms);
// The same list, for callers that know that it is there; else it is empty.
struct platform *const *platforms_known(void);
struct device *host_device(void);

static inline bool platform_is_host(const struct platform *platform) {
  return platform->plugin->backend == OL_PLATFORM_BACKEND_HOST;
}

// Shutdown: the first ends the permanent handles, and the second destroys what they named.
void platforms_close(void);
void platforms_stop(void);
