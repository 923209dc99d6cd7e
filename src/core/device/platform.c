#include "core/device/platform.h"

#include "core/device/context.h"
#include "core/device/device.h"
#include "core/object/info.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = OL_PLATFORM_BACKEND_LAST };

const struct backend backends[OL_PLATFORM_BACKEND_LAST] = {
    [OL_PLATFORM_BACKEND_CUDA] = {{"cuda"},
                                  OL_DEVICE_BINARY_TARGET_NVPTX64,
                                  "the CUDA toolkit's cuda.h",
                                  "libcuda.so"},
    [OL_PLATFORM_BACKEND_AMDGPU] = {{"amdgpu", "hip"},
                                    OL_DEVICE_BINARY_TARGET_AMDGCN,
                                    "the HSA runtime's hsa.h",
                                    "libhsa-runtime64.so"},
    // Offramp has neither, but a selector that was written for other runtimes too may name them.
    [OL_PLATFORM_BACKEND_LEVEL_ZERO] = {{"level_zero", "opencl"}, NULL, NULL, NULL},
    [OL_PLATFORM_BACKEND_HOST] = {{"host", "native_cpu"},
                                  OL_DEVICE_BINARY_TARGET_NATIVE_CPU,
                                  NULL,
                                  NULL},
};

static pthread_mutex_t discovery_lock;                      // held to add a platform
static _Atomic(struct platform *) platforms[MAX_PLATFORMS]; // by backend
// Lists are read without a lock, so each new platform starts a new one: lists[n] has n platforms.
static struct platform *lists[MAX_PLATFORMS + 1][MAX_PLATFORMS + 1];
static atomic_size_t platform_count;
// The dynamic loader's count of loads when the process was last searched for drivers.
static atomic_ullong loads_searched;

static atomic_uint included; // see platforms_include
static struct platform left_out = {
    .failure = &(const ol_error_struct_t){OL_ERRC_UNSUPPORTED,
                                          "no call of olInitWithArgs has asked for this backend"}};

static void close_devices(struct platform *platform) {
  if (platform->guise)
    close_devices(platform->guise);
  if (platform->default_context)
    object_close(platform->default_context);
  for (size_t i = 0; i < platform->device_count; i++)
    object_close(platform->devices[i]);
}

static void drop_devices(struct platform *platform) {
  if (platform->guise)
    object_dispose(platform->guise);
  platform->guise = NULL;
  if (platform->default_context)
    object_dispose(platform->default_context);
  platform->default_context = NULL;
  while (platform->device_count)
    object_dispose(platform->devices[--platform->device_count]);
  free((void *)platform->devices);
  platform->devices = NULL;
  if (!platform->failure && platform->plugin->stop &&
      platform->backend == platform->plugin->backend)
    platform->plugin->stop();
}

static void platform_destroy(void *object) {
  drop_devices(object);
  free(object);
}

static ol_result_t create(const struct plugin *plugin, ol_platform_backend_t backend,
                          struct platform **out_platform) {
  static const struct object_class class = {OBJECT_PLATFORM, .destroy = platform_destroy};
  TRY(object_create(&class, sizeof **out_platform, out_platform));
  (*out_platform)->plugin = plugin;
  (*out_platform)->backend = backend;
  return OL_SUCCESS;
}

// `whole` is NULL for root devices.
static ol_result_t add_devices(struct platform *platform, struct device *whole, size_t count) {
  platform->devices = (struct device **)calloc(count, sizeof(struct device *));
  if (!platform->devices)
    return out_of_memory();
  for (size_t i = 0; i < count; i++) {
    struct plugin_device *driver_device;
    TRY(platform->plugin->create_device(i, &driver_device));
    TRY(device_create(whole ? whole->platform : platform, whole, driver_device,
                      &platform->devices[i]));
    platform->devices[i]->guise = whole ? platform : NULL;
    platform->devices[i]->is_listed = whole;
    platform->devices[i]->index = i;
    object_publish_permanent(platform->devices[i]);
    platform->device_count++;
  }
  if (whole)
    return OL_SUCCESS;
  TRY(context_create(platform->devices, count, &platform->default_context));
  object_publish_permanent(platform->default_context);
  return OL_SUCCESS;
}

