// The shape of an instruction, from the shapes of its operands.
#include "host/analysis/shapes.h"

// A guessed value's vector is built anew wherever it is needed, so their chains are kept short. An
// extension looks this far for its terms, too.
enum { CC_GUESS_DEPTH = 16, CC_TERM_DEPTH = 6 };

// No sum of a few such strides overflows, and a small index that is this far from a lane's is
// small.
#define MAX_STRIDE ((int64_t)1 << 40)
#define MAX_SMALL_STRIDE ((int64_t)1 << 16)

static const struct shape varying = {.kind = SHAPE_VARYING}, scaled = {.kind = SHAPE_SCALED};

static struct shape linear(int64_t stride) {
  return (struct shape){.kind = SHAPE_LINEAR, .stride = stride};
}

static struct shape operand_shape(const struct shapes *shapes, LLVMValueRef value, unsigned index) {
  return shape_of(shapes, LLVMGetOperand(value, index));
}

static bool is_index(LLVMTypeRef type) {
  return is_kind(type, LLVMPointerTypeKind) ||
         (is_kind(type, LLVMIntegerTypeKind) && bits_in(type) <= 64);
}

static bool is_minimum_or_maximum(LLVMValueRef value) {
  return callee_of(value) && matches(name_of(callee_of(value)), "llvm.[su]min.* llvm.[su]max.*");
}

//===-- Exact rules -------------------------------------------------------------------------===//

// The shape of `sum + term * scale`.
static struct shape add_term(struct shape sum, struct shape term, int64_t scale) {
  if (sum.kind == SHAPE_VARYING || term.kind == SHAPE_VARYING)
    return varying;
  if (sum.kind == SHAPE_SCALED || term.kind == SHAPE_SCALED)
    return scaled;
  int64_t stride;
  return __builtin_mul_overflow(term.stride, scale, &stride) || stride > MAX_STRIDE ||
                 stride < -MAX_STRIDE
             ? scaled
             : linear(sum.stride + stride);
}

static struct shape shape_of_address(const struct shapes *shapes, LLVMValueRef address) {
  struct shape sum = add_term(linear(0), operand_shape(shapes, address, 0), 1);
  struct offsets offsets = offsets_of(address);
  for (size_t i = 0; i < offsets.values.count; i++) {
    struct shape term = shape_of(shapes, offsets.values.at[i]);
    if (LLVMTypeOf(offsets.values.at[i]) != ir.i64 && !has_stride(term, 0))
      return varying;
    sum = add_term(sum, term, offsets.scales[i]);
  }
  return sum;
}

static struct shape shape_of_product(const struct shapes *shapes, LLVMValueRef value) {
  bool is_shift = opcode_of(value) == LLVMShl;
  unsigned side = !is_shift && operand_shape(shapes, value, 0).kind == SHAPE_UNIFORM;
  LLVMValueRef factor = LLVMGetOperand(value, !side);
  if (shape_of(shapes, factor).kind != SHAPE_UNIFORM)
    return varying;
  if (!LLVMIsAConstantInt(factor))
    return scaled;
  int64_t amount = LLVMConstIntGetSExtValue(factor);
  if (is_shift && (uint64_t)amount > 62)
    return varying;
  return add_term(linear(0), operand_shape(shapes, value, side),
                  is_shift ? (int64_t)1 << amount : amount);
}

static bool extends_within(const struct shapes *shapes, LLVMValueRef value, bool is_signed,
                           unsigned depth) {
  struct shape shape = shape_of(shapes, value);
  if (has_stride(shape, 0) || shape.never_wraps[is_signed])
    return true;
  LLVMOpcode opcode = opcode_of(value);
  bool is_term_by_term = opcode == LLVMOr ? LLVMGetIsDisjoint(value)
                                          : (opcode == LLVMAdd || opcode == LLVMSub ||
                                             opcode == LLVMMul || opcode == LLVMShl) &&
                                                (is_signed ? LLVMGetNSW : LLVMGetNUW)(value);
  return depth && is_term_by_term &&
         extends_within(shapes, LLVMGetOperand(value, 0), is_signed, depth - 1) &&
         extends_within(shapes, LLVMGetOperand(value, 1), is_signed, depth - 1);
}

bool extends_exactly(const struct shapes *shapes, LLVMValueRef value, bool is_signed) {
  return extends_within(shapes, value, is_signed, CC_TERM_DEPTH);
}

