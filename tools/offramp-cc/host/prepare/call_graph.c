// The call graph, and what each function may do.
#include "host/prepare/prepare.h"

#include <string.h>

static struct map summaries;
static struct values address_taken;

static const struct {
  const char *name;
  unsigned effects;
} known_functions[] = {
    {BUILTIN_BARRIER, EFFECT_BARRIER},
    {BUILTIN_ID, EFFECT_STATE},
    {BUILTIN_LOCAL, EFFECT_STATE},
    {BUILTIN_STATE, EFFECT_STATE},
    {BUILTIN_EXIT, EFFECT_EXIT},
    {"llvm.trap", EFFECT_EXIT},
    {"llvm.ubsantrap", EFFECT_EXIT},
    {"llvm.debugtrap", EFFECT_EXIT},
    {"printf", EFFECT_PRINT},
    {"vprintf", EFFECT_PRINT},
    {"fprintf", EFFECT_PRINT},
    {"vfprintf", EFFECT_PRINT},
    {"__printf_chk", EFFECT_PRINT},
    {"puts", EFFECT_PRINT},
    {"fputs", EFFECT_PRINT},
    {"fwrite", EFFECT_PRINT},
    {"putchar", EFFECT_PRINT},
    {"putc", EFFECT_PRINT},
    {"fputc", EFFECT_PRINT},
    {BUILTIN_BALLOT, EFFECT_BARRIER | EFFECT_LANES},
    {BUILTIN_SHUFFLE, EFFECT_BARRIER | EFFECT_LANES},
    {BUILTIN_SYNC_LANES, EFFECT_BARRIER | EFFECT_LANES},
};

struct summary *summary_of(LLVMValueRef function) { return map_get(&summaries, function); }

static unsigned declared_effects(LLVMValueRef function) {
  for (size_t i = 0; i < COUNT_OF(known_functions); i++)
    if (strcmp(name_of(function), known_functions[i].name) == 0)
      return known_functions[i].effects;
  return 0;
}

unsigned function_effects(LLVMValueRef function) {
  return summary_of(function) ? summary_of(function)->effects : declared_effects(function);
}

// The support code calls the runtime through a pointer, but never the user's code. Such a call
// must not count as one that may exit: it would get a check of the item's status, and the check
// itself makes that call.
static bool is_in_support(LLVMValueRef call) {
  return starts_with(name_of(function_of(call)), "__offramp_");
}

bool is_indirect(LLVMValueRef call) {
  return !callee_of(call) && !LLVMIsAInlineAsm(LLVMGetCalledValue(call)) && !is_in_support(call);
}

bool may_call_back(LLVMValueRef call) {
  LLVMValueRef callee = callee_of(call);
  if (!callee || !LLVMIsDeclaration(callee) || LLVMGetIntrinsicID(callee) ||
      declared_effects(callee) || is_in_support(call))
    return is_indirect(call);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMTypeOf(LLVMGetOperand(call, i)) == ir.pointer)
      return true;
  return false;
}

// A function with a barrier is called directly; see promote_indirect_calls. Only a library, or that
// function itself, still calls it through a pointer, and its barrier then traps.
static unsigned effects_through_pointer(LLVMValueRef call, LLVMValueRef function) {
  unsigned effects = function_effects(function);
  bool may_reach =
      callee_of(call) || (function_of(call) == function &&
                          LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function));
  if (effects & EFFECT_BARRIER && may_reach)
    effects |= EFFECT_EXIT;
  return effects & ~(EFFECT_BARRIER | EFFECT_LANES);
}

unsigned call_effects(LLVMValueRef call) {
  unsigned effects = callee_of(call) ? function_effects(callee_of(call)) : 0;
  if (may_call_back(call))
    FOR_EACH (function, address_taken)
      effects |= effects_through_pointer(call, function);
  return effects;
}

static bool is_address_taken(LLVMValueRef function) {
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsACallInst(user)
            ? use != LLVMGetOperandUse(user, LLVMGetNumOperands(user) - 1)
            : !LLVMIsAConstant(user) || LLVMIsAGlobalValue(user) || LLVMGetFirstUse(user))
      return true;
  }
  return false;
}

void summarize_functions(void) {
  summaries = (struct map){0};
  address_taken = (struct values){0};
  struct values functions = defined_functions();
  FOR_EACH (function, functions) {
    struct summary *summary = allocate(sizeof *summary);
    summary->calls = calls_of(function);
    map_put(&summaries, function, summary);
    if (is_address_taken(function))
      values_add(&address_taken, function);
  }
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    FOR_EACH (function, functions) {
      struct summary *summary = summary_of(function);
      unsigned before = summary->effects;
      FOR_EACH (call, summary->calls)
        summary->effects |= call_effects(call);
      is_changed |= summary->effects != before;
    }
  }
}

// The functions that `start` calls at any depth, which include it only if it is recursive.
static struct values find_callees(LLVMValueRef start, bool through_pointers) {
  struct values found = {0};
  struct map seen = {0};
  for (size_t i = 0; i <= found.count; i++)
    FOR_EACH (call, summary_of(i ? found.at[i - 1] : start)->calls) {
      struct values targets = {.at = (LLVMValueRef[]){callee_of(call), NULL}};
      if (through_pointers && may_call_back(call))
        targets = address_taken;
      FOR_EACH (target, targets)
        if (summary_of(target) && !map_get(&seen, target)) {
          map_put(&seen, target, target);
          values_add(&found, target);
        }
    }
  return found;
}

bool is_recursive(LLVMValueRef function) {
  struct values callees = find_callees(function, false);
  return values_contain(&callees, function);
}

struct values reachable_functions(LLVMValueRef function) {
  struct values found = find_callees(function, true);
  values_add(&found, function);
  return found;
}

bool is_trap(LLVMValueRef instruction) {
  return is_intrinsic(instruction, "llvm.") &&
         declared_effects(callee_of(instruction)) == EFFECT_EXIT;
}

bool is_lane_operation(LLVMValueRef instruction) {
  return is_intrinsic(instruction, "__offramp_") &&
         declared_effects(callee_of(instruction)) & EFFECT_LANES;
}

const char *name_of_wait(LLVMValueRef function) {
  return function_effects(function) & EFFECT_LANES ? "a lane operation" : "a barrier";
}

struct values address_taken_functions(void) { return address_taken; }
