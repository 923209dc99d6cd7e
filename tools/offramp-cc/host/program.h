// What the host compiler's steps know of the module, beyond its IR. pipeline.c has their order.
//
// A kernel is written for one item, but the runtime calls one function, the kernel's entry, for a
// whole row of groups. The four stages get from one to the other. prepare/ wraps each kernel in an
// item function and inlines its barriers there. analysis/ finds what the items of a group have in
// common. plan/ cuts the item function into regions. emit/ builds the entry, in which each region
// is a loop over items, or over vectors of them.
//
// The figures beside the CC_ constants are the least of several runs on one core of the EPYC of
// docs/performance.md. Times in ns are for each item.
#pragma once

#include "formats/host_image.h"
#include "host/ir.h"

// Declared by the headers, or by a step, and never defined: later steps replace their calls.
#define BUILTIN_ID "__offramp_id"
#define BUILTIN_BARRIER "__offramp_barrier"
#define BUILTIN_BALLOT "__offramp_ballot"
#define BUILTIN_SHUFFLE "__offramp_shuffle"
#define BUILTIN_SYNC_LANES "__offramp_sync_lanes"
#define BUILTIN_EXIT "__offramp_exit"
#define BUILTIN_LOCAL "__offramp_local"   // the address of a local variable, by its number
#define BUILTIN_BUFFER "__offramp_buffer" // that of a struct buffer of the plan, likewise
#define BUILTIN_STATE "__offramp_state"

// BUILTIN_ID takes the index of a word of struct host_position. Each id has one for each axis.
// The lane comes after those, and in a region function so does the slot (plan/plan.h).
enum { AXES = 3, ID_ITEM = 0, ID_GROUP = 3, ID_GROUP_SIZE = 6, ID_COUNT = 12 };
enum { ID_LANE = ID_COUNT, ID_SLOT };

static inline bool differs_by_item(uint64_t id) { return id < ID_GROUP || id >= ID_LANE; }

#define ITEM_FUNCTION_SUFFIX ".unpack"
// An attribute of an entry, and of its parts, whose versions with vectors have no scalar region.
#define ALL_VECTORS "offramp-all-vectors"
#define COPY_SUFFIX ".apart" // of what warps/copy.c makes of a kernel
// Starts the names of functions that a kernel calls only if its warps come whole to each barrier.
#define WHOLE_WARPS_PREFIX "offramp.leave"
#define MODEL_FUNCTION "offramp.model"

struct kernel {
  struct kernel *next;
  const char *name;
  LLVMValueRef item; // the item function: runs one item, given the address of the arguments
  struct host_kernel_info info;
  struct cfg *cfg; // of `item`, from the step "analyze" on
  // From the step "plan" on. The second is for vectors, and may be the first or NULL.
  struct plan *plan, *vector_plan;
  struct version *versions; // from the step "vectors" on
};

// A __gpu_local variable. Number 0 is the dynamic memory, which every extern one stands for.
struct local {
  const char *name;
  uint64_t size;
  unsigned alignment;
  const char *debug_name; // or NULL
  LLVMMetadataRef debug_type;
};

// What the CPU's vectors are like.
struct machine {
  unsigned vector_bytes, registers;
  bool has_masked_moves;   // of 4 and 8 bytes; its masked stores may be slow
  bool has_mask_registers; // so every masked move is there, and quick
};

struct program {
  const struct compilation *compilation;
  bool is_optimized, checks_addresses, has_fast_math;
  bool is_vectorized;
  struct machine machine; // from the step "vectors" on
  struct kernel *kernels;
  struct local *locals;
  unsigned local_count;
  LLVMValueRef model;             // an empty function with the attributes of the command line
  LLVMDIBuilderRef debug_builder; // or NULL
  LLVMMetadataRef debug_file;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here
#define FOR_KERNELS(name, program)                                                                 \
  for (struct kernel *name = (program)->kernels; name; (name) = (name)->next)
// NOLINTEND(bugprone-macro-parentheses)
