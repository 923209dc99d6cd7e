// Works around two faults of OpenMP's optimiser in LLVM 22 and 23. It follows values through
// memory, and may conclude that a store cannot reach a load in a later round of a loop. So it drops
// the store of `*state += 1` in a function that `while (next(&state))` calls. And where one thread
// stores for the others, it may give each of them the value that it would have stored itself.
//
// A GPU needs that optimiser, to take variables off the heap and to make kernels SPMD. So it runs
// at the link alone, where hints keep it from following what the program's variables hold.
#include "openmp/openmp.h"

// The compiler's own lists, which are written once, just before the call that takes them.
#define LISTS "captured_vars_addrs* .omp.reduction.red_list* .threadid_temp.* .zero.addr*"

// Whether it gets its value where it is made, and keeps that. Most that a team shares do, and a
// kernel is much shorter if the optimiser passes those by value.
static bool is_set_once(LLVMValueRef variable) {
  struct accesses accesses = find_accesses(variable, function_of(variable));
  FOR_ACCESSES (access, accesses)
    if (access->kind != ACCESS_READ &&
        (access->kind != ACCESS_WRITE ||
         LLVMGetInstructionParent(access->at) != LLVMGetInstructionParent(variable)))
      return false;
  return true;
}

static bool makes_variable(LLVMValueRef instruction) {
  return LLVMIsAAllocaInst(instruction)
             ? !matches(name_of(instruction), LISTS)
             : LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMPointerTypeKind &&
                   matches(callee_of(instruction), "*alloc* _Zn[wa]m*");
}

static void hide_in_function(LLVMValueRef function) {
  void *hinted = NULL;
  LLVMValueRef start = next_instruction(function, NULL);
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (makes_variable(at) && !is_set_once(at))
      hint_opaque(at, LLVMGetNextInstruction(at));
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(at); i++) {
      LLVMValueRef global = LLVMIsAGlobalVariable(variable_at(LLVMGetOperand(at, i)));
      if (global && !LLVMIsGlobalConstant(global) && is_first_visit(&hinted, global))
        hint_opaque(global, start);
    }
  }
  forget_visits(hinted);
}

void make_variables_opaque(LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module)
    if (!LLVMIsDeclaration(function))
      hide_in_function(function);
}
