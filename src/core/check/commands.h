// Checking commands as they are enqueued. These are hooks of object/checker.h.
#pragma once

#include "core/queue/queue.h"

ol_result_t commands_admit_transfer(struct queue *queue, const struct transfer *transfer);
void commands_note_transfer(struct queue *queue, const struct transfer *transfer);
ol_result_t commands_refuse_replay(const void *freed, ol_result_t error);
ol_result_t commands_enqueue(struct queue *queue, struct work *work,
                             ol_result_t (*enqueue)(struct queue *, struct work *));
ol_result_t commands_free(void *address);
void commands_note_done(struct queue *queue, uint64_t position);
void commands_forget_queue(struct queue *queue);

// The application has a native stream or event, with which it can order work unseen.
void commands_allow_any_order(void);
void commands_stop(void);
