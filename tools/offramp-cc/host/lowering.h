// The steps that turn a module of per-item kernels into one of functions that run whole groups.
// host_compile.c has their order.
#pragma once

#include "formats/host_image.h"
#include "ir.h"

// Declared by the headers, or by the steps below, and never defined.
#define BUILTIN_ID "__offramp_id"
#define BUILTIN_BARRIER "__offramp_barrier"
#define BUILTIN_EXIT "__offramp_exit"
#define BUILTIN_LOCAL "__offramp_local" // the address of a local variable, by its number
#define BUILTIN_STATE "__offramp_state"

// BUILTIN_ID takes the index of a word of struct host_position. Each id has one for each axis.
enum { AXES = 3, ID_ITEM = 0, ID_GROUP = 3, ID_GROUP_SIZE = 6, ID_COUNT = 12 };

struct kernel {
  struct kernel *next;
  const char *name;
  LLVMValueRef item; // runs one item, given the address of the arguments
  struct host_kernel_info info;
};

// A __gpu_local variable. Number 0 is the dynamic memory, which every extern one stands for.
struct local {
  const char *name;
  uint64_t size;
  unsigned alignment;
  const char *debug_name; // or NULL
  LLVMMetadataRef debug_type;
};

struct program {
  bool is_optimized, checks_addresses, has_fast_math;
  struct kernel *kernels;
  struct local *locals;
  unsigned local_count;
  LLVMValueRef model;             // a function with the attributes of the command line
  LLVMDIBuilderRef debug_builder; // or NULL
  LLVMMetadataRef debug_file;
};

//===-- kernels.c ---------------------------------------------------------------------------===//

// Finds the kernels, gives each its item function, and takes its name off the original.
bool collect_kernels(struct program *program);
bool is_item_function(const struct program *program, LLVMValueRef function);
// A function's name as it was written.
const char *source_name(LLVMValueRef function);

//===-- exports.c ---------------------------------------------------------------------------===//

// Hides all but the user's variables and what the compiler has yet to use.
bool hide_symbols(const struct program *program);
// Adds what the runtime reads, and hides the rest.
void describe_image(const struct program *program, uint64_t flags);

//===-- locals.c ----------------------------------------------------------------------------===//

// Replaces local variables by calls of BUILTIN_LOCAL.
bool collect_locals(struct program *program);

//===-- calls.c -----------------------------------------------------------------------------===//

enum effect {
  EFFECT_BARRIER = 1,
  EFFECT_STATE = 2, // needs to know which item is running
  EFFECT_LEAVE = 4, // may trap or exit
  EFFECT_PRINT = 8,
};

// Marks for inlining all that has a barrier, and whatever else should be.
bool choose_inlining(const struct program *program);
// Turns traps and exits into returns, after inlining. In an item function, a trap stays.
void lower_leaving(const struct program *program);
// Has the functions that remain use the item's state, once no item function is left.
void lower_outlined_functions(void);
// These three are valid after lower_leaving.
unsigned call_effects(LLVMValueRef call);
unsigned function_effects(LLVMValueRef function);
struct values reachable_functions(LLVMValueRef function); // itself included
bool is_trap(LLVMValueRef instruction);

//===-- simplify.c, entry.c, divisions.c and vector_math.c ----------------------------------===//

// Inlines, and brings the item functions into the form that cuts best.
bool simplify(const struct program *program);
// Replaces the item function by the kernel's entry, and completes its info.
bool build_entry(const struct program *program, struct kernel *kernel);
// Works around a fault of the vectoriser, in every function.
void hide_quotients(void);
// Tells the vectoriser about glibc's vector functions.
void offer_vector_math(const struct program *program);
