// Many CUDA kernels read a result such as sums[0] just after a barrier, and later write the array
// again with no barrier between. A GPU's warps all get to the read first. Here the first items
// would run on to the write, so such a read gets a barrier after it.
#include "host/prepare/prepare.h"

// The number of the local variable that an access is to, or NULL.
static LLVMValueRef local_of(LLVMValueRef access) {
  LLVMValueRef base = base_of(address_of(access));
  return is_call_to(base, BUILTIN_LOCAL) ? LLVMGetOperand(base, 0) : NULL;
}

static bool has_fixed_address(LLVMValueRef load) {
  for (LLVMValueRef at = address_of(load); at != base_of(at); at = LLVMGetOperand(at, 0))
    for (int i = 1; i < LLVMGetNumOperands(at); i++)
      if (!LLVMIsAConstant(LLVMGetOperand(at, i)))
        return false;
  return true;
}

static bool is_written_before_barrier(LLVMValueRef local, LLVMValueRef at, struct map *seen) {
  for (; !LLVMIsATerminatorInst(at); at = LLVMGetNextInstruction(at)) {
    if (is_call_to(at, BUILTIN_BARRIER))
      return false;
    if (LLVMIsAStoreInst(at) && local_of(at) == local)
      return true;
  }
  for (unsigned i = 0; i < LLVMGetNumSuccessors(at); i++) {
    LLVMBasicBlockRef next = LLVMGetSuccessor(at, i);
    if (map_get(seen, next))
      continue;
    map_put(seen, next, next);
    if (is_written_before_barrier(local, LLVMGetFirstInstruction(next), seen))
      return true;
  }
  return false;
}

// All the items that pass the barrier come to the rest of its block, unless a call ends them.
static void guard_reads_after(LLVMValueRef barrier) {
  LLVMValueRef last = NULL;
  for (LLVMValueRef at = LLVMGetNextInstruction(barrier);
       at && !(LLVMIsACallInst(at) && !is_pure_call(at) && !is_intrinsic(at, "llvm."));
       at = LLVMGetNextInstruction(at))
    if (LLVMIsALoadInst(at) && local_of(at) && has_fixed_address(at) &&
        is_written_before_barrier(local_of(at), at, &(struct map){0}))
      last = at;
  if (!last)
    return;
  build_before(LLVMGetNextInstruction(last));
  build_call(callee_of(barrier), NULL);
}

void guard_broadcasts(const struct program *program) {
  if (!words_match(&program->compilation->sources, CUDA_SOURCES))
    return;
  FOR_KERNELS (kernel, program)
    FOR_EACH (call, calls_of(kernel->item))
      if (is_call_to(call, BUILTIN_BARRIER))
        guard_reads_after(call);
}
