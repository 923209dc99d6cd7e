// The host's constants. clang maps a `const` array `tofrom` like any other, and a copy back into it
// would crash.
#pragma once

#include "omptarget/device.h"

// Whether the address lies in a part of an executable or library that cannot be written. Caller
// holds the device's lock.
bool is_read_only(struct device *device, uintptr_t address);
