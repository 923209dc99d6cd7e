// On a GPU, clang makes one global variable of a private one that `allocate` puts in
// omp_large_cap_mem_alloc or omp_cgroup_mem_alloc, and a constant of one in omp_const_mem_alloc.
// Here each becomes an ordinary variable whose address is taken.
#include "base/arithmetic.h"
#include "openmp/openmp.h"

#include <llvm-c/Target.h>

// Returns a function that names it, or `found`.
static LLVMValueRef find_user(LLVMValueRef value, LLVMValueRef found, bool *out_has_several) {
  LLVMValueRef user;
  FOR_USERS (user, value) {
    LLVMValueRef own = LLVMIsAConstantExpr(user)  ? find_user(user, found, out_has_several)
                       : LLVMIsAInstruction(user) ? function_of(user)
                                                  : NULL;
    *out_has_several |= !own || (found && own != found);
    found = own;
  }
  return found;
}

static LLVMValueRef block_for_variable(LLVMValueRef part, void *block) {
  return LLVMIsAGlobalVariable(part) ? block : NULL;
}

static void make_local(LLVMValueRef variable, LLVMValueRef function) {
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef start = next_instruction(function, NULL);
  bool is_in_kernel = false;
  while (LLVMIsAAllocaInst(start))
    start = LLVMGetNextInstruction(start);
  // A kernel's own code lies between the runtime's start and end.
  for (LLVMBasicBlockRef at = LLVMGetFirstBasicBlock(function); at; at = LLVMGetNextBasicBlock(at))
    if (matches(LLVMGetBasicBlockName(at), "user_code.entry"))
      start = LLVMGetFirstInstruction(at), is_in_kernel = true;
  LLVMValueRef size = LLVMConstInt(
      LLVMInt64TypeInContext(context),
      LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGlobalGetValueType(variable)), false);
  // The optimiser would move even a large one to the stack, unless it is from our own functions.
  const char *runtime = LLVMConstIntGetZExtValue(size) > 4 * KIB ? "__offramp_omp" : "__kmpc";
  LLVMValueRef block = call_before(start, format("%s_alloc_shared", runtime),
                                   LLVMPointerTypeInContext(context, 0), &size, 1);
  // The optimiser gives the variable this alignment where it moves it. The runtime's blocks have
  // it.
  LLVMAddCallSiteAttribute(block, LLVMAttributeReturnIndex,
                           LLVMCreateEnumAttribute(context, attribute_kind("align"), 16));

  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(builder, start);
  for (LLVMValueRef at = block; (at = next_instruction(function, at));) {
    if (is_in_kernel ? matches(callee_of(at), "__kmpc_target_deinit") : !!LLVMIsAReturnInst(at))
      call_before(at, format("%s_free_shared", runtime), NULL, (LLVMValueRef[]){block, size}, 2);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(at); i++) {
      LLVMValueRef operand = LLVMGetOperand(at, i);
      if (LLVMIsAConstant(operand) && variable_at(operand) == variable)
        LLVMSetOperand(at, i, build_constant(builder, operand, block_for_variable, block));
    }
  }
  LLVMDisposeBuilder(builder);
}

void mend_allocated_variables(struct mending *mending, LLVMModuleRef module) {
  FOR_VARIABLES (variable, module) {
    // No variable of the program's own starts as poison.
    if (!is_for_gpu(module) || LLVMGetLinkage(variable) != LLVMInternalLinkage ||
        !LLVMIsPoison(LLVMGetInitializer(variable)) || is_local_variable(variable))
      continue;
    bool has_several = false;
    LLVMValueRef function = find_user(variable, NULL, &has_several);
    if (function && !has_several) {
      make_local(variable, function);
      mending->is_changed = true;
    }
  }
}
