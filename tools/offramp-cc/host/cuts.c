// Choices that only bear on speed: which loops to cut, and which branch to take out of a region.
#include "plan.h"

enum {
  // Items whose elements are at most this large still share cache lines and vector loads.
  NEIGHBOUR_BYTES = 16,
  // With more private memory than this, a copy for each item would not stay in the cache.
  PRIVATE_BYTES_LIMIT = 256,
};

//===-- Strides -----------------------------------------------------------------------------===//

static enum stride operand_stride(const struct plan *plan, LLVMValueRef value, unsigned index) {
  return stride_of(plan, LLVMGetOperand(value, index));
}

// Whether the operand's stride carries over to the result.
static bool is_linear_in(LLVMValueRef value, int index) {
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMAdd:
  case LLVMZExt:
  case LLVMSExt:
  case LLVMTrunc:
  case LLVMAddrSpaceCast:
    return true;
  case LLVMOr:
    return LLVMGetIsDisjoint(value);
  case LLVMSub:
    return index == 0;
  case LLVMGetElementPtr:
    return index == 0 ||
           (index == LLVMGetNumOperands(value) - 1 &&
            (index > 1 ||
             LLVMABISizeOfType(ir.layout, LLVMGetGEPSourceElementType(value)) <= NEIGHBOUR_BYTES));
  default:
    return false;
  }
}

static enum stride find_stride(const struct plan *plan, LLVMValueRef value) {
  if (is_call_to(value, BUILTIN_ID))
    return constant_operand(value, 0) == ID_ITEM ? STRIDE_ONE : STRIDE_ZERO;
  if (LLVMIsAPHINode(value) || LLVMIsAAllocaInst(value))
    return STRIDE_OTHER;
  enum stride result = STRIDE_ZERO;
  for (int i = 0; i < LLVMGetNumOperands(value); i++) {
    enum stride stride = operand_stride(plan, value, i);
    if (stride == STRIDE_ZERO)
      continue;
    if (stride == STRIDE_OTHER || result == STRIDE_ONE || !is_linear_in(value, i))
      return STRIDE_OTHER;
    result = STRIDE_ONE;
  }
  return result;
}

enum stride stride_of(const struct plan *plan, LLVMValueRef value) {
  struct fact *fact = fact_of(plan, value);
  if (!fact || !fact->is_varying)
    return STRIDE_ZERO;
  if (fact->stride == STRIDE_UNKNOWN)
    fact->stride = find_stride(plan, value);
  return fact->stride;
}

//===-- Loops -------------------------------------------------------------------------------===//

static struct nodes loop_of(struct plan *plan, struct node *head) {
  struct nodes loop = {0};
  head->mark = ++plan->mark;
  nodes_add(&loop, head);
  for (size_t i = 0; i < loop.count; i++)
    FOR_NODES (previous, loop.at[i]->previous)
      if (previous->index > head->index && previous->mark != plan->mark) {
        previous->mark = plan->mark;
        nodes_add(&loop, previous);
      }
  return loop;
}

static bool has_barrier(const struct nodes *loop) {
  FOR_NODES (node, *loop)
    if (node->barrier)
      return true;
  return false;
}

// Whether neighbouring items go round about equally often, and touch neighbouring memory.
static bool vectorizes_across_items(const struct plan *plan, const struct nodes *loop) {
  bool has_work = false;
  FOR_NODES (node, *loop) {
    const struct fact *test = condition_of(node) ? fact_of(plan, condition_of(node)) : NULL;
    FOR_NODES (next, node->next)
      if (test && test->is_varying && !test->is_recomputed && !nodes_contain(loop, next))
        return false;
    FOR_EACH (value, node->body) {
      const struct fact *fact = fact_of(plan, value);
      has_work |= fact->is_varying && !fact->is_recomputed;
      bool is_access = LLVMIsALoadInst(value) || LLVMIsAStoreInst(value);
      if (is_access && operand_stride(plan, value, LLVMGetNumOperands(value) - 1) == STRIDE_OTHER)
        return false;
    }
  }
  return has_work;
}