// Some clients take the host's device only as a tag for copies, and list no device of its backend.
// For them the host has a guise: a platform that claims another backend, and whose one device is a
// part of the host's that has all of it.
static ol_result_t add_guise(struct platform *host) {
  const char *name = getenv("OFFRAMP_CPU_BACKEND");
  if (!name || !*name)
    return OL_SUCCESS;
  ol_platform_backend_t backend = OL_PLATFORM_BACKEND_CUDA;
  while (backend < OL_PLATFORM_BACKEND_HOST && strcmp(name, backends[backend].names[0]) != 0)
    backend++;
  if (backend == OL_PLATFORM_BACKEND_HOST)
    return fail(OL_ERRC_INVALID_VALUE,
                "OFFRAMP_CPU_BACKEND is '%.100s'; it must be level_zero, cuda or amdgpu", name);
  TRY(create(host->plugin, backend, &host->guise));
  object_publish_permanent(host->guise);
  return add_devices(host->guise, host->devices[0], 1);
}

// Caller holds discovery_lock, here and in the next.
static void list_platform(struct platform *platform) {
  struct platform **end = lists[platform_count + 1];
  for (const struct plugin *const *plugin = plugins; *plugin; plugin++) {
    struct platform *listed =
        *plugin == platform->plugin ? platform : platforms[(*plugin)->backend];
    if (listed)
      *end++ = listed;
  }
  // Listed first, so that whoever has one of its devices finds it there.
  platform_count++;
  platforms[platform->plugin->backend] = platform;
}

static ol_result_t add_platform(const struct plugin *plugin) {
  struct platform *platform;
  TRY(create(plugin, plugin->backend, &platform));

  size_t count = 0;
  platform->failure = plugin->start(&count);
  if (!platform->failure) {
    ol_result_t result =
        count ? add_devices(platform, NULL, count)
              : fail(OL_ERRC_NOT_FOUND, "the driver reports no device; check that one is "
                                        "installed and visible to this process");
    if (!result && platform_is_host(platform))
      result = add_guise(platform);
    if (result)
      drop_devices(platform);
    platform->failure = result;
  }
  // A GPU's driver may be missing, but everything relies on the host.
  ol_result_t result = platform_is_host(platform) ? platform->failure : OL_SUCCESS;
  if (result) {
    object_release(platform);
    return result;
  }
  object_publish_permanent(platform);
  list_platform(platform);
  return OL_SUCCESS;
}

void platforms_include(unsigned backend_set) {
  if (backend_set & ~atomic_fetch_or(&included, backend_set))
    loads_searched = 0;
}

ol_result_t platform_open(const struct plugin *plugin, struct platform **out_platform) {
  ol_result_t result = OL_SUCCESS;
  if (!platforms[plugin->backend]) {
    if (plugin != &host_plugin)
      TRY(platform_open(&host_plugin, out_platform));
    if (plugin != &host_plugin && !(included >> plugin->backend & 1)) {
      *out_platform = &left_out;
      return OL_SUCCESS;
    }
    pthread_mutex_lock(&discovery_lock);
    if (!platforms[plugin->backend])
      result = add_platform(plugin);
    pthread_mutex_unlock(&discovery_lock);
  }
  *out_platform = platforms[plugin->backend];
  return result;
}

struct driver_search {
  unsigned long long loads;
  bool is_loaded[MAX_PLATFORMS];
};

static int note_driver(struct dl_phdr_info *library, size_t size, void *argument) {
  (void)size;
  struct driver_search *search = argument;
  search->loads = library->dlpi_adds;
  if (search->loads == loads_searched)
    return 1;
  const char *name = basename(library->dlpi_name);
  for (size_t i = 0; i < MAX_PLATFORMS; i++) {
    const char *driver = backends[i].driver;
    search->is_loaded[i] |= driver && strncmp(name, driver, strlen(driver)) == 0;
  }
  return 0;
}

