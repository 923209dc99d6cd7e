#include "core/platform.h"

#include "core/context.h"
#include "core/device.h"
#include "core/info.h"

#include <stdlib.h>

enum { MAX_PLATFORMS = OL_PLATFORM_BACKEND_LAST };

const struct backend backends[OL_PLATFORM_BACKEND_LAST] = {
    [OL_PLATFORM_BACKEND_CUDA] = {{"cuda"},
                                  OL_DEVICE_BINARY_TARGET_NVPTX64,
                                  "the CUDA toolkit's cuda.h"},
    [OL_PLATFORM_BACKEND_AMDGPU] = {{"amdgpu", "hip"},
                                    OL_DEVICE_BINARY_TARGET_AMDGCN,
                                    "the HSA runtime's hsa.h"},
    // Offramp has neither, but a selector that was written for other runtimes too may name them.
    [OL_PLATFORM_BACKEND_LEVEL_ZERO] = {{"level_zero", "opencl"}, NULL, NULL},
    [OL_PLATFORM_BACKEND_HOST] = {{"host", "native_cpu"}, OL_DEVICE_BINARY_TARGET_NATIVE_CPU, NULL},
};

static pthread_mutex_t discovery_lock;                // held to add platforms
static struct platform *platforms[MAX_PLATFORMS + 1]; // written only while not discovered
static size_t platform_count;
static atomic_bool is_discovered;

static void close_devices(struct platform *platform) {
  if (platform->default_context)
    object_close(platform->default_context);
  for (size_t i = 0; i < platform->device_count; i++)
    object_close(platform->devices[i]);
}

static void drop_devices(struct platform *platform) {
  if (platform->default_context)
    object_dispose(platform->default_context);
  platform->default_context = NULL;
  while (platform->device_count)
    object_dispose(platform->devices[--platform->device_count]);
  free((void *)platform->devices);
  platform->devices = NULL;
  if (!platform->failure && platform->plugin->stop)
    platform->plugin->stop();
}

static void platform_destroy(void *object) {
  drop_devices(object);
  free(object);
}

static ol_result_t add_devices(struct platform *platform, size_t count) {
  platform->devices = (struct device **)calloc(count, sizeof(struct device *));
  if (!platform->devices)
    return out_of_memory();
  for (size_t i = 0; i < count; i++) {
    struct plugin_device *driver_device;
    TRY(platform->plugin->create_device(i, &driver_device));
    TRY(device_create(platform, NULL, driver_device, &platform->devices[i]));
    platform->devices[i]->index = i;
    object_publish_permanent(platform->devices[i]);
    platform->device_count++;
  }
  TRY(context_create(platform->devices, count, &platform->default_context));
  object_publish_permanent(platform->default_context);
  return OL_SUCCESS;
}

static ol_result_t add_platform(const struct plugin *plugin) {
  static const struct object_class class = {OBJECT_PLATFORM, .destroy = platform_destroy};
  struct platform *platform;
  TRY(object_create(&class, sizeof *platform, &platform));
  platform->plugin = plugin;

  size_t count = 0;
  platform->failure = plugin->start(&count);
  if (!platform->failure) {
    ol_result_t result =
        count ? add_devices(platform, count)
              : fail(OL_ERRC_NOT_FOUND, "the driver reports no device; check that one is "
                                        "installed and visible to this process");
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
  platforms[platform_count++] = platform;
  return OL_SUCCESS;
}

ol_result_t platforms_discover(struct platform *const **out_platforms) {
  ol_result_t result = OL_SUCCESS;
  if (!is_discovered) {
    pthread_mutex_lock(&discovery_lock);
    while (!result && plugins[platform_count])
      result = add_platform(plugins[platform_count]);
    is_discovered = !result;
    pthread_mutex_unlock(&discovery_lock);
  }
  *out_platforms = platforms;
  return result;
}

struct platform *const *platforms_known(void) {
  return is_discovered ? platforms : &platforms[MAX_PLATFORMS];
}

struct device *host_device(void) { return platforms[platform_count - 1]->devices[0]; }

void platforms_close(void) {
  for (size_t i = 0; i < platform_count; i++)
    close_devices(platforms[i]);
}

void platforms_stop(void) {
  is_discovered = false;
  while (platform_count) {
    object_dispose(platforms[--platform_count]);
    platforms[platform_count] = NULL;
  }
}

ol_result_t api_iterate_platforms(ol_platform_iterate_cb_t callback, void *user_data) {
  struct platform *const *platform;
  TRY(platforms_discover(&platform));
  for (; *platform; platform++) {
    if (!(*platform)->failure && !callback((*platform)->object.handle, user_data))
      break;
  }
  return OL_SUCCESS;
}

ol_result_t api_get_platform_for_backend(ol_platform_backend_t backend,
                                         ol_platform_handle_t *out_platform) {
  struct platform *const *platform;
  TRY(platforms_discover(&platform));
  while (*platform && (*platform)->plugin->backend != backend)
    platform++;
  if (*platform) {
    TRY((*platform)->failure);
    *out_platform = (*platform)->object.handle;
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
    return answer_number(answer, platform->plugin->backend);
  default:
    return answer_handle(answer, platform->default_context);
  }
}

DEFINE_INFO_QUERY(platform_info, struct platform *, ol_platform_info_t, query)
