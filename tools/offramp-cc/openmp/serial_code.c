// The optimiser makes a generic kernel SPMD where it can. Then every thread runs the code outside
// `parallel`, and thread 0 alone does its stores to shared memory. LLVM 22 gets two things wrong
// there, so a kernel that has either stays generic. Inside `parallel` the hints have no effect.
#include "openmp/openmp.h"

static LLVMValueRef target_of(LLVMValueRef write) {
  return variable_at(LLVMGetOperand(write, LLVMIsAStoreInst(write) ? 1 : 0));
}

static bool may_write_indirectly(const struct access *access, LLVMValueRef variable) {
  if (access->kind == ACCESS_WRITE)
    return target_of(access->at) != variable;
  if (access->kind != ACCESS_ESCAPE)
    return false;
  // A variable whose address is stored is on the stack by now, or stays shared.
  if (LLVMIsAStoreInst(access->at))
    return LLVMIsAAllocaInst(variable);
  return !matches(callee_of(access->at), "__kmpc_* llvm.* *printf");
}

// Unless a store plainly goes to a thread's own variable, it is left to thread 0. The other threads
// would go on with the old value in their copies.
static void hint_at_indirect_writes(LLVMValueRef variable, void **hinted) {
  struct accesses accesses = find_accesses(variable, function_of(variable));
  FOR_ACCESSES (access, accesses)
    if (!access->region && may_write_indirectly(access, variable) &&
        is_first_visit(hinted, access->site))
      hint_generic(access->site);
}

// Every thread would do a memcpy, with no barrier, so a swap of two structs would be a race. The
// first value of a variable is safe.
static bool copies_to_shared_memory(LLVMValueRef instruction) {
  if (!LLVMIsAMemIntrinsic(instruction))
    return false;
  LLVMValueRef target = target_of(instruction);
  return !LLVMIsAAllocaInst(target) &&
         !(matches(callee_of(target), "__kmpc_alloc_shared") &&
           LLVMGetInstructionParent(target) == LLVMGetInstructionParent(instruction));
}

void keep_serial_code_right(LLVMModuleRef module) {
  void *hinted = NULL;
  FOR_FUNCTIONS (function, module)
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
      if (LLVMIsAAllocaInst(at) || matches(callee_of(at), "__kmpc_alloc_shared"))
        hint_at_indirect_writes(at, &hinted);
      else if (copies_to_shared_memory(at) && is_first_visit(&hinted, at))
        hint_generic(at);
    }
  forget_visits(hinted);
}
