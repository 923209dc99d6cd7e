// Tests of the runtime on made-up machines. Each test starts the runtime itself, and has two mock
// CUDA GPUs and one mock AMD GPU unless it says otherwise first.
#pragma once

#include "plugin.h" // first, as cmocka has a macro named `fail`

#include "conformance/harness.h"

#define ASK(type, of, name) INFO(type, olGetDeviceInfo, of, OL_DEVICE_INFO_##name)

// Without any, the mock CUDA driver fails to start.
extern size_t mock_cuda_count;
// How often each mock driver was opened.
extern unsigned mock_starts[OL_PLATFORM_BACKEND_LAST];
// The allocation that many from now fails, if this is not 0.
extern _Thread_local size_t failing_allocation;

// Starts the runtime and gives the host. `topology` is in hwloc's synthetic form, or NULL for this
// machine. A made-up one has no cgroups, but for those of the files below `root`, if that is given.
ol_device_handle_t start_on(const char *topology, const char *root);
