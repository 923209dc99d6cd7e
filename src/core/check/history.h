// What is known of the order of the queues' commands, and of the memory that they use.
//
// A command is *finished* once the core has learnt so, which it does at the latest when the
// application does. Until then it *precedes* the later commands of its own queue, and of queues
// that have waited for it.
//
// The application can also order work in ways that the runtime does not see. A *gate* is a command
// that may wait for the application: a host function, a foreign event, or a kernel that can read a
// flag in the host's memory. A *signal* is one that may set such a flag. Nothing is known of the
// commands behind an unfinished gate, nor of those ahead of a signal. Wherever this file forgets or
// guesses, it errs towards order, and so towards no report.
#pragma once

#include "base/list.h"
#include "core/queue/queue.h"

#include <pthread.h>

// Guards every history, use and checked block. Only the locks of report.c, names.c and probe.c are
// taken under it, that of the map of pins, and that of dl_iterate_phdr.
extern pthread_mutex_t check_lock;

enum {
  MAX_WAITS = 32, // other queues that one is known to follow
  FLAG_BYTES = 8, // the largest copy or fill that counts as setting a flag
  MAX_USES = 8,   // unfinished commands that are remembered for an allocation
};

// The positions of the last gate that is a kernel, and of the last other one.
struct gates {
  uint64_t kernel, other;
};

// Of one queue, which it may outlive.
struct history {
  unsigned references;
  uint64_t finished, last_signal; // positions
  struct gates gates;
  struct wait {
    struct history *other; // with a reference
    uint64_t through;      // the other's position
    uint64_t since;        // this queue's
  } waits[MAX_WAITS];
  size_t wait_count;
  // For pauses.h. A flag is any command that may tell the host how far the queue is. A handshake is
  // such a kernel that was given the host's memory. A waiter is any such kernel, or a wait for
  // another queue: it may yet need the host to set a flag in the device's memory.
  uint64_t last_flag, last_handshake, last_waiter;
  unsigned syncs;          // threads that are in one
  struct list pauses;      // oldest first
  ol_result_t early_touch; // a report that no wait has returned yet
  enum { CALLER_UNKNOWN, CALLER_OPENMP, CALLER_OTHER } caller;
  struct list launched_on;  // see blocks.h
  struct progress_log *log; // see progress.h; or NULL
};

// One side of a copy or a fill, or one pointer argument of a launch.
struct use {
  struct history *history; // NULL for a call with no queue
  uint64_t position;
  struct gates gates; // ahead of it
  const char *kernel; // a lasting name, if it is a launch
  bool writes, is_signal;
  // Its rows. A launch has one, from its pointer to the end of the allocation.
  uintptr_t address;
  size_t pitch, width, height;
};

struct use_list {
  struct use uses[MAX_USES]; // each has a reference to its history, or none
  bool has_finished_launch;
};

// From its first byte to its last.
static inline struct range use_span(const struct use *use) {
  return (struct range){use->address, use->address + (use->height - 1) * use->pitch + use->width};
}

// The caller of these holds check_lock.
// NULL if `queue` is, or if memory has run out.
struct history *history_of(struct queue *queue);
void history_note_done(struct history *history, uint64_t position);
// `other` is NULL for an event that no queue made.
void history_note_wait(struct history *history, uint64_t position, struct history *other,
                       uint64_t through);
// Its queue is gone, and all its work is over.
void history_end(struct history *history);

void uses_add(struct use_list *list, const struct use *use);
void uses_clear(struct use_list *list);
// Whether unfinished work of another queue than `own`'s may write that byte.
bool uses_may_write(struct use_list *list, const struct history *own, uintptr_t address);
// An earlier use that is known to race with this new one, or NULL.
const struct use *uses_find_race(struct use_list *list, const struct use *use);