//===-- Guesses -----------------------------------------------------------------------------===//

// A guard looks at the two ends of a piece, which must be less than half the type's range apart.
static struct shape guess(const struct shapes *shapes, LLVMValueRef value, int64_t stride,
                          struct shape guard) {
  struct shape operand = operand_shape(shapes, value, guard.operand);
  int64_t size = operand.stride < 0 ? -operand.stride : operand.stride;
  if (operand.kind != SHAPE_LINEAR ||
      span_bits(shapes, size) >= bits_in(LLVMTypeOf(LLVMGetOperand(value, guard.operand))))
    return varying;
  guard.kind = SHAPE_LINEAR;
  guard.stride = stride;
  return guard;
}

static struct shape shape_of_extension(const struct shapes *shapes, LLVMValueRef value) {
  LLVMValueRef operand = LLVMGetOperand(value, 0);
  struct shape from = shape_of(shapes, operand), shape = add_term(linear(0), from, 1);
  bool may_be[] = {opcode_of(value) == LLVMZExt,
                   opcode_of(value) == LLVMSExt || LLVMGetNNeg(value)};
  for (int is_signed = 1; is_signed >= 0; is_signed--)
    if (may_be[is_signed] && extends_exactly(shapes, operand, is_signed)) {
      shape.is_signed = is_signed;
      shape.is_distributed = true;
      return shape;
    }
  bool is_small = get_metadata(value, SMALL_INDEX) && from.stride <= MAX_SMALL_STRIDE &&
                  from.stride >= -MAX_SMALL_STRIDE;
  return guess(
      shapes, value, from.stride,
      (struct shape){.guard = is_small ? GUARD_NONE : GUARD_NO_WRAP, .is_signed = may_be[true]});
}

// The result has `stride` as long as no bit of operand `side` changes but the low `bits`.
static struct shape within_block(const struct shapes *shapes, LLVMValueRef value, unsigned side,
                                 unsigned bits, int64_t stride) {
  struct shape operand = operand_shape(shapes, value, side);
  unsigned span = span_bits(shapes, operand.stride);
  if (operand.stride <= 0 || span > bits || bits >= bits_in(LLVMTypeOf(value)))
    return varying;
  bool is_sure = operand.alignment >= span && LLVMIsAConstantInt(LLVMGetOperand(value, !side));
  return guess(shapes, value, stride,
               (struct shape){.guard = is_sure ? GUARD_NONE : GUARD_BLOCK,
                              .operand = side,
                              .block_bits = bits,
                              .never_wraps = {true, true}});
}

static struct shape shape_of_bits(const struct shapes *shapes, LLVMValueRef value) {
  unsigned side = has_stride(operand_shape(shapes, value, 0), 0);
  struct shape operand = operand_shape(shapes, value, side);
  LLVMValueRef other = LLVMGetOperand(value, !side);
  bool is_and = opcode_of(value) == LLVMAnd;
  if (opcode_of(value) == LLVMXor && other == LLVMConstAllOnes(LLVMTypeOf(value)))
    return add_term(linear(0), operand, -1);
  if (!has_stride(shape_of(shapes, other), 0) || operand.stride <= 0)
    return varying;
  // As in `item ^ distance` and `index & (size - 1)`.
  if (!LLVMIsAConstantInt(other))
    return is_and ? guess(shapes, value, operand.stride,
                          (struct shape){.guard = GUARD_MASKED, .operand = side})
                  : within_block(shapes, value, side, span_bits(shapes, operand.stride),
                                 operand.stride);
  uint64_t mask = LLVMConstIntGetSExtValue(other), rest = mask & 1 ? ~mask : mask;
  if (!rest || (!is_and && mask & 1))
    return varying;
  return within_block(shapes, value, side, __builtin_ctzll(rest),
                      is_and && !(mask & 1) ? 0 : operand.stride);
}

static struct shape shape_of_shift(const struct shapes *shapes, LLVMValueRef value) {
  LLVMValueRef right = LLVMGetOperand(value, 1);
  uint64_t amount = shape_of(shapes, right).bound;
  if (!LLVMIsAConstantInt(right) || amount > 62)
    return varying;
  struct shape left = operand_shape(shapes, value, 0);
  if (left.kind != SHAPE_LINEAR)
    return varying;
  if (left.stride % ((int64_t)1 << amount))
    return within_block(shapes, value, 0, amount, 0);
  bool is_signed = opcode_of(value) == LLVMAShr;
  return guess(shapes, value, left.stride / ((int64_t)1 << amount),
               (struct shape){.guard = left.never_wraps[is_signed] ? GUARD_NONE : GUARD_NO_WRAP,
                              .is_signed = is_signed});
}

