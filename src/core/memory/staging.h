// Copies between a GPU and memory that it cannot reach, through pinned chunks. A large copy runs on
// several channels, each a thread with its own stream, because one thread's memcpy is slower than
// PCIe.
#pragma once

#include "core/queue/queue.h"

// Each carries out a WORK_TRANSFER. Its `target` and `source` are the GPUs; for the first, one of
// them is NULL, for the host.
ol_result_t staging_run(const struct work *work, struct plugin_stream *stream);
ol_result_t staging_run_via_host(const struct work *work, struct plugin_stream *stream);
bool staging_takes_one_channel(size_t size);
