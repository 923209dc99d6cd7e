// Lane operations, in a vector that is a whole warp. A ballot is the mask, and a shuffle is one of
// the CPU's if it is known which lanes it reads.
#include "host/emit/vector/vectorizer.h"

enum { SEARCH_DEPTH = 8 };

// A constant vector that agrees with the value modulo the width, or NULL.
static LLVMValueRef low_bits_of(struct vectorizer *v, LLVMValueRef value, unsigned depth) {
  struct shape shape = shape_in(v, value);
  LLVMTypeRef type = LLVMTypeOf(value);
  if (LLVMIsAConstantInt(value))
    return vector_of(v, value);
  if (!LLVMIsAInstruction(value) || !is_kind(type, LLVMIntegerTypeKind) || bits_in(type) < 8 ||
      bits_in(type) > 64)
    return NULL;
  bool is_one_run = shape.kind == SHAPE_UNIFORM || (shape.kind == SHAPE_LINEAR && v->pieces == 1);
  if ((is_one_run && is_exact(shape) && shape.alignment >= (unsigned)__builtin_ctz(v->width)) ||
      (is_call_to(value, BUILTIN_ID) && constant_operand(value, 0) == ID_SLOT))
    return sequence(type, v->width, v->width, shape.stride);
  if (shape.kind == SHAPE_VARYING && LLVMIsAConstant(vector_of(v, value)))
    return vector_of(v, value);
  LLVMOpcode opcode = opcode_of(value);
  bool keeps_low_bits = opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul ||
                        opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor ||
                        opcode == LLVMZExt || opcode == LLVMSExt || opcode == LLVMTrunc ||
                        (opcode == LLVMShl && LLVMIsAConstantInt(LLVMGetOperand(value, 1)));
  if (!depth || !keeps_low_bits)
    return NULL;
  struct values operands = operands_of(value);
  for (size_t i = 0; i < operands.count; i++)
    if (!(operands.at[i] = low_bits_of(v, operands.at[i], depth - 1)))
      return NULL;
  return build_vector(value, operands.at, v->width);
}

LLVMValueRef find_lane_constant(struct vectorizer *v, LLVMValueRef value) {
  if (opcode_of(value) != LLVMAnd || !LLVMIsAConstantInt(LLVMGetOperand(value, 1)) ||
      shape_in(v, LLVMGetOperand(value, 1)).bound >= v->width)
    return NULL;
  LLVMValueRef operand = low_bits_of(v, LLVMGetOperand(value, 0), SEARCH_DEPTH);
  return operand ? LLVMBuildAnd(ir.builder, operand, vector_of(v, LLVMGetOperand(value, 1)), "")
                 : NULL;
}

static LLVMValueRef emit_ballot(struct vectorizer *v, LLVMValueRef holds) {
  LLVMValueRef bits;
  if (LLVMIsAConstantInt(holds))
    bits = LLVMIsNull(holds) ? int_like(v->all, 0) : v->all;
  else if (opcode_of(holds) == LLVMZExt && LLVMTypeOf(LLVMGetOperand(holds, 0)) == ir.i1)
    bits = bits_of(v, LLVMGetOperand(holds, 0));
  else
    bits = bits_of_vector(v, LLVMBuildIsNotNull(ir.builder, vector_of(v, holds), ""));
  return LLVMBuildZExt(ir.builder, LLVMBuildAnd(ir.builder, bits, v->mask->bits, ""), ir.i64, "");
}

static void emit_shuffle(struct vectorizer *v, LLVMValueRef call) {
  LLVMValueRef source = LLVMGetOperand(call, 1);
  LLVMValueRef given = fill_inactive(v, vector_of(v, LLVMGetOperand(call, 2)), int32(0));
  struct lanes *lanes = lanes_for(v, call);
  if (shape_in(v, call).kind == SHAPE_UNIFORM) {
    lanes->first[0] = LLVMBuildExtractElement(ir.builder, given, first_of(v, source, 0), "");
    return;
  }
  // LLVM makes one shuffle of this if the sources turn out to be constant, and otherwise a gather
  // from the stack.
  LLVMValueRef sources = vector_of(v, source), taken = LLVMGetPoison(LLVMTypeOf(given));
  if (LLVMIsAConstantDataVector(sources)) {
    lanes->vector = LLVMBuildShuffleVector(
        ir.builder, given, taken,
        LLVMBuildAnd(ir.builder, sources, vector_of(v, int32(v->width - 1)), ""), "");
    return;
  }
  for (unsigned i = 0; i < v->width; i++)
    taken = with_member(
        taken, LLVMBuildExtractElement(ir.builder, given, build_member(sources, i), ""), i);
  lanes->vector = taken;
}

void emit_lane_operation(struct vectorizer *v, LLVMValueRef call) {
  if (is_call_to(call, BUILTIN_BALLOT))
    lanes_for(v, call)->first[0] = emit_ballot(v, LLVMGetOperand(call, 1));
  else if (is_call_to(call, BUILTIN_SHUFFLE))
    emit_shuffle(v, call);
}
