// Whether a kernel only reads through a pointer parameter. The checking mode needs that to tell a
// race from two readers. `const` does not say it, and LLVM finds out only later, while optimising.
#include "frontend/frontend.h"

static bool is_only_read(LLVMValueRef pointer, void **seen);

// clang keeps every pointer in a variable at first. This follows all that is loaded from one.
static bool holds_only_read(LLVMValueRef variable, void **seen) {
  for (LLVMUseRef use = is_first_visit(seen, variable) ? LLVMGetFirstUse(variable) : NULL; use;
       use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    bool is_harmless = LLVMIsALoadInst(user)            ? is_only_read(user, seen)
                       : LLVMIsAAddrSpaceCastInst(user) ? holds_only_read(user, seen)
                       : LLVMIsAStoreInst(user)
                           ? LLVMGetOperand(user, 0) != variable
                           : LLVMIsAIntrinsicInst(user) && !LLVMIsAMemIntrinsic(user);
    if (!is_harmless)
      return false;
  }
  return true;
}

static bool is_kept_for_reading(LLVMValueRef store, LLVMValueRef pointer, void **seen) {
  LLVMValueRef variable = LLVMGetOperand(store, 1);
  if (variable == pointer)
    return false;
  while (LLVMIsAAddrSpaceCastInst(variable))
    variable = LLVMGetOperand(variable, 0);
  return LLVMIsAAllocaInst(variable) && holds_only_read(variable, seen);
}

static bool is_passed_for_reading(LLVMValueRef call, LLVMValueRef pointer, void **seen) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  if (LLVMIsAMemIntrinsic(call))
    return LLVMGetOperand(call, 0) != pointer;
  if (!callee || LLVMIsDeclaration(callee))
    return false;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetOperand(call, i) == pointer &&
        (i >= LLVMCountParams(callee) || !is_only_read(LLVMGetParam(callee, i), seen)))
      return false;
  return true;
}

static bool only_reads(LLVMValueRef user, LLVMValueRef pointer, void **seen) {
  switch (LLVMGetInstructionOpcode(user)) {
  case LLVMLoad:
  case LLVMICmp:
    return true;
  case LLVMGetElementPtr:
  case LLVMAddrSpaceCast:
  case LLVMPHI:
  case LLVMSelect:
    return is_only_read(user, seen);
  case LLVMStore:
    return is_kept_for_reading(user, pointer, seen);
  case LLVMCall:
    return is_passed_for_reading(user, pointer, seen);
  default:
    return false;
  }
}

static bool is_only_read(LLVMValueRef pointer, void **seen) {
  for (LLVMUseRef use = is_first_visit(seen, pointer) ? LLVMGetFirstUse(pointer) : NULL; use;
       use = LLVMGetNextUse(use))
    if (!only_reads(LLVMGetUser(use), pointer, seen))
      return false;
  return true;
}

bool is_read_only(LLVMValueRef parameter) {
  void *seen = NULL;
  bool result = is_only_read(parameter, &seen);
  forget_visits(seen);
  return result;
}
