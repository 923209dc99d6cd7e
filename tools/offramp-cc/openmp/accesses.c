// Finds what a program does with a variable. In code that nothing has optimised, a pointer rests in
// a variable of its own in each function that it passes through.
#include "openmp/openmp.h"

// Of the calls that start a team on the host. The function's own arguments follow it.
enum { FORKED_FUNCTION = 2 };

struct walk {
  struct accesses found;
  LLVMValueRef function; // where it starts
  void *seen[2];         // outside a parallel region, and inside
};

LLVMValueRef variable_at(LLVMValueRef address) {
  while (LLVMIsAConstantExpr(address) || LLVMIsAAddrSpaceCastInst(address) ||
         LLVMIsAGetElementPtrInst(address))
    address = LLVMGetOperand(address, 0);
  return address;
}

// clang lays out a clause's code between two blocks whose names start with ".omp.".
static bool is_of_clause(LLVMValueRef instruction) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
  if (matches(LLVMGetBasicBlockName(block), "omp.array*.body* arrayctor.loop* arraydestroy.body*"))
    return true;
  while (block && !starts_with(LLVMGetBasicBlockName(block), ".omp."))
    block = LLVMGetPreviousBasicBlock(block);
  return block && !matches(LLVMGetBasicBlockName(block), "*.done* *.default*");
}

static void note(struct walk *walk, struct access access, enum access_kind kind) {
  struct accesses *found = &walk->found;
  found->at = make_room(found->at, found->count, &found->capacity, sizeof access);
  access.kind = kind;
  found->at[found->count++] = access;
}

static void follow(struct walk *walk, LLVMValueRef pointer, struct access way);

static void follow_loads(struct walk *walk, LLVMValueRef holder, struct access way) {
  LLVMValueRef user;
  FOR_USERS (user, holder) {
    if (LLVMIsAAddrSpaceCastInst(user))
      follow_loads(walk, user, way);
    else if (LLVMIsALoadInst(user))
      follow(walk, user, way);
  }
}

// `list` is the array of a parallel region's arguments, or a cast of it.
static void follow_into_region(struct walk *walk, LLVMValueRef list, unsigned index,
                               struct access way) {
  LLVMValueRef user;
  FOR_USERS (user, list) {
    if (LLVMIsAAddrSpaceCastInst(user))
      follow_into_region(walk, user, index, way);
    if (!matches(callee_of(user), "__kmpc_parallel_60"))
      continue;
    if (!way.region)
      way.region = user;
    LLVMValueRef function = LLVMIsAFunction(LLVMGetOperand(user, PARALLEL_FUNCTION));
    if (function && THREAD_PARAMETERS + index < LLVMCountParams(function))
      follow(walk, LLVMGetParam(function, THREAD_PARAMETERS + index), way);
    else
      note(walk, way, ACCESS_ESCAPE);
  }
}

// Of an address in an array of pointers. The optimiser counts in bytes.
static unsigned index_in_list(LLVMValueRef place) {
  if (LLVMIsAAddrSpaceCastInst(place))
    return index_in_list(LLVMGetOperand(place, 0));
  if (!LLVMIsAGetElementPtrInst(place))
    return 0;
  unsigned last = (unsigned)LLVMGetNumOperands(place) - 1;
  unsigned index = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(place, last));
  return last == 1 ? index / sizeof(void *) : index;
}

static void follow_stored(struct walk *walk, LLVMValueRef store, struct access way) {
  LLVMValueRef place = LLVMGetOperand(store, 1), holder = LLVMIsAAllocaInst(variable_at(place));
  const char *name = holder ? name_of(holder) : "";
  if (starts_with(name, "captured_vars_addrs")) {
    way.handover = way.handover ? way.handover : store;
    follow_into_region(walk, holder, index_in_list(place), way);
  } else if (starts_with(name, ".omp.reduction.red_list")) {
    note(walk, way, ACCESS_REDUCTION);
  } else if (holder && LLVMGetTypeKind(LLVMGetAllocatedType(holder)) == LLVMPointerTypeKind) {
    follow_loads(walk, holder, way);
  } else {
    note(walk, way, ACCESS_ESCAPE);
  }
}

