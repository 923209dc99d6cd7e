// In a function that stands between `begin declare target` and its end, clang 22 and 23 make the
// private copy of a variable of file scope, but let the construct's body use the original. So this
// looks for a copy that the program's code never reads, beside a write to its original. The host's
// version of the function is just as wrong, so the cure lies in the source.
#include "openmp/openmp.h"

#include <string.h>

static bool uses_name(LLVMValueRef function, const char *name) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (!strcmp(name_of(at), name) ||
        !strcmp(LLVMGetBasicBlockName(LLVMGetInstructionParent(at)), name))
      return true;
  return false;
}

// A copy has the variable's own name, and a number if the function has used that already.
static bool is_named_after(LLVMValueRef copy, const char *original) {
  const char *name = name_of(copy);
  size_t length = strlen(original);
  return !strncmp(name, original, length) && !name[length + strspn(name + length, "0123456789")] &&
         uses_name(function_of(copy), original);
}

// Without its namespace, class or function.
static const char *short_name(LLVMValueRef variable) {
  const char *name = readable_name(name_of(variable)), *end = name + strlen(name);
  while (end > name && !strchr(":.", end[-1]))
    end--;
  return end;
}

// Unoptimised code does not mark the lives of variables. Otherwise the blocks lie in the order of
// the source.
static bool is_alive_at(LLVMValueRef copy, LLVMValueRef instruction) {
  bool is_alive = true, has_passed = false;
  for (LLVMValueRef at = NULL; (at = next_instruction(function_of(copy), at));) {
    has_passed |= at == instruction;
    if (!starts_with(callee_of(at), "llvm.lifetime.") || variable_at(LLVMGetOperand(at, 0)) != copy)
      continue;
    bool starts = starts_with(callee_of(at), "llvm.lifetime.start");
    if (has_passed)
      return is_alive && !starts;
    is_alive = starts;
  }
  return is_alive;
}

static bool may_write(const struct access *access) {
  return !access->is_of_clause && (access->kind == ACCESS_WRITE || access->kind == ACCESS_ESCAPE);
}

// The function of a construct inside this instruction's, or NULL.
static LLVMValueRef construct_started_by(LLVMValueRef call) {
  for (int i = 0; starts_with(callee_of(call), "__kmpc_") && i < LLVMGetNumOperands(call); i++) {
    LLVMValueRef function = LLVMIsAFunction(LLVMGetOperand(call, (unsigned)i));
    if (function && matches(name_of(function), "*omp_outlined* *omp_task_entry*"))
      return function;
  }
  return matches(callee_of(call), "*omp_outlined*") ? LLVMGetCalledValue(call) : NULL;
}

// Of a variable of file scope, by a function or by a construct that it starts.
struct use {
  LLVMValueRef variable, function;
  LLVMValueRef start; // of the outermost construct that the use lies in, or NULL
};

struct uses {
  struct use *at;
  size_t count, capacity;
};

static void list_uses(struct uses *uses, LLVMValueRef function, LLVMValueRef start) {
  void *seen = NULL;
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    LLVMValueRef construct = construct_started_by(at);
    if (construct)
      list_uses(uses, construct, start ? start : at);
    for (int i = 0; i < LLVMGetNumOperands(at); i++) {
      LLVMValueRef variable = LLVMIsAGlobalVariable(variable_at(LLVMGetOperand(at, (unsigned)i)));
      if (!variable || LLVMIsGlobalConstant(variable) || !is_first_visit(&seen, variable))
        continue;
      uses->at = make_room(uses->at, uses->count, &uses->capacity, sizeof *uses->at);
      uses->at[uses->count++] = (struct use){variable, function, start};
    }
  }
  forget_visits(seen);
}

static bool is_passed_over(LLVMValueRef copy, const struct use *use) {
  bool is_counter = false;
  struct accesses own = find_accesses(copy, function_of(copy));
  FOR_ACCESSES (access, own) {
    if (!access->is_of_clause && (access->kind == ACCESS_READ || access->kind == ACCESS_ESCAPE))
      return false;
    is_counter |=
        matches(LLVMGetBasicBlockName(LLVMGetInstructionParent(access->at)), "omp.inner.for.body*");
  }
  struct accesses original = find_accesses(use->variable, use->function);
  FOR_ACCESSES (access, original)
    if ((may_write(access) || (is_counter && !access->is_of_clause)) &&
        is_alive_at(copy, use->start ? use->start : access->site))
      return true;
  return false;
}

