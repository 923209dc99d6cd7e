// clang takes a variable whose address escapes from __kmpc_alloc_shared. If only a team's main
// thread gets there, LLVM 22 gives the variable one fixed place, even where the function calls
// itself. So the calls in such a function get names that the optimiser does not know.
#include "openmp/openmp.h"

#include <string.h>

struct search {
  const LLVMModuleRef *modules;
  size_t count;
  LLVMValueRef start;
  void *seen;
};

static LLVMValueRef definition_of(const struct search *search, LLVMValueRef function) {
  for (size_t i = 0; i < search->count && LLVMIsDeclaration(function); i++) {
    LLVMValueRef other =
        search->modules[i] ? LLVMGetNamedFunction(search->modules[i], name_of(function)) : NULL;
    if (other && LLVMGetLinkage(other) != LLVMInternalLinkage)
      function = other;
  }
  return function;
}

// A call through a pointer may go anywhere, and a function that is passed may be called.
static bool may_reach_start(struct search *search, LLVMValueRef function) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    LLVMValueRef callee = LLVMIsACallInst(at) ? LLVMGetCalledValue(at) : NULL;
    if (callee && !LLVMIsAConstant(callee) && !LLVMIsAInlineAsm(callee))
      return true;
    for (int i = 0; callee && i < LLVMGetNumOperands(at); i++) {
      LLVMValueRef next = LLVMIsAFunction(LLVMGetOperand(at, (unsigned)i));
      next = next ? definition_of(search, next) : NULL;
      if (!next || !is_first_visit(&search->seen, next))
        continue;
      // Each file may have a copy of an inline function.
      if (!strcmp(name_of(next), name_of(search->start)) || may_reach_start(search, next))
        return true;
    }
  }
  return false;
}

static bool may_recurse(const LLVMModuleRef *modules, size_t count, LLVMValueRef function) {
  if (LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                  attribute_kind("norecurse")))
    return false;
  struct search search = {modules, count, function, NULL};
  bool is_found = may_reach_start(&search, function);
  forget_visits(search.seen);
  return is_found;
}

void protect_recursive_variables(LLVMModuleRef module, const LLVMModuleRef *modules, size_t count) {
  FOR_FUNCTIONS (function, module) {
    bool is_recursive = false;
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
      if (!matches(callee_of(at), "__kmpc_alloc_shared __kmpc_free_shared"))
        continue;
      if (!is_recursive && !(is_recursive = may_recurse(modules, count, function)))
        break;
      change_callee(at, own_name_for(callee_of(at)));
    }
  }
}
