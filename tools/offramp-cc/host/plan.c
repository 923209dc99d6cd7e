// Which values differ between items, which are cheaper to recompute than to keep, and which live
// across each cut.
#include "plan.h"

// A value of more instructions is kept across cuts, not recomputed, and its stride is then lost.
// A loop over a blocked 3D index takes 23 ns at 32, and 7.5 at 48. A hash of 64 operations that
// is used after each of 32 barriers takes 7.2 ns at 48, and 91 at 96.
enum { CC_RECOMPUTE_LIMIT = 48 };

bool is_in_arguments(LLVMValueRef value) {
  if (LLVMIsALoadInst(value) && is_plain_access(value))
    value = LLVMGetOperand(value, 0);
  for (; LLVMIsAGetElementPtrInst(value); value = LLVMGetOperand(value, 0))
    for (int i = 1; i < LLVMGetNumOperands(value); i++)
      if (!LLVMIsAConstantInt(LLVMGetOperand(value, i)))
        return false;
  return LLVMIsAArgument(value);
}

bool is_used_outside(const struct plan *plan, LLVMValueRef value, const struct nodes *loop) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    const struct fact *user = fact_of(plan, LLVMGetUser(use));
    if (user && !nodes_contain(loop, user->node))
      return true;
  }
  return false;
}

//===-- Variance ----------------------------------------------------------------------------===//

static bool varies(const struct plan *plan, const struct fact *fact) {
  LLVMValueRef value = fact->value;
  const struct node *node = fact->node;
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMPHI:
    if (node->is_divergent || node->is_join || plan->is_ragged ||
        (node->soft_loop.count && is_used_outside(plan, value, &node->soft_loop)))
      return true;
    break;
  case LLVMLoad:
    // With no lock or the like, items that use what one place holds between two barriers agree.
    if (!is_in_arguments(value) &&
        (!is_plain_access(value) || node->is_divergent || plan->may_wait || plan->is_ragged))
      return true;
    break;
  case LLVMCall:
    if (is_call_to(value, BUILTIN_ID))
      return constant_operand(value, 0) < ID_GROUP;
    if (!is_pure_call(value))
      return true;
    break;
  case LLVMAlloca:
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
  case LLVMVAArg:
    return true;
  default:
    break;
  }
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (is_varying(plan, LLVMGetOperand(value, i)))
      return true;
  return false;
}

static bool is_racy(struct plan *plan, const struct fact *fact) {
  for (int i = 0; i < LLVMGetNumOperands(fact->value); i++) {
    const struct fact *operand = fact_of(plan, LLVMGetOperand(fact->value, i));
    if (operand && operand->is_racy)
      return true;
  }
  return LLVMIsALoadInst(fact->value) && may_race(plan, fact);
}

static bool update(struct plan *plan, const struct values *values) {
  bool is_changed = false;
  FOR_EACH (value, *values) {
    struct fact *fact = fact_of(plan, value);
    if (!fact->is_varying && varies(plan, fact))
      is_changed = fact->is_varying = true;
    // Items that use a racy value agree on it, so it may decide a branch. But there is no telling
    // which items those are, so each takes its own copy across a cut.
    if (!fact->is_varying && !fact->is_racy && is_racy(plan, fact)) {
      is_changed = fact->is_racy = true;
      fact->is_varying = outlasts_cut(plan, fact);
    }
  }
  return is_changed;
}

// Marks the ways from a branch to their meeting, and tells whether that was news.
static bool diverge(struct node *node, const struct node *meeting, unsigned mark) {
  bool is_changed = false;
  FOR_NODES (next, node->next) {
    if (!next->reaches_cut || next->mark == mark)
      continue;
    next->mark = mark;
    bool *flag = next == meeting ? &next->is_join : &next->is_divergent;
    is_changed |= !*flag;
    *flag = true;
    if (next != meeting)
      is_changed |= diverge(next, meeting, mark);
  }
  return is_changed;
}

static bool has_varying_branch(const struct plan *plan, const struct node *node) {
  return condition_of(node) && is_varying(plan, condition_of(node));
}

static bool has_two_ways_to_a_cut(const struct node *node) {
  const struct node *way = NULL;
  FOR_NODES (next, node->next) {
    if (next->reaches_cut && way && way != next)
      return true;
    way = next->reaches_cut ? next : way;
  }
  return false;
}

