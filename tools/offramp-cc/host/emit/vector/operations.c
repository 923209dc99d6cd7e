// An instruction's arithmetic, on other operands.
#include "host/emit/vector/vectorizer.h"

static LLVMValueRef with_float_flags(LLVMValueRef result, LLVMValueRef model,
                                     const LLVMValueRef *operands) {
  if (LLVMIsAInstruction(result) && result != operands[0] && LLVMCanValueUseFastMathFlags(result) &&
      LLVMCanValueUseFastMathFlags(model))
    LLVMSetFastMathFlags(result, LLVMGetFastMathFlags(model));
  return result;
}

// What scalars and vectors do alike, or NULL. The builder folds constants.
static LLVMValueRef build_common(LLVMValueRef instruction, LLVMValueRef *operands,
                                 LLVMTypeRef type) {
  LLVMOpcode opcode = opcode_of(instruction);
  if (opcode == LLVMOr && LLVMGetIsDisjoint(instruction))
    opcode = LLVMAdd;
  if (LLVMIsABinaryOperator(instruction))
    return LLVMBuildBinOp(ir.builder, opcode, operands[0], operands[1], "");
  if (LLVMIsACastInst(instruction))
    return LLVMBuildCast(ir.builder, opcode, operands[0], type, "");
  switch (opcode) {
  case LLVMICmp:
    return LLVMBuildICmp(ir.builder, LLVMGetICmpPredicate(instruction), operands[0], operands[1],
                         "");
  case LLVMFCmp:
    return LLVMBuildFCmp(ir.builder, LLVMGetFCmpPredicate(instruction), operands[0], operands[1],
                         "");
  case LLVMFNeg:
    return LLVMBuildFNeg(ir.builder, operands[0], "");
  case LLVMFreeze:
    return LLVMBuildFreeze(ir.builder, operands[0], "");
  case LLVMSelect:
    return LLVMBuildSelect(ir.builder, operands[0], operands[1], operands[2], "");
  case LLVMGetElementPtr:
    return LLVMBuildGEP2(ir.builder, LLVMGetGEPSourceElementType(instruction), operands[0],
                         operands + 1, LLVMGetNumOperands(instruction) - 1, "");
  default:
    return NULL;
  }
}

LLVMValueRef build_scalar(LLVMValueRef instruction, LLVMValueRef *operands) {
  LLVMValueRef result = build_common(instruction, operands, LLVMTypeOf(instruction));
  if (!result && LLVMIsACallInst(instruction)) {
    // The library's functions promise that their arguments are not poison.
    for (unsigned i = 0;
         !LLVMGetIntrinsicID(callee_of(instruction)) && i < LLVMGetNumArgOperands(instruction); i++)
      operands[i] = LLVMBuildFreeze(ir.builder, operands[i], "");
    result =
        LLVMBuildCall2(ir.builder, LLVMGetCalledFunctionType(instruction), callee_of(instruction),
                       operands, LLVMGetNumArgOperands(instruction), "");
  }
  return result ? with_float_flags(result, instruction, operands)
                : build_clone(instruction, operands);
}

// No CPU divides vectors of integers. A double holds the quotient of two of 32 bits closely enough
// that its integer part is exact, and it does not fault.
static LLVMValueRef build_division(LLVMValueRef division, LLVMValueRef dividend,
                                   LLVMValueRef divisor, unsigned width) {
  LLVMOpcode opcode = opcode_of(division);
  bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
  LLVMTypeRef type = LLVMTypeOf(dividend);
  if (bits_in(LLVMTypeOf(division)) <= 32) {
    LLVMTypeRef reals = LLVMVectorType(LLVMDoubleTypeInContext(ir.context), width);
    LLVMOpcode to_real = is_signed ? LLVMSIToFP : LLVMUIToFP;
    LLVMValueRef quotient =
        LLVMBuildFDiv(ir.builder, LLVMBuildCast(ir.builder, to_real, dividend, reals, ""),
                      LLVMBuildCast(ir.builder, to_real, divisor, reals, ""), "");
    quotient = LLVMBuildCast(ir.builder, is_signed ? LLVMFPToSI : LLVMFPToUI, quotient, type, "");
    return opcode == LLVMSDiv || opcode == LLVMUDiv
               ? quotient
               : LLVMBuildSub(ir.builder, dividend, LLVMBuildMul(ir.builder, quotient, divisor, ""),
                              "");
  }
  dividend = LLVMBuildFreeze(ir.builder, dividend, "");
  divisor = LLVMBuildFreeze(ir.builder, divisor, "");
  LLVMValueRef faults = LLVMBuildIsNull(ir.builder, divisor, ""), ones = LLVMConstAllOnes(type);
  if (is_signed) { // the least number by -1; only that and 0 are their own negation
    LLVMValueRef is_own =
        LLVMBuildICmp(ir.builder, LLVMIntEQ, dividend, LLVMBuildNeg(ir.builder, dividend, ""), "");
    faults = LLVMBuildOr(ir.builder, faults,
                         LLVMBuildAnd(ir.builder, is_own,
                                      LLVMBuildICmp(ir.builder, LLVMIntEQ, divisor, ones, ""), ""),
                         "");
  }
  return LLVMBuildBinOp(ir.builder, opcode, dividend,
                        LLVMBuildSelect(ir.builder, faults, LLVMConstNeg(ones), divisor, ""), "");
}

