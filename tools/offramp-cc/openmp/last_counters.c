// The last value of a collapsed loop's counter, where its bounds depend on an outer counter. clang
// runs the rectangle around such a nest, and skips the iterations that fail the loop's test. It
// then takes the counter's last value from the rectangle's width, and not from the last row's.
#include "openmp/openmp.h"

// What clang's code for one iteration has: `counter = first + index * step`, or with a minus, and
// then the test of the counter against `bound`.
struct row {
  LLVMValueRef test, update, first, step, bound;
};

static LLVMValueRef without_casts(LLVMValueRef value) {
  while (LLVMIsACastInst(value))
    value = LLVMGetOperand(value, 0);
  return value;
}

static bool is_integer_operation(LLVMValueRef value, LLVMOpcode opcode) {
  return LLVMIsABinaryOperator(value) && LLVMGetInstructionOpcode(value) == opcode;
}

LLVMValueRef test_of_row(LLVMValueRef instruction) {
  LLVMValueRef branch = LLVMIsABranchInst(instruction);
  return branch && LLVMIsConditional(branch) &&
                 matches(LLVMGetBasicBlockName(LLVMGetSuccessor(branch, 0)), "omp.body.next*")
             ? LLVMIsAICmpInst(LLVMGetCondition(branch))
             : NULL;
}

// Takes that side of the test as the counter, if the iteration has just worked it out.
static bool take_counter(struct row *row, unsigned side) {
  LLVMValueRef load = LLVMIsALoadInst(without_casts(LLVMGetOperand(row->test, side)));
  LLVMValueRef update = NULL;
  for (LLVMValueRef at = NULL; load && (at = next_instruction(function_of(load), at)) != load;)
    if (LLVMIsAStoreInst(at) && LLVMGetOperand(at, 1) == LLVMGetOperand(load, 0))
      update = without_casts(LLVMGetOperand(at, 0));
  if (!update || !(is_integer_operation(update, LLVMAdd) || is_integer_operation(update, LLVMSub)))
    return false;
  LLVMValueRef offset = without_casts(LLVMGetOperand(update, 1));
  if (!is_integer_operation(offset, LLVMMul))
    return false;
  *row = (struct row){row->test, update, LLVMGetOperand(update, 0), LLVMGetOperand(offset, 1),
                      LLVMGetOperand(row->test, !side)};
  return true;
}

// In `i < k` both sides are counters. The inner one is worked out last.
static bool is_worked_out_later(const struct row *left, const struct row *right) {
  LLVMValueRef at = right->update;
  while (at && at != left->update)
    at = next_instruction(function_of(at), at);
  return at;
}

// Of the last loop before `store`. Fails for a counter that is no integer, for two tests, and if
// another function has the body.
static bool find_row(LLVMValueRef store, struct row *out_row) {
  struct row left = {0};
  for (LLVMValueRef at = NULL; (at = next_instruction(function_of(store), at)) != store;)
    left.test = test_of_row(at) ? test_of_row(at) : left.test;
  if (!left.test ||
      matches(LLVMGetBasicBlockName(LLVMGetInstructionParent(left.test)), "omp.body.next*"))
    return false;
  struct row right = left;
  bool has_left = take_counter(&left, 0), has_right = take_counter(&right, 1);
  *out_row = has_left && (!has_right || is_worked_out_later(&left, &right)) ? left : right;
  return has_left || has_right;
}

// The first value of the row that fails the test.
static LLVMValueRef build_end(LLVMBuilderRef builder, const struct row *row) {
  LLVMIntPredicate test = LLVMGetICmpPredicate(row->test);
  bool is_signed = test >= LLVMIntSGT, counts_up = is_integer_operation(row->update, LLVMAdd);
  bool is_inclusive =
      test == LLVMIntSLE || test == LLVMIntSGE || test == LLVMIntULE || test == LLVMIntUGE;
  LLVMTypeRef type = LLVMTypeOf(row->bound);
  LLVMValueRef first = LLVMBuildIntCast2(builder, row->first, type, is_signed, "");
  LLVMValueRef step = LLVMBuildIntCast2(builder, row->step, type, true, "");
  LLVMValueRef low = counts_up ? first : row->bound, high = counts_up ? row->bound : first;
  LLVMValueRef one = LLVMConstInt(type, 1, false), span = LLVMBuildSub(builder, high, low, "");
  span = is_inclusive ? span : LLVMBuildSub(builder, span, one, "");
  LLVMValueRef count = LLVMBuildAdd(builder, LLVMBuildUDiv(builder, span, step, ""), one, "");
  LLVMValueRef end = LLVMBuildBinOp(builder, counts_up ? LLVMAdd : LLVMSub, first,
                                    LLVMBuildMul(builder, count, step, ""), "");
  bool is_bound_left = LLVMGetOperand(row->test, 0) == row->bound;
  LLVMValueRef has_any = LLVMBuildICmp(builder, test, is_bound_left ? row->bound : first,
                                       is_bound_left ? first : row->bound, "");
  return LLVMBuildSelect(builder, has_any, end, first, "");
}

// Each iteration notes the end of its row. The thread with the last one writes the counter out.
bool mend_last_counter(LLVMValueRef store) {
  LLVMValueRef function = function_of(store);
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(store, 0));
  struct row row = {0};
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || !find_row(store, &row))
    return false;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(type));
  LLVMPositionBuilderBefore(builder, next_instruction(function, NULL));
  LLVMValueRef end = LLVMBuildAlloca(builder, type, "row.end");
  LLVMPositionBuilderBefore(builder, row.test);
  LLVMBuildStore(builder, LLVMBuildIntCast2(builder, build_end(builder, &row), type, true, ""),
                 end);
  LLVMPositionBuilderBefore(builder, store);
  LLVMSetOperand(store, 0, LLVMBuildLoad2(builder, type, end, ""));
  LLVMDisposeBuilder(builder);
  return true;
}
