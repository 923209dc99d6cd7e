// In a function that stands between `begin declare target` and its end, clang 22 and 23 make the
// private copy of a variable of file scope, but let the loop's body use the original. The threads
// of a reduction then race. No right program stores to the original there, so this looks for that.
#include "openmp/openmp.h"

#include <stdlib.h>

// A search through a function's blocks, which stops at some calls of the runtime.
struct search {
  LLVMBasicBlockRef *seen;
  size_t count, capacity;
};

static bool is_new(struct search *search, LLVMBasicBlockRef block) {
  for (size_t i = 0; i < search->count; i++)
    if (search->seen[i] == block)
      return false;
  search->seen = (LLVMBasicBlockRef *)make_room((void *)search->seen, search->count,
                                                &search->capacity, sizeof(void *));
  search->seen[search->count++] = block;
  return true;
}

// The variable that an instruction stores into, or NULL.
static LLVMValueRef stored_variable(LLVMValueRef instruction) {
  if (!LLVMIsAStoreInst(instruction))
    return NULL;
  LLVMValueRef address = LLVMGetOperand(instruction, 1);
  while (LLVMIsAConstantExpr(address) || LLVMIsAAddrSpaceCastInst(address) ||
         LLVMIsAGetElementPtrInst(address))
    address = LLVMGetOperand(address, 0);
  return LLVMIsAGlobalVariable(address);
}

// Any other call of the runtime may be the start of the construct, or lie before it.
static bool is_inside_construct(const char *callee) {
  return !starts_with(callee, "__kmpc_") ||
         matches(callee, "*_fini* *_dispatch_next* *_dispatch_deinit *_global_thread_num *_shared");
}

// Looks back from `at` to the start of its construct.
static bool construct_stores(struct search *search, LLVMValueRef at, LLVMValueRef variable) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(at);
  while ((at = LLVMGetPreviousInstruction(at))) {
    if (!is_inside_construct(callee_of(at)))
      return false;
    if (stored_variable(at) == variable)
      return true;
  }
  for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use;
       use = LLVMGetNextUse(use)) {
    LLVMValueRef branch = LLVMIsATerminatorInst(LLVMGetUser(use));
    if (branch && is_new(search, LLVMGetInstructionParent(branch)) &&
        construct_stores(search, branch, variable))
      return true;
  }
  return false;
}

// Goes through the blocks in which one thread adds the result of `call` to the originals.
static LLVMValueRef find_abused(struct search *search, LLVMBasicBlockRef block, LLVMValueRef call) {
  if (!is_new(search, block))
    return NULL;
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
    if (starts_with(callee_of(at), "__kmpc_"))
      return NULL;
    LLVMValueRef variable = stored_variable(at);
    if (variable && construct_stores(&(struct search){0}, call, variable))
      return variable;
  }
  LLVMValueRef end = LLVMGetBasicBlockTerminator(block), found = NULL;
  for (unsigned i = 0; !found && i < LLVMGetNumSuccessors(end); i++)
    found = find_abused(search, LLVMGetSuccessor(end, i), call);
  return found;
}

// The result decides a switch on the CPU, and on a GPU a branch for the value 1.
static LLVMValueRef abused_original(LLVMValueRef call) {
  LLVMValueRef end = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(call));
  LLVMValueRef test = LLVMGetNumSuccessors(end) > 1 ? LLVMGetOperand(end, 0) : NULL;
  bool is_switch = test == call;
  if (!is_switch && !(test && LLVMIsAICmpInst(test) && LLVMGetOperand(test, 0) == call &&
                      LLVMGetICmpPredicate(test) == LLVMIntEQ))
    return NULL;
  struct search search = {0};
  is_new(&search, LLVMGetSuccessor(end, !is_switch)); // where all threads meet again
  return find_abused(&search, LLVMGetSuccessor(end, is_switch), call);
}

bool check_reductions(LLVMModuleRef module) {
  bool is_right = true;
  FOR_FUNCTIONS (reduce, module) {
    if (!matches(name_of(reduce), "__kmpc_reduce __kmpc_reduce_nowait __kmpc_*parallel_reduce*"))
      continue;
    for (LLVMUseRef use = LLVMGetFirstUse(reduce); use; use = LLVMGetNextUse(use)) {
      LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
      LLVMValueRef variable = call ? abused_original(call) : NULL;
      if (variable)
        is_right = report_error(
            "%s: in '%s', clang lets all threads of a reduction update '%s' itself in place of "
            "their own copies; reduce into a variable that is passed to the function, or define "
            "the function outside 'begin declare target' and name it in 'declare target enter'",
            LLVMGetSourceFileName(module, &(size_t){0}),
            readable_name(name_of(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)))),
            readable_name(name_of(variable)));
    }
  }
  return is_right;
}
