// Collapsed loops whose bounds depend on an outer counter. clang runs the rectangle around such a
// nest, and skips the iterations that fail the loop's test. But a counter that has wrapped around
// passes that. And it takes the counter's last value from the rectangle's width, not from the last
// row's.
#include "openmp/openmp.h"

// What clang's code for one iteration has: `counter = first + index * step`, or with a minus, and
// then the test of the counter against `bound`.
struct row {
  LLVMValueRef test, counter, update, first, step, bound;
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
  *row = (struct row){row->test,
                      LLVMGetOperand(row->test, side),
                      update,
                      LLVMGetOperand(update, 0),
                      LLVMGetOperand(offset, 1),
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

// Fails for a counter that is no integer.
static bool read_row(LLVMValueRef test, struct row *out_row) {
  struct row left = {.test = test}, right = left;
  bool has_left = take_counter(&left, 0), has_right = take_counter(&right, 1);
  *out_row = has_left && (!has_right || is_worked_out_later(&left, &right)) ? left : right;
  return has_left || has_right;
}

bool skip_wrapped_counter(LLVMValueRef branch) {
  struct row row;
  if (!test_of_row(branch) || !read_row(test_of_row(branch), &row))
    return false;
  LLVMTypeRef own_type = LLVMTypeOf(without_casts(row.counter));
  bool is_signed = LLVMGetICmpPredicate(row.test) >= LLVMIntSGT;
  bool is_unsigned_inside = LLVMIsAZExtInst(row.counter);
  LLVMSetNSW(row.update, false);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(own_type));
  LLVMPositionBuilderBefore(builder, branch);
  LLVMValueRef first =
      LLVMBuildIntCast2(builder, LLVMBuildIntCast2(builder, row.first, own_type, true, ""),
                        LLVMTypeOf(row.counter), !is_unsigned_inside, "");
  bool counts_up = is_integer_operation(row.update, LLVMAdd);
  LLVMValueRef has_not_wrapped =
      LLVMBuildICmp(builder, is_signed ? LLVMIntSLE : LLVMIntULE, counts_up ? first : row.counter,
                    counts_up ? row.counter : first, "");
  LLVMSetCondition(branch, LLVMBuildAnd(builder, row.test, has_not_wrapped, ""));
  LLVMDisposeBuilder(builder);
  return true;
}

// Of the last loop before `store`. Also fails for two tests, and if another function has the body.
static bool find_row(LLVMValueRef store, struct row *out_row) {
  LLVMValueRef test = NULL;
  for (LLVMValueRef at = NULL; (at = next_instruction(function_of(store), at)) != store;)
    test = test_of_row(at) ? test_of_row(at) : test;
  return test &&
         !matches(LLVMGetBasicBlockName(LLVMGetInstructionParent(test)), "omp.body.next*") &&
         read_row(test, out_row);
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
