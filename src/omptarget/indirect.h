// `indirect` functions and vtables: from the host's address of one to the device's.
//
// A GPU's device runtime gets a table of them. Code for the CPU looks no call up, so there the
// pointers in mapped data are translated as they are copied.
#pragma once

#include "omptarget/device.h"

// By host address.
void indirect_sort(struct indirect_call *calls, size_t count);

// For the CPU. `owner` is the module that they lie in. Caller holds libraries_lock.
void indirect_add(struct device *device, const void *owner, const struct indirect_call *calls,
                  size_t count);
void indirect_remove(struct device *device, const void *owner);

// Translates the pointers in bytes that were just copied to the CPU device, or from it.
void indirect_translate(struct device *device, char *bytes, size_t size, bool is_on_device,
                        const struct location *location, const char *name);
