// Naming the kernel that a GPU faulted in, which its driver does not do.
//
// After each launch the stream writes the launch's position to a word of pinned memory. A fault
// stops the stream, so the first launch beyond that word is the one that never finished.
#pragma once

#include "core/queue/queue.h"

// Before a launch is enqueued on a GPU, with no lock held.
void progress_prepare(struct queue *queue);
// The hook of object/checker.h. The launch's `kernel_name` is a lasting one.
unsigned progress_follow_launch(struct queue *queue, struct plugin_stream *stream,
                                const struct work *launch);
struct progress_log;
// Its queue is gone. Caller holds check_lock.
void progress_end(struct progress_log *log);

// If a GPU has been lost, reports that, and gives `error` with the kernel's name. `error` may be
// OL_SUCCESS, where no call has shown the fault.
ol_result_t progress_explain(ol_result_t error);
void progress_stop(void);
