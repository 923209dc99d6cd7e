// The call graph: what each function may do, what is inlined, and how the rest finds its item.
//
// A barrier can be cut only in the item function itself, so all that has one is inlined. Any other
// function may stay. It reads ids from the item's state, and it traps or exits by setting a status
// there and returning, which each caller checks.
#include "lowering.h"

#include "device/host/item_state.h" // after host_image.h, which it needs

#include <string.h>

// A function that would have more instructions is left to LLVM's inliner. Nested calls of 512
// multiply-adds take 21 ns, and 73 with a limit of 2,000. Those of 8,192 compile in 0.5 s; with
// 200,000 they take 22 s, though they then run 28 times faster.
enum { CC_INLINED_SIZE_LIMIT = 20000 };

struct summary {
  struct values calls;
  unsigned effects;
  uint64_t inlined_size; // once known
};

static struct map summaries;
static struct values address_taken;

static const struct {
  const char *name;
  unsigned effects;
} known_functions[] = {
    {BUILTIN_BARRIER, EFFECT_BARRIER}, {BUILTIN_ID, EFFECT_STATE},
    {BUILTIN_LOCAL, EFFECT_STATE},     {BUILTIN_STATE, EFFECT_STATE},
    {BUILTIN_EXIT, EFFECT_LEAVE},      {"llvm.trap", EFFECT_LEAVE},
    {"llvm.ubsantrap", EFFECT_LEAVE},  {"llvm.debugtrap", EFFECT_LEAVE},
    {"printf", EFFECT_PRINT},          {"vprintf", EFFECT_PRINT},
    {"fprintf", EFFECT_PRINT},         {"vfprintf", EFFECT_PRINT},
    {"__printf_chk", EFFECT_PRINT},    {"puts", EFFECT_PRINT},
    {"fputs", EFFECT_PRINT},           {"fwrite", EFFECT_PRINT},
    {"putchar", EFFECT_PRINT},         {"putc", EFFECT_PRINT},
    {"fputc", EFFECT_PRINT},
};

static struct summary *summary_of(LLVMValueRef function) { return map_get(&summaries, function); }

static unsigned declared_effects(LLVMValueRef function) {
  for (size_t i = 0; i < COUNT_OF(known_functions); i++)
    if (strcmp(name_of(function), known_functions[i].name) == 0)
      return known_functions[i].effects;
  return 0;
}

unsigned function_effects(LLVMValueRef function) {
  return summary_of(function) ? summary_of(function)->effects : declared_effects(function);
}

// The support code calls the runtime through a pointer, and never the user's code. It must not
// check the status after such a call, since it makes that call to find the status.
static bool is_in_support(LLVMValueRef call) {
  return starts_with(name_of(function_of(call)), "__offramp_");
}

// Whether it calls the user's code through a pointer.
static bool is_indirect(LLVMValueRef call) {
  return !callee_of(call) && !LLVMIsAInlineAsm(LLVMGetCalledValue(call)) && !is_in_support(call);
}

// Whether a call may reach any function whose address is taken, as qsort's does.
static bool may_call_back(LLVMValueRef call) {
  LLVMValueRef callee = callee_of(call);
  if (!callee || !LLVMIsDeclaration(callee) || LLVMGetIntrinsicID(callee) ||
      declared_effects(callee) || is_in_support(call))
    return is_indirect(call);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMTypeOf(LLVMGetOperand(call, i)) == ir.pointer)
      return true;
  return false;
}

