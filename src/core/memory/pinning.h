// Host memory that the application has registered with a platform.
//
// A *registration* is the application's view of a range, and a *pin* is the driver's. A
// registration ends at olMemUnregister, but its pin stays for the earlier commands that may use it.
// By then the application may have freed the range and mapped other pages there, while the driver
// still has the old ones. So such a pin is *stale*: no later copy goes through it, and no driver
// allocates there.
//
// Registering a range that has a stale pin never waits. Where the driver can pin it again at the
// same alias, the pin is *renewed* as soon as the streams are dry, and kernels wait for that. Other
// drivers follow a range's pages, so the old pin serves. Either way copies are staged meanwhile.
#pragma once

#include "base/range_map.h"
#include "core/device/platform.h"

struct resource;

// The address by which the platform's devices reach this range, or NULL if no one registration has
// all of it, or a pin is being renewed. With an address comes the registration, with a reference.
char *pinned_alias(struct platform *platform, struct range range,
                   struct resource **out_registration);
// Whether some of it is registered with a GPU, or the application has had a driver pin it.
bool pinned_for_a_gpu(struct range range);
// Whether some of it had a registration that commands still hold, and that ended no earlier than
// the end with this number.
bool pinned_until(struct range range, uint64_t end);
// Whether the platform's driver has any of the range as pinned, by a pin that may be stale.
bool pinned_in_part(struct platform *platform, struct range range);
// The host's address for one that olMemRegister gave out; any other is returned as it is.
char *pinned_original(const void *address);

// For shutdown: unpins what the application never unregistered.
void pinning_stop(void);
