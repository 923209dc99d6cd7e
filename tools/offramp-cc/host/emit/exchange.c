// Lane operations for items that run one at a time. Each lane leaves its operands in the group's
// struct schedule and stops, and finds the result there when it is chosen to go on.
#include "device/host/schedule.h"
#include "host/emit/emitter.h"

static LLVMValueRef own_word(struct emitter *emitter, size_t offset) {
  return LLVMBuildInBoundsGEP2(ir.builder, ir.i32,
                               build_offset(buffer_address(emitter, BUFFER_SCHEDULE), offset),
                               &emitter->frame->ids[ID_LANE], 1, "");
}

void give_to_lanes(struct emitter *emitter, LLVMValueRef operation) {
  if (is_call_to(operation, BUILTIN_SYNC_LANES))
    return;
  LLVMValueRef given = LLVMGetOperand(operation, LLVMGetNumArgOperands(operation) - 1);
  LLVMValueRef source =
      is_call_to(operation, BUILTIN_SHUFFLE) ? LLVMGetOperand(operation, 1) : int32(0);
  LLVMBuildStore(ir.builder, value_of(emitter, given),
                 own_word(emitter, offsetof(struct schedule, given)));
  LLVMBuildStore(ir.builder, value_of(emitter, source),
                 own_word(emitter, offsetof(struct schedule, sources)));
}

LLVMValueRef take_from_lanes(struct emitter *emitter, LLVMValueRef operation) {
  return LLVMBuildLoad2(ir.builder, LLVMTypeOf(operation),
                        is_call_to(operation, BUILTIN_SHUFFLE)
                            ? own_word(emitter, offsetof(struct schedule, taken))
                            : build_offset(buffer_address(emitter, BUFFER_SCHEDULE),
                                           offsetof(struct schedule, ballot)),
                        "");
}
