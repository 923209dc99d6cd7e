// Which unfinished commands hold a resource, and finding out when they are done.
//
// A copy or a fill holds just the resources that it names. Kernels and host functions are opaque,
// so each holds every block that existed when it was enqueued, and none that is younger.
//
// A logical clock gives each block a birth and each opaque command a stamp. The holds of opaque
// commands form one list, oldest first. A retired block is parked on the latest of them, if that is
// younger than the block. When a hold's commands are done, its blocks move on to the hold before
// it, or are reclaimed if they are younger than that one too. So a free costs the same however many
// queues are busy.
//
// Nothing asks a driver about each hold. A queue drops its finished holds when it gets more work,
// and `reclaim_collect` polls the queues and puts a marker on those that are still busy.
#pragma once

#include "core/device/platform.h"
#include "core/queue/resource.h"

// Gives it its birth, and its owner's reference.
void resource_init(struct resource *resource, const struct resource_class *class);

// A time that is later than every birth so far, and no later than any to come.
uint64_t reclaim_new_time(void);

// The caller of these holds no lock.
// Retires a block. Unless `is_urgent`, no driver is asked until FREE_BATCH_BYTES are waiting.
void reclaim_block(struct resource *block, bool is_urgent);
// Retires a program, which all earlier work may use.
void reclaim_program(struct resource *program);
// Retires a registration, which the platform's kernels may use if they are younger than it.
void reclaim_registration(struct resource *registration, const struct platform *platform);

// If a block has had to wait since the last call, reclaims the resources that are no longer held
// and returns true. The rest are reclaimed in the background as their commands finish.
bool reclaim_collect(void);
// Always collects, and also polls the queues that were left to the background.
void reclaim_collect_all(void);
// For a lack of memory: also waits for commands that hold retired blocks and need no user code to
// finish.
void reclaim_wait(void);
// Adds to an out-of-memory error how much is held, and by which queue.
ol_result_t reclaim_explain(ol_result_t error) __attribute__((returns_nonnull));
// For shutdown. Every queue is idle.
void reclaim_finish(void);
