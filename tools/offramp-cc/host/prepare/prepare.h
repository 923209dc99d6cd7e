// The first stage: brings each kernel into the form that the others expect. That is one item
// function, in which every barrier stands inline, and whose only ways out are a return and a trap.
// The functions that take a program and return bool are steps of pipeline.c.
#pragma once

#include "host/program.h"

// kernels.c. Finds the kernels, and gives each its item function.
bool collect_kernels(struct program *program);
// In its place, for IR that has been through it already: finds the item functions by name.
void adopt_item_functions(struct program *program);
bool is_item_function(const struct program *program, LLVMValueRef function);
// Gives a function of the compiler's own its debug information, in a program that has any.
LLVMMetadataRef describe_function(const struct program *program, LLVMValueRef function,
                                  const char *name);
// A function's name as it was written.
const char *source_name(LLVMValueRef function);

// support.c. Links src/device/host/support.c, whose functions the later steps call.
bool link_support(struct program *program);
// The flags with which clang reads any source for the host.
struct words host_clang_flags(const struct compilation *compilation);

// symbols.c. Hides all but the user's variables and what the compiler has yet to use.
bool hide_symbols(struct program *program);
void hide_global(LLVMValueRef global);

// locals.c. Replaces __gpu_local variables by calls of BUILTIN_LOCAL.
bool collect_locals(struct program *program);
// In its place, for IR that has been through it. The IR no longer has their sizes, so they are 0.
bool adopt_locals(struct program *program);

// inlining.c. Marks for inlining all that has a barrier, and whatever else should be.
bool choose_inlining(struct program *program);
// Turns `pointer(...)` into `pointer == target ? target(...) : pointer(...)`, if it may be that.
void try_target_first(LLVMValueRef call, LLVMValueRef target);
// Does so with each call through a pointer in another function.
void call_directly(LLVMValueRef target);

// simplify.c. Inlines, and brings the item functions into the form that cuts best.
bool simplify(struct program *program);
// Lets LLVM move and merge the calls of a builtin such as BUILTIN_ID.
void describe_constant_builtin(LLVMValueRef function);
// Gives a call of BUILTIN_ID its range, so that LLVM knows which sums neither wrap nor are
// negative.
void describe_id(LLVMValueRef call);

// broadcasts.c, for `simplify`. Adds the barriers that CUDA kernels get by without on a GPU.
void guard_broadcasts(const struct program *program);

// unrolling.c, for `simplify`
// In a function with many loops, marks those that LLVM should not even try to unroll.
void spare_unrolling(LLVMValueRef function);
// `clean_up` names the passes that follow.
bool unroll_private_loops(LLVMValueRef function, const char *clean_up);

// exits.c. Turns traps and exits into returns, after inlining. In an item function, a trap stays.
bool lower_exits(struct program *program);

//===-- call_graph.c ------------------------------------------------------------------------===//
// A function's effects are those of all that it may call, at any depth. The answers describe the
// module as it was at the last summarize_functions. lower_exits makes the last such call before it
// changes anything, so the later stages still see which functions can trap or exit.

enum effect {
  EFFECT_BARRIER = 1, // waits for other items: at a barrier, or at a lane operation
  EFFECT_STATE = 2,   // needs to know which item is running
  EFFECT_EXIT = 4,    // may end the item, by a trap or by __gpu_exit
  EFFECT_PRINT = 8,
  EFFECT_LANES = 16, // has a lane operation
};

struct summary {
  struct values calls;
  unsigned effects;
  uint64_t inlined_size; // in instructions; 0 until inlining.c has counted them
};

void summarize_functions(void);
struct summary *summary_of(LLVMValueRef function); // NULL for a declaration
unsigned call_effects(LLVMValueRef call);
unsigned function_effects(LLVMValueRef function);
struct values address_taken_functions(void);
struct values reachable_functions(LLVMValueRef function); // itself included
bool is_recursive(LLVMValueRef function);
// Whether it calls the user's code through a pointer.
bool is_indirect(LLVMValueRef call);
// Whether a call may reach any function whose address is taken, as qsort's does.
bool may_call_back(LLVMValueRef call);
bool is_trap(LLVMValueRef instruction);
bool is_lane_operation(LLVMValueRef instruction);
// For messages about a function that has EFFECT_BARRIER: "a barrier" or "a lane operation".
const char *name_of_wait(LLVMValueRef function);
