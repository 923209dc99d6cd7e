// Linear values. An instruction is simply done for the first lane of each piece, whether that lane
// is active or not. A guard then tells whether the other lanes follow from it by the stride.
#include "host/emit/vector/vectorizer.h"

static LLVMValueRef compare(LLVMIntPredicate predicate, LLVMValueRef one, LLVMValueRef other) {
  return LLVMBuildICmp(ir.builder, predicate, one, other, "");
}

// NULL stands for true.
static LLVMValueRef both(LLVMValueRef one, LLVMValueRef other) {
  if (!one || one == LLVMConstAllOnes(ir.i1) || other == LLVMConstNull(ir.i1))
    return other ? other : one;
  return !other || one == other || other == LLVMConstAllOnes(ir.i1) || one == LLVMConstNull(ir.i1)
             ? one
             : LLVMBuildAnd(ir.builder, one, other, "");
}

// The value `offset` lanes into a piece.
static LLVMValueRef value_in(struct vectorizer *v, LLVMValueRef value, unsigned piece,
                             unsigned offset) {
  LLVMValueRef first = first_of(v, value, piece);
  if (!offset || has_stride(shape_in(v, value), 0))
    return first;
  LLVMValueRef stride = stride_of(v, value);
  return build_advance(first, LLVMBuildMul(ir.builder, stride, int_like(stride, offset), ""));
}

LLVMValueRef linear_at(struct vectorizer *v, LLVMValueRef value, LLVMValueRef index) {
  LLVMValueRef first = first_of(v, value, 0);
  for (unsigned i = 1; i < v->pieces; i++)
    first = LLVMBuildSelect(ir.builder, compare(LLVMIntUGE, index, int32(i * v->piece)),
                            first_of(v, value, i), first, "");
  if (has_stride(shape_in(v, value), 0))
    return first;
  LLVMValueRef stride = stride_of(v, value);
  LLVMValueRef offset =
      LLVMBuildIntCast2(ir.builder, LLVMBuildAnd(ir.builder, index, int32(v->piece - 1), ""),
                        LLVMTypeOf(stride), false, "");
  return build_advance(first, LLVMBuildMul(ir.builder, stride, offset, ""));
}

// A sum that does not overflow in the active lanes may do so in the first. It cannot in the wider
// type.
static LLVMValueRef extend_terms(struct vectorizer *v, LLVMValueRef value, LLVMValueRef extension,
                                 unsigned piece, unsigned offset) {
  struct shape shape = shape_in(v, value);
  bool is_signed = shape_in(v, extension).is_signed;
  if (has_stride(shape, 0) || shape.never_wraps[is_signed])
    return LLVMBuildIntCast2(ir.builder, value_in(v, value, piece, offset), LLVMTypeOf(extension),
                             is_signed, "");
  LLVMValueRef terms[2];
  for (unsigned i = 0; i < 2; i++)
    terms[i] = extend_terms(v, LLVMGetOperand(value, i), extension, piece, offset);
  return build_scalar(value, terms);
}

static LLVMValueRef evaluate(struct vectorizer *v, LLVMValueRef instruction, unsigned piece,
                             unsigned offset) {
  struct shape shape = shape_in(v, instruction);
  if (shape.is_distributed)
    return extend_terms(v, LLVMGetOperand(instruction, 0), instruction, piece, offset);
  struct values operands = operands_of(instruction);
  for (size_t i = 0; i < operands.count; i++)
    operands.at[i] = value_in(v, operands.at[i], piece, offset);
  if (opcode_of(instruction) == LLVMZExt && shape.is_signed)
    return LLVMBuildSExt(ir.builder, operands.at[0], LLVMTypeOf(instruction), "");
  if (is_division(instruction) && !LLVMIsAConstantInt(operands.at[1])) {
    // A guess may be wrong, and a piece with no active lane may have any operands.
    LLVMValueRef divisor = LLVMBuildFreeze(ir.builder, operands.at[1], "");
    LLVMValueRef is_safe = shape.guess_depth ? compare(LLVMIntSGT, divisor, int_like(divisor, 0))
                                             : is_piece_active(v, v->mask, piece);
    operands.at[1] = LLVMBuildSelect(ir.builder, is_safe, divisor,
                                     LLVMConstInt(LLVMTypeOf(divisor), 1, false), "");
  }
  return build_scalar(instruction, operands.at);
}

