// Emits the code that finds how many neighbouring items agree on a condition, without trying each.
// The condition compares a value that is linear in x with a bound, so a division tells where it
// changes.
#include "host/emit/emitter.h"

static LLVMValueRef build_minimum(LLVMValueRef one, LLVMValueRef other) {
  return LLVMBuildSelect(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntULT, one, other, ""), one,
                         other, "");
}

// For how many of the `left` items from `x` on a comparison surely stays as it is at `x`.
static LLVMValueRef comparison_run(struct emitter *emitter, LLVMValueRef comparison, LLVMValueRef x,
                                   LLVMValueRef left) {
  LLVMBuilderRef builder = ir.builder;
  unsigned side = stride_of(emitter->cfg, LLVMGetOperand(comparison, 0)) == STRIDE_ZERO;
  LLVMValueRef rising = LLVMGetOperand(comparison, side);
  LLVMValueRef steps = LLVMBuildSub(builder, left, int32(1), "");
  LLVMValueRef first = value_at(emitter, rising, x);
  LLVMValueRef last = value_at(emitter, rising, LLVMBuildAdd(builder, x, steps, ""));
  LLVMValueRef bound = value_at(emitter, LLVMGetOperand(comparison, !side), x);
  LLVMTypeRef type = LLVMTypeOf(first);
  LLVMValueRef one = LLVMConstInt(type, 1, false), slope = one;
  if (stride_of(emitter->cfg, rising) != STRIDE_ONE) {
    LLVMValueRef second = value_at(emitter, rising, LLVMBuildAdd(builder, x, int32(1), ""));
    slope = LLVMBuildSub(builder, second, first, "");
    slope = LLVMBuildSelect(builder, LLVMBuildIsNull(builder, slope, ""), one, slope, "");
  }

  // `a < b` and `a >= b` change as `a` gets to `b`; `a <= b` and `a > b` change one step later.
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  bool is_signed = predicate >= LLVMIntSGT, is_equality = predicate <= LLVMIntNE;
  bool is_late = !is_equality && (predicate == LLVMIntULE || predicate == LLVMIntSLE ||
                                  predicate == LLVMIntUGT || predicate == LLVMIntSGT) != side;
  LLVMIntPredicate below = is_signed ? LLVMIntSLT : LLVMIntULT,
                   up_to = is_signed ? LLVMIntSLE : LLVMIntULE;
  LLVMValueRef distance = LLVMBuildSub(builder, bound, first, "");
  distance = LLVMBuildUDiv(builder, is_late ? distance : LLVMBuildSub(builder, distance, one, ""),
                           slope, "");
  LLVMValueRef more = LLVMBuildTrunc(
      builder, build_minimum(distance, LLVMBuildZExt(builder, steps, type, "")), ir.i32, "");
  more = LLVMBuildSelect(builder, LLVMBuildICmp(builder, is_late ? up_to : below, first, bound, ""),
                         more, steps, "");

  // Items go one by one where the sum wraps around within the row, and at an exact match.
  LLVMValueRef rise = LLVMBuildZExt(builder, LLVMBuildSub(builder, last, first, ""), ir.i64, "");
  LLVMValueRef even_rise = LLVMBuildMul(builder, LLVMBuildZExt(builder, steps, ir.i64, ""),
                                        LLVMBuildZExt(builder, slope, ir.i64, ""), "");
  LLVMValueRef is_run = LLVMBuildAnd(builder, LLVMBuildICmp(builder, up_to, first, last, ""),
                                     LLVMBuildICmp(builder, LLVMIntEQ, rise, even_rise, ""), "");
  if (is_equality)
    is_run = LLVMBuildAnd(builder, is_run, LLVMBuildICmp(builder, LLVMIntNE, first, bound, ""), "");
  return add_ids(LLVMBuildSelect(builder, is_run, more, int32(0), ""), int32(1));
}

LLVMValueRef condition_run(struct emitter *emitter, LLVMValueRef condition, LLVMValueRef x,
                           LLVMValueRef left) {
  if (stride_of(emitter->cfg, condition) == STRIDE_ZERO)
    return left;
  if (LLVMIsAICmpInst(condition))
    return comparison_run(emitter, condition, x, left);
  FOR_EACH (operand, operands_of(condition))
    left = condition_run(emitter, operand, x, left);
  return left;
}