static bool has_much_private_memory(const struct plan *plan) {
  uint64_t size = 0;
  FOR_EACH (value, instructions_of(plan->function))
    if (LLVMIsAAllocaInst(value))
      size += is_static_alloca(value) ? alloca_size(value) : PRIVATE_BYTES_LIMIT + 1;
  return size > PRIVATE_BYTES_LIMIT;
}

// A cut that all the items reach together changes only the order in which they run. That is safe
// unless one can wait for another, which might hold a lock at the cut.
void cut_loops(struct plan *plan, bool only_with_barriers) {
  analyze(plan);
  if (plan->is_ragged || plan->may_wait)
    return;
  only_with_barriers |= has_much_private_memory(plan);
  FOR_NODES (head, plan->nodes) {
    struct nodes loop = head->is_loop_head ? loop_of(plan, head) : (struct nodes){0};
    if (!loop.count || (only_with_barriers && !has_barrier(&loop)))
      continue;
    head->is_cut = true;
    analyze(plan);
    head->is_cut = !plan->is_ragged && (has_barrier(&loop) || vectorizes_across_items(plan, &loop));
    plan->has_cuts_for_vectors |= head->is_cut && !has_barrier(&loop);
  }
  analyze(plan);
}

//===-- Guards ------------------------------------------------------------------------------===//

// Whether a value can be computed before the region runs.
static bool is_known_ahead(const struct plan *plan, const struct region *region,
                           LLVMValueRef value) {
  const struct fact *fact = fact_of(plan, value);
  if (!fact)
    return true;
  // A phi of a cut's own node changes only as an item ends.
  if (!fact->is_recomputed)
    return !fact->is_varying && values_contain(&region->live, value) &&
           (!nodes_contain(&region->nodes, fact->node) ||
            (LLVMIsAPHINode(value) && fact->node->is_cut && !fact->node->body.count));
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!is_known_ahead(plan, region, LLVMGetOperand(value, i)))
      return false;
  return !LLVMIsAAllocaInst(value);
}

// Whether a condition is made only of comparisons of x + something with something.
static bool changes_in_runs(const struct plan *plan, LLVMValueRef condition) {
  if (stride_of(plan, condition) == STRIDE_ZERO)
    return true;
  if (LLVMIsAICmpInst(condition)) {
    enum stride left = operand_stride(plan, condition, 0),
                right = operand_stride(plan, condition, 1);
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(condition, 0));
    return (type == ir.i32 || type == ir.i64) &&
           (left == STRIDE_ZERO ? right == STRIDE_ONE : left == STRIDE_ONE && right == STRIDE_ZERO);
  }
  if (!LLVMIsABinaryOperator(condition) && !LLVMIsASelectInst(condition))
    return false;
  FOR_EACH (operand, operands_of(condition))
    if (!changes_in_runs(plan, operand))
      return false;
  return true;
}

// Whether an item that gets here ends the region with no more than a few steps, and none in memory.
static bool is_idle(const struct plan *plan, const struct node *node) {
  FOR_EACH (value, node->body)
    if (!fact_of(plan, value)->is_recomputed && !is_intrinsic(value, "llvm.lifetime."))
      return false;
  if (node->is_cut || !node->next.count)
    return true;
  return node->next.count == 1 && !node->is_loop_head && is_idle(plan, node->next.at[0]);
}

struct node *find_guard(struct plan *plan, const struct region *region) {
  FOR_NODES (node, region->nodes) {
    LLVMValueRef condition = condition_of(node);
    if (!plan->is_ragged && condition && LLVMIsABranchInst(node->terminator) &&
        stride_of(plan, condition) != STRIDE_ZERO && is_known_ahead(plan, region, condition) &&
        changes_in_runs(plan, condition) &&
        (is_idle(plan, node->next.at[0]) || is_idle(plan, node->next.at[1])))
      return node;
  }
  return NULL;
}
