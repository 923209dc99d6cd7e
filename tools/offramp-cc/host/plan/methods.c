// Chooses how each instruction of a region is done for a vector.
#include "host/plan/vectors.h"

enum {
  // A lone load with a stride of up to this many elements reads whole vectors and shuffles them.
  // The members of a record share those reads, and so may be further apart.
  CC_LONE_STRIDE = 4,
  MAX_AGGREGATE = 16,
};

static bool is_element(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
    return bits_in(type) <= 128;
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMPointerTypeKind:
    return true;
  default:
    return false;
  }
}

bool has_vector_form(LLVMTypeRef type) {
  if (is_kind(type, LLVMStructTypeKind)) {
    for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
      if (!has_vector_form(LLVMStructGetTypeAtIndex(type, i)))
        return false;
    return true;
  }
  if (is_kind(type, LLVMArrayTypeKind) || is_kind(type, LLVMVectorTypeKind))
    return has_vector_form(LLVMGetElementType(type)) &&
           size_of(type) <= MAX_AGGREGATE * size_of(LLVMGetElementType(type));
  return type == ir.none || is_element(type);
}

bool is_in_frame(LLVMValueRef address) {
  return is_call_to(base_of(address), BUILTIN_LOCAL) ||
         is_call_to(base_of(address), BUILTIN_BUFFER);
}

bool is_volatile_local(LLVMValueRef instruction) {
  return (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) &&
         LLVMGetVolatile(instruction) &&
         LLVMGetOrdering(instruction) == LLVMAtomicOrderingNotAtomic &&
         is_call_to(base_of(address_of(instruction)), BUILTIN_LOCAL);
}

// Whether a vector of them lies in memory as an array of them does.
static bool is_plain_element(LLVMTypeRef type) {
  return is_element(type) && bits_in(type) == 8 * size_of(type) && size_of(type) <= 8;
}

static enum method method_of_access(const struct shapes *shapes, LLVMValueRef access) {
  struct shape address = shape_of(shapes, address_of(access));
  int64_t size = (int64_t)size_of(accessed_type(access));
  if (!(is_plain_access(access) || is_volatile_local(access)) ||
      !is_plain_element(accessed_type(access)))
    return METHOD_BY_LANE;
  if (has_stride(address, 0))
    return LLVMIsALoadInst(access) || address.kind == SHAPE_UNIFORM ? METHOD_SAME : METHOD_BY_LANE;
  if (has_stride(address, size))
    return METHOD_CONTIGUOUS;
  return address.kind == SHAPE_LINEAR && address.stride % size == 0 && address.stride >= -size &&
                 address.stride <= MAX_MEMBERS * size
             ? METHOD_STRIDED
             : METHOD_GATHER;
}

static bool may_be_combined(const struct shapes *shapes, LLVMValueRef update) {
  LLVMAtomicRMWBinOp operation = LLVMGetAtomicRMWBinOp(update);
  bool is_sum = operation == LLVMAtomicRMWBinOpAdd || operation == LLVMAtomicRMWBinOpSub;
  bool is_real_sum =
      operation == LLVMAtomicRMWBinOpFAdd && size_of(LLVMTypeOf(update)) >= sizeof(float);
  bool is_other = operation >= LLVMAtomicRMWBinOpAnd && operation <= LLVMAtomicRMWBinOpUMin &&
                  operation != LLVMAtomicRMWBinOpNand;
  return shape_of(shapes, address_of(update)).kind == SHAPE_UNIFORM && !LLVMGetVolatile(update) &&
         is_plain_element(LLVMTypeOf(update)) &&
         (is_sum || (!LLVMGetFirstUse(update) && (is_real_sum || is_other)));
}

// Whether its vector form follows from its opcode, given vectors for its operands.
static bool is_elementwise(LLVMValueRef instruction) {
  switch (opcode_of(instruction)) {
  case LLVMExtractValue:
  case LLVMInsertValue:
    return LLVMGetNumIndices(instruction) == 1;
  case LLVMExtractElement:
  case LLVMInsertElement:
    return LLVMIsAConstantInt(LLVMGetOperand(instruction, LLVMGetNumOperands(instruction) - 1));
  case LLVMSelect:
    return LLVMTypeOf(LLVMGetOperand(instruction, 0)) == ir.i1;
  case LLVMBitCast: // which may split an integer into a short vector, or the reverse
    for (int i = 0; i < 2; i++) {
      LLVMTypeRef type = LLVMTypeOf(i ? instruction : LLVMGetOperand(instruction, 0));
      if (is_kind(type, LLVMVectorTypeKind) && !is_plain_element(LLVMGetElementType(type)))
        return false;
    }
    return true;
  case LLVMCall:
    if (!elementwise_form_of(instruction))
      return false;
    break;
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
  case LLVMVAArg:
    return false;
  default:
    break;
  }
  FOR_EACH (operand, operands_of(instruction))
    if (!is_element(LLVMTypeOf(operand)))
      return false;
  return true;
}

