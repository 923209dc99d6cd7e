// A file's code as clang's front end wrote it, which -fembed-bitcode keeps inside the optimised
// code.
#include "frontend/frontend.h"
#include "openmp/openmp.h"

// Deletes a variable that only the list of those to keep names.
static void drop_kept_variable(LLVMModuleRef module, LLVMValueRef variable) {
  static const char name[] = "llvm.compiler.used";
  LLVMValueRef old = LLVMGetNamedGlobal(module, name), list = LLVMGetInitializer(old);
  size_t count = 0, length = (size_t)LLVMGetNumOperands(list);
  LLVMValueRef *others = (LLVMValueRef *)allocate(length * sizeof(void *));
  for (unsigned i = 0; i < length; i++)
    if (variable_at(LLVMGetOperand(list, i)) != variable)
      others[count++] = LLVMGetOperand(list, i);
  list = LLVMConstArray2(LLVMGetElementType(LLVMTypeOf(list)), others, count);
  LLVMValueRef shorter = LLVMAddGlobalInAddressSpace(module, LLVMTypeOf(list), "",
                                                     LLVMGetPointerAddressSpace(LLVMTypeOf(old)));
  LLVMSetInitializer(shorter, list);
  LLVMSetLinkage(shorter, LLVMAppendingLinkage);
  LLVMSetSection(shorter, LLVMGetSection(old));
  LLVMDeleteGlobal(old);
  set_name(shorter, name);
  if (!count)
    LLVMDeleteGlobal(shorter); // an empty list is invalid
  LLVMReplaceAllUsesWith(variable, LLVMGetPoison(LLVMTypeOf(variable)));
  LLVMDeleteGlobal(variable);
}

// On a GPU, clang's header makes `new (std::nothrow)` call the plain `new`, whose result the
// optimiser takes for never null. So a program's test for a full heap would be dropped.
static bool mend_nothrow_new(LLVMModuleRef module) {
  bool is_changed = false;
  FOR_FUNCTIONS (function, module) {
    if (!matches(name_of(function), "_Zn[wa]mRKSt9nothrow_t") || !is_for_gpu(module))
      continue;
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
      if (!matches(callee_of(at), "_Znwm"))
        continue;
      LLVMValueRef call = call_before(at, "__offramp_omp_new_or_null", LLVMTypeOf(at),
                                      (LLVMValueRef[]){LLVMGetOperand(at, 0)}, 1);
      LLVMReplaceAllUsesWith(at, call);
      LLVMInstructionEraseFromParent(at);
      at = call;
      is_changed = true;
    }
  }
  return is_changed;
}

// OpenMP's optimiser sees through a hidden zero unless another image might define it instead.
static LLVMModuleRef expose_hidden_zeros(LLVMModuleRef module) {
  static const char prefix[] = "offramp.zero";
  FOR_VARIABLES (variable, module) {
    if (!starts_with(name_of(variable), prefix))
      continue;
    set_name(variable, format("__offramp_zero%s", name_of(variable) + sizeof prefix - 1));
    LLVMSetLinkage(variable, LLVMWeakAnyLinkage);
    LLVMSetVisibility(variable, LLVMProtectedVisibility);
  }
  return module;
}

LLVMModuleRef consult_original(LLVMModuleRef module, const char *path) {
  LLVMValueRef variable = LLVMGetNamedGlobal(module, "llvm.embedded.module");
  if (!variable || !LLVMIsAConstantDataArray(LLVMGetInitializer(variable)))
    return module;
  size_t size;
  const char *bytes = LLVMGetAsString(LLVMGetInitializer(variable), &size);
  LLVMModuleRef original = parse_bitcode(LLVMGetModuleContext(module), bytes, size, path);
  if (!original || !check_private_globals(original))
    return NULL;
  struct mending mending = {.is_right = true};
  match_parameters(&mending, original, module);
  mend_allocated_variables(&mending, original);
  mend_loops(&mending, original);
  mend_team_variables(&mending, original);
  if (!mending.is_right)
    return NULL;
  mending.is_changed |= mend_nothrow_new(original);
  // The link optimises the whole program again, so a mended file loses little.
  LLVMModuleRef simplified = copy_with_hidden_exits(original);
  if (simplified || mending.is_changed)
    return simplified ? expose_hidden_zeros(simplified) : original;
  LLVMDisposeModule(original);
  drop_kept_variable(module, variable);
  return module;
}