// A task's copies are nameless fields of its record, and its function has a pointer to each. The
// type of the field that goes with such a pointer.
static LLVMTypeRef type_of_task_copy(LLVMValueRef holder) {
  enum { MAP_PARAMETER = 3 }; // the function that sets those pointers
  LLVMValueRef task = function_of(holder), start = LLVMGetUser(LLVMGetFirstUse(task));
  LLVMValueRef map = LLVMIsAFunction(LLVMGetOperand(start, MAP_PARAMETER)), at = NULL;
  unsigned index = 0;
  while ((at = next_instruction(task, at)) != holder)
    index += LLVMIsAAllocaInst(at) && matches(name_of(at), ".*priv.ptr.addr*");
  // It stores the address of each field through one of its parameters, which lie in variables.
  LLVMValueRef parameter = LLVMGetParam(map, 1 + index);
  LLVMValueRef variable = variable_at(LLVMGetOperand(LLVMGetUser(LLVMGetFirstUse(parameter)), 1));
  for (at = NULL; (at = next_instruction(map, at));) {
    LLVMValueRef load = LLVMIsAStoreInst(at) ? LLVMIsALoadInst(LLVMGetOperand(at, 1)) : NULL;
    LLVMValueRef field = load ? LLVMIsAGetElementPtrInst(LLVMGetOperand(at, 0)) : NULL;
    if (field && variable_at(LLVMGetOperand(load, 0)) == variable)
      return LLVMStructGetTypeAtIndex(LLVMGetGEPSourceElementType(field),
                                      (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(field, 2)));
  }
  return NULL;
}

// An entry function calls a task's own, and the task's maker passes that to the runtime.
static LLVMValueRef maker_of(LLVMValueRef task) {
  LLVMValueRef entry = function_of(LLVMGetUser(LLVMGetFirstUse(task)));
  return function_of(LLVMGetUser(LLVMGetFirstUse(entry)));
}

// The copy may as well be of a local variable that the task does not use. It is so in the task of
// a target region, and if it starts with a value that its maker has not taken from the original.
static bool may_be_copy_of(LLVMValueRef holder, LLVMValueRef variable) {
  LLVMValueRef maker = maker_of(function_of(holder));
  return !starts_with(name_of(maker), "__omp_offloading_") &&
         (!starts_with(name_of(holder), ".firstpriv") || find_accesses(variable, maker).count) &&
         type_of_task_copy(holder) == LLVMGlobalGetValueType(variable);
}

static bool is_passed_over_by_task(LLVMValueRef holder, const struct use *use) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function_of(holder), at));) {
    if (!LLVMIsALoadInst(at) || variable_at(LLVMGetOperand(at, 0)) != holder)
      continue;
    struct accesses own = find_accesses(at, function_of(at));
    FOR_ACCESSES (access, own)
      if (!access->is_of_clause)
        return false;
  }
  if (!may_be_copy_of(holder, use->variable))
    return false;
  struct accesses original = find_accesses(use->variable, use->function);
  FOR_ACCESSES (access, original)
    if (may_write(access))
      return true;
  return false;
}

static bool has_construct(LLVMValueRef function) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (starts_with(name_of(at), ".omp.") || matches(callee_of(at), "__kmpc_single"))
      return true;
  return matches(name_of(function), "*omp_outlined*");
}

static bool has_unused_copy(LLVMValueRef function, const struct use *use) {
  const char *name = short_name(use->variable);
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (LLVMIsAAllocaInst(at) && (matches(name_of(at), ".*priv.ptr.addr*")
                                      ? is_passed_over_by_task(at, use)
                                      : is_named_after(at, name) && is_passed_over(at, use)))
      return true;
  return false;
}

bool check_private_globals(LLVMModuleRef module) {
  bool is_right = true;
  FOR_FUNCTIONS (function, module) {
    struct uses uses = {0};
    if (has_construct(function))
      list_uses(&uses, function, NULL);
    for (size_t i = 0; i < uses.count; i++)
      if (has_unused_copy(function, &uses.at[i]))
        is_right = report_error(
            "%s: clang lets a construct use '%s' itself in place of its private copy; use a "
            "local variable, or define the function outside 'begin declare target' and name it in "
            "'declare target enter'",
            place_of(function), readable_name(name_of(uses.at[i].variable)));
  }
  return is_right;
}
