// Traps and __gpu_exit, without unwinding. A function that was not inlined ends its item by setting
// a status in the item's state and returning. Each caller checks that status and returns in turn,
// up to the item function.
#include "device/host/item_state.h"
#include "host/prepare/prepare.h"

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

static bool waits_for_others(LLVMValueRef call) {
  return is_call_to(call, BUILTIN_BARRIER) || is_lane_operation(call);
}

static void lower_exiting_call(LLVMValueRef function, bool is_item, LLVMValueRef call) {
  bool is_exit = is_call_to(call, BUILTIN_EXIT);
  LLVMBasicBlockRef rest = split_after(call);
  if (is_item && is_trap(call)) {
    LLVMBuildUnreachable(ir.builder);
  } else if (is_exit || is_trap(call) || waits_for_others(call)) {
    if (waits_for_others(call))
      build_call(named_function("__offramp_refuse_barrier"), NULL);
    if (!is_item)
      build_set_status(is_exit ? ITEM_EXITED : ITEM_TRAPPED);
    build_any_return(function);
    if (LLVMGetFirstUse(call))
      LLVMReplaceAllUsesWith(call, LLVMGetPoison(LLVMTypeOf(call)));
    LLVMInstructionEraseFromParent(call);
  } else {
    remove_attribute(call, "noreturn");
    LLVMSetTailCallKind(call, LLVMTailCallKindNone);
    build_status_check(function, is_item, rest);
  }
}

// A function that exits returns zero, which these attributes of its result might rule out.
static void drop_result_attributes(LLVMValueRef function_or_call) {
  static const char *const attributes[] = {"nonnull", "dereferenceable", "range", "nofpclass"};
  for (size_t i = 0; i < COUNT_OF(attributes); i++)
    (LLVMIsAFunction(function_or_call) ? LLVMRemoveEnumAttributeAtIndex
                                       : LLVMRemoveCallSiteEnumAttribute)(
        function_or_call, LLVMAttributeReturnIndex, attribute_kind(attributes[i]));
}

bool lower_exits(struct program *program) {
  summarize_functions();
  FOR_EACH (function, defined_functions()) {
    bool is_item = is_item_function(program, function);
    struct summary *summary = summary_of(function);
    FOR_EACH (call, summary->calls) {
      // A barrier outside an item function cannot be cut, so it traps.
      if (!(call_effects(call) & EFFECT_EXIT) && (is_item || !waits_for_others(call)))
        continue;
      remove_attribute(function, "noreturn");
      drop_result_attributes(function);
      drop_result_attributes(call);
      lower_exiting_call(function, is_item, call);
    }
    summary->calls = calls_of(function);
  }
  return true;
}
