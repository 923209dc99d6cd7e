// Allocations in the checking mode.
//
// Each block is followed by a *guard*, whose bytes must never change. A new block is poisoned. A
// freed one is *settled* once no command holds it. It is then poisoned again, and stays in
// *quarantine* until newer ones push it out, so that a stale pointer still means this block.
//
// Reading a guard on a GPU takes a copy, so that is not done after each launch. It is done when the
// application has waited for the launches that were given the block, and as the block is freed
// and settles. A block in quarantine is read after such a wait too: a launch is let through with a
// word that points into it, if that word need not be a pointer to it.
#pragma once

#include "core/check/history.h"
#include "core/check/origin.h"
#include "core/check/probe.h"
#include "core/memory/heap.h"

enum { MAX_SUSPECTS = 3 };

// The latest kernels that could write a block, since its guard was last read.
struct suspects {
  const char *kernels[MAX_SUSPECTS];
  bool are_more;
};

enum block_state { BLOCK_LIVE, BLOCK_FREED, BLOCK_SETTLED, BLOCK_QUARANTINED };

// The first group is constant; check_lock guards the rest.
struct checked_block {
  struct range range; // with the guard
  struct span span;   // without it
  struct resource *resource;
  uint64_t number;
  struct origin made_at;

  enum block_state state;
  struct origin freed_at;
  struct list link; // once settled: among those to tend, or in quarantine
  struct use_list uses;
  struct suspects suspects;
  // The position of the last launch of those, on the queue in whose `launched_on` it is.
  uint64_t last_launch;
  struct list launch_link;
};

// The caller of these holds check_lock. The first finds a block from its guard too, and gives NULL
// if there is none.
struct checked_block *block_at(uintptr_t address);
void block_note_launch(struct checked_block *block, const struct use *launch);
void blocks_note_kernel(const char *kernel);
struct phrase block_describe(const struct checked_block *block);
// As "offset N of" the block.
struct phrase block_describe_address(const struct checked_block *block, uintptr_t address);

// The hooks of object/checker.h.
ol_result_t blocks_allocate(const struct block_request *request, void **out_address);
ol_result_t blocks_free(void *address);
bool blocks_keep(struct resource *resource);
void blocks_end_quarantine(void);
ol_result_t blocks_after_wait(struct queue *queue);

// For shutdown. The first reads every guard, ends the quarantine and lists the live blocks.
void blocks_finish(void);
void blocks_stop(void);
// For a process that exits with the runtime up: reads the quarantine of the host device.
void blocks_at_exit(void);

const char *alloc_type_name(ol_alloc_type_t type);
