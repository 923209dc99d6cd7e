// Adds blocks, variables and small pieces of code to the function being built.
#include "host/emit/emitter.h"

LLVMBasicBlockRef add_block(const struct frame *frame) {
  return LLVMInsertBasicBlockInContext(ir.context, frame->finish, "");
}

static LLVMBasicBlockRef move_builder_before(LLVMValueRef mark) {
  LLVMBasicBlockRef block = LLVMGetInsertBlock(ir.builder);
  LLVMMetadataRef location = LLVMGetCurrentDebugLocation2(ir.builder);
  LLVMPositionBuilderBefore(ir.builder, mark);
  LLVMSetCurrentDebugLocation2(ir.builder, location);
  return block;
}

LLVMBasicBlockRef begin_setup(const struct frame *frame) {
  return move_builder_before(frame->setup_end);
}

// It leaves the caller's builder alone, which may stand in the middle of a block.
static LLVMValueRef add_alloca(LLVMValueRef mark, LLVMTypeRef type) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(ir.context);
  LLVMPositionBuilderBefore(builder, mark);
  LLVMValueRef variable = LLVMBuildAlloca(builder, type, "");
  LLVMInstructionSetDebugLoc(variable, NULL);
  LLVMDisposeBuilder(builder);
  return variable;
}

LLVMValueRef add_variable(const struct frame *frame, LLVMTypeRef type) {
  return add_alloca(frame->last_alloca, type);
}

LLVMValueRef add_buffer(const struct frame *frame, LLVMTypeRef type) {
  return add_alloca(frame->last_buffer, type);
}

void set_location(const struct frame *frame, LLVMValueRef source) {
  LLVMMetadataRef location = source && frame->location ? LLVMInstructionGetDebugLoc(source) : NULL;
  LLVMSetCurrentDebugLocation2(ir.builder, location ? location : frame->location);
}

LLVMValueRef build_clone(LLVMValueRef instruction, const LLVMValueRef *operands) {
  LLVMValueRef copy = LLVMInstructionClone(instruction);
  for (int i = 0; i < LLVMGetNumOperands(copy); i++)
    LLVMSetOperand(copy, i, operands[i]);
  // What does not alias within one item may well alias between two.
  set_metadata(copy, "alias.scope", NULL);
  set_metadata(copy, "noalias", NULL);
  if (LLVMIsACallInst(copy)) // it may now be given memory of the frame
    LLVMSetTailCallKind(copy, LLVMTailCallKindNone);
  LLVMInsertIntoBuilder(ir.builder, copy);
  LLVMInstructionSetDebugLoc(copy, LLVMGetCurrentDebugLocation2(ir.builder));
  return copy;
}

LLVMValueRef build_argument(const struct frame *frame, LLVMValueRef instruction,
                            const LLVMValueRef *operands) {
  LLVMBasicBlockRef block = begin_setup(frame);
  LLVMValueRef copy = build_clone(instruction, operands);
  LLVMInstructionSetDebugLoc(copy, frame->location);
  build_in(block);
  return copy;
}

void keep_rolled(LLVMValueRef branch) {
  set_metadata(branch, "llvm.loop",
               describe_loop("!{!\"llvm.loop.unroll.disable\"}, "
                             "!{!\"llvm.loop.vectorize.enable\", i1 false}"));
}

void leave_unoptimized(LLVMValueRef function) {
  remove_attribute(function, "optsize");
  remove_attribute(function, "minsize");
  add_attribute(function, "noinline", 0);
  add_attribute(function, "optnone", 0);
}

void store_ids(const struct frame *frame, LLVMValueRef position, unsigned first, unsigned count) {
  for (unsigned i = first; i < first + count; i++)
    LLVMBuildStore(ir.builder, frame->ids[i], build_offset(position, i * sizeof(uint32_t)));
}

void emit_trap(const struct frame *frame) {
  if (frame->is_region) {
    build_call(get_intrinsic(ir.module, "llvm.trap", NULL), NULL);
    LLVMBuildUnreachable(ir.builder);
    return;
  }
  store_ids(frame, build_offset(frame->launch, offsetof(struct host_launch, position)), ID_ITEM,
            ID_GROUP + 1);
  LLVMBuildStore(ir.builder, int32(HOST_KERNEL_TRAPPED), frame->result);
  LLVMBuildBr(ir.builder, frame->finish);
}