static struct shape shape_of_division(const struct shapes *shapes, LLVMValueRef value) {
  LLVMOpcode opcode = opcode_of(value);
  struct shape left = operand_shape(shapes, value, 0), right = operand_shape(shapes, value, 1);
  bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
  int64_t stride = opcode == LLVMSRem || opcode == LLVMURem ? left.stride : 0;
  if (left.stride <= 0 || !has_stride(right, 0))
    return varying;
  if (LLVMIsAConstantInt(LLVMGetOperand(value, 1))) {
    if (right.bound <= (uint64_t)left.stride * (shapes->piece - 1))
      return varying;
    if (left.bound <= INT32_MAX && bits_in(LLVMTypeOf(value)) >= 32 &&
        right.bound == (uint64_t)1 << right.alignment)
      return within_block(shapes, value, 0, right.alignment, stride);
  }
  return guess(shapes, value, stride,
               (struct shape){.guard = GUARD_QUOTIENT,
                              .is_signed = is_signed,
                              .never_wraps = {true, is_signed}});
}

// For a comparison, a minimum or a maximum of a linear value and one that has no stride.
static struct shape shape_of_comparison(const struct shapes *shapes, LLVMValueRef value) {
  unsigned side = has_stride(operand_shape(shapes, value, 0), 0);
  if (!has_stride(operand_shape(shapes, value, !side), 0))
    return varying;
  if (LLVMIsAICmpInst(value))
    return guess(shapes, value, 0,
                 (struct shape){.guard = GUARD_COMPARISON,
                                .operand = side,
                                .is_signed = LLVMGetICmpPredicate(value) >= LLVMIntSGT});
  bool is_signed = is_intrinsic(value, "llvm.s");
  return guess(shapes, value, operand_shape(shapes, value, side).stride,
               (struct shape){.guard = GUARD_CHOSEN,
                              .operand = side,
                              .is_signed = is_signed,
                              .never_wraps = {!is_signed, is_signed}});
}

static struct shape shape_of_select(const struct shapes *shapes, LLVMValueRef value) {
  struct shape one = operand_shape(shapes, value, 1), other = operand_shape(shapes, value, 2);
  if (!has_stride(operand_shape(shapes, value, 0), 0))
    return varying;
  if (one.kind == SHAPE_LINEAR && has_stride(other, one.stride))
    return linear(one.stride);
  unsigned side = has_stride(one, 0) ? 2 : 1;
  if (!has_stride(side == 1 ? other : one, 0))
    return varying;
  return guess(shapes, value, (side == 1 ? one : other).stride,
               (struct shape){.guard = GUARD_CHOSEN, .operand = side});
}

//===-- Instructions ------------------------------------------------------------------------===//

// For an integer or an address with an operand that has a stride, and none that is varying.
static struct shape shape_with_strides(const struct shapes *shapes, LLVMValueRef value) {
  switch (opcode_of(value)) {
  case LLVMOr:
    if (!LLVMGetIsDisjoint(value))
      return shape_of_bits(shapes, value);
    __attribute__((fallthrough));
  case LLVMAdd:
  case LLVMSub:
    return add_term(operand_shape(shapes, value, 0), operand_shape(shapes, value, 1),
                    opcode_of(value) == LLVMSub ? -1 : 1);
  case LLVMMul:
  case LLVMShl:
    return shape_of_product(shapes, value);
  case LLVMGetElementPtr:
    return shape_of_address(shapes, value);
  case LLVMIntToPtr:
  case LLVMPtrToInt:
    if (bits_in(LLVMTypeOf(value)) > bits_in(LLVMTypeOf(LLVMGetOperand(value, 0))))
      return varying;
    __attribute__((fallthrough));
  case LLVMTrunc:
  case LLVMAddrSpaceCast:
  case LLVMFreeze:
    return add_term(linear(0), operand_shape(shapes, value, 0), 1);
  case LLVMZExt:
  case LLVMSExt:
    return shape_of_extension(shapes, value);
  case LLVMAnd:
  case LLVMXor:
    return shape_of_bits(shapes, value);
  case LLVMLShr:
  case LLVMAShr:
    return shape_of_shift(shapes, value);
  case LLVMSelect:
    return shape_of_select(shapes, value);
  case LLVMICmp:
    return shape_of_comparison(shapes, value);
  default:
    return is_division(value)             ? shape_of_division(shapes, value)
           : is_minimum_or_maximum(value) ? shape_of_comparison(shapes, value)
                                          : varying;
  }
}

