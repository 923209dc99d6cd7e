// The host plugin as the core sees it.
#include "host.h"
#include "topology.h"

static ol_result_t start(size_t *out_device_count) {
  *out_device_count = 1;
  return OL_SUCCESS;
}

const struct plugin host_plugin = {
    .name = "Host",
    .vendor = "Offramp",
    .backend = OL_PLATFORM_BACKEND_HOST,
    .start = start,
    .create_device = host_create_device,
    .stop = topology_stop,
    .device = &host_device_ops,
    .memory = &host_memory_ops,
    .stream = &host_stream_ops,
    .program = &host_program_ops,
};
