// Copies between a GPU and memory that it cannot reach, through pinned chunks. A large copy runs on
// several lanes, each a thread with its own stream, because one thread's memcpy is slower than
// PCIe.
#pragma once

#include "core/queue.h"

// Completes a WORK_TRANSFER that will run on a queue of `device`. Its `target` and `source` are the
// GPUs, one of which may be NULL for the host.
void staging_plan(struct work *work, const struct device *device);

void staging_drop_lanes(struct device *device);
