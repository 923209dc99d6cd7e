// Finds the regions whose threads share a scalar that is in no clause. Such a variable is
// firstprivate in `target`, and shared in the `teams` and `parallel` inside. But if these are
// combined with `target`, clang passes it on by value, so each team or thread has its own copy.
//
// Many programs lean on that, with a temporary that they have forgotten to make private. So a
// region is marked only if its threads can order their accesses, and so tell one another something.
#include "openmp/openmp.h"

#include <string.h>

void add_mark(struct marks *marks, const char *mark) {
  if (has_mark(marks, mark))
    return;
  marks->bytes = format("%sstatic char %s __attribute__((__used__));\n",
                        marks->size ? marks->bytes : "", mark);
  marks->size = strlen(marks->bytes);
}

bool has_mark(const struct marks *marks, const char *mark) {
  return marks->size && memmem(marks->bytes, marks->size, mark, strlen(mark));
}

// Whether the code of its function takes a lock before the instruction, and frees it only after.
static bool is_under_lock(LLVMValueRef instruction) {
  int held = 0;
  for (LLVMValueRef at = NULL;
       (at = next_instruction(function_of(instruction), at)) != instruction;)
    if (matches(callee_of(at), "__kmpc_critical* __kmpc_ordered __kmpc_doacross_wait "
                               "omp_set_*lock omp_test_*lock"))
      held++;
    else if (held && matches(callee_of(at), "__kmpc_end_critical __kmpc_end_ordered "
                                            "__kmpc_doacross_post omp_unset_*lock"))
      held--;
  return held;
}

// With -g, a construct's function calls another that holds its code.
static bool is_of_teams(LLVMValueRef function) {
  LLVMValueRef user;
  FOR_USERS (user, function)
    if (LLVMIsAInstruction(user))
      return matches(name_of(function), "*_debug__")
                 ? is_of_teams(function_of(user))
                 : matches(callee_of(user), "__kmpc_fork_teams");
  return false;
}

// What is done with a parameter's variable, once it has its first value.
struct usage {
  bool is_read, escapes;
  bool is_written, is_written_by_clause;
  bool is_written_atomically, is_written_plainly, is_written_under_lock;
};

static struct usage usage_of(LLVMValueRef variable, bool has_locks) {
  struct usage usage = {0};
  struct accesses accesses = find_accesses(variable, function_of(variable));
  FOR_ACCESSES (access, accesses) {
    usage.is_read |= yields_value(access);
    usage.escapes |= access->kind == ACCESS_ESCAPE;
    if (access->kind != ACCESS_WRITE ||
        (LLVMIsAStoreInst(access->at) && LLVMIsAArgument(LLVMGetOperand(access->at, 0))))
      continue;
    usage.is_written_by_clause |= access->is_of_clause;
    if (access->is_of_clause)
      continue;
    usage.is_written = true;
    usage.is_written_atomically |= is_atomic(access->at);
    usage.is_written_plainly |= !is_atomic(access->at);
    usage.is_written_under_lock =
        usage.is_written_under_lock ||
        (has_locks && (is_under_lock(access->at) || is_under_lock(access->site)));
  }
  return usage;
}

// clang names a member in a clause by a reference to its copy.
static bool stands_for_member(LLVMValueRef variable) {
  LLVMValueRef user;
  FOR_USERS (user, variable)
    if (LLVMIsAStoreInst(user) && matches(name_of(LLVMGetOperand(user, 1)), "tmp*"))
      return true;
  return false;
}

static void mark_variable(struct marks *marks, LLVMValueRef variable, bool is_synchronising) {
  LLVMValueRef function = function_of(variable);
  struct usage usage = usage_of(variable, is_synchronising);
  bool is_changed = usage.is_written || usage.is_written_by_clause || usage.escapes;
  long line = line_of_region(function);
  // A pointer's last value would be an address on the device.
  const char *name = name_of(variable);
  bool is_number = LLVMGetTypeKind(LLVMGetAllocatedType(variable)) != LLVMPointerTypeKind;
  if (is_number && (usage.is_written || usage.is_written_by_clause))
    add_mark(marks, format(MARK_OF_RESULT "%.*s_", line, (int)strcspn(name, "."), name));
  // No map brings a member back, unless the construct is split. `simd` writes it in the kernel.
  bool is_outlined = strstr(name_of(function), "omp_outlined");
  if (is_number && (usage.is_written_by_clause || (usage.is_written && !is_outlined)) &&
      stands_for_member(variable))
    add_mark(marks, format(MARK_OF_SHARING, line));
  if (!is_changed || !(usage.is_read || usage.escapes) || !is_outlined)
    return;
  if (is_of_teams(function)) {
    // No lock or barrier spans teams. A counter that each team resets is meant to be its own.
    if (usage.is_written_plainly ? has_flush(function) : usage.is_written_atomically)
      add_mark(marks, format(MARK_OF_SHARING, line));
  } else if (usage.is_written_atomically || usage.is_written_under_lock) {
    add_mark(marks, format(MARK_OF_SHARING, line));
  } else if (is_synchronising || (usage.escapes && may_synchronise(function, true))) {
    add_mark(marks, format(MARK_OF_SYNCHRONISING, line));
  }
}

void mark_passed_values(struct marks *marks, LLVMModuleRef host) {
  FOR_FUNCTIONS (function, host) {
    if (!matches(name_of(function), "__omp_offloading_*"))
      continue;
    bool is_synchronising = may_synchronise(function, false);
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
      if (LLVMIsAAllocaInst(at) && matches(name_of(at), "[!.]*.addr*"))
        mark_variable(marks, at, is_synchronising);
  }
}
