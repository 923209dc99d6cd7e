// Keeps LLVM's loop vectoriser from reasoning about the result of an integer division.
//
// Take a division that is the same in every round of a loop, and stands under a condition that is
// not. It might fault, so it stays where it is, and the vector loop divides only in the lanes that
// meet the condition. Yet LLVM 22 counts the result as the same in all lanes, and builds addresses
// from lane 0. It also divides ahead of the loop, where the divisor may be zero.
//
// So each result is ORed with a zero that LLVM cannot see. A division that can leave its loop takes
// the OR along, and one that cannot now seems to differ from round to round.
#include "host/emit/emit.h"

// The vectoriser leaves alone a loop that already has vectors.
static bool may_fault(LLVMValueRef instruction) {
  return is_division(instruction) && !is_kind(LLVMTypeOf(instruction), LLVMVectorTypeKind) &&
         !LLVMIsAConstantInt(LLVMGetOperand(instruction, 1));
}

bool hide_quotients(struct program *program) {
  if (!program->is_optimized)
    return true;
  FOR_EACH (function, defined_functions())
    FOR_EACH (division, instructions_of(function)) {
      if (!may_fault(division))
        continue;
      build_before(LLVMGetNextInstruction(division));
      LLVMValueRef zero = build_hidden_zero(ir.builder, LLVMTypeOf(division));
      LLVMValueRef hidden = LLVMBuildOr(ir.builder, zero, zero, "");
      LLVMReplaceAllUsesWith(division, hidden);
      LLVMSetOperand(hidden, 0, division);
    }
  return true;
}