ol_result_t platforms_discover(struct platform *const **out_platforms) {
  if (plugins[platform_count]) { // some are not open
    struct driver_search search = {.is_loaded[OL_PLATFORM_BACKEND_HOST] = true};
    dl_iterate_phdr(note_driver, &search);
    for (const struct plugin *const *plugin = plugins; *plugin; plugin++) {
      if (search.is_loaded[(*plugin)->backend])
        TRY(platform_open(*plugin, &(struct platform *){NULL}));
    }
    if (loads_searched != search.loads)
      loads_searched = search.loads;
  }
  *out_platforms = platforms_known();
  return OL_SUCCESS;
}

struct platform *const *platforms_known(void) { return lists[platform_count]; }

struct device *host_device(void) { return lists[1][0]->devices[0]; }

void platforms_close(void) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++)
    close_devices(*platform);
}

void platforms_stop(void) {
  struct platform *const *list = platforms_known();
  for (size_t count = atomic_exchange(&platform_count, 0); count--;) {
    platforms[list[count]->plugin->backend] = NULL;
    object_dispose(list[count]);
  }
  loads_searched = 0;
  included = 0;
}

// Visits the platforms that have devices, until `visit` returns false. The host's is the last.
static ol_result_t visit_platforms(bool (*visit)(struct platform *, void *), void *argument) {
  for (const struct plugin *const *plugin = plugins; *plugin; plugin++) {
    struct platform *platform;
    TRY(platform_open(*plugin, &platform));
    if ((platform->guise && !visit(platform->guise, argument)) ||
        (!platform->failure && !visit(platform, argument)))
      break;
  }
  return OL_SUCCESS;
}

struct iteration {
  ol_platform_iterate_cb_t on_platform;
  ol_device_iterate_cb_t on_device;
  void *user_data;
};

static bool show_platform(struct platform *platform, void *argument) {
  const struct iteration *iteration = argument;
  return iteration->on_platform(platform->object.handle, iteration->user_data);
}

static bool show_devices(struct platform *platform, void *argument) {
  const struct iteration *iteration = argument;
  for (size_t i = 0; i < platform->device_count; i++) {
    if (!iteration->on_device(platform->devices[i]->object.handle, iteration->user_data))
      return false;
  }
  return true;
}

ol_result_t api_iterate_platforms(ol_platform_iterate_cb_t callback, void *user_data) {
  return visit_platforms(show_platform, &(struct iteration){callback, NULL, user_data});
}

ol_result_t api_get_platform_for_backend(ol_platform_backend_t backend,
                                         ol_platform_handle_t *out_platform) {
  const struct plugin *const *plugin = plugins;
  while (*plugin && (*plugin)->backend != backend)
    plugin++;
  if (*plugin) {
    struct platform *platform;
    TRY(platform_open(*plugin, &platform));
    TRY(platform->failure);
    *out_platform = platform->object.handle;
    return OL_SUCCESS;
  }
  if (!backends[backend].build_needs)
    return fail(OL_ERRC_UNSUPPORTED, "Offramp has no such backend");
  return fail(OL_ERRC_UNSUPPORTED,
              "this backend was left out of the build; install %s and build Offramp again",
              backends[backend].build_needs);
}

static ol_result_t query(struct platform *platform, ol_platform_info_t name,
                         struct answer *answer) {
  switch (name) {
  case OL_PLATFORM_INFO_NAME:
    return answer_text(answer, "%s", platform->plugin->name);
  case OL_PLATFORM_INFO_VENDOR_NAME:
    return answer_text(answer, "%s", platform->plugin->vendor);
  case OL_PLATFORM_INFO_VERSION:
    return answer_text(answer, "v%s", OFFRAMP_VERSION);
  case OL_PLATFORM_INFO_BACKEND:
    return answer_number(answer, platform->backend);
  default:
    return answer_handle(answer, platform->devices[0]->platform->default_context);
  }
}

DEFINE_INFO_QUERY(platform_info, struct platform *, ol_platform_info_t, query)

ol_result_t api_iterate_devices(ol_device_iterate_cb_t callback, void *user_data) {
  return visit_platforms(show_devices, &(struct iteration){NULL, callback, user_data});
}
