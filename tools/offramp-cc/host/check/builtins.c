// Replaces what <gpuintrin.h> calls, and traps, by the runtime's functions.
#include "host/check/check.h"

// These keep their parameters.
static const char *const renamed[][2] = {{BUILTIN_ID, "id"},
                                         {"__offramp_is_local", "is_local"},
                                         {"__offramp_is_private", "is_private"},
                                         {HOST_IMAGE_AWAIT_GRID, "await_grid"}};
// These get their site as one more.
static const char *const located[][2] = {{BUILTIN_BARRIER, "barrier"},
                                         {BUILTIN_BALLOT, "ballot"},
                                         {BUILTIN_SHUFFLE, "shuffle"},
                                         {BUILTIN_SYNC_LANES, "sync_lanes"},
                                         {BUILTIN_EXIT, "exit"}};

static const char *import_for(LLVMValueRef call) {
  for (size_t i = 0; i < COUNT_OF(located); i++)
    if (is_call_to(call, located[i][0]))
      return located[i][1];
  return is_trap(call) ? "trap" : NULL;
}

static void replace_call(LLVMValueRef call, const char *name, uint64_t serial) {
  struct values arguments = {0};
  for (unsigned i = 0; !is_trap(call) && i < LLVMGetNumArgOperands(call); i++)
    values_add(&arguments, LLVMGetOperand(call, i));
  values_add(&arguments, int64(site_of(call, serial)));
  build_before(call);
  LLVMValueRef replacement = build_import(name, arguments.at);
  if (LLVMTypeOf(call) != ir.none)
    LLVMReplaceAllUsesWith(call, replacement);
  LLVMInstructionEraseFromParent(call);
}

static bool asks_for_lane_mask(struct values instructions) {
  FOR_EACH (at, instructions)
    if (is_call_to(at, BUILTIN_BALLOT) && LLVMGetOperand(at, 0) == int64(0))
      return true;
  return false;
}

// __gpu_lane_mask() gives the lanes that would be there if the warp ran in step. The runtime lets
// the lanes go on that are the furthest behind. That is enough if none can start a loop's next
// round before the others, so they all wait at its last branch back. `serial` is that of the
// function's first instruction.
static void converge_in_loops(struct values instructions, uint64_t serial) {
  struct map seen = {0}, last_branches = {0}; // the second by the loop's head
  struct values branches = {0}, heads = {0};
  FOR_EACH (at, instructions) {
    map_put(&seen, LLVMGetInstructionParent(at), at);
    for (unsigned i = 0; LLVMIsATerminatorInst(at) && i < LLVMGetNumSuccessors(at); i++) {
      LLVMBasicBlockRef head = LLVMGetSuccessor(at, i);
      if (!map_get(&seen, head))
        continue;
      values_add(&branches, at);
      values_add(&heads, LLVMBasicBlockAsValue(head));
      map_put(&last_branches, LLVMBasicBlockAsValue(head), int64(site_of(at, serial)));
    }
    serial++;
  }
  for (size_t i = 0; i < branches.count; i++) {
    build_before(branches.at[i]);
    build_import("converge", (LLVMValueRef[]){map_get(&last_branches, heads.at[i])});
  }
}

bool check_builtins(struct program *program) {
  (void)program;
  uint64_t serial = 0;
  FOR_EACH (function, defined_functions()) {
    struct values instructions = instructions_of(function);
    if (asks_for_lane_mask(instructions))
      converge_in_loops(instructions, serial);
    FOR_EACH (instruction, instructions) {
      if (import_for(instruction))
        replace_call(instruction, import_for(instruction), serial);
      serial++;
    }
  }
  for (size_t i = 0; i < COUNT_OF(renamed); i++)
    if (named_function(renamed[i][0]))
      LLVMReplaceAllUsesWith(named_function(renamed[i][0]), import_function(renamed[i][1]));
  make_constant(import_function("id"));
  return true;
}
