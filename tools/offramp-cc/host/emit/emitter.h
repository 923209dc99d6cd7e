// What the files that build a kernel's entry share. The entry is a nest of loops:
//
//   for the first version that fits the group    entry.c
//     for each group along x                     entry.c
//       for each region, in the order of cuts    item_loops.c
//         for each item, or vector of items      item_loops.c
//           a copy of the region's code          item_body.c, or vector/
//
// The item function is only read. A value that is live across a cut is saved in one of the plan's
// buffers, in the entry's frame. item_body.c also writes the region functions that vector/ reads.
#pragma once

#include "host/plan/vectors.h"

// The function being built: an entry, a part of one, or a region function.
struct frame {
  const struct program *program;
  struct kernel *kernel;
  LLVMValueRef function;
  LLVMValueRef last_alloca; // marks where its next static alloca goes
  LLVMBasicBlockRef finish;
  struct values scratch; // memory that vector/ passes lanes through
  bool is_part;
  bool is_region; // then it has builtins in place of the entry's values, and its traps stay

  LLVMValueRef arguments, launch;
  LLVMValueRef last_buffer;      // marks where the entry's next static alloca goes
  LLVMValueRef setup_end;        // marks the end of what runs once, before any group
  LLVMMetadataRef location;      // of code that stands for no source line; or NULL
  LLVMValueRef ids[ID_SLOT + 1]; // what BUILTIN_ID gives, where the builder stands
  LLVMValueRef *locals;          // their memory, by number
  LLVMValueRef state;            // a struct item_state, or NULL
  LLVMValueRef result;           // the variable that holds what the entry returns
};

// Where the entry keeps one value of the item function. Each member is made when first needed.
struct value_storage {
  LLVMValueRef copy; // in the code being emitted, if `generation` is the emitter's
  unsigned generation;
  LLVMValueRef variable; // holds it between the nodes of `region`, while an item runs
  const struct region *region;
  LLVMValueRef argument;      // which is loaded once for all groups
  LLVMValueRef debug_pointer; // to the running item's memory, for a debugger
  bool is_declared;           // of a debug record, which is keyed like a value
};

// The state of emitting one version.
struct emitter {
  struct frame *frame;
  const struct version *version; // NULL for a region function
  const struct plan *plan;
  struct cfg *cfg;     // the plan's
  struct map storage;  // from values to their struct value_storage
  unsigned generation; // rises wherever earlier copies of values may not dominate the builder
  struct values declared_memory; // the per-item allocas that a debugger shows

  LLVMValueRef row, slots; // the slots of a padded row, and of the group
  LLVMValueRef *buffers;   // their memory, by number
  uint64_t private_bytes;  // that each slot has in them

  // Of the region being emitted.
  const struct region *region;
  struct map blocks;          // from nodes to their copies
  LLVMBasicBlockRef item_end; // where an item goes when it is done
};

// item_loops.c. Emits the code that runs one group, from the builder's block to `done`.
void emit_group(struct emitter *emitter, LLVMBasicBlockRef done);

// parts.c. What is emitted in between becomes a function of its own, and a call. The first returns
// the frame as it was, for the second.
struct frame open_part(struct frame *frame);
// Returns the function.
LLVMValueRef close_part(struct frame *frame, const struct frame *outer, LLVMBasicBlockRef block);

// vector/control.c. Emits the region for one vector, whose lanes `bits` has an item for, or all do
// if it is NULL. `ids` has the x, y, z and slot of each piece's first lane.
struct piece_ids {
  LLVMValueRef at[AXES], slot;
};
void emit_vector(struct emitter *emitter, const struct vector_region *region,
                 const struct piece_ids *ids, LLVMValueRef bits);

// item_body.c. Emits the region for one item, from the builder's block to `item_end`.
void emit_item(struct emitter *emitter);

// exchange.c. The two halves of a lane operation, before and after its cut.
void give_to_lanes(struct emitter *emitter, LLVMValueRef operation);
LLVMValueRef take_from_lanes(struct emitter *emitter, LLVMValueRef operation);

// atomics.c
// Whether an instruction is an atomic update of local memory, which needs no lock.
bool is_local_update(LLVMValueRef instruction);
// Emits one as plain code, and returns the old value.
LLVMValueRef build_local_update(LLVMValueRef update, LLVMValueRef address, LLVMValueRef operand);

// vector_math.c. glibc's form of a call for the most lanes that it can take, up to `most_lanes`.
LLVMValueRef vector_math_function(const struct program *program, LLVMValueRef call,
                                  unsigned most_lanes);

// debug_records.c
void update_debug_pointers(struct emitter *emitter);
// Copies the records that stand before an instruction.
void copy_debug_records(struct emitter *emitter, LLVMValueRef instruction);

// values.c
struct value_storage *storage_of(struct emitter *emitter, LLVMValueRef value);
LLVMValueRef variable_of(struct emitter *emitter, LLVMValueRef value);
// The value for the running item, where the builder stands.
LLVMValueRef value_of(struct emitter *emitter, LLVMValueRef value);
// Emits an instruction for the running item.
LLVMValueRef emit_copy(struct emitter *emitter, LLVMValueRef instruction);

// buffers.c
LLVMValueRef buffer_address(struct emitter *emitter, unsigned number);
// The running item's element of an array that has one for each slot.
LLVMValueRef element_address(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef array);
// The running item's copy of an alloca.
LLVMValueRef private_address(struct emitter *emitter, LLVMValueRef alloca);
// How far apart the memory at an address has its bytes: 1, or more if it is interleaved.
unsigned spacing_of(const struct emitter *emitter, LLVMValueRef address);

// frame.c
LLVMBasicBlockRef add_block(const struct frame *frame);
// In the function being built, and in the entry.
LLVMValueRef add_variable(const struct frame *frame, LLVMTypeRef type);
LLVMValueRef add_buffer(const struct frame *frame, LLVMTypeRef type);
// Moves the builder to the code that runs once, and returns the block to come back to.
LLVMBasicBlockRef begin_setup(const struct frame *frame);
// Gives the builder the source location of an instruction, which may be NULL.
void set_location(const struct frame *frame, LLVMValueRef source);
// Inserts a clone of an instruction, with other operands.
LLVMValueRef build_clone(LLVMValueRef instruction, const LLVMValueRef *operands);
// The same for a load from the kernel's arguments or an address in them, in the code that runs
// once.
LLVMValueRef build_argument(const struct frame *frame, LLVMValueRef instruction,
                            const LLVMValueRef *operands);
// Keeps LLVM from unrolling or vectorising the loop whose back edge a branch is.
void keep_rolled(LLVMValueRef branch);
void leave_unoptimized(LLVMValueRef function);
// Stores some of the current ids into a struct host_position.
void store_ids(const struct frame *frame, LLVMValueRef position, unsigned first, unsigned count);
// Ends the builder's block with the running item's trap.
void emit_trap(const struct frame *frame);