unsigned call_effects(LLVMValueRef call) {
  unsigned effects = callee_of(call) ? function_effects(callee_of(call)) : 0;
  if (may_call_back(call))
    FOR_EACH (function, address_taken)
      effects |= function_effects(function) & ~EFFECT_BARRIER; // see make_direct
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

static void summarize(void) {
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

static bool is_recursive(LLVMValueRef function) {
  struct values callees = find_callees(function, false);
  return values_contain(&callees, function);
}

struct values reachable_functions(LLVMValueRef function) {
  struct values found = find_callees(function, true);
  values_add(&found, function);
  return found;
}

//===-- Inlining ----------------------------------------------------------------------------===//

// Turns `pointer(...)` into `pointer == target ? target(...) : pointer(...)`.
static void try_target_first(LLVMValueRef call, LLVMValueRef target) {
  build_before(call);
  LLVMValueRef is_target =
      LLVMBuildICmp(ir.builder, LLVMIntEQ, LLVMGetCalledValue(call), target, "");
  if (!LLVMIsAInstruction(is_target))
    is_target = LLVMBuildFreeze(ir.builder, is_target, "");
  LLVMBasicBlockRef rest = split_after(is_target), head = LLVMGetInsertBlock(ir.builder);
  LLVMBasicBlockRef blocks[2];
  LLVMValueRef calls[2];
  for (size_t i = 0; i < 2; i++) {
    blocks[i] = LLVMInsertBasicBlockInContext(ir.context, rest, "");
    calls[i] = LLVMInstructionClone(call);
    build_in(blocks[i]);
    LLVMInsertIntoBuilder(ir.builder, calls[i]);
    LLVMBuildBr(ir.builder, rest);
  }
  LLVMSetOperand(calls[0], LLVMGetNumOperands(call) - 1, target);
  build_in(head);
  LLVMBuildCondBr(ir.builder, is_target, blocks[0], blocks[1]);
  if (LLVMTypeOf(call) != ir.none) {
    LLVMPositionBuilderBeforeInstrAndDbgRecords(ir.builder, call);
    LLVMValueRef result = LLVMBuildPhi(ir.builder, LLVMTypeOf(call), "");
    LLVMAddIncoming(result, calls, blocks, 2);
    LLVMReplaceAllUsesWith(call, result);
  }
  LLVMInstructionEraseFromParent(call);
}

// Sees to it that no call through a pointer reaches a barrier, by trying each function that has one
// by name first. That can give barriers to more functions.
static void make_direct(void) {
  struct values done = {0};
  for (size_t before = SIZE_MAX; before != done.count;) {
    before = done.count;
    summarize();
    FOR_EACH (target, address_taken) {
      if (!(function_effects(target) & EFFECT_BARRIER) || values_contain(&done, target))
        continue;
      values_add(&done, target);
      FOR_EACH (function, defined_functions())
        FOR_EACH (call, calls_of(function))
          if (is_indirect(call) &&
              LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(target))
            try_target_first(call, target);
    }
  }
}

static bool has_dynamic_stack(LLVMValueRef function) {
  FOR_EACH (instruction, instructions_of(function))
    if (LLVMIsAAllocaInst(instruction) && !is_static_alloca(instruction))
      return true;
  return false;
}

static bool should_inline(const struct program *program, LLVMValueRef function) {
  if (function_effects(function) & EFFECT_BARRIER)
    return true;
  return program->is_optimized && !has_attribute(function, "noinline") &&
         summary_of(function)->inlined_size <= CC_INLINED_SIZE_LIMIT &&
         !has_dynamic_stack(function) &&
         strcmp(text_attribute(function, "target-features"),
                text_attribute(program->model, "target-features")) == 0;
}

// Decides for a function's callees and then for itself. Returns what a call to it will grow into.
static uint64_t decide(const struct program *program, LLVMValueRef function) {
  struct summary *summary = summary_of(function);
  if (summary && !summary->inlined_size) {
    summary->inlined_size = instructions_of(function).count;
    FOR_EACH (call, summary->calls)
      summary->inlined_size += callee_of(call) ? decide(program, callee_of(call)) : 0;
    if (LLVMGetLinkage(function) != LLVMExternalLinkage && should_inline(program, function) &&
        !is_recursive(function)) {
      remove_attribute(function, "optnone");
      remove_attribute(function, "noinline");
      add_attribute(function, "alwaysinline", 0);
    }
  }
  return summary && has_attribute(function, "alwaysinline") ? summary->inlined_size : 0;
}

// Promises that hold for one item do not hold for a loop over many.
static void drop_promises(LLVMValueRef function) {
  unsigned noalias = attribute_kind("noalias");
  if (function_effects(function) & EFFECT_BARRIER &&
      LLVMGetLinkage(function) != LLVMExternalLinkage)
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
      LLVMRemoveEnumAttributeAtIndex(function, i + 1, noalias);
  if (function_effects(function))
    remove_attribute(function, "memory");
  FOR_EACH (call, summary_of(function)->calls) {
    if (call_effects(call))
      remove_attribute(call, "memory");
    if (call_effects(call) & EFFECT_BARRIER)
      remove_attribute(call, "noinline");
  }
}

static bool check_barriers(const struct kernel *kernel) {
  FOR_EACH (function, reachable_functions(kernel->item)) {
    if (function_effects(function) & EFFECT_BARRIER && is_recursive(function))
      return report_error("kernel '%s' cannot run on the host: '%s' is recursive and has a barrier",
                          kernel->name, source_name(function));
    FOR_EACH (call, summary_of(function)->calls)
      for (unsigned i = 0;
           callee_of(call) && may_call_back(call) && i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef passed = LLVMIsAFunction(LLVMGetOperand(call, i));
        if (passed && function_effects(passed) & EFFECT_BARRIER)
          return report_error("kernel '%s' cannot run on the host: '%s' has a barrier and is "
                              "passed to the library function '%s'",
                              kernel->name, source_name(passed), name_of(callee_of(call)));
      }
  }
  return true;
}

bool choose_inlining(const struct program *program) {
  make_direct();
  bool is_possible = true;
  for (const struct kernel *kernel = program->kernels; kernel; kernel = kernel->next)
    is_possible &= check_barriers(kernel);
  FOR_EACH (function, defined_functions()) {
    drop_promises(function);
    decide(program, function);
  }
  return is_possible;
}

//===-- Leaving -----------------------------------------------------------------------------===//

bool is_trap(LLVMValueRef instruction) {
  return is_intrinsic(instruction, "llvm.") &&
         declared_effects(callee_of(instruction)) == EFFECT_LEAVE;
}

static LLVMValueRef build_set_status(enum item_status status) {
  return build_call(named_function("__offramp_set_status"), (LLVMValueRef[]){int32(status)});
}

static void build_any_return(LLVMValueRef function) {
  LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(function));
  if (type == ir.none)
    LLVMBuildRetVoid(ir.builder);
  else
    LLVMBuildRet(ir.builder, LLVMConstNull(type));
}

// Ends the block after a call that may have set the status.
static void build_status_check(LLVMValueRef function, bool is_item, LLVMBasicBlockRef rest) {
  LLVMBasicBlockRef leave = LLVMInsertBasicBlockInContext(ir.context, rest, "");
  LLVMValueRef status = is_item ? build_set_status(ITEM_RUNNING)
                                : build_call(named_function("__offramp_status"), NULL);
  LLVMValueRef choice = LLVMBuildSwitch(ir.builder, status, leave, 2);
  LLVMAddCase(choice, int32(ITEM_RUNNING), rest);
  build_in(leave);
  build_any_return(function);
  if (!is_item)
    return;
  build_in(LLVMInsertBasicBlockInContext(ir.context, rest, ""));
  LLVMAddCase(choice, int32(ITEM_TRAPPED), LLVMGetInsertBlock(ir.builder));
  build_call(get_intrinsic(ir.module, "llvm.trap", NULL), NULL);
  LLVMBuildUnreachable(ir.builder);
}

static void lower_leaving_call(LLVMValueRef function, bool is_item, LLVMValueRef call) {
  bool is_exit = is_call_to(call, BUILTIN_EXIT);
  LLVMBasicBlockRef rest = split_after(call);
  if (is_item && is_trap(call)) {
    LLVMBuildUnreachable(ir.builder);
  } else if (is_exit || is_trap(call) || is_call_to(call, BUILTIN_BARRIER)) {
    if (!is_item)
      build_set_status(is_exit ? ITEM_EXITED : ITEM_TRAPPED);
    build_any_return(function);
    LLVMInstructionEraseFromParent(call);
  } else {
    remove_attribute(call, "noreturn");
    LLVMSetTailCallKind(call, LLVMTailCallKindNone);
    build_status_check(function, is_item, rest);
  }
}

// A function that leaves returns zero, whatever it has promised about its result.
static void drop_result_promises(LLVMValueRef function_or_call) {
  static const char *const promises[] = {"nonnull", "dereferenceable", "range", "nofpclass"};
  for (size_t i = 0; i < COUNT_OF(promises); i++)
    (LLVMIsAFunction(function_or_call) ? LLVMRemoveEnumAttributeAtIndex
                                       : LLVMRemoveCallSiteEnumAttribute)(
        function_or_call, LLVMAttributeReturnIndex, attribute_kind(promises[i]));
}

void lower_leaving(const struct program *program) {
  summarize();
  FOR_EACH (function, defined_functions()) {
    bool is_item = is_item_function(program, function);
    struct summary *summary = summary_of(function);
    FOR_EACH (call, summary->calls) {
      // Only library code could still get to a barrier outside an item function, so that traps.
      if (!(call_effects(call) & EFFECT_LEAVE) && (is_item || !is_call_to(call, BUILTIN_BARRIER)))
        continue;
      remove_attribute(function, "noreturn");
      drop_result_promises(function);
      drop_result_promises(call);
      lower_leaving_call(function, is_item, call);
    }
    summary->calls = calls_of(function);
  }
}

void lower_outlined_functions(void) {
  static const char *const replacements[][2] = {{BUILTIN_ID, "__offramp_outlined_id"},
                                                {BUILTIN_LOCAL, "__offramp_outlined_local"},
                                                {BUILTIN_STATE, "__offramp_outlined_state"}};
  for (size_t i = 0; i < COUNT_OF(replacements); i++)
    if (named_function(replacements[i][0]))
      LLVMReplaceAllUsesWith(named_function(replacements[i][0]),
                             named_function(replacements[i][1]));
}
