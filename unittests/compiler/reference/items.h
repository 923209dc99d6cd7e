// Runs a kernel that a plain C compiler built against the gpuintrin.h of this folder.
#pragma once

#include <offload/OffloadAPI.h>

enum item_order { ITEMS_FORWARDS, ITEMS_BACKWARDS };

// Calls `item(data)` for each item of the launch, each on a stack of its own. Groups run one after
// another, and their items take turns from one barrier or lane function to the next.
void run_items(void (*item)(void *data), void *data, const ol_kernel_launch_size_args_t *shape,
               uint32_t lanes, enum item_order order);
