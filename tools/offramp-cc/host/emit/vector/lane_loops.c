// The values of single lanes, and loops over the active lanes for what has no vector form.
#include "host/emit/vector/vectorizer.h"

enum { MOST_ELEMENT_BYTES = 16 };

LLVMValueRef scratch_buffer(struct vectorizer *v, unsigned number) {
  while (v->frame->scratch.count <= number) {
    LLVMValueRef buffer =
        add_variable(v->frame, LLVMArrayType2(ir.i8, (uint64_t)MAX_WIDTH * MOST_ELEMENT_BYTES));
    LLVMSetAlignment(buffer, CACHE_LINE);
    values_add(&v->frame->scratch, buffer);
  }
  return v->frame->scratch.at[number];
}

// A vector of integers of an odd size is not laid out as an array.
static LLVMTypeRef stored_type(LLVMTypeRef type) {
  return is_kind(type, LLVMIntegerTypeKind) ? integer_type(8 * size_of(type)) : type;
}

static LLVMValueRef convert(LLVMValueRef value, LLVMTypeRef type) {
  return LLVMTypeOf(value) == type ? value : LLVMBuildIntCast2(ir.builder, value, type, false, "");
}

static LLVMValueRef element_in(LLVMValueRef buffer, LLVMTypeRef type, LLVMValueRef index) {
  return LLVMBuildGEP2(ir.builder, stored_type(type), buffer, &index, 1, "");
}

// Some lanes of a value that is in scratch memory, where each of its members has a buffer.
struct span {
  LLVMValueRef index; // of the first lane
  unsigned count;     // 1 for a scalar
  unsigned buffer;    // the number of the next member's
};

static LLVMTypeRef type_in(const struct span *span, LLVMTypeRef type) {
  return span->count == 1 ? type : vector_type(type, span->count);
}

static void put(struct vectorizer *v, struct span *span, LLVMValueRef value, LLVMTypeRef type) {
  for (unsigned i = 0; i < member_count(type); i++)
    put(v, span, build_member(value, i), member_type(type, i));
  if (member_count(type))
    return;
  LLVMValueRef address = element_in(scratch_buffer(v, span->buffer++), type, span->index);
  LLVMSetAlignment(
      LLVMBuildStore(ir.builder, convert(value, type_in(span, stored_type(type))), address),
      size_of(type));
}

static LLVMValueRef take(struct vectorizer *v, struct span *span, LLVMTypeRef type) {
  LLVMValueRef value = LLVMGetPoison(type_in(span, type));
  for (unsigned i = 0; i < member_count(type); i++)
    value = with_member(value, take(v, span, member_type(type, i)), i);
  if (member_count(type))
    return value;
  LLVMValueRef address = element_in(scratch_buffer(v, span->buffer++), type, span->index);
  value = LLVMBuildLoad2(ir.builder, type_in(span, stored_type(type)), address, "");
  LLVMSetAlignment(value, size_of(type));
  return convert(value, type_in(span, type));
}

// Stores a value's vector ahead of the loop, once, and returns the number of its first buffer.
static unsigned spill(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef value) {
  unsigned *first = map_get(&loop->spills, value);
  if (first)
    return *first;
  map_put(&loop->spills, value, first = allocate(sizeof *first));
  LLVMBasicBlockRef block = LLVMGetInsertBlock(ir.builder);
  LLVMPositionBuilderBefore(ir.builder, loop->entry);
  LLVMValueRef vector = vector_of(v, value);
  if (loop->stand_in)
    vector =
        fill_inactive(v, vector, LLVMBuildExtractElement(ir.builder, vector, loop->stand_in, ""));
  struct span span = {int64(0), v->width, *first = loop->scratch};
  put(v, &span, vector, LLVMTypeOf(value));
  loop->scratch = span.buffer;
  build_in(block);
  return *first;
}

static LLVMValueRef index_in_round(const struct lane_loop *loop, unsigned offset) {
  return build_advance(LLVMBuildZExt(ir.builder, loop->index, ir.i64, ""), int64(offset));
}

LLVMValueRef round_vector(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef value) {
  return take(v, &(struct span){index_in_round(loop, 0), loop->step, spill(v, loop, value)},
              LLVMTypeOf(value));
}

LLVMValueRef stored_lane_value(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef value,
                               unsigned offset) {
  return take(v, &(struct span){index_in_round(loop, offset), 1, spill(v, loop, value)},
              LLVMTypeOf(value));
}

