// Platforms: one for each plugin, whether or not its driver works.
#pragma once

#include "base/range_map.h"
#include "core/object/object.h"
#include "plugin.h"

// What is true of a backend whether or not its plugin was built.
struct backend {
  const char *names[2];      // in the selector: its own, and perhaps an alias
  const char *binary_target; // its OL_DEVICE_BINARY_TARGET_*
  const char *build_needs;   // without which its plugin is left out
  const char *driver;        // how the name of its library starts
};
extern const struct backend backends[OL_PLATFORM_BACKEND_LAST];

// All but the last two is constant once discovered.
struct platform {
  struct object object;
  const struct plugin *plugin;
  ol_platform_backend_t backend; // the plugin's, unless this is a guise
  struct platform *guise;        // the host's, if it has one; see platform.c
  ol_result_t failure;           // why it has no devices
  struct device **devices;
  size_t device_count;
  struct context *default_context;      // NULL if it has no devices
  struct range_map pins, registrations; // see pinning.c
};

// Adds to the backends that are in use until shutdown, as a set of 1 << backend.
void platforms_include(unsigned backend_set);
// Opens the plugin's driver the first time, after the host's platform. A driver that is missing or
// broken, or a backend that is not in use, is no error here: it gives a platform with a `failure`.
ol_result_t platform_open(const struct plugin *plugin, struct platform **out_platform);
// The platforms that are open, in the order of `plugins`, and then NULL.
struct platform *const *platforms_known(void);
// The same list, after opening the host's platform and those whose drivers the application has
// loaded itself. No other can own an address. Call it with no lock held.
ol_result_t platforms_discover(struct platform *const **out_platforms);
// Any platform is open.
struct device *host_device(void);

static inline bool platform_is_host(const struct platform *platform) {
  return platform->plugin->backend == OL_PLATFORM_BACKEND_HOST;
}

// Shutdown: the first ends the permanent handles, and the second destroys what they named.
void platforms_close(void);
void platforms_stop(void);
