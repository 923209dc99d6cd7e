// Reading a copy's source before the call returns, so that the application can reuse it.
//
// On an idle queue the calling thread does the copy itself. Behind earlier work it *captures* the
// source in a buffer, for the queue to copy from later. It does that a piece at a time, and drops
// the buffer if the queue falls idle meanwhile, so a large source behind a short kernel is still
// read only once.
#pragma once

#include "core/queue/queue.h"

// Before a queue gets `size` more captured bytes. Past the cap this waits for the queue's work if
// that is only copies and fills, and otherwise fails if memory is about to run out.
ol_result_t capture_make_room(struct queue *queue, size_t size);

// Enqueues and runs `copy` if the queue is or becomes idle, and gives NULL. Otherwise gives its
// source, with no gaps between the rows, in memory from malloc.
ol_result_t capture_unless_idle(struct queue *queue, const struct work *copy, char **out_buffer);