// An address is cheaper to put together for each lane than as a vector, whose elements would be
// wide. A lane at a time, so is a guess that has failed.
static bool is_done_by_lane(const struct vectorizer *v, const struct lane_loop *loop,
                            LLVMValueRef value) {
  LLVMOpcode opcode = opcode_of(value);
  return (loop->step == 1 && shape_in(v, value).guess_depth) || opcode == LLVMGetElementPtr ||
         opcode == LLVMAddrSpaceCast ||
         (LLVMTypeOf(value) == ir.i64 && (opcode == LLVMZExt || opcode == LLVMSExt));
}

LLVMValueRef lane_value(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef value,
                        unsigned offset) {
  struct shape shape = shape_in(v, value);
  if (shape.kind == SHAPE_UNIFORM)
    return first_of(v, value, 0);
  LLVMValueRef result = map_get(&loop->values[offset], value);
  if (result)
    return result;
  if (is_exact(shape) && !loop->stand_in) {
    result = offset ? lane_value(v, loop, value, offset - 1) : linear_at(v, value, loop->index);
    if (offset && !has_stride(shape, 0))
      result = build_advance(result, stride_of(v, value));
  } else if (is_done_by_lane(v, loop, value)) {
    struct values operands = operands_of(value);
    for (size_t i = 0; i < operands.count; i++)
      operands.at[i] = lane_value(v, loop, operands.at[i], offset);
    result = build_scalar(value, operands.at);
  } else if (!loop->entry) {
    result =
        LLVMBuildExtractElement(ir.builder, vector_of(v, value), index_in_round(loop, offset), "");
  } else {
    result = stored_lane_value(v, loop, value, offset);
  }
  map_put(&loop->values[offset], value, result);
  return result;
}

void take_ids(struct vectorizer *v, LLVMValueRef index) {
  LLVMValueRef *ids = &v->frame->ids[ID_ITEM];
  for (unsigned axis = 0; axis < AXES; axis++) {
    ids[axis] = v->ids[0].at[axis];
    for (unsigned i = 1; i < v->pieces; i++)
      ids[axis] = LLVMBuildSelect(
          ir.builder, LLVMBuildICmp(ir.builder, LLVMIntUGE, index, int32(i * v->piece), ""),
          v->ids[i].at[axis], ids[axis], "");
  }
  ids[0] = LLVMBuildAdd(ir.builder, ids[0],
                        LLVMBuildAnd(ir.builder, index, int32(v->piece - 1), ""), "");
}

// With a full mask, `left` is simply the number of lanes that have been done.
struct lane_loop open_lane_loop(struct vectorizer *v, unsigned step, LLVMValueRef stand_in) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(ir.builder), head = add_block(v->frame);
  struct lane_loop loop = {
      .step = step, .entry = LLVMBuildBr(ir.builder, head), .stand_in = stand_in};
  build_in(head);
  LLVMValueRef start = is_full(v) ? int32(0) : v->mask->bits;
  loop.index = loop.left = LLVMBuildPhi(ir.builder, LLVMTypeOf(start), "");
  LLVMAddIncoming(loop.left, &start, &before, 1);
  if (!is_full(v))
    loop.index = LLVMBuildAnd(ir.builder, lowest_lane(loop.left), int32(-step), "");
  return loop;
}

static LLVMValueRef lanes_after_round(const struct vectorizer *v, const struct lane_loop *loop) {
  LLVMValueRef later =
      loop->step == 1
          ? LLVMBuildSub(ir.builder, loop->left, int_like(v->all, 1), "")
          : LLVMBuildShl(ir.builder, int_like(v->all, -((int64_t)1 << loop->step)),
                         LLVMBuildZExt(ir.builder, loop->index, LLVMTypeOf(v->all), ""), "");
  return LLVMBuildAnd(ir.builder, loop->left, later, "");
}

LLVMValueRef close_lane_loop(struct vectorizer *v, struct lane_loop *loop, LLVMValueRef result,
                             LLVMTypeRef type) {
  if (result)
    put(v, &(struct span){index_in_round(loop, 0), loop->step, loop->scratch}, result, type);
  LLVMValueRef next = is_full(v) ? LLVMBuildNUWAdd(ir.builder, loop->left, int32(loop->step), "")
                                 : lanes_after_round(v, loop);
  LLVMValueRef goes_on =
      LLVMBuildICmp(ir.builder, LLVMIntNE, next, int_like(next, is_full(v) ? v->width : 0), "");
  LLVMBasicBlockRef last = LLVMGetInsertBlock(ir.builder), after = add_block(v->frame);
  LLVMAddIncoming(loop->left, &next, &last, 1);
  keep_rolled(LLVMBuildCondBr(ir.builder, goes_on, LLVMGetInstructionParent(loop->left), after));
  build_in(after);
  return result ? take(v, &(struct span){int64(0), v->width, loop->scratch}, type) : NULL;
}
