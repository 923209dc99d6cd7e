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
  return build_vector(v, value, operands.at);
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

// Each register of the result tries each of `given`, and keeps the lanes whose source is there.
static LLVMValueRef permute_registers(struct vectorizer *v, LLVMValueRef given,
                                      LLVMValueRef sources) {
  unsigned each = v->machine->vector_bytes / sizeof(uint32_t), count = v->width / each;
  const char *permute = each == 8 ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512";
  LLVMValueRef results[MAX_PIECES];
  given = LLVMBuildFreeze(ir.builder, given, "");
  sources = LLVMBuildFreeze(ir.builder, sources, "");
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef own = build_slice(sources, (int)(i * each), each, 1), tries[MAX_PIECES];
    for (unsigned j = 0; j < count; j++)
      tries[j] = build_intrinsic(
          permute, NULL, 0, (LLVMValueRef[]){build_slice(given, (int)(j * each), each, 1), own});
    for (unsigned apart = 1; apart < count; apart *= 2) {
      LLVMValueRef bit = build_spread((LLVMValueRef[]){int32((uint64_t)apart * each)}, 1, each);
      LLVMValueRef is_high =
          LLVMBuildIsNotNull(ir.builder, LLVMBuildAnd(ir.builder, own, bit, ""), "");
      for (unsigned j = 0; j + apart < count; j += 2 * apart)
        tries[j] = build_blend(is_high, tries[j + apart], tries[j]);
    }
    results[i] = tries[0];
  }
  return build_concatenation(results, count);
}

static void emit_shuffle(struct vectorizer *v, LLVMValueRef call) {
  LLVMValueRef source = LLVMGetOperand(call, 1);
  LLVMValueRef given = fill_inactive(v, vector_of(v, LLVMGetOperand(call, 2)), int32(0));
  struct lanes *lanes = lanes_for(v, call);
  if (shape_in(v, call).kind == SHAPE_UNIFORM) {
    lanes->first[0] = LLVMBuildExtractElement(ir.builder, given, first_of(v, source, 0), "");
    return;
  }
  LLVMValueRef sources = vector_of(v, source), taken = LLVMGetPoison(LLVMTypeOf(given));
  if (LLVMIsAConstantDataVector(sources)) {
    lanes->vector = LLVMBuildShuffleVector(
        ir.builder, given, taken,
        LLVMBuildAnd(ir.builder, sources, vector_of(v, int32(v->width - 1)), ""), "");
    return;
  }
  if (v->machine->vector_bytes >= 32) {
    lanes->vector = permute_registers(v, given, sources);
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