//===-- Guards ------------------------------------------------------------------------------===//

// The linear operand of a guard, in one piece.
struct run {
  LLVMValueRef first, last;
  LLVMValueRef span; // from the lowest to the highest
  bool is_rising, never_wraps;
};

static LLVMValueRef does_not_wrap(struct run run, bool is_signed) {
  if (run.never_wraps)
    return NULL;
  return compare(is_signed ? LLVMIntSLE : LLVMIntULE, run.is_rising ? run.first : run.last,
                 run.is_rising ? run.last : run.first);
}

// Whether only the bits of `low`, which are the lowest, change.
static LLVMValueRef stays_within(struct run run, LLVMValueRef low) {
  return compare(LLVMIntUGE,
                 LLVMBuildAnd(ir.builder, LLVMBuildNot(ir.builder, run.first, ""), low, ""),
                 run.span);
}

static LLVMValueRef guard_comparison(LLVMValueRef comparison, struct shape shape, struct run run,
                                     LLVMValueRef other, LLVMValueRef at_first) {
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  if (predicate == LLVMIntEQ || predicate == LLVMIntNE) {
    LLVMValueRef ends[] = {other, run.is_rising ? run.first : run.last};
    for (unsigned i = 0; i < 2 && is_kind(LLVMTypeOf(other), LLVMPointerTypeKind); i++)
      ends[i] = LLVMBuildPtrToInt(ir.builder, ends[i], ir.i64, "");
    return compare(LLVMIntUGT, LLVMBuildSub(ir.builder, ends[0], ends[1], ""), run.span);
  }
  LLVMValueRef at_last =
      shape.operand ? compare(predicate, other, run.last) : compare(predicate, run.last, other);
  return both(compare(LLVMIntEQ, at_first, at_last), does_not_wrap(run, shape.is_signed));
}

static LLVMValueRef guard_quotient(LLVMValueRef division, struct shape shape, struct run run,
                                   LLVMValueRef divisor, LLVMValueRef result) {
  LLVMOpcode opcode = opcode_of(division);
  LLVMValueRef remainder =
      opcode == LLVMURem || opcode == LLVMSRem
          ? result
          : LLVMBuildSub(ir.builder, run.first, LLVMBuildMul(ir.builder, result, divisor, ""), "");
  LLVMValueRef holds =
      both(compare(LLVMIntUGT, LLVMBuildSub(ir.builder, divisor, remainder, ""), run.span),
           does_not_wrap(run, shape.is_signed));
  return shape.is_signed ? both(holds, compare(LLVMIntSGE, run.first, int_like(run.first, 0)))
                         : holds;
}

static LLVMValueRef guard_extreme(LLVMValueRef call, struct shape shape, struct run run,
                                  LLVMValueRef limit) {
  bool is_minimum = matches(name_of(callee_of(call)), "llvm.?min.*");
  LLVMValueRef end = is_minimum == run.is_rising ? run.last : run.first;
  return both(compare(shape.is_signed ? LLVMIntSLE : LLVMIntULE, is_minimum ? end : limit,
                      is_minimum ? limit : end),
              does_not_wrap(run, shape.is_signed));
}

