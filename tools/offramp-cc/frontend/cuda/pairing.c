// NVIDIA pairs the _sync calls of lanes that name each other, even if they are different calls.
// Other devices cannot, so there such a kernel must fail. <__offramp/warps.h> marks each call and
// has the code of the check, which this puts in the kernels whose lanes may take different calls.
#include "frontend/cuda/cuda.h"

#include <llvm-c/DebugInfo.h>

// The operands of __offramp_meet.
enum { MASK, NEEDED, NOTE_FUNCTION, CHECK_FUNCTION };

static void add_with_callers(void **set, LLVMValueRef function) {
  if (!is_first_visit(set, function))
    return;
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
    if (call && LLVMGetCalledValue(call) == function)
      add_with_callers(set, LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
  }
}

static bool calls_one_of(void *set, LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) && was_visited(set, LLVMGetCalledValue(instruction));
}

static bool follows_one_of(void *set, LLVMBasicBlockRef block) {
  for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use;
       use = LLVMGetNextUse(use))
    if (LLVMIsAInstruction(LLVMGetUser(use)) &&
        was_visited(set, LLVMBasicBlockAsValue(LLVMGetInstructionParent(LLVMGetUser(use)))))
      return true;
  return false;
}

// Whether a branch leads past one call of a `meeting` function, and another call comes later.
// clang's blocks are in the source's order. A loop's exit does not count, since that would take in
// nearly every kernel.
static bool may_skip_a_call(void *meeting, LLVMValueRef function) {
  void *before_call = NULL;
  LLVMBasicBlockRef behind = LLVMGetFirstBasicBlock(function);
  bool has_skipped = false, is_found = false;
  for (LLVMValueRef at = NULL; !is_found && (at = next_instruction(function, at));) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(at);
    if (!LLVMGetPreviousInstruction(at) &&
        !matches(LLVMGetBasicBlockName(block), "for.end* while.end*"))
      has_skipped |= follows_one_of(before_call, block);
    if (!calls_one_of(meeting, at))
      continue;
    is_found = has_skipped;
    for (; behind != block; behind = LLVMGetNextBasicBlock(behind))
      is_first_visit(&before_call, LLVMBasicBlockAsValue(behind));
  }
  forget_visits(before_call);
  return is_found;
}

// A lane's record is a variable of the kernel, so the calls must be there too.
static void mark_for_inlining(void *meeting, void **marked, LLVMValueRef function) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    LLVMValueRef callee = calls_one_of(meeting, at) ? LLVMGetCalledValue(at) : NULL;
    if (!callee || LLVMIsDeclaration(callee) || !is_first_visit(marked, callee))
      continue;
    LLVMRemoveEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex, attribute_kind("optnone"));
    LLVMRemoveEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex, attribute_kind("noinline"));
    LLVMAddAttributeAtIndex(
        callee, LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(LLVMGetValueContext(callee), attribute_kind("alwaysinline"), 0));
    mark_for_inlining(meeting, marked, callee);
  }
}

// The line of the kernel itself that leads to an instruction.
static unsigned line_in_kernel(LLVMValueRef instruction) {
  unsigned line = 0;
  for (LLVMMetadataRef place = LLVMInstructionGetDebugLoc(instruction); place;
       place = LLVMDILocationGetInlinedAt(place))
    line = LLVMDILocationGetLine(place);
  return line;
}

static void call_before(LLVMBuilderRef builder, LLVMValueRef instruction, LLVMValueRef function,
                        LLVMValueRef *arguments) {
  LLVMPositionBuilderBefore(builder, instruction);
  LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(instruction));
  LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, arguments,
                 LLVMCountParams(function), "");
}

static void add_check(LLVMValueRef kernel, LLVMValueRef marker) {
  LLVMContextRef context = LLVMGetValueContext(kernel);
  LLVMTypeRef word = LLVMInt32TypeInContext(context), record_type = LLVMArrayType2(word, 3);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, next_instruction(kernel, NULL));
  LLVMValueRef record = LLVMBuildAlloca(builder, record_type, "absences"), check = NULL;
  LLVMBuildStore(builder, LLVMConstNull(record_type), record);
  for (LLVMValueRef at = NULL; (at = next_instruction(kernel, at));) {
    if (!LLVMIsACallInst(at) || LLVMGetCalledValue(at) != marker)
      continue;
    check = LLVMGetOperand(at, CHECK_FUNCTION);
    call_before(builder, at, LLVMGetOperand(at, NOTE_FUNCTION),
                (LLVMValueRef[]){record, LLVMGetOperand(at, MASK), LLVMGetOperand(at, NEEDED),
                                 LLVMConstInt(word, line_in_kernel(at), false)});
  }
  unsigned length = 0;
  const char *file = LLVMGetDebugLocFilename(kernel, &length);
  for (LLVMValueRef at = NULL; check && (at = next_instruction(kernel, at));)
    if (LLVMIsAReturnInst(at))
      call_before(builder, at, check,
                  (LLVMValueRef[]){
                      record, LLVMBuildGlobalString(builder, format("%.*s", (int)length, file), ""),
                      LLVMBuildGlobalString(builder, readable_name(name_of(kernel)), "")});
  LLVMDisposeBuilder(builder);
}

void check_pairing(const struct compilation *compilation, LLVMModuleRef module) {
  LLVMValueRef marker = LLVMGetNamedFunction(module, "__offramp_meet");
  if (!marker)
    return;
  void *meeting = NULL, *parting = NULL, *marked = NULL;
  // --check finds such lanes itself, and would not see an early return as one if code followed it.
  if (!compilation->check || compilation->target.family != FAMILY_HOST)
    add_with_callers(&meeting, marker);
  // The branches of our own headers never part the lanes of a mask.
  FOR_FUNCTIONS (function, module)
    if (was_visited(meeting, function) &&
        !matches(name_of(function), "_ZN9__offramp* _ZN18cooperative_groups*") &&
        may_skip_a_call(meeting, function))
      add_with_callers(&parting, function);
  FOR_FUNCTIONS (function, module)
    if (is_kernel(function) && was_visited(parting, function))
      mark_for_inlining(meeting, &marked, function);
  if (marked)
    run_own_passes(module, "always-inline");
  FOR_FUNCTIONS (function, module)
    if (is_kernel(function) && was_visited(parting, function))
      add_check(function, marker);
  while (LLVMGetFirstUse(marker))
    LLVMInstructionEraseFromParent(LLVMGetUser(LLVMGetFirstUse(marker)));
  LLVMDeleteFunction(marker);
  forget_visits(meeting);
  forget_visits(parting);
  forget_visits(marked);
}
