// Fills, and hints about managed memory.
#pragma once

#include "core/queue/queue.h"

// Passes a prefetch or advice to `device`, on `queue` or else at once.
ol_result_t hint_memory(struct queue *queue, struct device *device, enum command_kind kind,
                        const void *address, size_t size, uint32_t flags);
