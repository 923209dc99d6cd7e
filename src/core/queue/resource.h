// Blocks (allocations of memory), registrations and programs, which must outlast the commands that
// use them.
//
// The application *retires* such a resource, by freeing, unregistering or destroying it. It is
// *reclaimed* once its last reference is gone; reclaim.h says which commands have one. Reclaiming
// can call a driver or user code, so a reference that is dropped under a lock only makes the
// resource *ready*, and some thread with no lock reclaims it. While any stream is exposed, that
// also waits for the application's own work there.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct resource;

struct resource_class {
  // Called with no lock held, on any thread.
  void (*reclaim)(struct resource *resource);
  size_t bytes; // how much reclaiming gives back to a pool
};

// Lives inside its owner.
struct resource {
  const struct resource_class *class;
  union {
    // Once it is retired: its links in the skew heap of reclaim.c. `left` also links lists.
    struct {
      struct resource *left, *right;
    };
    _Atomic uintptr_t owner_words[2]; // for the owner's use until then; saves space
  };
  uint64_t birth;
  atomic_uint references; // the owner's, and one for each command or call that names it
  atomic_bool is_retired; // set only if it could not be reclaimed at once
  atomic_bool owner_flag; // for the owner's use
};

// Fails if its last reference is gone.
bool resource_try_retain(struct resource *resource);
// Drops a reference, and returns whether that made it ready. The caller may hold a queue's lock and
// reclaim's.
bool resource_drop(struct resource *resource);
// The first counts a retired resource that cannot be reclaimed yet. The others give the totals.
void resource_note_retired(struct resource *resource);
size_t resources_retired(void);
size_t resources_retired_bytes(void);
// The first adds to the count of exposed streams. The second tells whether there are any.
void resources_count_exposed(int change);
bool resources_may_be_exposed(void);

// The caller of these holds no lock. `resource_release` drops a reference.
// `resource_reclaim_if_unused` does so only if the resource can then be reclaimed at once.
void resource_release(struct resource *resource);
bool resource_reclaim_if_unused(struct resource *resource);
void resources_reclaim_ready(void);
// Waits for the resources that other threads are reclaiming.
void resources_await_reclaiming(void);
