// Small pieces of vector IR, and branches.
#include "host/emit/vector/vectorizer.h"

#include <string.h>

unsigned member_count(LLVMTypeRef type) {
  return is_kind(type, LLVMStructTypeKind)   ? LLVMCountStructElementTypes(type)
         : is_kind(type, LLVMArrayTypeKind)  ? LLVMGetArrayLength2(type)
         : is_kind(type, LLVMVectorTypeKind) ? LLVMGetVectorSize(type)
                                             : 0;
}

LLVMTypeRef member_type(LLVMTypeRef type, unsigned index) {
  return is_kind(type, LLVMStructTypeKind) ? LLVMStructGetTypeAtIndex(type, index)
                                           : LLVMGetElementType(type);
}

LLVMTypeRef vector_type(LLVMTypeRef type, unsigned width) {
  unsigned count = member_count(type);
  if (!count)
    return LLVMVectorType(type, width);
  LLVMTypeRef *members = (LLVMTypeRef *)allocate(count * sizeof(LLVMTypeRef));
  for (unsigned i = 0; i < count; i++)
    members[i] = vector_type(member_type(type, i), width);
  return LLVMStructTypeInContext(ir.context, members, count, false);
}

LLVMValueRef build_member(LLVMValueRef whole, unsigned index) {
  return is_kind(LLVMTypeOf(whole), LLVMVectorTypeKind)
             ? LLVMBuildExtractElement(ir.builder, whole, int32(index), "")
             : LLVMBuildExtractValue(ir.builder, whole, index, "");
}

LLVMValueRef with_member(LLVMValueRef whole, LLVMValueRef member, unsigned index) {
  return is_kind(LLVMTypeOf(whole), LLVMVectorTypeKind)
             ? LLVMBuildInsertElement(ir.builder, whole, member, int32(index), "")
             : LLVMBuildInsertValue(ir.builder, whole, member, index, "");
}

LLVMValueRef sequence(LLVMTypeRef element, unsigned count, unsigned period, int64_t step) {
  struct values numbers = {0};
  for (unsigned i = 0; i < count; i++)
    values_add(&numbers, int_like(LLVMConstNull(element), i % period * step));
  return LLVMConstVector(numbers.at, count);
}

LLVMValueRef build_slice(LLVMValueRef vector, int first, unsigned count, int step) {
  if (!first && step == 1 && count == LLVMGetVectorSize(LLVMTypeOf(vector)))
    return vector;
  struct values indices = {0};
  for (unsigned i = 0; i < count; i++)
    values_add(&indices, int32(first + (int)i * step));
  return LLVMBuildShuffleVector(ir.builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                LLVMConstVector(indices.at, count), "");
}

LLVMValueRef build_concatenation(const LLVMValueRef *vectors, unsigned count) {
  if (count == 1)
    return *vectors;
  unsigned half = 1, each = LLVMGetVectorSize(LLVMTypeOf(*vectors));
  while (2 * half < count)
    half *= 2;
  LLVMValueRef low = build_concatenation(vectors, half);
  LLVMValueRef high = build_concatenation(vectors + half, count - half);
  if (2 * half != count) // a shuffle's operands have one type
    high = LLVMBuildShuffleVector(ir.builder, high, LLVMGetPoison(LLVMTypeOf(high)),
                                  sequence(ir.i32, half * each, (count - half) * each, 1), "");
  return LLVMBuildShuffleVector(ir.builder, low, high,
                                sequence(ir.i32, count * each, count * each, 1), "");
}

LLVMValueRef build_spread(const LLVMValueRef *scalars, unsigned count, unsigned each) {
  LLVMTypeRef type = LLVMTypeOf(*scalars);
  LLVMValueRef parts[MAX_PIECES] = {0}, whole = LLVMGetPoison(vector_type(type, count * each));
  for (unsigned member = 0; member < member_count(type); member++) {
    for (unsigned i = 0; i < count; i++)
      parts[i] = build_member(scalars[i], member);
    whole = with_member(whole, build_spread(parts, count, each), member);
  }
  if (member_count(type))
    return whole;
  for (unsigned i = 0; i < count; i++)
    parts[i] = build_slice(with_member(LLVMGetPoison(LLVMVectorType(type, each)), scalars[i], 0), 0,
                           each, 0);
  return build_concatenation(parts, count);
}

