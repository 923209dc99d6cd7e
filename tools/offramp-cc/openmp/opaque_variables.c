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

// A variable leaves the heap only if the optimiser can follow its address. So another that holds
// the address, as a lambda does, is taken as done.
static void pass_over_holders(const struct accesses *accesses, LLVMValueRef variable, void **done) {
  FOR_ACCESSES (access, *accesses) {
    if (access->kind != ACCESS_ESCAPE || !LLVMIsAStoreInst(access->at))
      continue;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(access->site); i++) {
      LLVMValueRef holder = variable_at(LLVMGetOperand(access->site, i));
      if (holder != variable && LLVMIsAInstruction(holder))
        is_first_visit(done, holder);
    }
  }
}

// Whether it gets its value where it is made, and keeps that. Most that a team shares do, and a
// kernel is much shorter if the optimiser passes those by value.
static bool is_set_once(const struct accesses *accesses, LLVMValueRef variable) {
  FOR_ACCESSES (access, *accesses)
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
  void *done = NULL;
  LLVMValueRef start = next_instruction(function, NULL);
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (!makes_variable(at))
      continue;
    struct accesses accesses = find_accesses(at, function);
    if (matches(callee_of(at), "__kmpc_alloc_shared"))
      pass_over_holders(&accesses, at, &done);
    if (is_set_once(&accesses, at))
      is_first_visit(&done, at);
  }
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (makes_variable(at) && is_first_visit(&done, at))
      hint_opaque(at, LLVMGetNextInstruction(at));
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(at); i++) {
      LLVMValueRef global = LLVMIsAGlobalVariable(variable_at(LLVMGetOperand(at, i)));
      if (global && !LLVMIsGlobalConstant(global) && is_first_visit(&done, global))
        hint_opaque(global, start);
    }
  }
  forget_visits(done);
}

void make_variables_opaque(LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module)
    if (!LLVMIsDeclaration(function))
      hide_in_function(function);
}