static LLVMValueRef guard_piece(struct vectorizer *v, LLVMValueRef instruction, unsigned piece) {
  struct shape shape = shape_in(v, instruction);
  if (LLVMIsASelectInst(instruction)) {
    LLVMValueRef condition = first_of(v, LLVMGetOperand(instruction, 0), piece);
    return shape.operand == 1 ? condition : LLVMBuildNot(ir.builder, condition, "");
  }
  LLVMValueRef operand = LLVMGetOperand(instruction, shape.operand),
               result = first_of(v, instruction, piece);
  struct shape from = shape_in(v, operand);
  struct run run = {first_of(v, operand, piece), value_in(v, operand, piece, v->piece - 1),
                    int_like(stride_of(v, operand),
                             (from.stride < 0 ? -from.stride : from.stride) * (v->piece - 1)),
                    from.stride > 0, from.never_wraps[shape.is_signed]};
  if (shape.guard == GUARD_NO_WRAP)
    return does_not_wrap(run, shape.is_signed);
  LLVMValueRef other = first_of(v, LLVMGetOperand(instruction, !shape.operand), piece);
  switch (shape.guard) {
  case GUARD_BLOCK: {
    LLVMValueRef low = int_like(run.first, (int64_t)(((uint64_t)1 << shape.block_bits) - 1));
    return both(stays_within(run, low),
                LLVMIsAConstantInt(LLVMGetOperand(instruction, !shape.operand))
                    ? NULL
                    : LLVMBuildIsNull(ir.builder, LLVMBuildAnd(ir.builder, other, low, ""), ""));
  }
  case GUARD_MASKED: {
    LLVMValueRef above = LLVMBuildAdd(ir.builder, other, int_like(other, 1), "");
    return stays_within(run,
                        LLVMBuildAnd(ir.builder, other, LLVMBuildNot(ir.builder, above, ""), ""));
  }
  case GUARD_COMPARISON:
    return guard_comparison(instruction, shape, run, other, result);
  case GUARD_QUOTIENT:
    return guard_quotient(instruction, shape, run, other, result);
  default:
    return guard_extreme(instruction, shape, run, other);
  }
}

// A piece with no active lane may have poison in it, which must not hide the others' answers.
static LLVMValueRef settled(LLVMValueRef condition) {
  return !condition || LLVMIsAConstantInt(condition) ? condition
                                                     : LLVMBuildFreeze(ir.builder, condition, "");
}

static LLVMValueRef emit_guard(struct vectorizer *v, LLVMValueRef instruction) {
  LLVMValueRef guard = LLVMConstAllOnes(ir.i1);
  FOR_EACH (operand, operands_of(instruction))
    if (shape_in(v, operand).guess_depth)
      guard = both(guard, lanes_for(v, operand)->guard);
  for (unsigned i = 0; i < v->pieces; i++) {
    if (is_division(instruction)) { // see `evaluate`
      LLVMValueRef divisor = first_of(v, LLVMGetOperand(instruction, 1), i);
      guard = both(guard, settled(compare(LLVMIntSGT, divisor, int_like(divisor, 0))));
    }
    if (shape_in(v, instruction).guard)
      guard = both(guard, settled(guard_piece(v, instruction, i)));
  }
  return guard;
}

void emit_linear(struct vectorizer *v, LLVMValueRef instruction) {
  struct shape shape = shape_in(v, instruction);
  struct lanes *lanes = lanes_for(v, instruction);
  for (unsigned i = 0; i < (shape.kind == SHAPE_UNIFORM ? 1 : v->pieces); i++)
    lanes->first[i] = evaluate(v, instruction, i, 0);
  if (shape.kind == SHAPE_SCALED) {
    LLVMValueRef second = evaluate(v, instruction, 0, 1);
    lanes->stride = is_kind(LLVMTypeOf(second), LLVMPointerTypeKind)
                        ? LLVMBuildPtrDiff2(ir.builder, ir.i8, second, lanes->first[0], "")
                        : LLVMBuildSub(ir.builder, second, lanes->first[0], "");
  }
  if (shape.guess_depth)
    lanes->guard = emit_guard(v, instruction);
}
