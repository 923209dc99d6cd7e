// Masks, between their bits and the vectors of i1 that compare and select work with.
#include "host/emit/vector/vectorizer.h"

LLVMValueRef bits_of_vector(const struct vectorizer *v, LLVMValueRef conditions) {
  if (LLVMIsAConstant(conditions) && !LLVMIsAConstantExpr(conditions)) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < v->width; i++)
      bits |= (uint64_t)(LLVMGetAggregateElement(conditions, i) == LLVMConstAllOnes(ir.i1)) << i;
    return int_like(v->all, (int64_t)bits);
  }
  conditions =
      LLVMBuildFreeze(ir.builder, conditions, ""); // one lane of poison would spoil them all
  return LLVMBuildZExt(ir.builder,
                       LLVMBuildBitCast(ir.builder, conditions, integer_type(v->width), ""),
                       LLVMTypeOf(v->all), "");
}

static LLVMValueRef piece_bits(const struct vectorizer *v, unsigned piece) {
  return int_like(v->all, (int64_t)(UINT64_MAX >> (64 - v->piece) << piece * v->piece));
}

static LLVMValueRef bits_of_pieces(struct vectorizer *v, LLVMValueRef condition) {
  LLVMValueRef none = LLVMConstNull(LLVMTypeOf(v->all)), bits = none;
  for (unsigned i = 0; i < v->pieces; i++) {
    LLVMValueRef holds = first_of(v, condition, i);
    holds = LLVMIsAConstantInt(holds) ? holds : LLVMBuildFreeze(ir.builder, holds, "");
    bits = LLVMBuildOr(ir.builder, LLVMBuildSelect(ir.builder, holds, piece_bits(v, i), none, ""),
                       bits, "");
  }
  return bits;
}

LLVMValueRef bits_of(struct vectorizer *v, LLVMValueRef condition) {
  struct shape shape = shape_in(v, condition);
  LLVMValueRef guard = shape.guess_depth ? lanes_for(v, condition)->guard : NULL;
  if (shape.kind == SHAPE_VARYING || (guard && LLVMIsAConstant(guard) && LLVMIsNull(guard)))
    return bits_of_vector(v, vector_of(v, condition));
  if (!guard || LLVMIsAConstant(guard))
    return bits_of_pieces(v, condition);
  struct fork fork = open_if(v->frame, guard, ODDS_LIKELY);
  LLVMValueRef by_piece = bits_of_pieces(v, condition);
  open_else(&fork);
  LLVMValueRef by_lane = bits_of_vector(v, vector_of(v, condition));
  close_if(&fork);
  return join_sides(&fork, by_piece, by_lane);
}

LLVMValueRef vector_of_bits(const struct vectorizer *v, LLVMValueRef bits, unsigned first,
                            unsigned count, LLVMTypeRef element) {
  enum { WORD = 32 };
  if (v->machine->has_mask_registers || size_of(element) < sizeof(uint32_t)) {
    bits = LLVMBuildLShr(ir.builder, bits, int_like(bits, first), "");
    return LLVMBuildBitCast(ir.builder, LLVMBuildTrunc(ir.builder, bits, integer_type(count), ""),
                            LLVMVectorType(ir.i1, count), "");
  }
  if (count > WORD)
    return build_concatenation(
        (LLVMValueRef[]){vector_of_bits(v, bits, first, WORD, element),
                         vector_of_bits(v, bits, first + WORD, WORD, element)},
        2);
  // Each lane tests its own bit, in a copy of the word.
  LLVMTypeRef type = size_of(element) == sizeof(uint64_t) ? ir.i64 : ir.i32;
  bits = LLVMBuildLShr(ir.builder, bits, int_like(bits, first / WORD * WORD), "");
  bits = LLVMBuildIntCast2(ir.builder, bits, type, false, "");
  struct values own = {0};
  for (unsigned i = 0; i < count; i++)
    values_add(&own, LLVMConstInt(type, (uint64_t)1 << (first + i) % WORD, false));
  return LLVMBuildIsNotNull(
      ir.builder,
      LLVMBuildAnd(ir.builder, build_spread(&bits, 1, count), LLVMConstVector(own.at, count), ""),
      "");
}

// The conditions that lead from `among` to the mask are at hand as vectors, and cost less than its
// bits.
LLVMValueRef selector_of(struct vectorizer *v, const struct mask *mask, LLVMValueRef among,
                         LLVMTypeRef element) {
  const struct mask *top = mask;
  while (top->bits != among && top->bits != v->all && top->outer &&
         shape_in(v, top->condition).kind == SHAPE_VARYING)
    top = top->outer;
  if (top == mask || (top->bits != among && top->bits != v->all))
    return vector_of_bits(v, mask->bits, 0, v->width, element);
  LLVMValueRef selector = NULL;
  for (; mask != top; mask = mask->outer) {
    LLVMValueRef holds = vector_of(v, mask->condition);
    holds = mask->is_negated ? LLVMBuildNot(ir.builder, holds, "") : holds;
    // An inner condition may be poison where the outer one fails.
    selector = selector ? LLVMBuildSelect(ir.builder, holds, selector,
                                          LLVMConstNull(LLVMTypeOf(holds)), "")
                        : holds;
  }
  return selector;
}

// LLVM makes poor code for a slice of a vector of i1.
LLVMValueRef selector_of_piece(struct vectorizer *v, unsigned piece, LLVMTypeRef element) {
  return v->pieces == 1 ? selector_of(v, v->mask, v->all, element)
                        : vector_of_bits(v, v->mask->bits, piece * v->piece, v->piece, element);
}

LLVMValueRef fill_inactive(struct vectorizer *v, LLVMValueRef vector, LLVMValueRef filler) {
  return is_full(v) ? vector
                    : build_blend(selector_of(v, v->mask, v->all, LLVMTypeOf(filler)), vector,
                                  build_spread(&filler, 1, v->width));
}

static LLVMValueRef count_zeros(const char *intrinsic, LLVMValueRef bits) {
  LLVMValueRef count = build_intrinsic(intrinsic, (LLVMTypeRef[]){LLVMTypeOf(bits)}, 1,
                                       (LLVMValueRef[]){bits, LLVMConstAllOnes(ir.i1)});
  return LLVMBuildTrunc(ir.builder, count, ir.i32, "");
}

LLVMValueRef lowest_lane(LLVMValueRef bits) { return count_zeros("llvm.cttz", bits); }

LLVMValueRef highest_lane(LLVMValueRef bits) {
  return LLVMBuildSub(ir.builder, int32(bits_in(LLVMTypeOf(bits)) - 1),
                      count_zeros("llvm.ctlz", bits), "");
}

LLVMValueRef is_piece_active(const struct vectorizer *v, const struct mask *mask, unsigned piece) {
  return v->pieces == 1
             ? LLVMConstAllOnes(ir.i1)
             : LLVMBuildIsNotNull(
                   ir.builder, LLVMBuildAnd(ir.builder, mask->bits, piece_bits(v, piece), ""), "");
}
