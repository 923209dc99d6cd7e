// OFFLOAD_TRACE: every call on stderr, in liboffload's format.
#pragma once

#include "base/api_types.h"

#include <offload/OffloadAPI.h>

void trace_begin(const struct api_function *function);
// `arguments` points to each argument.
void trace_end(const struct api_function *function, const void *const *arguments,
               ol_result_t result);
