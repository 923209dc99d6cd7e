// Writing a kernel's entry function: entry.c makes its frame and the loop over groups, regions.c
// the loops over items, and items.c the copies of the kernel's code inside them.
#pragma once

#include "plan.h"

// The entry function being written.
struct frame {
  const struct program *program;
  struct kernel *kernel;
  LLVMValueRef function, launch;
  LLVMValueRef last_alloca; // marks where the next fixed one goes
  LLVMValueRef setup_end;   // marks the end of what runs once, before any group
  LLVMMetadataRef location; // of code that stands for no source line; or NULL
  LLVMValueRef ids[ID_COUNT], items;
  LLVMValueRef *locals;
  LLVMValueRef state;  // a struct item_state, or NULL
  LLVMValueRef result; // a variable
  LLVMBasicBlockRef finish;
};

// The places of one value of the item function.
struct home {
  LLVMValueRef copy; // in the code being written, if `version` is current
  unsigned version;
  LLVMValueRef variable;      // while an item runs
  LLVMValueRef saved;         // across a cut: an array by item, or one variable if it does not vary
  LLVMValueRef at_start;      // of the region, if it does not vary
  LLVMValueRef fixed;         // for a value or memory that is made once
  LLVMValueRef debug_pointer; // to the running item's memory, for a debugger
  bool is_declared;
};

// A plan being written out.
struct writer {
  struct frame *frame;
  struct plan *plan;
  struct map homes;
  unsigned version;
  bool is_ahead; // values are computed for items that might never compute them

  // Variables and arrays of the group.
  LLVMValueRef next_region; // 0 if no item goes on
  LLVMValueRef has_losses;
  // By item. Of a ragged plan, the regions to run in this round and the next, or 0. Otherwise only
  // `places`, which is 0 for an item that has returned.
  LLVMValueRef places, next_places;

  // Of the loop over items being written.
  const struct region *region;
  const struct node *ignored_cut; // a soft one, or NULL
  LLVMValueRef index;             // of the item in its group
  LLVMValueRef access_group;
  unsigned *outcomes; // by node: 1 + the successor that its branch takes in this loop, or 0
  LLVMBasicBlockRef *blocks, item_end;
};

// entry.c
LLVMBasicBlockRef add_block(const struct frame *frame);
LLVMValueRef add_variable(const struct frame *frame, LLVMTypeRef type);
// With room for each item of any group.
LLVMValueRef add_array(const struct frame *frame, LLVMTypeRef element);
// Moves the builder to the code that runs once, and returns the block to come back to.
LLVMBasicBlockRef begin_setup(const struct frame *frame);
void store_ids(const struct frame *frame, LLVMValueRef position, unsigned first, unsigned count);

// regions.c. Writes the code that runs one group, from the builder's block to `done`.
void write_group(struct frame *frame, struct plan *plan, LLVMBasicBlockRef done);

// items.c
struct home *home_of(struct writer *writer, LLVMValueRef value);
// The value for the running item, at the builder's place.
LLVMValueRef value_of(struct writer *writer, LLVMValueRef value);
// Reads the region's live values that do not vary, before any item can replace them.
void read_shared_values(struct writer *writer);
// Starts afresh in a new block, with those values at hand.
void begin_item(struct writer *writer);
// Writes the region for one item, from the builder's block to `item_end`.
void write_item(struct writer *writer);
LLVMValueRef load_element(const struct writer *writer, LLVMTypeRef type, LLVMValueRef array);

// atomics.c. Writes an atomic update of local memory as plain code and returns its result, or
// returns NULL for any other instruction.
LLVMValueRef write_local_update(struct writer *writer, LLVMValueRef instruction);
