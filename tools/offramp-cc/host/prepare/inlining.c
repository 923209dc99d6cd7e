// Chooses what is inlined. A barrier or a lane operation can be cut only in the item function
// itself, so every function that reaches one must be. Others are too, where possible, since a call
// keeps a loop over items from vectorising.
#include "host/prepare/prepare.h"

#include <string.h>

// A function that would grow to more instructions than this is left to LLVM's inliner. Nested calls
// of 512 multiply-adds take 21 ns, against 73 with a limit of 2,000. Those of 8,192 compile in
// 0.5 s, against 22 s with a limit of 200,000, though they then run 28 times faster.
enum { CC_INLINED_SIZE_LIMIT = 20000 };
// Unless it is called once, as a kernel is, and has a block for every so many instructions. It can
// then be cut into parts. Left whole, a kernel of 2,000 loops takes 70 s to compile.
enum { CC_INSTRUCTIONS_PER_BLOCK = 50 };

enum { CHOICE_DEPTH = 4 };

// False only for a choice among other functions, as in `(c ? f : g)(x)`.
static bool may_point_to(LLVMValueRef pointer, LLVMValueRef target, unsigned depth) {
  if (!depth || (!LLVMIsASelectInst(pointer) && !LLVMIsAPHINode(pointer)))
    return pointer == target || !LLVMIsAFunction(pointer);
  for (int i = LLVMIsASelectInst(pointer) != NULL; i < LLVMGetNumOperands(pointer); i++)
    if (may_point_to(LLVMGetOperand(pointer, i), target, depth - 1))
      return true;
  return false;
}

void try_target_first(LLVMValueRef call, LLVMValueRef target) {
  if (!may_point_to(LLVMGetCalledValue(call), target, CHOICE_DEPTH) ||
      LLVMGetCalledFunctionType(call) != LLVMGlobalGetValueType(target))
    return;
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

void call_directly(LLVMValueRef target) {
  FOR_EACH (function, defined_functions())
    FOR_EACH (call, calls_of(function))
      if (is_indirect(call) && function != target)
        try_target_first(call, target);
}

// Afterwards no call through a pointer reaches a barrier: it first compares the pointer with each
// function that has one, and calls that directly. The caller then has a barrier too, so this
// repeats until nothing changes. A function that really calls itself that way traps at its barrier.
static void promote_indirect_calls(void) {
  struct values done = {0};
  for (size_t before = SIZE_MAX; before != done.count;) {
    before = done.count;
    summarize_functions();
    FOR_EACH (target, address_taken_functions()) {
      if (!(function_effects(target) & EFFECT_BARRIER) || values_contain(&done, target))
        continue;
      values_add(&done, target);
      call_directly(target);
    }
  }
}

static bool has_dynamic_stack(LLVMValueRef function) {
  FOR_EACH (instruction, instructions_of(function))
    if (LLVMIsAAllocaInst(instruction) && !is_static_alloca(instruction))
      return true;
  return false;
}

static bool is_too_large(LLVMValueRef function) {
  uint64_t size = summary_of(function)->inlined_size;
  return size > CC_INLINED_SIZE_LIMIT &&
         (users_of(function).count > 1 ||
          size > (uint64_t)CC_INSTRUCTIONS_PER_BLOCK * LLVMCountBasicBlocks(function));
}

static bool should_inline(const struct program *program, LLVMValueRef function) {
  if (function_effects(function) & EFFECT_BARRIER)
    return true;
  return program->is_optimized && !has_attribute(function, "noinline") && !is_too_large(function) &&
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

// Attributes such as `noalias` and `memory` may be true of one item, and false once other items run
// at its barriers or it reads the item's state.
static void drop_item_attributes(LLVMValueRef function) {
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
      return report_error("kernel '%s' cannot run on the host: '%s' is recursive and has %s",
                          kernel->name, source_name(function), name_of_wait(function));
    FOR_EACH (call, summary_of(function)->calls)
      for (unsigned i = 0;
           callee_of(call) && may_call_back(call) && i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef passed = LLVMIsAFunction(LLVMGetOperand(call, i));
        if (passed && function_effects(passed) & EFFECT_BARRIER)
          return report_error("kernel '%s' cannot run on the host: '%s' has %s and is "
                              "passed to the library function '%s'",
                              kernel->name, source_name(passed), name_of_wait(passed),
                              name_of(callee_of(call)));
      }
  }
  return true;
}

bool choose_inlining(struct program *program) {
  promote_indirect_calls();
  bool is_possible = true;
  FOR_KERNELS (kernel, program)
    is_possible &=
        program->compilation->check || check_barriers(kernel); // a fiber can wait anywhere
  FOR_EACH (function, defined_functions()) {
    drop_item_attributes(function);
    decide(program, function);
  }
  return is_possible;
}
