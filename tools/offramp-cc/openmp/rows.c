// Collapsed loops whose bounds depend on an outer counter. clang runs the rectangle around such a
// nest, and skips the iterations that fail the loop's test. But a counter that has wrapped around
// passes that. And it takes the counter's last value from the rectangle's width, not from the last
// row's.
#include "openmp/openmp.h"

#define ROW_END "row.end"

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

// Fails for a counter that is no integer, and for `!=`, which does not show whether it has a sign.
static bool read_row(LLVMValueRef test, struct row *out_row) {
  struct row left = {.test = test}, right = left;
  bool has_left = take_counter(&left, 0), has_right = take_counter(&right, 1);
  *out_row = has_left && (!has_right || is_worked_out_later(&left, &right)) ? left : right;
  return (has_left || has_right) && LLVMGetICmpPredicate(test) != LLVMIntNE;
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

static bool depends_on(LLVMValueRef value, LLVMValueRef variable) {
  if (LLVMIsALoadInst(value))
    return variable_at(LLVMGetOperand(value, 0)) == variable;
  bool is_arithmetic = LLVMIsABinaryOperator(value) || LLVMIsACastInst(value);
  for (int i = 0; is_arithmetic && i < LLVMGetNumOperands(value); i++)
    if (depends_on(LLVMGetOperand(value, i), variable))
      return true;
  return false;
}

// Finds the next row after `*at` in the nest whose rectangle has this side. An `if` clause of
// `simd` makes two copies of a nest.
static bool next_row(LLVMValueRef *at, LLVMValueRef side, struct row *out_row) {
  while ((*at = next_instruction(function_of(side), *at)))
    if (test_of_row(*at) && read_row(test_of_row(*at), out_row) &&
        depends_on(out_row->update, side))
      return true;
  return false;
}

// Fails for two dependent counters, and if another function has the body.
static bool has_one_counter(LLVMValueRef side) {
  LLVMValueRef counter = NULL;
  struct row row;
  for (LLVMValueRef at = NULL; next_row(&at, side, &row);) {
    LLVMValueRef own = LLVMGetOperand(without_casts(row.counter), 0);
    if ((counter && own != counter) ||
        matches(LLVMGetBasicBlockName(LLVMGetInstructionParent(at)), "omp.body.next*"))
      return false;
    counter = own;
  }
  return counter;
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
bool mend_last_counter(LLVMValueRef store, LLVMValueRef side) {
  LLVMValueRef function = function_of(store);
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(store, 0));
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || !LLVMIsAAllocaInst(side) ||
      !has_one_counter(side))
    return false;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(type));
  LLVMPositionBuilderBefore(builder, next_instruction(function, NULL));
  LLVMValueRef end = LLVMBuildAlloca(builder, type, ROW_END);
  struct row row;
  for (LLVMValueRef at = NULL; next_row(&at, side, &row);) {
    LLVMPositionBuilderBefore(builder, row.test);
    LLVMBuildStore(builder, LLVMBuildIntCast2(builder, build_end(builder, &row), type, true, ""),
                   end);
  }
  LLVMPositionBuilderBefore(builder, store);
  LLVMSetOperand(store, 0, LLVMBuildLoad2(builder, type, end, ""));
  LLVMDisposeBuilder(builder);
  return true;
}

bool is_mended_counter(LLVMValueRef store) {
  LLVMValueRef load = LLVMIsALoadInst(LLVMGetOperand(store, 0));
  return load && starts_with(name_of(LLVMGetOperand(load, 0)), ROW_END);
}
