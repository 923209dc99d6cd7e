// Loops with a `scan`, and with `lastprivate`.
#include "openmp/openmp.h"

#include <llvm-c/Target.h>

static bool is_in_block(LLVMValueRef instruction, const char *pattern) {
  return matches(LLVMGetBasicBlockName(LLVMGetInstructionParent(instruction)), pattern);
}

// Where the threads' sums are combined in the array, or NULL if it is not that of a scan.
static const struct access *find_scan(LLVMValueRef array) {
  struct accesses accesses = find_accesses(array, function_of(array));
  FOR_ACCESSES (access, accesses)
    if (is_in_block(access->at, "omp.inner.log.scan.body*"))
      return access;
  return NULL;
}

// Where the function gives back an array's stack.
static LLVMValueRef end_of_life(LLVMValueRef array) {
  LLVMValueRef at = array;
  for (int depth = 1; depth && (at = next_instruction(function_of(array), at));)
    depth +=
        matches(callee_of(at), "llvm.stacksave*") - matches(callee_of(at), "llvm.stackrestore*");
  return at;
}

// clang keeps a value for each iteration in an array on the stack, which on a GPU no other thread
// can reach.
static void move_to_heap(LLVMValueRef array) {
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(array));
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef count = LLVMGetOperand(array, 0), user;
  LLVMValueRef each = LLVMConstInt(
      LLVMTypeOf(count),
      LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGetAllocatedType(array)), false);
  LLVMValueRef block =
      call_before(array, "__offramp_omp_start_scan", LLVMPointerTypeInContext(context, 0),
                  (LLVMValueRef[]){count, each}, 2);
  call_before(end_of_life(array), "__offramp_omp_end_scan", NULL, &block, 1);
  // Where the stack has an address space of its own, code uses the array through a cast.
  FOR_USERS (user, array)
    if (LLVMIsAAddrSpaceCastInst(user))
      LLVMReplaceAllUsesWith(user, block);
  if (LLVMTypeOf(array) == LLVMTypeOf(block))
    LLVMReplaceAllUsesWith(array, block);
}

// The store of a counter's last value that `at` takes part in, if that is from the rectangle around
// the loops. Otherwise NULL.
static LLVMValueRef wrong_last_value(LLVMValueRef at) {
  if (!LLVMIsALoadInst(at) ||
      !is_in_block(at, ".omp.lastprivate.then* .omp.final.then* omp.inner.for.end*") ||
      !matches(name_of(variable_at(LLVMGetOperand(at, 0))), ".lower* .upper*"))
    return NULL;
  while (at && !LLVMIsAStoreInst(at))
    at = LLVMGetNextInstruction(at);
  // After `simd`, the block may go on with another nest, whose variables start with a dot.
  return at && *name_of(variable_at(LLVMGetOperand(at, 1))) != '.' ? at : NULL;
}

// Whether the program may read a variable from this instruction on, before it writes it.
static bool is_live(void **seen, LLVMValueRef at, const struct accesses *accesses) {
  if (!is_first_visit(seen, at))
    return false;
  for (;; at = LLVMGetNextInstruction(at)) {
    FOR_ACCESSES (access, *accesses)
      if (access->site == at && (access->kind != ACCESS_WRITE || access->at == at))
        return access->kind != ACCESS_WRITE;
    if (LLVMIsATerminatorInst(at))
      break;
  }
  for (unsigned i = 0; i < LLVMGetNumSuccessors(at); i++)
    if (is_live(seen, LLVMGetFirstInstruction(LLVMGetSuccessor(at, i)), accesses))
      return true;
  return false;
}

// The function whose code a construct stands in, or NULL if this is no construct's.
static LLVMValueRef function_around(LLVMValueRef function) {
  LLVMValueRef user;
  FOR_USERS (user, function)
    if (LLVMIsAInstruction(user) && matches(name_of(function), "*omp_outlined* *_debug__"))
      return function_of(user);
  return NULL;
}

