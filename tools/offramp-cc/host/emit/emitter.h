// What the files that build a kernel's entry share. The entry is a nest of loops:
//
//   for each group along x                     entry.c
//     for each region, in the order of cuts    item_loops.c
//       for each item, by z, y and x           item_loops.c, runs.c
//         a copy of the region's code          item_body.c, values.c
//
// The item function is only read. A region may be copied several times, once for each outcome of
// the branches that are decided outside the loop over items. A value that is live across a cut is
// saved in the entry's frame: in one variable if it is uniform, and otherwise in an array with an
// element for each item.
#pragma once

#include "host/plan/plan.h"

// The entry function being built.
struct frame {
  const struct program *program;
  struct kernel *kernel;
  LLVMValueRef function, launch;
  LLVMValueRef last_alloca;      // marks where the next static alloca goes
  LLVMValueRef setup_end;        // marks the end of what runs once, before any group
  LLVMMetadataRef location;      // of code that stands for no source line; or NULL
  LLVMValueRef ids[ID_LANE + 1]; // what BUILTIN_ID gives, where the builder stands
  LLVMValueRef items;            // in a group
  LLVMValueRef *locals;          // their memory, by number
  LLVMValueRef state;            // a struct item_state, or NULL
  LLVMValueRef result;           // the variable that holds what the entry returns
  LLVMBasicBlockRef finish;
};

// Where the entry keeps one value of the item function. Each member is made when first needed.
struct value_storage {
  LLVMValueRef copy; // in the code being emitted, if `version` is the emitter's
  unsigned version;
  LLVMValueRef variable;      // holds it between nodes, while an item runs
  LLVMValueRef saved;         // holds it across a cut: an array by item, or one variable
  LLVMValueRef at_start;      // a uniform value, as it was when the region began
  LLVMValueRef fixed;         // an argument or private memory, which is made once for all groups
  LLVMValueRef debug_pointer; // to the running item's memory, for a debugger
  bool is_declared;           // of a debug record, which is keyed like a value
};

// The state of emitting one plan.
struct emitter {
  struct frame *frame;
  const struct plan *plan;
  struct cfg *cfg;     // the plan's
  struct map storage;  // from values to their struct value_storage
  unsigned version;    // rises wherever earlier copies of values may not dominate the builder
  bool is_speculative; // values are computed for items that might never compute them
  struct values declared_memory; // the per-item allocas that a debugger shows

  // Variables and arrays of the group.
  LLVMValueRef next_region;        // its number, or 0 if no item goes on
  LLVMValueRef has_returned_items; // whether any has returned early
  LLVMValueRef item_regions;       // by item, and 0 for one that has returned
  LLVMValueRef schedule;           // a struct schedule, with divergent barriers

  // Of the loop over items being emitted.
  const struct region *region;
  const struct node *ignored_cut; // a soft one that items run through, or NULL
  LLVMValueRef index;             // of the item in its group
  LLVMValueRef access_group;      // marks accesses as independent between items; or NULL
  unsigned *outcomes; // by node: 1 + the successor that its branch takes in this loop, or 0
  LLVMBasicBlockRef *blocks, item_end; // each node's copy, and where an item goes when it is done
};

// item_loops.c. Emits the code that runs one group, from the builder's block to `done`.
void emit_group(struct frame *frame, const struct plan *plan, LLVMBasicBlockRef done);

// runs.c. For how many of the `left` items from `x` on a condition surely stays as it is at `x`.
// That is at least one. The condition must be one that changes_in_runs.
LLVMValueRef condition_run(struct emitter *emitter, LLVMValueRef condition, LLVMValueRef x,
                           LLVMValueRef left);

// item_body.c
// Reads the region's uniform live values, before any item can replace them.
void read_shared_values(struct emitter *emitter);
// Forgets all copies of values, and puts those uniform values into their variables.
void begin_item(struct emitter *emitter);
// Emits the region for one item, from the builder's block to `item_end`.
void emit_item(struct emitter *emitter);

// lanes.c. The two halves of a lane operation, before and after its cut.
void give_to_lanes(struct emitter *emitter, LLVMValueRef operation);
LLVMValueRef take_from_lanes(const struct emitter *emitter, LLVMValueRef operation);

// atomics.c. Emits an atomic update of local memory as plain code and returns its result, or
// returns NULL for any other instruction.
LLVMValueRef emit_local_update(struct emitter *emitter, LLVMValueRef instruction);

// debug_records.c
void update_debug_pointers(struct emitter *emitter);
// Copies the records that stand before an instruction.
void copy_debug_records(struct emitter *emitter, LLVMValueRef instruction);

// values.c
struct value_storage *storage_of(struct emitter *emitter, LLVMValueRef value);
LLVMValueRef variable_of(struct emitter *emitter, LLVMValueRef value);
// The value for the running item, where the builder stands.
LLVMValueRef value_of(struct emitter *emitter, LLVMValueRef value);
// The value for item `x` of the current row, outside the loop over items.
LLVMValueRef value_at(struct emitter *emitter, LLVMValueRef value, LLVMValueRef x);
// Clones an instruction for the running item. The copy is in no block until insert_copy.
LLVMValueRef copy_of(struct emitter *emitter, LLVMValueRef instruction);
LLVMValueRef insert_copy(LLVMValueRef copy);
// Tells the vectoriser that no other item depends on an access.
LLVMValueRef mark_parallel(const struct emitter *emitter, LLVMValueRef access);
// The running item's element of an array from add_array.
LLVMValueRef load_element(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef array);
void store_element(const struct emitter *emitter, LLVMValueRef value, LLVMValueRef array);

// frame.c
LLVMBasicBlockRef add_block(const struct frame *frame);
LLVMValueRef add_variable(const struct frame *frame, LLVMTypeRef type);
// With room for each item of any group.
LLVMValueRef add_array(const struct frame *frame, LLVMTypeRef element);
// Moves the builder to the code that runs once, and returns the block to come back to.
LLVMBasicBlockRef begin_setup(const struct frame *frame);
// Stores some of the current ids into a struct host_position.
void store_ids(const struct frame *frame, LLVMValueRef position, unsigned first, unsigned count);
// A sum that cannot overflow, since ids within a group are small.
LLVMValueRef add_ids(LLVMValueRef one, LLVMValueRef other);
