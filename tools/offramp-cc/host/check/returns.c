// An item may leave early by `return`, and the others then meet without it. One that only goes past
// a barrier and comes to the kernel's end has made a mistake. The two differ in nothing but how
// clang has laid out the blocks, and in the source lines of their branches.
#include "host/check/check.h"

static bool is_same_place(LLVMValueRef a, LLVMValueRef b) {
  return LLVMGetDebugLocLine(a) == LLVMGetDebugLocLine(b) &&
         LLVMGetDebugLocColumn(a) == LLVMGetDebugLocColumn(b);
}

static bool follows_a_condition(LLVMBasicBlockRef block) {
  FOR_EACH (user, users_of(LLVMBasicBlockAsValue(block)))
    if (LLVMIsABranchInst(user) && LLVMIsConditional(user))
      return true;
  return false;
}

// A `return` is a branch with a line of its own to the block that returns. So is the end of an `if`
// with no `else` that is the function's last statement, but that comes just before the block.
static bool branches_to_return(LLVMValueRef branch) {
  if (LLVMIsConditional(branch) || !LLVMGetDebugLocLine(branch))
    return false;
  LLVMBasicBlockRef target = LLVMGetSuccessor(branch, 0);
  LLVMValueRef end = LLVMGetBasicBlockTerminator(target);
  bool ends_last_if = LLVMGetNextBasicBlock(LLVMGetInstructionParent(branch)) == target &&
                      follows_a_condition(target);
  return LLVMIsAReturnInst(end) && !is_same_place(branch, end) && !ends_last_if;
}

static bool is_return_statement(LLVMValueRef instruction) {
  if (LLVMIsABranchInst(instruction))
    return branches_to_return(instruction);
  if (LLVMIsAReturnInst(instruction)) // as in a loop that has no other end
    return LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction));
  // On the way through destructors, clang keeps the way out in a variable. 1 is the return.
  return LLVMIsAStoreInst(instruction) && LLVMGetOperand(instruction, 0) == int32(1) &&
         starts_with(name_of(LLVMGetOperand(instruction, 1)), "cleanup.dest.slot");
}

static void mark(LLVMValueRef instruction) {
  build_before(instruction);
  build_import("returns", NULL);
}

bool mark_returns(struct program *program) {
  summarize_functions();
  FOR_EACH (function, defined_functions())
    if (function_effects(function) & EFFECT_BARRIER && LLVMGetSubprogram(function))
      FOR_EACH (instruction, instructions_of(function))
        if (is_return_statement(instruction))
          mark(instruction);
  // With no lines, as in a user's IR, any way to the end may be meant.
  FOR_KERNELS (kernel, program)
    FOR_EACH (call, calls_of(kernel->item))
      if (callee_of(call) && function_effects(callee_of(call)) & EFFECT_BARRIER &&
          !LLVMGetSubprogram(callee_of(call)))
        mark(LLVMGetNextInstruction(call));
  return true;
}
