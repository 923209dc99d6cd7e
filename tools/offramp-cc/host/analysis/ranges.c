// How large and how aligned an integer is. That shows where a linear value cannot wrap around, and
// that `x / 32` is the same in a whole piece.
#include "device/host/schedule.h"
#include "host/analysis/shapes.h"

struct shape shape_of(const struct shapes *shapes, LLVMValueRef value) {
  if (LLVMIsAInstruction(value)) {
    const struct shape *shape = map_get(&shapes->values, value);
    return shape ? *shape : (struct shape){0};
  }
  struct shape shape = {SHAPE_UNIFORM, .bound = UINT64_MAX};
  if (LLVMIsAConstantInt(value) && bits_in(LLVMTypeOf(value)) <= 64) {
    shape.bound = LLVMConstIntGetZExtValue(value);
    shape.alignment = shape.bound ? __builtin_ctzll(shape.bound) : 64;
  }
  return shape;
}

unsigned span_bits(const struct shapes *shapes, int64_t stride) {
  return stride ? 64 - __builtin_clzll((uint64_t)stride * (shapes->piece - 1)) : 0;
}

static uint64_t least(uint64_t one, uint64_t other) { return one < other ? one : other; }

static void find_range_of_id(const struct shapes *shapes, uint64_t id, struct shape *shape) {
  // The last vector may run on past the group's end.
  if (differs_by_item(id) || (id >= ID_GROUP_SIZE && id < ID_GROUP_SIZE + AXES))
    shape->bound = MAX_SLOTS;
  if (id == ID_ITEM || id == ID_SLOT || (id == ID_GROUP_SIZE && shapes->is_whole))
    shape->alignment = __builtin_ctz(shapes->piece);
}

// Whether the two are a group's id and its size, on one axis.
static bool is_group_start(LLVMValueRef id, LLVMValueRef size) {
  return is_call_to(id, BUILTIN_ID) && is_call_to(size, BUILTIN_ID) &&
         constant_operand(id, 0) - ID_GROUP < AXES &&
         constant_operand(size, 0) == constant_operand(id, 0) + AXES;
}

static void find_range_of_operation(const struct shapes *shapes, LLVMValueRef value,
                                    struct shape *shape) {
  LLVMValueRef left = LLVMGetOperand(value, 0), right = LLVMGetOperand(value, 1);
  struct shape one = shape_of(shapes, left), other = shape_of(shapes, right);
  LLVMOpcode opcode = opcode_of(value);
  bool is_by_constant = LLVMIsAConstantInt(right) && other.bound < 64;
  if (opcode == LLVMShl && is_by_constant) {
    other.alignment = other.bound;
    other.bound = (uint64_t)1 << other.bound;
    opcode = LLVMMul;
  }
  bool overflows = false;
  if (opcode == LLVMAdd || opcode == LLVMOr || opcode == LLVMXor) {
    overflows = __builtin_add_overflow(one.bound, other.bound, &shape->bound);
    shape->alignment = least(one.alignment, other.alignment);
  } else if (opcode == LLVMSub) {
    shape->alignment = least(one.alignment, other.alignment);
  } else if (opcode == LLVMMul) {
    overflows = __builtin_mul_overflow(one.bound, other.bound, &shape->bound);
    shape->alignment = least(one.alignment + other.alignment, 64);
    if (shapes->is_whole && (is_group_start(left, right) || is_group_start(right, left))) {
      shape->bound = WHOLE_GRID_LIMIT;
      overflows = false;
    }
  } else if (opcode == LLVMAnd) {
    shape->bound = least(one.bound, other.bound);
    shape->alignment = one.alignment > other.alignment ? one.alignment : other.alignment;
  } else if (opcode == LLVMLShr && is_by_constant && one.bound != UINT64_MAX) {
    shape->bound = one.bound >> other.bound;
  } else if (opcode == LLVMUDiv) {
    shape->bound = one.bound;
  } else if (opcode == LLVMURem && LLVMIsAConstantInt(right)) {
    shape->bound = other.bound;
  }
  if (overflows)
    shape->bound = UINT64_MAX;
}

void find_range(const struct shapes *shapes, LLVMValueRef instruction, struct shape *shape) {
  shape->bound = UINT64_MAX;
  LLVMTypeRef type = LLVMTypeOf(instruction);
  if (shape->kind > SHAPE_LINEAR || !is_kind(type, LLVMIntegerTypeKind) || bits_in(type) > 64)
    return;
  LLVMOpcode opcode = opcode_of(instruction);
  if (is_call_to(instruction, BUILTIN_ID)) {
    find_range_of_id(shapes, constant_operand(instruction, 0), shape);
  } else if (LLVMIsABinaryOperator(instruction)) {
    find_range_of_operation(shapes, instruction, shape);
  } else if (opcode == LLVMZExt || opcode == LLVMSExt || opcode == LLVMTrunc) {
    LLVMValueRef operand = LLVMGetOperand(instruction, 0);
    struct shape from = shape_of(shapes, operand);
    shape->alignment = least(from.alignment, bits_in(LLVMTypeOf(operand)));
    if (opcode == LLVMTrunc || !(from.bound >> least(bits_in(LLVMTypeOf(operand)) - 1, 63)))
      shape->bound = from.bound;
  }
  uint64_t most = UINT64_MAX >> (64 - bits_in(type));
  if (shape->bound > most)
    shape->bound = UINT64_MAX;
  unsigned span = shape->stride > 0 ? span_bits(shapes, shape->stride) : 64;
  bool is_aligned = span <= shape->alignment && span < bits_in(type);
  shape->never_wraps[false] |= is_aligned || shape->bound != UINT64_MAX;
  shape->never_wraps[true] |= is_aligned || shape->bound <= most / 2;
}
