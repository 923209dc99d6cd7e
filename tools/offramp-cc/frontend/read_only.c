// Whether a kernel only reads through a pointer parameter. The checking mode needs that to tell a
// race from two readers. `const` does not say it, and LLVM finds out only later, while optimising.
//
// The pointer is followed through private memory, where clang keeps every value at first. A value's
// *depth* is the number of loads that lead from it to the pointer: 1 for the address of an object
// that holds it. An object's fields are not told apart, nor are a function's callers. What cannot
// be followed counts as written.
#include "frontend/frontend.h"

enum { DEPTHS = 6 }; // a lambda that captures a view by reference takes 4

// The values that have been followed to their uses, and traced to their variables.
struct visits {
  void *followed[DEPTHS], *traced[DEPTHS];
};

static bool follow(LLVMValueRef value, unsigned depth, struct visits *visits);
static bool trace(LLVMValueRef address, unsigned depth, struct visits *visits);

static bool is_call_of(LLVMValueRef user, LLVMValueRef function) {
  return LLVMIsACallInst(user) && LLVMGetCalledValue(user) == function &&
         LLVMGetCalledFunctionType(user) == LLVMGlobalGetValueType(function);
}

//===-- Back from an address ----------------------------------------------------------------===//

// Every address that was ever put in a variable.
static bool trace_contents(LLVMValueRef variable, unsigned depth, struct visits *visits) {
  LLVMValueRef user;
  FOR_USERS (user, variable) {
    bool is_known =
        LLVMIsAAddrSpaceCastInst(user) ? trace_contents(user, depth, visits)
        : LLVMIsAStoreInst(user)
            ? LLVMGetOperand(user, 0) != variable && trace(LLVMGetOperand(user, 0), depth, visits)
            : LLVMIsALoadInst(user) || (LLVMIsAIntrinsicInst(user) && !LLVMIsAMemIntrinsic(user));
    if (!is_known)
      return false;
  }
  return true;
}

static bool trace_callers(LLVMValueRef parameter, unsigned depth, struct visits *visits) {
  LLVMValueRef function = LLVMGetParamParent(parameter), user;
  unsigned index = 0;
  while (LLVMGetParam(function, index) != parameter)
    index++;
  FOR_USERS (user, function)
    if (!is_call_of(user, function) || !trace(LLVMGetOperand(user, index), depth, visits))
      return false;
  return !is_kernel(function);
}

// Something has been stored at `address`. This follows each variable that it may point into.
static bool trace(LLVMValueRef address, unsigned depth, struct visits *visits) {
  if (depth == DEPTHS)
    return false;
  if (!is_first_visit(&visits->traced[depth], address))
    return true;
  if (LLVMIsAAllocaInst(address))
    return follow(address, depth, visits);
  if (LLVMIsAGetElementPtrInst(address) || LLVMIsAAddrSpaceCastInst(address))
    return trace(LLVMGetOperand(address, 0), depth, visits);
  if (LLVMIsAArgument(address))
    return trace_callers(address, depth, visits);
  if (!LLVMIsALoadInst(address))
    return false;
  LLVMValueRef variable = LLVMGetOperand(address, 0);
  while (LLVMIsAAddrSpaceCastInst(variable))
    variable = LLVMGetOperand(variable, 0);
  return LLVMIsAAllocaInst(variable) && trace_contents(variable, depth, visits);
}

//===-- On to its uses ----------------------------------------------------------------------===//

static bool follow_call(LLVMValueRef call, LLVMValueRef value, unsigned depth,
                        struct visits *visits) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  if (LLVMIsAMemIntrinsic(call))
    return LLVMGetOperand(call, 0) == value
               ? depth > 0
               : depth == 0 || trace(LLVMGetOperand(call, 0), depth, visits);
  if (!callee || LLVMIsDeclaration(callee))
    return depth > 0 && LLVMIsAIntrinsicInst(call);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetOperand(call, i) == value &&
        (i >= LLVMCountParams(callee) || !follow(LLVMGetParam(callee, i), depth, visits)))
      return false;
  return true;
}

static bool follow_result(LLVMValueRef exit, unsigned depth, struct visits *visits) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(exit)), user;
  FOR_USERS (user, function)
    if (!is_call_of(user, function) || !follow(user, depth, visits))
      return false;
  return true;
}

static bool follow_use(LLVMValueRef user, LLVMValueRef value, unsigned depth,
                       struct visits *visits) {
  switch (LLVMGetInstructionOpcode(user)) {
  case LLVMICmp:
    return true;
  case LLVMLoad:
    return depth == 0 || follow(user, depth - 1, visits);
  case LLVMGetElementPtr:
  case LLVMAddrSpaceCast:
  case LLVMPHI:
  case LLVMSelect:
  case LLVMExtractValue:
  case LLVMInsertValue:
    return follow(user, depth, visits);
  case LLVMStore:
    return (depth > 0 || LLVMGetOperand(user, 1) != value) &&
           (LLVMGetOperand(user, 0) != value || trace(LLVMGetOperand(user, 1), depth + 1, visits));
  case LLVMCall:
    return follow_call(user, value, depth, visits);
  case LLVMRet:
    return follow_result(user, depth, visits);
  default:
    return false;
  }
}

// True if no use leads to a write. A number is some other field of an object that has the pointer.
static bool follow(LLVMValueRef value, unsigned depth, struct visits *visits) {
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  if ((kind != LLVMPointerTypeKind && kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind &&
       kind != LLVMVectorTypeKind) ||
      !is_first_visit(&visits->followed[depth], value))
    return true;
  LLVMValueRef user;
  FOR_USERS (user, value)
    if (!follow_use(user, value, depth, visits))
      return false;
  return true;
}

bool is_read_only(LLVMValueRef parameter) {
  struct visits visits = {0};
  bool result = follow(parameter, 0, &visits);
  for (unsigned depth = 0; depth < DEPTHS; depth++) {
    forget_visits(visits.followed[depth]);
    forget_visits(visits.traced[depth]);
  }
  return result;
}