static void follow_argument(struct walk *walk, LLVMValueRef call, unsigned index,
                            struct access way) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  const char *name = callee ? name_of(callee) : "";
  bool is_structor = matches(name, "_ZN*C[12]E* _ZN*D[12]Ev");
  if (matches(name, "llvm.lifetime.* __kmpc_free_shared") || (is_structor && !index))
    return;
  if (matches(name, "__kmpc_fork_call __kmpc_fork_teams") && index > FORKED_FUNCTION) {
    LLVMValueRef forked = LLVMGetOperand(call, FORKED_FUNCTION);
    follow(walk, LLVMGetParam(forked, THREAD_PARAMETERS + index - FORKED_FUNCTION - 1), way);
  } else if (starts_with(name, "llvm.mem")) {
    note(walk, way, index ? ACCESS_READ : ACCESS_WRITE);
  } else if (callee && !LLVMIsDeclaration(callee) && index < LLVMCountParams(callee)) {
    // With -g, a construct's function calls another that has its name and "_debug__".
    way.is_in_teams |= !way.region && matches(name, "*_omp_outlined*");
    follow(walk, LLVMGetParam(callee, index), way);
  } else {
    note(walk, way, is_structor ? ACCESS_READ : ACCESS_ESCAPE);
  }
}

static void follow_user(struct walk *walk, LLVMValueRef pointer, struct access way) {
  LLVMValueRef user = way.at;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
  if (opcode == LLVMLoad) {
    note(walk, way, ACCESS_READ);
  } else if (opcode == LLVMStore && LLVMGetOperand(user, 0) == pointer) {
    follow_stored(walk, user, way);
  } else if (opcode == LLVMStore || opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg) {
    note(walk, way, ACCESS_WRITE);
  } else if (opcode == LLVMCall || opcode == LLVMInvoke) {
    for (unsigned i = 0; i < LLVMGetNumArgOperands(user); i++)
      if (LLVMGetOperand(user, i) == pointer)
        follow_argument(walk, user, i, way);
  } else if (opcode == LLVMRet) {
    LLVMValueRef call;
    FOR_USERS (call, function_of(user))
      if (LLVMIsACallInst(call))
        follow(walk, call, way);
  } else if (LLVMGetTypeKind(LLVMTypeOf(user)) == LLVMPointerTypeKind) {
    follow(walk, user, way);
  }
}

static void follow(struct walk *walk, LLVMValueRef pointer, struct access way) {
  if (!is_first_visit(&walk->seen[way.region != NULL], pointer))
    return;
  LLVMValueRef user;
  FOR_USERS (user, pointer) {
    if (LLVMIsAConstantExpr(user))
      follow(walk, user, way);
    if (!LLVMIsAInstruction(user) ||
        (LLVMIsAConstant(pointer) && function_of(user) != walk->function))
      continue;
    struct access next = way;
    next.at = user;
    if (function_of(user) == walk->function)
      next.site = user;
    bool is_in_same_function = way.at && function_of(way.at) == function_of(user);
    next.is_below_clause = is_in_same_function ? way.is_below_clause : way.is_of_clause;
    next.is_of_clause = next.is_below_clause || is_of_clause(user);
    follow_user(walk, pointer, next);
  }
}

struct accesses find_accesses(LLVMValueRef variable, LLVMValueRef function) {
  struct walk walk = {.function = function};
  follow(&walk, variable, (struct access){0});
  forget_visits(walk.seen[0]);
  forget_visits(walk.seen[1]);
  return walk.found;
}

//===-- Ordering ----------------------------------------------------------------------------===//

bool is_atomic(LLVMValueRef instruction) {
  return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
         ((LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) &&
          LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic);
}

static bool synchronises(LLVMValueRef function, bool counts_atomics, void **seen) {
  const char *name = name_of(function);
  if (matches(name, "__kmpc_*barrier __kmpc_critical* __kmpc_flush __kmpc_ordered __kmpc_doacross* "
                    "omp_*_lock ompx_sync* ompx_fence*"))
    return true;
  if (LLVMIsDeclaration(function))
    return !matches(name, "__* llvm.* omp_* *printf malloc free");
  if (!is_first_visit(seen, function))
    return false;
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    LLVMValueRef callee =
        LLVMIsACallInst(at) || LLVMIsAInvokeInst(at) ? LLVMGetCalledValue(at) : NULL;
    if ((counts_atomics && is_atomic(at)) ||
        (callee && !LLVMIsAInlineAsm(callee) &&
         (!LLVMIsAFunction(callee) || synchronises(callee, counts_atomics, seen))))
      return true;
  }
  return false;
}

bool may_synchronise(LLVMValueRef function, bool counts_atomics) {
  void *seen = NULL;
  bool may = synchronises(function, counts_atomics, &seen);
  forget_visits(seen);
  return may;
}

static bool flushes(LLVMValueRef function, void **seen) {
  if (matches(name_of(function), "__kmpc_flush"))
    return true;
  if (!is_first_visit(seen, function))
    return false;
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(at); i++)
      if (LLVMIsAFunction(LLVMGetOperand(at, i)) && flushes(LLVMGetOperand(at, i), seen))
        return true;
  return false;
}

bool has_flush(LLVMValueRef function) {
  void *seen = NULL;
  bool has = flushes(function, &seen);
  forget_visits(seen);
  return has;
}
