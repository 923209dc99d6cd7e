// Choices that only bear on speed: which loops to cut, which branches to take out of a loop over
// items, how far to interleave it, and what to prefetch.
#include "plan.h"

enum {
  // Loops are cut if neighbouring items' elements are at most this large. Over each item's own
  // floats, that takes 0.76 of the time at 32 bytes and 1.2 at 64; over integers, 0.93 and 2.6.
  CC_NEIGHBOUR_BYTES = 32,
  // And if an item has at most this much private memory. With 256 bytes, 1 KiB and 4 KiB of it,
  // cutting takes 0.37, 0.49 and 0.87 of the time for a loop of 64 multiply-adds, but 1.2, 1.3 and
  // 1.8 for one of 8.
  CC_PRIVATE_BYTES_LIMIT = 256,
  // The bounds checks that split a row, each with a copy of the code before it. Eight take 0.92 ns
  // with 4, and 0.18 with 8. Sixteen after 8 multiply-adds take 5.7, 7.2, 10.6 KB with 4, 8, 16.
  CC_MAX_GUARDS = 8,
  // A chain of this many floating-point operations is interleaved. In groups of 256, that takes
  // 0.99 of the time for 8, 0.88 for 12 and 0.60 for 24; in groups of 16, 1.5 to 1.7.
  CC_LONG_CHAIN = 12,
  // Unless its region has more than this many times as many. For 2, 3 and 4 chains of 32 side by
  // side, interleaving takes 0.60, 0.89 and 1.5 of the time.
  CC_OPERATIONS_PER_CHAIN = 2,
  // By this many vectors. With 1, 2, 4 and 8, a chain of 64 takes 4.8, 3.0, 2.1 and 1.5 ns, and one
  // of 512 takes 72, 38, 20 and 29. In groups of 32, the first takes 2.3 ns with 4 and 5.9 with 8.
  CC_CHAIN_VECTORS = 4,
  // Or by this many if the kernel asks for y, and so has short rows. In rows of 16, a chain of 64
  // takes 5.9, 3.2 and 10.7 ns with 1, 2 and 4.
  CC_ROW_CHAIN_VECTORS = 2,
  // Other code. 2 takes 0.83 of the time for Black-Scholes, but 1.8 in groups of 8, and 1.6 for 8
  // chains side by side.
  CC_PLAIN_VECTORS = 1,
  // In how many arrays. With 0, 4 and 16, a tiled copy of 16 MB takes 0.95, 0.61 and 0.59 ns, and a
  // sum over 4 such arrays 1.58, 1.49 and 1.64. One over 12 small arrays takes 0.60, 0.71 and 0.95.
  CC_MAX_STREAMS = 4,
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
            (index > 1 || LLVMABISizeOfType(ir.layout, LLVMGetGEPSourceElementType(value)) <=
                              CC_NEIGHBOUR_BYTES));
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

// Whether a 32-bit value is a * x + b, where a and b are the same all along a row.
static bool is_affine(const struct plan *plan, LLVMValueRef value) {
  if (stride_of(plan, value) == STRIDE_ZERO || is_call_to(value, BUILTIN_ID))
    return true;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  bool is_scaled = opcode == LLVMShl
                       ? operand_stride(plan, value, 1) == STRIDE_ZERO
                       : opcode == LLVMMul && (operand_stride(plan, value, 0) == STRIDE_ZERO ||
                                               operand_stride(plan, value, 1) == STRIDE_ZERO);
  return LLVMTypeOf(value) == ir.i32 && (is_scaled || opcode == LLVMAdd || opcode == LLVMSub) &&
         is_affine(plan, LLVMGetOperand(value, 0)) && is_affine(plan, LLVMGetOperand(value, 1));
}

// Whether a condition is made only of comparisons of what rises evenly along a row with what stays.
static bool changes_in_runs(const struct plan *plan, LLVMValueRef condition) {
  if (stride_of(plan, condition) == STRIDE_ZERO)
    return true;
  if (LLVMIsAICmpInst(condition)) {
    unsigned side = operand_stride(plan, condition, 0) == STRIDE_ZERO;
    LLVMValueRef rising = LLVMGetOperand(condition, side);
    LLVMTypeRef type = LLVMTypeOf(rising);
    return (type == ir.i32 || type == ir.i64) &&
           operand_stride(plan, condition, !side) == STRIDE_ZERO &&
           (stride_of(plan, rising) == STRIDE_ONE || is_affine(plan, rising));
  }
  if (!LLVMIsABinaryOperator(condition) && !LLVMIsASelectInst(condition))
    return false;
  FOR_EACH (operand, operands_of(condition))
    if (!changes_in_runs(plan, operand))
      return false;
  return true;
}

