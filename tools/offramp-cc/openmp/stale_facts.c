// When OpenMP's optimiser moves a variable, it keeps what earlier passes have inferred about the
// calls that take the variable's address. Later passes trust that, and drop stores.
//
// - A `tail` call touches nothing on its caller's stack. But a variable may move there.
// - A function may be known to touch only what its arguments point to. But a variable may move to
//   local memory, and its address then replaces the argument.
//
// So these facts are removed before the link, and are not inferred again until it is over.
#include "openmp/openmp.h"

static const char no_tail_calls[] = "disable-tail-calls";

static void forget_memory_effects(LLVMValueRef function) {
  LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("memory"));
}

static bool takes_pointer(LLVMValueRef function) {
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    if (LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(function, i))) == LLVMPointerTypeKind)
      return true;
  return false;
}

static void forbid_tail_calls(LLVMValueRef function) {
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateStringAttribute(LLVMGetTypeContext(LLVMTypeOf(function)),
                                                    no_tail_calls, sizeof no_tail_calls - 1, "true",
                                                    sizeof "true" - 1));
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (LLVMIsACallInst(at) && LLVMGetTailCallKind(at) == LLVMTailCallKindTail)
      LLVMSetTailCallKind(at, LLVMTailCallKindNone);
}

void suspend_inference(LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    forbid_tail_calls(function);
    if (!takes_pointer(function))
      continue;
    forget_memory_effects(function);
    // The compiler's own functions end up inside their kernels, where a hint would be in the way.
    if (!matches(name_of(function), "__omp_offloading_* *omp_outlined* _omp_* .omp*"))
      hint_any_memory(next_instruction(function, NULL));
  }
}

void resume_inference(LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, no_tail_calls,
                                     sizeof no_tail_calls - 1);
    forget_memory_effects(function);
  }
}
