// Fills: the driver's memset where it applies, and otherwise a kernel of our own. The root's
// context is current for both functions.
#pragma once

#include "device.h"

// Does nothing if it is loaded already.
ol_result_t cuda_load_fill_kernel(struct plugin_device *root);
ol_result_t cuda_submit_fill(struct plugin_stream *stream, const struct command *command);
