// A flat index that is taken apart by division gives neighbouring addresses within each row. Unless
// the rows are long, many vectors span two, and then their lanes are neighbours only in short runs.
#include "host/plan/vectors.h"

// How many instructions are searched for each access.
enum { CC_RUN_SEARCH = 64 };

// The linear value that a moving pointer started from, or NULL.
static LLVMValueRef find_start(const struct shapes *shapes, LLVMValueRef value, struct map *seen) {
  if (shape_of(shapes, value).kind != SHAPE_VARYING)
    return value;
  if (map_get(seen, value) || seen->count > CC_RUN_SEARCH)
    return NULL;
  map_put(seen, value, value);
  if (LLVMIsAPHINode(value)) {
    LLVMValueRef start = NULL;
    for (unsigned i = 0; !start && i < LLVMCountIncoming(value); i++)
      start = find_start(shapes, LLVMGetIncomingValue(value, i), seen);
    return start;
  }
  if (!LLVMIsAGetElementPtrInst(value))
    return NULL;
  FOR_EACH (index, offsets_of(value).values)
    if (shape_of(shapes, index).kind != SHAPE_UNIFORM)
      return NULL;
  return find_start(shapes, LLVMGetOperand(value, 0), seen);
}

static bool rests_on_quotient(const struct shapes *shapes, LLVMValueRef value, struct map *seen) {
  struct shape shape = shape_of(shapes, value);
  if (!shape.guess_depth || map_get(seen, value) || seen->count > CC_RUN_SEARCH)
    return false;
  map_put(seen, value, value);
  FOR_EACH (operand, operands_of(value))
    if (rests_on_quotient(shapes, operand, seen))
      return true;
  return shape.guard == GUARD_QUOTIENT;
}

bool has_runs(const struct shapes *shapes, LLVMValueRef access, enum method method) {
  if (!shapes->is_whole || (method != METHOD_CONTIGUOUS && method != METHOD_GATHER))
    return false;
  struct map seen = {0};
  LLVMValueRef start = find_start(shapes, address_of(access), &seen);
  return start && has_stride(shape_of(shapes, start), (int64_t)size_of(accessed_type(access))) &&
         rests_on_quotient(shapes, start, &seen);
}
