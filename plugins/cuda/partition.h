// Sub-devices, which are green contexts. A GPU is split once into the smallest sets of SMs that the
// driver allows, and every sub-device, however deep, is a run of those.
#pragma once

#include "device.h"

// How many parts a device can have at most, or 0 if the driver has no green contexts.
ol_result_t cuda_count_granules(const struct plugin_device *device, unsigned *out_count);
ol_result_t cuda_partition(struct plugin_device *device,
                           const ol_device_partition_property_t *properties, size_t property_count,
                           struct plugin_device ***out_parts, size_t *out_part_count);
ol_result_t cuda_open_part(struct plugin_device *part);