static bool does_nothing(const struct plan *plan, const struct node *node) {
  FOR_EACH (value, node->body)
    if (!fact_of(plan, value)->is_recomputed && !is_intrinsic(value, "llvm.lifetime."))
      return false;
  return true;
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
      size += is_static_alloca(value) ? alloca_size(value) : CC_PRIVATE_BYTES_LIMIT + 1;
  return size > CC_PRIVATE_BYTES_LIMIT;
}

// Whether an innermost loop is entered only at its head, and left only by the test that follows the
// head, or by a trap. Then only the head's phis show at which round an item left.
static bool has_one_way_through(const struct plan *plan, const struct nodes *loop) {
  const struct node *head = loop->at[0], *test = head->next.at[0];
  if (!condition_of(test) || !LLVMIsABranchInst(test->terminator) ||
      nodes_contain(loop, test->next.at[0]) == nodes_contain(loop, test->next.at[1]))
    return false;
  FOR_EACH (value, test->body)
    if (is_used_outside(plan, value, loop))
      return false;
  FOR_NODES (node, *loop) {
    FOR_NODES (previous, node->previous)
      if (node != head && (node->is_loop_head || !nodes_contain(loop, previous)))
        return false;
    FOR_NODES (next, node->next)
      if (node != test && !nodes_contain(loop, next) && (next->may_return || next->reaches_cut))
        return false;
  }
  return true;
}

