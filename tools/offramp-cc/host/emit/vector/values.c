// The forms of a value of the region function: its first lanes, and its vector.
#include "host/emit/vector/vectorizer.h"

struct lanes *lanes_for(struct vectorizer *v, LLVMValueRef value) {
  struct lanes *lanes = map_get(&v->values, value);
  if (!lanes)
    map_put(&v->values, value, lanes = allocate(sizeof *lanes));
  return lanes;
}

LLVMValueRef first_of(struct vectorizer *v, LLVMValueRef value, unsigned piece) {
  if (!LLVMIsAInstruction(value))
    return LLVMIsAArgument(value) ? v->frame->arguments : value;
  return lanes_for(v, value)->first[shape_in(v, value).kind == SHAPE_UNIFORM ? 0 : piece];
}

LLVMValueRef stride_of(struct vectorizer *v, LLVMValueRef value) {
  struct shape shape = shape_in(v, value);
  return shape.kind == SHAPE_SCALED
             ? lanes_for(v, value)->stride
             : int_like(LLVMConstNull(amount_type(LLVMTypeOf(value))), shape.stride);
}

LLVMValueRef emit_elementwise(struct vectorizer *v, LLVMValueRef instruction) {
  struct values operands = operands_of(instruction);
  for (size_t i = 0; i < operands.count - (LLVMIsACallInst(instruction) != NULL); i++) {
    bool may_be_scalar =
        LLVMIsAGetElementPtrInst(instruction) || (LLVMIsASelectInst(instruction) && !i);
    operands.at[i] = may_be_scalar && shape_in(v, operands.at[i]).kind == SHAPE_UNIFORM
                         ? first_of(v, operands.at[i], 0)
                         : vector_of(v, operands.at[i]);
  }
  return build_vector(v, instruction, operands.at);
}

static LLVMValueRef expand(struct vectorizer *v, LLVMValueRef value) {
  LLVMValueRef vector = build_spread(lanes_for(v, value)->first, v->pieces, v->piece);
  if (has_stride(shape_in(v, value), 0))
    return vector;
  LLVMValueRef stride = stride_of(v, value);
  return build_advance(vector,
                       LLVMBuildMul(ir.builder, sequence(LLVMTypeOf(stride), v->width, v->piece, 1),
                                    build_spread(&stride, 1, v->width), ""));
}

// The vector of a value that is not varying is built where it is needed. That is mostly on a slow
// path, which the others should not pay for.
LLVMValueRef vector_of(struct vectorizer *v, LLVMValueRef value) {
  struct shape shape = shape_in(v, value);
  if (shape.kind == SHAPE_UNIFORM)
    return build_spread((LLVMValueRef[]){first_of(v, value, 0)}, 1, v->width);
  struct lanes *lanes = lanes_for(v, value);
  if (shape.kind != SHAPE_VARYING && lanes->block != LLVMGetInsertBlock(ir.builder)) {
    lanes->vector = is_exact(shape) ? expand(v, value) : emit_elementwise(v, value);
    lanes->block = LLVMGetInsertBlock(ir.builder);
  }
  return lanes->vector;
}
