// Splitting a device into sub-devices.
#pragma once

#include "core/device/device.h"

// Gives the parts that the selector knows a device by, in an array that the caller frees: those of
// its next affinity domain, or none. They last until shutdown.
ol_result_t device_listed_parts(struct device *device, struct device ***out_parts,
                                size_t *out_count);