static enum method method_of(const struct shapes *shapes, LLVMValueRef instruction) {
  enum shape_kind kind = shape_of(shapes, instruction).kind;
  if (is_lane_operation(instruction))
    return METHOD_LANES;
  if (kind != SHAPE_VARYING)
    return kind == SHAPE_UNIFORM ? METHOD_ONCE : METHOD_BY_PIECE;
  if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
    return method_of_access(shapes, instruction);
  if (LLVMIsAAtomicRMWInst(instruction) && may_be_combined(shapes, instruction))
    return METHOD_COMBINED;
  if (LLVMIsACallInst(instruction) && math_function_of(instruction))
    return METHOD_MATH;
  return is_elementwise(instruction) ? METHOD_VECTOR : METHOD_BY_LANE;
}

//===-- Records -----------------------------------------------------------------------------===//

// An address without the constants that are added to it last.
static LLVMValueRef record_of(LLVMValueRef address, int64_t *out_offset) {
  *out_offset = 0;
  for (; LLVMIsAGetElementPtrInst(address) && !offsets_of(address).values.count;
       address = LLVMGetOperand(address, 0))
    *out_offset += offsets_of(address).constant;
  return address;
}

// Adds `other` to the members if it is to another element of the same records.
static bool take_member(const struct vector_region *region, LLVMValueRef access,
                        LLVMValueRef other) {
  struct operation *operation = operation_of(region, access);
  if (opcode_of(other) != opcode_of(access) ||
      operation_of(region, other)->method != METHOD_STRIDED ||
      operation_of(region, other)->member_count)
    return false;
  int64_t own, offset, size = (int64_t)size_of(accessed_type(access));
  if (record_of(address_of(access), &own) != record_of(address_of(other), &offset) ||
      size_of(accessed_type(other)) != (uint64_t)size ||
      (accessed_type(other) != accessed_type(access) &&
       (is_kind(accessed_type(other), LLVMPointerTypeKind) ||
        is_kind(accessed_type(access), LLVMPointerTypeKind))) ||
      (offset - own) % size)
    return false;
  int64_t stride = shape_of(region->shapes, address_of(access)).stride / size;
  offset = (offset - own) / size;
  for (unsigned i = 0; i < operation->member_count; i++) {
    int64_t distance = offset - operation->members[i].offset;
    if (!distance || distance >= stride || distance <= -stride)
      return false;
  }
  operation->members[operation->member_count++] = (struct member){other, (int)offset};
  return true;
}

// Later loads move up to the first, and earlier stores down to the last.
static void group_access(const struct vector_region *region, const struct values *body,
                         size_t position) {
  enum { REACH = 128 };
  LLVMValueRef access = body->at[position];
  struct operation *operation = operation_of(region, access);
  bool is_load = LLVMIsALoadInst(access);
  operation->members[operation->member_count++] = (struct member){access, 0};
  for (size_t step = 1;
       step < REACH && (is_load ? position + step < body->count : step <= position); step++) {
    LLVMValueRef other = body->at[is_load ? position + step : position - step];
    if (!take_member(region, access, other) && may_touch_memory(other) &&
        !(is_load && LLVMIsALoadInst(other) && is_plain_access(other)))
      break;
  }
  int64_t stride =
      shape_of(region->shapes, address_of(access)).stride / (int64_t)size_of(accessed_type(access));
  // A store must leave the gaps alone.
  if (is_load ? stride > CC_LONE_STRIDE * operation->member_count
              : stride > operation->member_count) {
    *operation = (struct operation){.method = METHOD_GATHER};
    return;
  }
  for (unsigned i = 1; i < operation->member_count; i++)
    operation_of(region, operation->members[i].access)->method = METHOD_GROUPED;
}

static void group_accesses(const struct vector_region *region, const struct values *body,
                           LLVMOpcode opcode) {
  for (size_t i = 0; i < body->count; i++) {
    size_t position = opcode == LLVMLoad ? i : body->count - 1 - i;
    if (opcode_of(body->at[position]) == opcode &&
        operation_of(region, body->at[position])->method == METHOD_STRIDED)
      group_access(region, body, position);
  }
}

void choose_methods(struct vector_region *region) {
  region->operations = (struct map){0};
  FOR_NODES (node, region->shapes->cfg->nodes) {
    FOR_EACH (instruction, node->body) {
      struct operation *operation = allocate(sizeof *operation);
      operation->method = method_of(region->shapes, instruction);
      operation->has_runs = has_runs(region->shapes, instruction, operation->method);
      map_put(&region->operations, instruction, operation);
    }
    group_accesses(region, &node->body, LLVMLoad);
    group_accesses(region, &node->body, LLVMStore);
  }
}
