// __gpu_exit on AMD. The instruction that ends a program ends all the lanes of a wave, so the only
// way for one item to end is to return from the kernel. Whatever exits is inlined there.
#include "gpu/gpu.h"

#include <string.h>

static LLVMValueRef caller_at(LLVMUseRef use) {
  LLVMValueRef user = LLVMGetUser(use);
  return LLVMIsACallInst(user) ? LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) : NULL;
}

// `seen` is an attribute for this search alone, since some callers are always inlined anyway.
static void inline_callers(LLVMValueRef function, LLVMAttributeRef seen) {
  const LLVMAttributeIndex whole = LLVMAttributeFunctionIndex;
  unsigned length;
  const char *key = LLVMGetStringAttributeKind(seen, &length);
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef caller = caller_at(use);
    if (!caller || is_kernel(caller) || LLVMGetStringAttributeAtIndex(caller, whole, key, length))
      continue;
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(caller));
    LLVMAddAttributeAtIndex(caller, whole, seen);
    LLVMRemoveEnumAttributeAtIndex(caller, whole, attribute_kind("noinline"));
    LLVMRemoveEnumAttributeAtIndex(caller, whole, attribute_kind("optnone"));
    LLVMAddAttributeAtIndex(caller, whole,
                            LLVMCreateEnumAttribute(context, attribute_kind("alwaysinline"), 0));
    inline_callers(caller, seen);
  }
}

// clang follows each call of a function that does not return with `unreachable`.
static void return_instead(LLVMBuilderRef builder, LLVMValueRef call) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(block));
  LLVMInstructionEraseFromParent(call);
  LLVMPositionBuilderAtEnd(builder, block);
  LLVMBuildRetVoid(builder);
  LLVMRemoveEnumAttributeAtIndex(LLVMGetBasicBlockParent(block), LLVMAttributeFunctionIndex,
                                 attribute_kind("noreturn"));
}

bool lower_amd_exits(const struct compilation *compilation, LLVMModuleRef module) {
  static const char name[] = "__offramp_exit", mark[] = "offramp-exits";
  LLVMValueRef exit = LLVMGetNamedFunction(module, name);
  if (!exit)
    return true;
  LLVMContextRef context = LLVMGetModuleContext(module);
  inline_callers(exit, LLVMCreateStringAttribute(context, mark, strlen(mark), "", 0));
  run_own_passes(module, "always-inline,globaldce");

  exit = LLVMGetNamedFunction(module, name);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMUseRef use = NULL;
  while (exit && (use = LLVMGetFirstUse(exit)) && is_kernel(caller_at(use)))
    return_instead(builder, LLVMGetUser(use));
  LLVMDisposeBuilder(builder);
  return !use || report_error("for %s, '%s' reaches __gpu_exit, so it can be neither recursive nor "
                              "called through a pointer; return to the kernel instead",
                              compilation->target.arch, readable_name(name_of(caller_at(use))));
}