// Analyses the plan, and tells whether its cuts can be written.
static bool cuts_hold(struct plan *plan) {
  analyze(plan);
  // Before each round of a soft loop, it must be cheap to tell whether every item takes it.
  FOR_NODES (node, plan->nodes)
    if (soft_cut_before(node) &&
        !(does_nothing(plan, node) && is_varying(plan, condition_of(node)) &&
          fact_of(plan, condition_of(node))->is_recomputed &&
          changes_in_runs(plan, condition_of(node))))
      return false;
  return !plan->is_ragged;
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
    bool holds = cuts_hold(plan);
    if (!holds && !has_barrier(&loop) && has_one_way_through(plan, &loop)) {
      head->soft_loop = loop;
      holds = cuts_hold(plan);
    }
    head->is_cut = holds && (has_barrier(&loop) || vectorizes_across_items(plan, &loop));
    if (!head->is_cut)
      head->soft_loop = (struct nodes){0};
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

// The first node from here on that does something, branches or ends the region.
static const struct node *skip_idle(const struct plan *plan, const struct node *node) {
  while (does_nothing(plan, node) && node->next.count == 1 && !node->is_cut && !node->is_loop_head)
    node = node->next.at[0];
  return node;
}

bool is_idle(const struct plan *plan, const struct node *node) {
  node = skip_idle(plan, node);
  return does_nothing(plan, node) && (node->is_cut || !node->next.count);
}

static bool is_decided_ahead(const struct plan *plan, const struct region *region,
                             const struct node *node) {
  return !plan->is_ragged && condition_of(node) && LLVMIsABranchInst(node->terminator) &&
         is_known_ahead(plan, region, condition_of(node));
}

const struct node *find_fork(const struct plan *plan, const struct region *region,
                             const struct node *start) {
  const struct node *node = skip_idle(plan, start);
  return does_nothing(plan, node) && is_decided_ahead(plan, region, node) &&
                 !is_varying(plan, condition_of(node))
             ? node
             : NULL;
}

static bool is_guard(const struct plan *plan, const struct region *region,
                     const struct node *node) {
  return is_decided_ahead(plan, region, node) && changes_in_runs(plan, condition_of(node)) &&
         (is_idle(plan, node->next.at[0]) || is_idle(plan, node->next.at[1]));
}

static const struct node *search_guard(const struct plan *plan, const struct region *region,
                                       const struct node *node) {
  if (is_guard(plan, region, node) && stride_of(plan, condition_of(node)) != STRIDE_ZERO)
    return node;
  const struct node *guard = NULL;
  FOR_NODES (next, node->next)
    if (!guard && !node->is_cut && next->mark != plan->mark) {
      next->mark = plan->mark;
      guard = search_guard(plan, region, next);
    }
  return guard;
}

struct nodes find_guards(struct plan *plan, const struct region *region, const struct node *start) {
  struct nodes guards = {0};
  plan->mark++;
  for (const struct node *guard = search_guard(plan, region, start); guard;) {
    nodes_add(&guards, plan->nodes.at[guard->index]);
    guard = skip_idle(plan, guard->next.at[is_idle(plan, guard->next.at[0])]);
    if (guards.count == CC_MAX_GUARDS || !does_nothing(plan, guard) ||
        !is_guard(plan, region, guard))
      break;
  }
  return guards;
}

//===-- Interleaving ------------------------------------------------------------------------===//

static bool is_float_arithmetic(LLVMValueRef value) {
  LLVMTypeKind type = LLVMGetTypeKind(LLVMTypeOf(value));
  return (type == LLVMFloatTypeKind || type == LLVMDoubleTypeKind) &&
         (LLVMIsABinaryOperator(value) || is_intrinsic(value, "llvm.fma") ||
          is_intrinsic(value, "llvm.fmuladd"));
}

// Whether the region is mostly one chain of operations that each wait for the last.
static bool is_one_long_chain(const struct plan *plan, const struct region *region) {
  unsigned longest = 0, operations = 0;
  FOR_NODES (node, region->nodes)
    FOR_EACH (value, node->body) {
      struct fact *fact = fact_of(plan, value);
      fact->depth = 0;
      for (int i = 0; i < LLVMGetNumOperands(value); i++) {
        const struct fact *operand = fact_of(plan, LLVMGetOperand(value, i));
        if (operand && operand->node == node && operand->depth > fact->depth)
          fact->depth = operand->depth;
      }
      bool counts = fact->is_varying && is_float_arithmetic(value);
      operations += counts;
      fact->depth += counts;
      longest = fact->depth > longest ? fact->depth : longest;
    }
  return longest >= CC_LONG_CHAIN && operations <= CC_OPERATIONS_PER_CHAIN * longest;
}

unsigned choose_interleaving(const struct plan *plan, const struct region *region) {
  if (!is_one_long_chain(plan, region))
    return CC_PLAIN_VECTORS;
  // LLVM would leave the whole of a short row to its remainder loop.
  return plan->has_rows ? CC_ROW_CHAIN_VECTORS : CC_CHAIN_VECTORS;
}

//===-- Prefetching -------------------------------------------------------------------------===//

// Adds a bit for each id that a value is computed from. False unless ids and arguments suffice.
static bool collect_ids(const struct plan *plan, LLVMValueRef value, unsigned *ids) {
  const struct fact *fact = fact_of(plan, value);
  if (is_call_to(value, BUILTIN_ID))
    *ids |= 1U << constant_operand(value, 0);
  if (fact && (!fact->is_recomputed || LLVMIsAAllocaInst(value)))
    return false;
  for (int i = 0; fact && i < LLVMGetNumOperands(value); i++)
    if (!collect_ids(plan, LLVMGetOperand(value, i), ids))
      return false;
  return true;
}

// A tile touches a cache line or two in each of many rows: more streams than a CPU follows.
struct values find_streams(const struct plan *plan, const struct region *region) {
  const unsigned needed = 1U << ID_GROUP | 1U << (ID_ITEM + 1);
  struct values streams = {0}, arrays = {0};
  FOR_NODES (node, region->nodes)
    FOR_EACH (value, node->body) {
      LLVMValueRef address =
          is_plain_access(value) ? LLVMGetOperand(value, LLVMGetNumOperands(value) - 1) : NULL;
      unsigned ids = 0;
      if (!address || stride_of(plan, address) != STRIDE_ONE || !collect_ids(plan, address, &ids) ||
          (ids & needed) != needed)
        continue;
      // A second access to an array is mostly to a row that some item reads as its first.
      LLVMValueRef array = address;
      while (LLVMIsAGetElementPtrInst(array))
        array = LLVMGetOperand(array, 0);
      if (LLVMTypeOf(address) == ir.pointer && !values_contain(&arrays, array) &&
          streams.count < CC_MAX_STREAMS) {
        values_add(&arrays, array);
        values_add(&streams, address);
      }
    }
  return streams;
}
