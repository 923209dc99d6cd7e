// OFFRAMP_PROFILE: a Chrome trace of every call and every command.
#pragma once

#include "base/list.h"
#include "core/object/current_call.h"

struct marker;
struct queue;
struct work;

// A queue's row in the trace. Guarded by the timeline's lock.
struct track {
  struct list spans; // commands that are not yet written, in order
  uint64_t number;   // 0 until it has been named
  uint64_t end;      // of the last command written
};

// Opens the file if the variable is set and this process has not done so yet.
void timeline_start(void);
bool timeline_is_on(void);
void timeline_flush(void);

void timeline_add_call(const struct call *call, ol_result_t result);
// The command is written when its timed marker is done. Caller holds the queue's lock.
void timeline_add_command(const struct work *work, struct marker *marker);
// Writes the queue's finished commands now, for a program that exits right after a wait.
void timeline_collect(struct queue *queue);
