// Whether a program reads the value that a store has left in a variable.
#include "openmp/openmp.h"

// clang passes a construct its own counters too: through such a variable, or in a task.
static bool is_only_passed_on(LLVMValueRef load) {
  LLVMValueRef user;
  FOR_USERS (user, load) {
    LLVMValueRef place = LLVMIsAStoreInst(user) ? variable_at(LLVMGetOperand(user, 1)) : NULL;
    if (place && (matches(name_of(place), "*.casted*") || matches(callee_of(place), "*task_alloc")))
      return true;
  }
  return false;
}

// Whether a path from this instruction reads the variable before any that may write it.
static bool is_read_from(void **seen, LLVMValueRef at, const struct accesses *accesses) {
  if (!is_first_visit(seen, at))
    return false;
  for (;; at = LLVMGetNextInstruction(at)) {
    bool is_read = false;
    FOR_ACCESSES (access, *accesses) {
      if (access->site != at && access->at != at)
        continue;
      if (access->kind == ACCESS_WRITE)
        return false;
      is_read |= access->kind == ACCESS_READ && !is_only_passed_on(access->at);
    }
    if (is_read)
      return true;
    if (LLVMIsATerminatorInst(at))
      break;
  }
  for (unsigned i = 0; i < LLVMGetNumSuccessors(at); i++)
    if (is_read_from(seen, LLVMGetFirstInstruction(LLVMGetSuccessor(at, i)), accesses))
      return true;
  return false;
}

// What starts the construct that an instruction lies in, or NULL.
static LLVMValueRef construct_around(LLVMValueRef instruction) {
  LLVMValueRef function = function_of(instruction), user;
  FOR_USERS (user, function)
    if (LLVMIsACallInst(user) && !matches(name_of(function_of(user)), "*_wrapper") &&
        matches(name_of(function), "*omp_outlined* __omp_offloading_*"))
      return user;
  return NULL;
}

// Those of the local variable that a store writes. None if it is no such variable.
static struct accesses accesses_beside(LLVMValueRef store) {
  for (LLVMValueRef inner = store; inner; inner = construct_around(inner))
    for (LLVMValueRef at = NULL; (at = next_instruction(function_of(inner), at));) {
      if (!LLVMIsAAllocaInst(at) && !matches(callee_of(at), "__kmpc_alloc_shared"))
        continue;
      struct accesses accesses = find_accesses(at, function_of(at));
      FOR_ACCESSES (access, accesses)
        if (access->at == store)
          return accesses;
    }
  return (struct accesses){0};
}

bool is_read_after(LLVMValueRef store) {
  struct accesses accesses = accesses_beside(store);
  void *seen = NULL;
  bool is_read = false;
  for (LLVMValueRef at = store; at && !is_read; at = construct_around(at))
    is_read = is_read_from(&seen, LLVMGetNextInstruction(at), &accesses);
  forget_visits(seen);
  return is_read;
}