LLVMValueRef build_blend(LLVMValueRef selector, LLVMValueRef chosen, LLVMValueRef other) {
  if (is_kind(LLVMTypeOf(chosen), LLVMVectorTypeKind))
    return LLVMBuildSelect(ir.builder, selector, chosen, other, "");
  for (unsigned i = 0; i < member_count(LLVMTypeOf(chosen)); i++)
    other = with_member(other,
                        build_blend(selector, build_member(chosen, i), build_member(other, i)), i);
  return other;
}

LLVMTypeRef amount_type(LLVMTypeRef type) {
  return is_kind(type, LLVMPointerTypeKind) ? ir.i64 : type;
}

LLVMValueRef build_advance(LLVMValueRef value, LLVMValueRef amount) {
  if (LLVMIsAConstant(amount) && LLVMIsNull(amount))
    return value;
  return LLVMTypeOf(value) == LLVMTypeOf(amount)
             ? LLVMBuildAdd(ir.builder, value, amount, "")
             : LLVMBuildGEP2(ir.builder, ir.i8, value, &amount, 1, "");
}

LLVMValueRef build_pinned(LLVMValueRef vector) {
  LLVMTypeRef type = LLVMTypeOf(vector);
  if (is_kind(LLVMGetElementType(type), LLVMPointerTypeKind))
    return vector;
  LLVMTypeRef floats =
      LLVMVectorType(LLVMFloatTypeInContext(ir.context), size_of(type) / sizeof(float));
  LLVMTypeRef signature = LLVMFunctionType(floats, &floats, 1, false);
  LLVMValueRef nothing = get_assembly(signature, "", "=v,0", false);
  vector = LLVMBuildBitCast(ir.builder, vector, floats, "");
  vector = LLVMBuildCall2(ir.builder, signature, nothing, &vector, 1, "");
  static const char *const attributes[] = {"memory", "nounwind", "willreturn"};
  for (size_t i = 0; i < COUNT_OF(attributes); i++)
    LLVMAddCallSiteAttribute(vector, LLVMAttributeFunctionIndex, make_attribute(attributes[i], 0));
  return LLVMBuildBitCast(ir.builder, vector, type, "");
}

struct fork open_if(const struct frame *frame, LLVMValueRef condition, enum odds odds) {
  enum { OFTEN = 100 };
  LLVMBasicBlockRef then = add_block(frame);
  struct fork fork = {.frame = frame, .otherwise = add_block(frame)};
  LLVMValueRef branch = LLVMBuildCondBr(ir.builder, condition, then, fork.otherwise);
  static const char kind[] = "branch_weights";
  LLVMMetadataRef weights[] = {LLVMMDStringInContext2(ir.context, kind, strlen(kind)),
                               LLVMValueAsMetadata(int32(odds == ODDS_LIKELY ? OFTEN : 1)),
                               LLVMValueAsMetadata(int32(odds == ODDS_LIKELY ? 1 : OFTEN))};
  if (odds != ODDS_UNKNOWN)
    set_metadata(branch, "prof",
                 LLVMMetadataAsValue(ir.context, LLVMMDNodeInContext2(ir.context, weights, 3)));
  build_in(then);
  return fork;
}

void open_else(struct fork *fork) {
  fork->ends[0] = LLVMGetInsertBlock(ir.builder);
  LLVMBuildBr(ir.builder, fork->after = add_block(fork->frame));
  build_in(fork->otherwise);
}

void close_if(struct fork *fork) {
  LLVMBasicBlockRef after = fork->after ? fork->after : fork->otherwise;
  fork->ends[1] = LLVMGetInsertBlock(ir.builder);
  LLVMBuildBr(ir.builder, after);
  build_in(after);
}

LLVMValueRef join_sides(struct fork *fork, LLVMValueRef then, LLVMValueRef otherwise) {
  LLVMValueRef phi = LLVMBuildPhi(ir.builder, LLVMTypeOf(then), "");
  LLVMAddIncoming(phi, (LLVMValueRef[]){then, otherwise}, fork->ends, 2);
  return phi;
}
