// Lanes that wait for one another off NVIDIA: at CUDA's _sync calls, and as openmp.h describes.
//
// Since Volta, a lane at such a call waits for the other lanes of its mask, which may be at another
// call or in another round of a loop. On AMD and the host a warp runs in step, and lanes meet only
// at one and the same call. For most kernels parting.c can prove that this comes to the same.
//
// Each other kernel gets a copy of its code, in which lanes take turns and so can
// wait. Lanes leave the kernel's own code for the copy when they find a partner missing.
#pragma once

#include "device/turns/turns.h"
#include "host/program.h"

// The functions of <__offramp/warps.h> at which lanes wait. Each takes a mask, a value and a lane.
#define SYNC_CALLS "__cuda_warp_wait __cuda_warp_vote __cuda_warp_read"
enum { OPERAND_MASK, OPERAND_VALUE, OPERAND_SOURCE };
#define START_STOP "__turns_start" // like the first, but it does nothing
#define PAUSE_STOP "__turns_pause" // these two are OpenMP's, and take nothing
#define GATHER_STOP "__turns_gather"
#define BARRIERS "__offramp_barrier llvm.amdgcn.s.barrier"
// These give all lanes that call them together the same result, if their arguments are the same.
#define UNIFORM_CALLS "__gpu_block_id* __gpu_num_* __cuda_warp_active"
// These give back a mask. Each of its lanes is known to have the same, or even to be there.
#define AGREED_MASK "__cuda_warp_agreed " MET_MASK
#define MET_MASK "__cuda_warp_met"

#define CLEAN_UP "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg"

static inline bool calls_any(LLVMValueRef instruction, const char *patterns) {
  return callee_of(instruction) && matches(name_of(callee_of(instruction)), patterns);
}

static inline void set_inlining(LLVMValueRef function, bool is_inlined) {
  remove_attribute(function, "optnone");
  remove_attribute(function, is_inlined ? "noinline" : "alwaysinline");
  add_attribute(function, is_inlined ? "alwaysinline" : "noinline", 0);
}

// warps.c. Does all that to a linked program. `flags` are those with which the target reads C.
bool let_lanes_wait(const struct compilation *compilation, LLVMModuleRef module,
                    const struct words *flags);

// The rest is for kernels that have their _sync calls and barriers inline.

// What may be assumed of a kernel's blocks.
enum rows {
  ROWS_OF_ANY,
  ROWS_OF_WARPS,       // blockDim.x is a multiple of 32
  ROWS_WITH_OWN_WARPS, // the same, and use is made of a warp's having one y and one z
};

// values.c
enum spread {
  SPREAD_NONE,
  SPREAD_BY_LANE, // only the low five bits differ, and then it is not negative
  SPREAD_ANY,
};
struct spreads {
  enum rows rows;
  struct map known;
};
struct spreads first_spreads(LLVMValueRef kernel, enum rows rows);
enum spread spread_of(const struct spreads *spreads, LLVMValueRef value);
// Returns whether any has grown. The phis at which lanes meet again `are_joined`.
bool update_spreads(struct spreads *spreads, const struct values *values, bool are_joined);

// parting.c. A branch or a call after which a lane may have to wait for one that is elsewhere, or
// NULL. The kernel is in LCSSA form, and has no irreducible loop.
LLVMValueRef find_parting(LLVMValueRef kernel, enum rows rows);

// Ends no block: the builder stands at the end of the one before. Returns the instruction's.
static inline LLVMBasicBlockRef split_before(LLVMValueRef instruction) {
  build_before(instruction);
  LLVMValueRef mark = LLVMBuildFreeze(ir.builder, int32(0), "");
  LLVMBasicBlockRef rest = split_after(mark);
  LLVMInstructionEraseFromParent(mark);
  return rest;
}

// frame.c. A stop is a _sync call or a barrier, which by now has a block of its own.
struct lane_frame {
  const struct values *stops;
  uint64_t size;
  unsigned alignment;
  struct map offsets;   // by object
  struct map variables; // the objects that hold one value
  struct map kept;      // for each stop, the struct values of the objects that outlast it
  struct map stops_by_block;
};
// Afterwards blocks share nothing but objects, which are allocas and arguments that are passed in
// memory, and which can all be moved.
bool move_values_to_variables(LLVMValueRef kernel);
struct lane_frame empty_frame(const struct values *stops);
// Gives an object a place in the frame, if it outlasts a stop.
void add_to_frame(struct lane_frame *frame, LLVMValueRef object);
// NULL if it has none.
LLVMValueRef build_place_in_frame(const struct lane_frame *frame, LLVMValueRef start,
                                  LLVMValueRef object);
// For a lane that leaves the kernel's own code at this stop, copies the objects that are not
// variables. Adds the values of the others to `values`, and their offsets to `offsets`.
void fill_frame(const struct lane_frame *frame, LLVMValueRef start, LLVMValueRef stop,
                struct values *values, struct values *offsets);

// copy.c
LLVMValueRef build_copy(LLVMValueRef kernel, struct lane_frame *frame);
enum turn_kind kind_of_stop(LLVMValueRef stop);
static inline bool has_mask(LLVMValueRef stop) {
  return calls_any(stop, SYNC_CALLS " " START_STOP);
}
LLVMValueRef operand_of_stop(LLVMValueRef stop, unsigned index);
// The words of a struct turn for a stop, in their order.
struct values turn_at(LLVMValueRef stop, size_t number);

// turns.c. Has a function that reaches a stop inlined by the next pass "always-inline".
void inline_with_stops(LLVMValueRef function);
// Links a file of src/device/turns, whose functions `add_turns` and `fail_at` call. The second
// inlines those at the end.
bool link_turns(const struct compilation *compilation, const char *file, const struct words *flags);
bool inline_turns(void);
// If `rows_decide`, lanes leave at the start if blockDim.x is no multiple of 32, and nowhere else.
bool add_turns(const struct compilation *compilation, LLVMValueRef kernel, bool rows_decide);
// Makes the launch fail where a _sync call in a function other than a kernel is reached.
void fail_at(const struct compilation *compilation, LLVMValueRef call);