// It may be, unless the variable is a local one of the region or function.
static bool may_be_read(LLVMValueRef store) {
  for (LLVMValueRef function = function_of(store); function; function = function_around(function))
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
      if (!LLVMIsAAllocaInst(at) && !matches(callee_of(at), "__kmpc_alloc_shared"))
        continue;
      struct accesses accesses = find_accesses(at, function);
      FOR_ACCESSES (access, accesses) {
        if (access->at != store)
          continue;
        void *seen = NULL;
        bool is_read = is_live(
            &seen, access->site == store ? LLVMGetNextInstruction(store) : access->site, &accesses);
        forget_visits(seen);
        return is_read;
      }
    }
  return true;
}

// libomp 19 lets the thread that has had the last iteration steal earlier ones, and then no thread
// writes the last values out. Nobody steals under a monotonic schedule.
static bool forbid_stealing(LLVMValueRef function) {
  enum { SCHEDULE = 2, MONOTONIC = 1 << 29, NONMONOTONIC = 1 << 30 };
  bool is_changed = false;
  LLVMValueRef start = NULL;
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (matches(callee_of(at), "__kmpc_dispatch_init_*"))
      start = at;
    if (!start || !is_in_block(at, ".omp.lastprivate.then* .omp.linear.pu*"))
      continue;
    LLVMValueRef old = LLVMGetOperand(start, SCHEDULE);
    uint64_t schedule = LLVMConstIntGetZExtValue(old);
    is_changed |= !!(schedule & NONMONOTONIC);
    if (schedule & NONMONOTONIC)
      LLVMSetOperand(start, SCHEDULE,
                     LLVMConstInt(LLVMTypeOf(old), schedule ^ NONMONOTONIC ^ MONOTONIC, false));
  }
  return is_changed;
}

// Returns what could not be mended, or NULL.
static const char *mend_loops_of(LLVMValueRef function, bool *out_is_changed) {
  const char *problem = NULL;
  *out_is_changed |= !is_for_gpu(LLVMGetGlobalParent(function)) && forbid_stealing(function);
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    const struct access *scan =
        LLVMIsAAllocaInst(at) && starts_with(name_of(at), "vla") ? find_scan(at) : NULL;
    if (scan && function_of(scan->at) == function) {
      problem =
          "clang lets each thread of a 'for' scan only its own iterations; write 'parallel for'";
    } else if (scan && is_for_gpu(LLVMGetGlobalParent(function))) {
      move_to_heap(at);
      *out_is_changed = true;
    }
    if (test_of_row(at) && LLVMGetICmpPredicate(test_of_row(at)) == LLVMIntNE)
      problem = "clang runs too many iterations of a loop whose bounds depend on an outer one, "
                "if its test is '!='; write '<' or '>'";
    LLVMValueRef store = wrong_last_value(at);
    if (!store)
      continue;
    at = store;
    if (mend_last_counter(store))
      *out_is_changed = true;
    else if (is_in_block(store, ".omp.lastprivate.then*"))
      problem =
          "clang miscalculates the last value of a counter whose bounds depend on an outer one; "
          "copy the counter to another lastprivate variable";
    else if (may_be_read(store)) // `simd` sets its counters unasked
      problem = "clang miscalculates the value that 'simd' leaves in a counter whose bounds "
                "depend on an outer one; declare the counter in its 'for'";
  }
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    *out_is_changed |= skip_wrapped_counter(at);
  return problem;
}

void mend_loops(struct mending *mending, LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module) {
    const char *problem = mend_loops_of(function, &mending->is_changed);
    if (problem)
      mending->is_right = report_error("%s: %s", place_of(function), problem);
  }
}

bool mend_host_loops(LLVMModuleRef host) {
  bool is_changed = false;
  FOR_FUNCTIONS (function, host)
    mend_loops_of(function, &is_changed);
  return is_changed;
}
