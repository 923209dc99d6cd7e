// Adds blocks and variables to the entry function.
#include "host/emit/emitter.h"

enum {
  // The alignment of the arrays that hold a value for each item. A kernel that saves 16 values
  // across 64 barriers takes 220, 181, 136 and 136 ns with 4, 16, 32 and 64. 64 also suits AVX-512.
  CC_ARRAY_ALIGNMENT = 64,
  // Elements added to each such array, so that they do not lie whole pages apart and compete for
  // the same cache sets. That kernel takes 925 ns with 0, 135 with 16 and 141 with 80.
  CC_ARRAY_PADDING = 16,
};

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

LLVMValueRef add_variable(const struct frame *frame, LLVMTypeRef type) {
  LLVMBasicBlockRef block = move_builder_before(frame->last_alloca);
  LLVMValueRef variable = LLVMBuildAlloca(ir.builder, type, "");
  LLVMInstructionSetDebugLoc(variable, NULL);
  build_in(block);
  return variable;
}

LLVMValueRef add_array(const struct frame *frame, LLVMTypeRef element) {
  LLVMValueRef array =
      add_variable(frame, LLVMArrayType2(element, HOST_IMAGE_GROUP_ITEMS + CC_ARRAY_PADDING));
  if (LLVMGetAlignment(array) < CC_ARRAY_ALIGNMENT)
    LLVMSetAlignment(array, CC_ARRAY_ALIGNMENT);
  return array;
}

void store_ids(const struct frame *frame, LLVMValueRef position, unsigned first, unsigned count) {
  for (unsigned i = first; i < first + count; i++)
    LLVMBuildStore(ir.builder, frame->ids[i], build_offset(position, i * sizeof(uint32_t)));
}

LLVMValueRef add_ids(LLVMValueRef one, LLVMValueRef other) {
  LLVMValueRef sum = LLVMBuildNUWAdd(ir.builder, one, other, "");
  LLVMSetNSW(sum, true);
  return sum;
}