static bool spread_variance(struct plan *plan) {
  bool is_changed = false;
  FOR_NODES (node, plan->nodes) {
    is_changed |= update(plan, &node->phis);
    is_changed |= update(plan, &node->body);
    if (plan->is_ragged || !has_varying_branch(plan, node) || !has_two_ways_to_a_cut(node) ||
        soft_cut_before(node))
      continue;
    if (node->meeting)
      is_changed |= diverge(node, node->meeting, ++plan->mark);
    else
      is_changed = plan->is_ragged = true;
  }
  return is_changed;
}

//===-- Recomputing -------------------------------------------------------------------------===//

static bool is_cheap(const struct fact *fact) {
  LLVMValueRef value = fact->value;
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMShl:
  case LLVMLShr:
  case LLVMAShr:
  case LLVMAnd:
  case LLVMOr:
  case LLVMXor:
  case LLVMICmp:
  case LLVMSelect:
  case LLVMGetElementPtr:
  case LLVMTrunc:
  case LLVMZExt:
  case LLVMSExt:
  case LLVMBitCast:
  case LLVMAddrSpaceCast:
  case LLVMPtrToInt:
  case LLVMIntToPtr:
  case LLVMSIToFP:
  case LLVMUIToFP:
    return true;
  case LLVMUDiv:
  case LLVMURem:
  case LLVMSDiv:
  case LLVMSRem:
    // These cannot fault, so they may also be computed ahead.
    return LLVMIsAConstantInt(LLVMGetOperand(value, 1)) &&
           LLVMConstIntGetSExtValue(LLVMGetOperand(value, 1)) > 0;
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFDiv:
  case LLVMFNeg:
  case LLVMFCmp:
  case LLVMFPExt:
  case LLVMFPTrunc:
    return !fact->is_varying; // it will leave the loop
  case LLVMCall:
    return is_intrinsic(value, "llvm.umin.") || is_intrinsic(value, "llvm.umax.") ||
           is_intrinsic(value, "llvm.smin.") || is_intrinsic(value, "llvm.smax.");
  default:
    return false;
  }
}

static void choose_recomputing(const struct plan *plan, struct fact *fact) {
  LLVMValueRef value = fact->value;
  fact->cost = 1;
  fact->is_recomputed = is_static_alloca(value) || is_in_arguments(value) ||
                        is_call_to(value, BUILTIN_ID) || is_call_to(value, BUILTIN_LOCAL);
  if (fact->is_recomputed || !is_cheap(fact))
    return;
  for (int i = 0; i < LLVMGetNumOperands(value); i++) {
    const struct fact *operand = fact_of(plan, LLVMGetOperand(value, i));
    if (operand && (operand->is_racy || (operand->is_varying && !operand->is_recomputed)))
      return;
    fact->cost += operand && operand->is_recomputed ? operand->cost : 0;
  }
  fact->is_recomputed = fact->cost <= CC_RECOMPUTE_LIMIT;
}

static void forget(const struct plan *plan, const struct values *values) {
  FOR_EACH (value, *values) {
    struct fact *fact = fact_of(plan, value);
    *fact = (struct fact){.value = value, .node = fact->node};
  }
}

void analyze(struct plan *plan) {
  plan->is_ragged = false;
  FOR_NODES (node, plan->nodes) {
    node->is_divergent = node->is_join = false;
    forget(plan, &node->phis);
    forget(plan, &node->body);
  }
  find_meetings(plan);
  while (spread_variance(plan))
    continue;
  FOR_NODES (node, plan->nodes)
    FOR_EACH (value, node->body)
      choose_recomputing(plan, fact_of(plan, value));
}

//===-- Regions -----------------------------------------------------------------------------===//

static void mark_live(struct fact *fact, struct node *node, unsigned mark) {
  if (node == fact->node || node->mark == mark)
    return;
  fact->is_kept = true;
  node->mark = mark;
  if (node->region)
    values_add(&node->region->live, fact->value);
  FOR_NODES (previous, node->previous)
    mark_live(fact, previous, mark);
}

