// Host memory that the application has registered with a platform.
#pragma once

#include "core/platform.h"

// The address by which the platform's devices reach this range, or NULL if not all of it is pinned.
char *pinned_alias(struct platform *platform, const void *address, size_t size);
// Whether some of the range is pinned for a GPU, whose commands may then write it. This asks the
// drivers too, for what the application has pinned itself.
bool pinned_for_a_gpu(struct range range);
// The host's address for one that olMemRegister gave out; any other is returned as it is.
char *pinned_original(const void *address);

// For shutdown: unpins what the application never unregistered.
void pinning_stop(void);
