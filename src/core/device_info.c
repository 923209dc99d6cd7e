// Device queries: what the core knows, and otherwise what the plugin does.
#include "core/device.h"
#include "core/info.h"

static ol_result_t query(struct device *device, ol_device_info_t name, struct answer *answer) {
  if (name == OL_DEVICE_INFO_PLATFORM)
    return answer_handle(answer, device->platform);
  return device->plugin->device->query(device->driver_device, name, answer);
}

DEFINE_INFO_QUERY(device_info, struct device *, ol_device_info_t, query)