// Makes `fact` live wherever `value` is used, which is it or is recomputed from it.
static void follow_uses(const struct plan *plan, struct fact *fact, LLVMValueRef value,
                        unsigned mark) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    struct fact *user = fact_of(plan, LLVMGetUser(use));
    if (!user || user->mark == mark)
      continue;
    if (user->is_recomputed) {
      user->mark = mark;
      follow_uses(plan, fact, user->value, mark);
    } else if (!LLVMIsAPHINode(user->value)) {
      mark_live(fact, user->node, mark);
    } else {
      fact->is_kept = true;
      FOR_NODES (previous, user->node->previous)
        if (incoming_value(user->value, previous) == value)
          mark_live(fact, previous, mark);
    }
  }
}

static void find_live(struct plan *plan, const struct values *values) {
  FOR_EACH (value, *values) {
    struct fact *fact = fact_of(plan, value);
    fact->is_kept = LLVMIsAPHINode(value);
    if (!fact->is_recomputed)
      follow_uses(plan, fact, value, ++plan->mark);
  }
}

// Whether a cut can come before the end of an alloca's lifetime, from a place in a node.
static bool lasts_until_cut(struct node *node, LLVMValueRef start, LLVMValueRef alloca,
                            unsigned mark) {
  FOR_EACH (instruction, node->body)
    if (start)
      start = instruction == start ? NULL : start;
    else if (is_intrinsic(instruction, "llvm.lifetime.end") &&
             LLVMGetOperand(instruction, 0) == alloca)
      return false;
  if (node->is_cut)
    return true;
  FOR_NODES (next, node->next)
    if (next->mark != mark) {
      next->mark = mark;
      if (lasts_until_cut(next, NULL, alloca, mark))
        return true;
    }
  return false;
}

// Returns the nodes in which the lifetime of an alloca starts.
static struct nodes place_alloca(struct plan *plan, LLVMValueRef alloca) {
  struct values starts = {0};
  FOR_EACH (user, users_of(alloca))
    if (fact_of(plan, user) && is_intrinsic(user, "llvm.lifetime.start"))
      values_add(&starts, user);
  if (!starts.count)
    values_add(&starts, alloca);
  struct nodes nodes = {0};
  FOR_EACH (start, starts) {
    nodes_add(&nodes, fact_of(plan, start)->node);
    fact_of(plan, alloca)->is_per_item |=
        lasts_until_cut(fact_of(plan, start)->node, start, alloca, ++plan->mark);
  }
  return nodes;
}

static void place_allocas(struct plan *plan) {
  FOR_EACH (value, instructions_of(plan->function)) {
    if (!LLVMIsAAllocaInst(value) || !fact_of(plan, value))
      continue;
    struct nodes starts = place_alloca(plan, value);
    for (unsigned i = 0; i < plan->region_count && !fact_of(plan, value)->is_per_item; i++)
      FOR_NODES (start, starts)
        plan->regions[i].shares_memory |= nodes_contain(&plan->regions[i].nodes, start);
  }
}

static void spread_loss(struct node *node) {
  FOR_NODES (next, node->next)
    if (!next->follows_loss) {
      next->follows_loss = true;
      spread_loss(next);
    }
}

static void find_losses(const struct plan *plan) {
  FOR_NODES (node, plan->nodes) {
    if (!node->reaches_cut || node->is_cut ||
        !(node->is_divergent || has_varying_branch(plan, node)))
      continue;
    FOR_NODES (next, node->next)
      node->loses_items |= !next->reaches_cut && next->may_return;
    if (node->loses_items)
      spread_loss(node);
  }
}

static void add_region(struct plan *plan, struct node *start) {
  struct region *region = start->region = &plan->regions[plan->region_count];
  region->number = ++plan->region_count;
  start->mark = ++plan->mark;
  nodes_add(&region->nodes, start);
  for (size_t i = 0; i < region->nodes.count; i++) {
    const struct node *node = region->nodes.at[i];
    region->loses_items |= node->loses_items;
    FOR_NODES (next, node->next)
      if (!node->is_cut && next->mark != plan->mark) {
        next->mark = plan->mark;
        nodes_add(&region->nodes, next);
      }
  }
}

void finish_plan(struct plan *plan) {
  find_losses(plan);
  plan->regions = allocate(plan->nodes.count * sizeof *plan->regions);
  add_region(plan, plan->nodes.at[0]);
  FOR_NODES (node, plan->nodes)
    if (node->is_cut)
      add_region(plan, node->next.at[0]);
  FOR_NODES (node, plan->nodes) {
    find_live(plan, &node->phis);
    find_live(plan, &node->body);
  }
  place_allocas(plan);
}
