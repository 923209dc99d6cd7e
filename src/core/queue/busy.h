// The list of queues that may have unfinished work.
//
// A queue lists itself when it gets work, and is taken off only by a walk that finds it idle. So a
// loop of launches and syncs never takes the list's lock.
#pragma once

#include "base/list.h"

struct queue;

// A queue's place on the list. It changes under the list's lock.
struct busy_entry {
  struct list link;
  bool is_listed;    // and under the queue's too
  unsigned visitors; // walks that will go on from here
};

// After a queue has become busy. The caller holds the queue's lock.
void busy_note(struct queue *queue);
// As a queue is destroyed.
void busy_forget(struct queue *queue);

// Calls `visit`, with no lock held, for each queue that was busy at the start and still is. Stops
// and returns true once `visit` does. This needs no memory.
bool busy_visit(bool (*visit)(struct queue *queue, void *argument), void *argument);

// For shutdown. The first waits for each busy queue.
void busy_finish(void);
bool busy_has_commands(void);
