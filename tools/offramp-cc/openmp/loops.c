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
      !is_in_block(at, ".omp.lastprivate.then* .omp.final.then* omp.inner.for.end* omp_if.end*") ||
      !matches(name_of(variable_at(LLVMGetOperand(at, 0))), ".lower* .upper*"))
    return NULL;
  while (at && !LLVMIsAStoreInst(at))
    at = LLVMGetNextInstruction(at);
  // After `simd`, the block may go on with another nest, whose variables start with a dot.
  return at && *name_of(variable_at(LLVMGetOperand(at, 1))) != '.' ? at : NULL;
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

static const char *mend_scans(LLVMValueRef function, bool *out_is_changed) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    const struct access *scan =
        LLVMIsAAllocaInst(at) && starts_with(name_of(at), "vla") ? find_scan(at) : NULL;
    if (scan && function_of(scan->at) == function)
      return "clang lets each thread of a 'for' scan only its own iterations; write 'parallel for'";
    if (scan && is_for_gpu(LLVMGetGlobalParent(function))) {
      move_to_heap(at);
      *out_is_changed = true;
    }
  }
  return NULL;
}

// Returns whether it has changed the function.
static bool mend_counters(LLVMValueRef function) {
  bool is_changed = !is_for_gpu(LLVMGetGlobalParent(function)) && forbid_stealing(function);
  for (LLVMValueRef at = NULL, store; (at = next_instruction(function, at));)
    if ((store = wrong_last_value(at))) {
      is_changed |= mend_last_counter(store, variable_at(LLVMGetOperand(at, 0)));
      at = store;
    }
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    is_changed |= skip_wrapped_counter(at);
  return is_changed;
}

// `simd` sets its counters unasked, so there only one that is read counts.
static const char *find_wrong_counter(LLVMValueRef function, bool is_only_simd) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (!is_only_simd && test_of_row(at) && LLVMGetICmpPredicate(test_of_row(at)) == LLVMIntNE)
      return "clang runs too many iterations of a loop whose bounds depend on an outer one, if its "
             "test is '!='; write '<' or '>'";
    LLVMValueRef store = wrong_last_value(at);
    if (!store || is_mended_counter(store))
      continue;
    bool is_lastprivate = is_in_block(store, ".omp.lastprivate.then*");
    if (is_lastprivate && !is_only_simd)
      return "clang miscalculates the last value of a counter whose bounds depend on an outer one; "
             "copy the counter to another lastprivate variable";
    if (!is_lastprivate && is_read_after(store))
      return "clang miscalculates the value that 'simd' leaves in a counter whose bounds depend on "
             "an outer one; copy the counter to a lastprivate variable, and read that";
  }
  return NULL;
}

void mend_loops(struct mending *mending, LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module) {
    mending->is_changed |= mend_counters(function);
    const char *problem = mend_scans(function, &mending->is_changed);
    if (problem || (problem = find_wrong_counter(function, false)))
      mending->is_right = report_error("%s: %s", place_of(function), problem);
  }
}

bool mend_host_loops(LLVMModuleRef host) {
  bool is_changed = false;
  FOR_FUNCTIONS (function, host)
    is_changed |= mend_counters(function);
  return is_changed;
}

bool check_host_counters(LLVMModuleRef host) {
  bool is_right = true;
  FOR_FUNCTIONS (function, host) {
    const char *problem = line_of_region(function) ? find_wrong_counter(function, true) : NULL;
    if (problem)
      is_right = report_error("%s: %s", place_of(function), problem);
  }
  return is_right;
}
