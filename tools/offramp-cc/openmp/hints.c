// Calls that do nothing but steer OpenMP's optimiser during the link. Each has an operand bundle,
// by which it is found and deleted before the ordinary optimiser runs.
#include "openmp/openmp.h"

#include <string.h>

#define BUNDLE "offramp.hint"

// `callee` is NULL for LLVM's own call that does nothing.
static LLVMValueRef add_hint(LLVMValueRef place, LLVMValueRef callee, LLVMValueRef operand) {
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(place));
  LLVMValueRef nothing = get_intrinsic(module, "llvm.sideeffect", NULL);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  while (LLVMIsAAllocaInst(place) || LLVMIsAPHINode(place))
    place = LLVMGetNextInstruction(place);
  LLVMPositionBuilderBefore(builder, place);
  LLVMOperandBundleRef bundle =
      LLVMCreateOperandBundle(BUNDLE, strlen(BUNDLE), &operand, operand != NULL);
  LLVMValueRef call = LLVMBuildCallWithOperandBundles(
      builder, LLVMGlobalGetValueType(nothing), callee ? callee : nothing, NULL, 0, &bundle, 1, "");
  // Otherwise a call with a bundle counts as writing any memory.
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      LLVMGetEnumAttributeAtIndex(nothing, LLVMAttributeFunctionIndex, attribute_kind("memory")));
  LLVMDisposeOperandBundle(bundle);
  LLVMDisposeBuilder(builder);
  return call;
}

// Its analysis of memory gives up on a variable that a bundle names. The one that moves variables
// to the stack does not.
void hint_opaque(LLVMValueRef variable, LLVMValueRef place) { add_hint(place, NULL, variable); }

void hint_any_memory(LLVMValueRef place) {
  LLVMRemoveCallSiteEnumAttribute(add_hint(place, NULL, NULL), LLVMAttributeFunctionIndex,
                                  attribute_kind("memory"));
}

// It cannot guard assembly, though it is told that this starts no parallel region.
void hint_generic(LLVMValueRef place) {
  static const char key[] = "llvm.assume", value[] = "omp_no_openmp,ompx_no_call_asm";
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(place));
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false);
  LLVMValueRef empty = get_assembly(type, "", "", true);
  LLVMAddCallSiteAttribute(
      add_hint(place, empty, NULL), LLVMAttributeFunctionIndex,
      LLVMCreateStringAttribute(context, key, sizeof key - 1, value, sizeof value - 1));
}

static bool is_hint(LLVMValueRef instruction) {
  if (!LLVMIsACallInst(instruction) || !LLVMGetNumOperandBundles(instruction))
    return false;
  size_t length;
  LLVMOperandBundleRef bundle = LLVMGetOperandBundleAtIndex(instruction, 0);
  const char *tag = LLVMGetOperandBundleTag(bundle, &length);
  bool is_ours = length == strlen(BUNDLE) && !memcmp(tag, BUNDLE, length);
  LLVMDisposeOperandBundle(bundle);
  return is_ours;
}

void delete_hints(LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module)
    for (LLVMValueRef at = next_instruction(function, NULL), next; at; at = next) {
      next = next_instruction(function, at);
      if (is_hint(at))
        LLVMInstructionEraseFromParent(at);
    }
}
