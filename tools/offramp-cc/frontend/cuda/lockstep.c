// Older kernels pass values within a warp through `volatile` shared memory, with no __syncwarp,
// since a GPU's lanes run in step. The host's do not, so there they meet around each such store.
#include "frontend/cuda/cuda.h"

#include <llvm-c/DebugInfo.h>
struct walk {
  void *seen; // the values that may point into shared memory, or hold such a pointer
  LLVMModuleRef module;
  LLVMBuilderRef builder;
};

static LLVMValueRef build_call(const struct walk *walk, const char *name, LLVMTypeRef result,
                               LLVMValueRef argument) {
  LLVMTypeRef parameter = argument ? LLVMTypeOf(argument) : NULL;
  LLVMTypeRef type = LLVMFunctionType(result, &parameter, argument != NULL, false);
  LLVMValueRef function = LLVMGetNamedFunction(walk->module, name);
  return LLVMBuildCall2(walk->builder, type,
                        function ? function : LLVMAddFunction(walk->module, name, type), &argument,
                        argument != NULL, "");
}

static void meet_before(const struct walk *walk, LLVMValueRef instruction, LLVMValueRef store) {
  LLVMContextRef context = LLVMGetModuleContext(walk->module);
  LLVMPositionBuilderBefore(walk->builder, instruction);
  LLVMSetCurrentDebugLocation2(walk->builder, LLVMInstructionGetDebugLoc(store));
  build_call(walk, "__gpu_sync_lane", LLVMVoidTypeInContext(context),
             build_call(walk, "__gpu_lane_mask", LLVMInt64TypeInContext(context), NULL));
}

static void follow(struct walk *walk, LLVMValueRef value);

static void follow_into_call(struct walk *walk, LLVMValueRef call, LLVMValueRef value) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  for (unsigned i = 0; callee && i < LLVMGetNumArgOperands(call) && i < LLVMCountParams(callee);
       i++)
    if (LLVMGetOperand(call, i) == value)
      follow(walk, LLVMGetParam(callee, i));
  if (callee == value) // it returns such a pointer
    follow(walk, call);
}

// The variable of which an address is a part, if that is plain to see.
static LLVMValueRef base_of(LLVMValueRef address) {
  while (LLVMIsAGetElementPtrInst(address))
    address = LLVMGetOperand(address, 0);
  return address;
}

static void follow(struct walk *walk, LLVMValueRef value) {
  if (!is_first_visit(&walk->seen, value))
    return;
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsACallInst(user)) {
      follow_into_call(walk, user, value);
    } else if (LLVMIsAReturnInst(user)) {
      follow(walk, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)));
    } else if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == value) {
      follow(walk, base_of(LLVMGetOperand(user, 1)));
    } else if (LLVMIsAStoreInst(user) && LLVMGetVolatile(user)) {
      meet_before(walk, user, user);
      meet_before(walk, LLVMGetNextInstruction(user), user);
    } else if (LLVMGetTypeKind(LLVMTypeOf(user)) == LLVMPointerTypeKind) {
      follow(walk, user);
    }
  }
}

void keep_lanes_in_step(LLVMModuleRef module) {
  struct walk walk = {NULL, module, LLVMCreateBuilderInContext(LLVMGetModuleContext(module))};
  FOR_VARIABLES (variable, module)
    if (is_local_variable(variable))
      follow(&walk, variable);
  forget_visits(walk.seen);
  LLVMDisposeBuilder(walk.builder);
}
