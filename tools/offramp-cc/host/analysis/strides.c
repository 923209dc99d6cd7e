// How values change from one item to the next along x, which is the way that vectors run.
#include "host/analysis/analysis.h"

// An array's elements count as neighbours if they have at most this many bytes, and only loops over
// neighbours are cut. Where each item works through its own floats, cutting takes 0.76 of the time
// at 32 bytes and 1.2 at 64; with integers, 0.93 and 2.6.
enum { CC_NEIGHBOUR_BYTES = 32 };

enum stride operand_stride(const struct cfg *cfg, LLVMValueRef value, unsigned index) {
  return stride_of(cfg, LLVMGetOperand(value, index));
}

// Whether the operand's stride carries over to the result.
static bool is_linear_in(LLVMValueRef value, int index) {
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMAdd:
  case LLVMZExt:
  case LLVMSExt:
  case LLVMTrunc:
  case LLVMAddrSpaceCast:
    return true;
  case LLVMOr:
    return LLVMGetIsDisjoint(value);
  case LLVMSub:
    return index == 0;
  case LLVMGetElementPtr:
    return index == 0 ||
           (index == LLVMGetNumOperands(value) - 1 &&
            (index > 1 || LLVMABISizeOfType(ir.layout, LLVMGetGEPSourceElementType(value)) <=
                              CC_NEIGHBOUR_BYTES));
  default:
    return false;
  }
}

static enum stride find_stride(const struct cfg *cfg, LLVMValueRef value) {
  if (is_call_to(value, BUILTIN_ID) && constant_operand(value, 0) == ID_LANE)
    return STRIDE_OTHER;
  if (is_call_to(value, BUILTIN_ID))
    return constant_operand(value, 0) == ID_ITEM ? STRIDE_ONE : STRIDE_ZERO;
  if (LLVMIsAPHINode(value) || LLVMIsAAllocaInst(value))
    return STRIDE_OTHER;
  enum stride result = STRIDE_ZERO;
  for (int i = 0; i < LLVMGetNumOperands(value); i++) {
    enum stride stride = operand_stride(cfg, value, i);
    if (stride == STRIDE_ZERO)
      continue;
    if (stride == STRIDE_OTHER || result == STRIDE_ONE || !is_linear_in(value, i))
      return STRIDE_OTHER;
    result = STRIDE_ONE;
  }
  return result;
}

enum stride stride_of(const struct cfg *cfg, LLVMValueRef value) {
  struct value_info *info = info_of(cfg, value);
  if (!info || !info->is_varying)
    return STRIDE_ZERO;
  if (info->stride == STRIDE_UNKNOWN)
    info->stride = find_stride(cfg, value);
  return info->stride;
}

// Whether a 32-bit value is a * x + b, where a and b are the same all along a row.
static bool is_affine(const struct cfg *cfg, LLVMValueRef value) {
  if (stride_of(cfg, value) == STRIDE_ZERO)
    return true;
  if (is_call_to(value, BUILTIN_ID))
    return stride_of(cfg, value) == STRIDE_ONE;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  bool is_scaled = opcode == LLVMShl
                       ? operand_stride(cfg, value, 1) == STRIDE_ZERO
                       : opcode == LLVMMul && (operand_stride(cfg, value, 0) == STRIDE_ZERO ||
                                               operand_stride(cfg, value, 1) == STRIDE_ZERO);
  return LLVMTypeOf(value) == ir.i32 && (is_scaled || opcode == LLVMAdd || opcode == LLVMSub) &&
         is_affine(cfg, LLVMGetOperand(value, 0)) && is_affine(cfg, LLVMGetOperand(value, 1));
}

bool changes_in_runs(const struct cfg *cfg, LLVMValueRef condition) {
  if (stride_of(cfg, condition) == STRIDE_ZERO)
    return true;
  if (LLVMIsAICmpInst(condition)) {
    unsigned side = operand_stride(cfg, condition, 0) == STRIDE_ZERO;
    LLVMValueRef rising = LLVMGetOperand(condition, side);
    LLVMTypeRef type = LLVMTypeOf(rising);
    return (type == ir.i32 || type == ir.i64) &&
           operand_stride(cfg, condition, !side) == STRIDE_ZERO &&
           (stride_of(cfg, rising) == STRIDE_ONE || is_affine(cfg, rising));
  }
  if (!LLVMIsABinaryOperator(condition) && !LLVMIsASelectInst(condition))
    return false;
  FOR_EACH (operand, operands_of(condition))
    if (!changes_in_runs(cfg, operand))
      return false;
  return true;
}
