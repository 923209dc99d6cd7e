// Keeping blocks, pins and programs alive for the unfinished commands that may use them.
//
// The application *retires* such a resource, by freeing, unregistering or destroying it, and it is
// *released* once no command holds it. A copy or a fill holds just the resources that it names.
// Kernels and host functions are opaque, so each holds every block that existed when it was
// enqueued, and none that is younger.
//
// A logical clock gives each block a birth and each opaque command a stamp. The holds of opaque
// commands form one list, oldest first. A retired block is parked on the latest of them, if that is
// younger than the block. When a hold's commands are done, its blocks move on to the hold before
// it, or are released if they are younger than that one too. So a free costs the same however many
// queues are busy.
//
// Nothing asks a driver about each hold. A queue drops its finished holds when it gets more work,
// and `reclaim_collect` polls the queues and puts a marker on those that are still busy.
#pragma once

#include "core/device/platform.h"

struct resource;

struct resource_class {
  // Called with no lock held, on any thread.
  void (*release)(struct resource *resource);
  size_t bytes; // that this gives back to a pool
};

// Lives inside its owner.
struct resource {
  const struct resource_class *class;
  union {
    // Once it is retired: the heap that it is parked in. `left` also links lists.
    struct {
      struct resource *left, *right;
    };
    _Atomic uintptr_t spare_words[2]; // until then its owner's, since a program may have millions
  };
  uint64_t birth;
  atomic_uint references; // the owner's, and one for each command or call that names it
  atomic_bool is_retired; // and is still held
  atomic_bool spare_flag; // its owner's
};

void resource_init(struct resource *resource, const struct resource_class *class);
// Fails if it has been released.
bool resource_try_retain(struct resource *resource);
// The caller holds no lock, here and below.
void resource_release(struct resource *resource);

// Retires a block. Unless `is_urgent`, no driver is asked until FREE_BATCH_BYTES are waiting.
void reclaim_block(struct resource *block, bool is_urgent);
// Retires a program, which all earlier work may use.
void reclaim_program(struct resource *program);
// Retires a registration, which the platform's kernels may use if they are younger than it.
// `end` is for `writes_note_pin_user`.
void reclaim_registration(struct resource *registration, const struct platform *platform,
                          uint64_t end);

// If any resource was retired since the last call, releases those that are no longer held and
// returns true. The rest are released in the background as their commands finish.
bool reclaim_collect(void);
// The same, but also asks again about those that were left to the background.
void reclaim_collect_all(void);
// For a lack of memory: also waits for commands that hold retired blocks and need no user code to
// finish.
void reclaim_wait(void);
// Adds to an out-of-memory error how much is held, and by which queue.
ol_result_t reclaim_explain(ol_result_t error);
// For shutdown. The first is called when every queue is idle.
void reclaim_finish(void);
bool reclaim_is_finished(void);
