// Checks of flags and descriptors that several calls share. They run even without validation.
#pragma once

#include "base/api_types.h"
#include "plugin.h"

// Checks that every flag is known. The error calls them `name`.
ol_result_t check_flags(const struct api_type *type, uint32_t flags, const char *name);
// Checks that a descriptor is at least as long as `size`. A longer one is from a later header, and
// is accepted if all that we do not know is zero.
ol_result_t check_descriptor(const void *descriptor, size_t size);
// Checks that advice is known and does not contradict itself.
ol_result_t check_advice(ol_usm_advice_flags_t advice);