// Whether a guessed operand may make it a guess in turn: its vector must be cheap to build again.
static bool may_be_guessed(LLVMValueRef value) {
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!is_index(LLVMTypeOf(LLVMGetOperand(value, i))))
      return false;
  return is_index(LLVMTypeOf(value)) && !LLVMIsALoadInst(value) &&
         (!LLVMIsACallInst(value) || is_minimum_or_maximum(value));
}

// Whether running it once is as good as running it for several items with the same operands.
static bool may_be_shared(LLVMValueRef value, bool is_uniform) {
  if (LLVMIsALoadInst(value) || LLVMIsAStoreInst(value))
    return is_plain_access(value);
  if (is_division(value)) // only a scalar divisor is made safe for a piece with no active lane
    return is_uniform || !is_kind(LLVMTypeOf(value), LLVMVectorTypeKind);
  if (!LLVMIsACallInst(value))
    return !LLVMIsAAtomicRMWInst(value) && !LLVMIsAAtomicCmpXchgInst(value) &&
           opcode_of(value) != LLVMVAArg;
  // A piece that has no active lane has operands of any value.
  if (!is_uniform)
    return is_pure_call(value) && LLVMIsDeclaration(callee_of(value));
  return is_pure_call(value) || LLVMIsAMemIntrinsic(value) || is_trap(value);
}

static struct shape shape_of_operation(const struct shapes *shapes, LLVMValueRef value) {
  enum shape_kind widest = SHAPE_UNIFORM;
  unsigned depth = 0;
  bool has_strides = false;
  for (int i = 0; i < LLVMGetNumOperands(value); i++) {
    struct shape operand = operand_shape(shapes, value, i);
    widest = operand.kind > widest ? operand.kind : widest;
    depth = operand.guess_depth > depth ? operand.guess_depth : depth;
    has_strides |= !has_stride(operand, 0);
  }
  if (widest == SHAPE_VARYING || !may_be_shared(value, widest == SHAPE_UNIFORM) ||
      ((depth || has_strides) && !may_be_guessed(value)))
    return varying;
  struct shape shape =
      has_strides ? shape_with_strides(shapes, value) : (struct shape){.kind = widest};
  shape.guess_depth = depth || shape.guard ? depth + 1 : 0;
  if (shape.kind == SHAPE_VARYING || shape.guess_depth > CC_GUESS_DEPTH ||
      (shape.kind == SHAPE_SCALED && shape.guess_depth))
    return varying;
  if (has_stride(shape, 0))
    return shape;
  // Only a truncation may change a stride by wrapping it, since an extension trusts its terms'.
  unsigned unused = 64 - bits_in(LLVMTypeOf(value));
  int64_t stride = (int64_t)((uint64_t)shape.stride << unused) >> unused;
  if (unused > 56 || (stride != shape.stride && opcode_of(value) != LLVMTrunc) ||
      stride > MAX_STRIDE || stride < -MAX_STRIDE)
    return varying;
  shape.stride = stride;
  return shape;
}

struct shape derive_shape(const struct shapes *shapes, LLVMValueRef instruction) {
  struct shape shape = {.kind = SHAPE_UNIFORM};
  if (is_call_to(instruction, BUILTIN_ID)) {
    uint64_t id = constant_operand(instruction, 0);
    shape = differs_by_item(id) ? linear(id == ID_ITEM || id == ID_SLOT) : shape;
  } else if (is_call_to(instruction, BUILTIN_SHUFFLE)) {
    shape = operand_shape(shapes, instruction, 1).kind == SHAPE_UNIFORM ? shape : varying;
  } else if (!is_lane_operation(instruction)) {
    shape = shape_of_operation(shapes, instruction);
  }
  if (shapes->piece == shapes->width && is_exact(shape) && has_stride(shape, 0))
    shape.kind = SHAPE_UNIFORM;
  find_range(shapes, instruction, &shape);
  return shape;
}
