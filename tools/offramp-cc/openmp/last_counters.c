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

// The test by which a block goes on into the loop's body, or NULL.
static LLVMValueRef test_of(LLVMBasicBlockRef block) {
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(block));
  return branch && LLVMIsConditional(branch) &&
                 matches(LLVMGetBasicBlockName(LLVMGetSuccessor(branch, 0)), "omp.body.next*")
             ? LLVMIsAICmpInst(LLVMGetCondition(branch))
             : NULL;
}

// Fails for a counter that is no integer, for two tests, and if another function has the body.
static bool find_row(LLVMValueRef function, LLVMValueRef counter, struct row *row) {
  for (LLVMValueRef at = NULL; !row->bound && (at = next_instruction(function, at));) {
    if (LLVMIsAStoreInst(at) && LLVMGetOperand(at, 1) == counter)
      row->update = without_casts(LLVMGetOperand(at, 0));
    for (unsigned side = 0; at == test_of(LLVMGetInstructionParent(at)) && side < 2; side++) {
      LLVMValueRef load = LLVMIsALoadInst(without_casts(LLVMGetOperand(at, side)));
      if (load && LLVMGetOperand(load, 0) == counter)
        row->test = at, row->bound = LLVMGetOperand(at, !side);
    }
  }
  if (!row->bound || !row->update ||
      !(is_integer_operation(row->update, LLVMAdd) || is_integer_operation(row->update, LLVMSub)))
    return false;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(row->test);
  LLVMValueRef offset = without_casts(LLVMGetOperand(row->update, 1));
  if (!is_integer_operation(offset, LLVMMul) ||
      matches(LLVMGetBasicBlockName(block), "omp.body.next*") ||
      test_of(LLVMGetSuccessor(LLVMGetBasicBlockTerminator(block), 0)))
    return false;
  row->first = LLVMGetOperand(row->update, 0);
  row->step = LLVMGetOperand(offset, 1);
  return true;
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
  if (!find_row(function, LLVMGetOperand(store, 1), &row))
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