// Only AVX-512 converts vectors of 64-bit integers. Here each half becomes the low bits of a double
// whose exponent is in its place. Taking the exponents away is exact, so only the sum rounds.
static LLVMValueRef build_wide_conversion(LLVMValueRef integers, bool is_signed, unsigned width) {
  LLVMTypeRef real = LLVMDoubleTypeInContext(ir.context), reals = LLVMVectorType(real, width);
  uint64_t sign = (uint64_t)is_signed << 31;
  LLVMValueRef constants[] = {int64(UINT32_MAX), int64(0x4330000000000000), int64(32),
                              int64(0x4530000000000000 | sign),
                              LLVMConstReal(real, 0x1p84 + 0x1p52 + 0x1p32 * (double)sign)};
  for (size_t i = 0; i < COUNT_OF(constants); i++)
    constants[i] = build_spread(&constants[i], 1, width);
  LLVMValueRef low = LLVMBuildOr(ir.builder, LLVMBuildAnd(ir.builder, integers, constants[0], ""),
                                 constants[1], "");
  LLVMValueRef high = LLVMBuildXor(
      ir.builder, LLVMBuildLShr(ir.builder, integers, constants[2], ""), constants[3], "");
  high = LLVMBuildFSub(ir.builder, LLVMBuildBitCast(ir.builder, high, reals, ""), constants[4], "");
  LLVMValueRef sum =
      LLVMBuildFAdd(ir.builder, high, LLVMBuildBitCast(ir.builder, low, reals, ""), "");
  // With fast math, LLVM would add a later term to an exponent first, and so round it away.
  return build_intrinsic("llvm.arithmetic.fence", &reals, 1, &sum);
}

// Between a short vector and any other type of its size, by way of an integer.
static LLVMValueRef build_reshaping(LLVMValueRef value, LLVMTypeRef from, LLVMTypeRef to,
                                    unsigned width) {
  LLVMTypeRef whole = integer_type(bits_in(from)), wholes = LLVMVectorType(whole, width);
  LLVMValueRef bits =
      member_count(from) ? LLVMConstNull(wholes) : LLVMBuildBitCast(ir.builder, value, wholes, "");
  for (unsigned i = 0, count = member_count(from); i < count; i++) {
    unsigned each = bits_in(from) / count;
    LLVMValueRef part = LLVMBuildBitCast(ir.builder, build_member(value, i),
                                         LLVMVectorType(integer_type(each), width), "");
    part = LLVMBuildZExt(ir.builder, LLVMBuildFreeze(ir.builder, part, ""), wholes, "");
    LLVMValueRef shift = LLVMConstInt(whole, (uint64_t)i * each, false);
    bits = LLVMBuildOr(ir.builder, bits,
                       LLVMBuildShl(ir.builder, part, build_spread(&shift, 1, width), ""), "");
  }
  if (!member_count(to))
    return LLVMBuildBitCast(ir.builder, bits, vector_type(to, width), "");
  LLVMValueRef result = LLVMGetPoison(vector_type(to, width));
  for (unsigned i = 0, count = member_count(to); i < count; i++) {
    unsigned each = bits_in(to) / count;
    LLVMValueRef shift = LLVMConstInt(whole, (uint64_t)i * each, false);
    LLVMValueRef part = LLVMBuildLShr(ir.builder, bits, build_spread(&shift, 1, width), "");
    part = LLVMBuildTrunc(ir.builder, part, LLVMVectorType(integer_type(each), width), "");
    result = with_member(
        result, LLVMBuildBitCast(ir.builder, part, vector_type(member_type(to, i), width), ""), i);
  }
  return result;
}

static LLVMValueRef build_vector_call(LLVMValueRef call, LLVMValueRef *operands, unsigned width) {
  const struct elementwise *form = elementwise_form_of(call);
  LLVMTypeRef overloads[2];
  size_t count = 0;
  if (form->is_typed_by_result)
    overloads[count++] = vector_type(LLVMTypeOf(call), width);
  if (form->is_typed_by_operand)
    overloads[count++] = LLVMTypeOf(operands[0]);
  if (form->has_flag)
    operands[1] = LLVMGetOperand(call, 1);
  return build_call(
      LLVMGetIntrinsicDeclaration(ir.module, LLVMGetIntrinsicID(callee_of(call)), overloads, count),
      operands);
}

LLVMValueRef build_vector(const struct vectorizer *v, LLVMValueRef instruction,
                          LLVMValueRef *operands) {
  unsigned width = v->width;
  LLVMTypeRef type = LLVMTypeOf(instruction), from = LLVMTypeOf(LLVMGetOperand(instruction, 0));
  switch (opcode_of(instruction)) {
  case LLVMExtractValue:
    return build_member(operands[0], *LLVMGetIndices(instruction));
  case LLVMInsertValue:
    return with_member(operands[0], operands[1], *LLVMGetIndices(instruction));
  case LLVMExtractElement:
    return build_member(operands[0], constant_operand(instruction, 1));
  case LLVMInsertElement:
    return with_member(operands[0], operands[1], constant_operand(instruction, 2));
  case LLVMCall:
    return with_float_flags(build_vector_call(instruction, operands, width), instruction, operands);
  case LLVMSIToFP:
  case LLVMUIToFP:
    if (from == ir.i64 && is_kind(type, LLVMDoubleTypeKind) && !v->machine->has_mask_registers)
      return build_wide_conversion(operands[0], opcode_of(instruction) == LLVMSIToFP, width);
    break;
  default:
    break;
  }
  if (LLVMIsASelectInst(instruction) && member_count(type))
    return build_blend(operands[0], operands[1], operands[2]);
  if (LLVMIsABitCastInst(instruction) && (member_count(type) || member_count(from)))
    return build_reshaping(operands[0], from, type, width);
  if (is_division(instruction) && !LLVMIsAConstantInt(LLVMGetOperand(instruction, 1)))
    return build_division(instruction, operands[0], operands[1], width);
  return with_float_flags(build_common(instruction, operands, vector_type(type, width)),
                          instruction, operands);
}
