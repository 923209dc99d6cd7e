// Keeping host code out of the host device's DEVICE memory.
//
// Its pages carry one of the CPU's protection keys. A thread opens or closes a key for itself, with
// one instruction, and a new thread starts as its maker is. The application's threads have the key
// closed but while they are in a call. The runtime's are made in calls, and so have it open but
// while they run a host function or a callback. On a CPU without keys all of this does nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct slab;

void protection_start(void);
// The hook of object/checker.h.
void protection_slab_changes(const struct slab *slab, bool is_new);

// Opens or closes the key for this thread, and returns whether it was open.
bool protection_set(bool is_open);
// For a signal handler: opens it for the code that was interrupted. With `is_brief`, that lasts
// until the thread's next call.
bool protection_is_the_cause(const void *signal_info);
void protection_excuse(void *signal_context, bool is_brief);
