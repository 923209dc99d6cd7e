// Linkage. Of the user's symbols an image exports only variables, so that any function may be
// inlined and dropped.
#include "host/prepare/prepare.h"

#include <llvm-c/Comdat.h>

void hide_global(LLVMValueRef global) {
  LLVMSetVisibility(global, LLVMDefaultVisibility);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  if (!LLVMIsAGlobalAlias(global))
    LLVMSetComdat(global, NULL);
}

// Not what C++ makes behind the scenes: guards, virtual tables, statics of functions and the like.
static bool is_users_variable(LLVMValueRef variable) {
  const char *name = name_of(variable);
  LLVMLinkage linkage = LLVMGetLinkage(variable);
  return linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage &&
         !starts_with(name, "_ZG") && !starts_with(name, "_ZT") && !starts_with(name, "_ZZ");
}

bool hide_symbols(struct program *program) {
  for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(ir.module); alias;
       alias = LLVMGetNextGlobalAlias(alias))
    if (LLVMIsAFunction(LLVMAliasGetAliasee(alias))) {
      LLVMReplaceAllUsesWith(alias, LLVMAliasGetAliasee(alias));
      hide_global(alias);
    }
  FOR_EACH (function, defined_functions())
    if (LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage && function != program->model &&
        !is_item_function(program, function) && !starts_with(name_of(function), "__offramp_"))
      hide_global(function);
  FOR_EACH (variable, global_variables()) {
    if (LLVMIsDeclaration(variable) || starts_with(name_of(variable), "llvm.") ||
        LLVMGetLinkage(variable) == LLVMAvailableExternallyLinkage ||
        LLVMGetLinkage(variable) == LLVMPrivateLinkage)
      continue;
    if (LLVMIsThreadLocal(variable))
      return report_error("variable '%s' is thread-local, which has no meaning in a kernel",
                          readable_name(name_of(variable)));
    if (!is_users_variable(variable) || LLVMGetPointerAddressSpace(LLVMTypeOf(variable))) {
      hide_global(variable);
      continue;
    }
    LLVMSetComdat(variable, NULL);
    LLVMSetLinkage(variable, LLVMExternalLinkage);
    LLVMSetVisibility(variable, LLVMProtectedVisibility);
    // The host may copy to a constant, as it can on a GPU, so that must not be in read-only pages.
    if (LLVMIsGlobalConstant(variable) && !LLVMGetSection(variable))
      LLVMSetSection(variable, ".data.constants");
  }
  return run_passes("globaldce");
}
