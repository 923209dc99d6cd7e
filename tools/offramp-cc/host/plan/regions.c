// Divides a graph into regions at its cuts, and finds what is live from one region to the next.
#include "host/plan/plan.h"

static void mark_live(struct value_info *info, struct node *node, unsigned mark) {
  if (node == info->node || node->mark == mark)
    return;
  info->needs_variable = true;
  node->mark = mark;
  if (node->region)
    values_add(&node->region->live, info->value);
  FOR_NODES (previous, node->previous)
    mark_live(info, previous, mark);
}

// Makes `info` live at each use of `value`, which is its own value or one recomputed from it.
static void follow_uses(const struct cfg *cfg, struct value_info *info, LLVMValueRef value,
                        unsigned mark) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    struct value_info *user = info_of(cfg, LLVMGetUser(use));
    if (!user || user->mark == mark)
      continue;
    if (user->is_recomputed) {
      user->mark = mark;
      follow_uses(cfg, info, user->value, mark);
    } else if (is_lane_operation(user->value)) {
      mark_live(info, user->node->previous.at[0], mark); // its operands are given before the cut
    } else if (!LLVMIsAPHINode(user->value)) {
      mark_live(info, user->node, mark);
    } else {
      info->needs_variable = true;
      FOR_NODES (previous, user->node->previous)
        if (incoming_value(user->value, previous) == value)
          mark_live(info, previous, mark);
    }
  }
}

static void find_live(struct cfg *cfg, const struct values *values) {
  FOR_EACH (value, *values) {
    struct value_info *info = info_of(cfg, value);
    info->needs_variable = LLVMIsAPHINode(value);
    if (!info->is_recomputed)
      follow_uses(cfg, info, value, ++cfg->mark);
  }
}

// Whether a cut can come before the end of an alloca's lifetime. The search begins after `start`,
// or at the top of the node if that is NULL.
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

// Decides whether each item needs its own copy of an alloca. Returns the nodes in which its
// lifetime starts.
static struct nodes place_alloca(struct cfg *cfg, LLVMValueRef alloca) {
  struct values starts = {0};
  FOR_EACH (user, users_of(alloca))
    if (info_of(cfg, user) && is_intrinsic(user, "llvm.lifetime.start"))
      values_add(&starts, user);
  if (!starts.count)
    values_add(&starts, alloca);
  struct nodes nodes = {0};
  FOR_EACH (start, starts) {
    nodes_add(&nodes, info_of(cfg, start)->node);
    info_of(cfg, alloca)->is_per_item |=
        lasts_until_cut(info_of(cfg, start)->node, start, alloca, ++cfg->mark);
  }
  return nodes;
}

static void place_allocas(const struct plan *plan) {
  struct cfg *cfg = plan->cfg;
  FOR_EACH (value, instructions_of(cfg->function)) {
    if (!LLVMIsAAllocaInst(value) || !info_of(cfg, value))
      continue;
    struct nodes starts = place_alloca(cfg, value);
    for (unsigned i = 0; i < plan->region_count && !info_of(cfg, value)->is_per_item; i++)
      FOR_NODES (start, starts)
        plan->regions[i].shares_memory |= nodes_contain(&plan->regions[i].nodes, start);
  }
}

static void mark_after_early_return(struct node *node) {
  FOR_NODES (next, node->next)
    if (!next->follows_early_return) {
      next->follows_early_return = true;
      mark_after_early_return(next);
    }
}

static void find_early_returns(const struct cfg *cfg) {
  FOR_NODES (node, cfg->nodes) {
    if (!node->reaches_cut || node->is_cut ||
        !(node->is_divergent || has_varying_branch(cfg, node)))
      continue;
    FOR_NODES (next, node->next)
      node->has_early_return |= !next->reaches_cut && next->may_return;
    if (node->has_early_return)
      mark_after_early_return(node);
  }
}

static void add_region(struct plan *plan, struct node *start) {
  struct cfg *cfg = plan->cfg;
  struct region *region = start->region = &plan->regions[plan->region_count];
  region->number = ++plan->region_count;
  start->mark = ++cfg->mark;
  nodes_add(&region->nodes, start);
  for (size_t i = 0; i < region->nodes.count; i++) {
    const struct node *node = region->nodes.at[i];
    region->has_early_return |= node->has_early_return;
    FOR_NODES (next, node->next)
      if (!node->is_cut && next->mark != cfg->mark) {
        next->mark = cfg->mark;
        nodes_add(&region->nodes, next);
      }
  }
}

struct plan *find_regions(struct cfg *cfg) {
  struct plan *plan = allocate(sizeof *plan);
  plan->cfg = cfg;
  find_early_returns(cfg);
  plan->regions = allocate(cfg->nodes.count * sizeof *plan->regions);
  add_region(plan, cfg->nodes.at[0]);
  // A lane that has come round to a loop's head is further on than any that is still in the loop.
  FOR_NODES (node, cfg->nodes) {
    if (node->is_cut && !node->is_loop_head)
      add_region(plan, node->next.at[0]);
    for (struct loop *loop = node->loop; loop && loop->last == node; loop = loop->parent)
      if (loop->head->is_cut)
        add_region(plan, loop->head->next.at[0]);
  }
  FOR_NODES (node, cfg->nodes) {
    find_live(cfg, &node->phis);
    find_live(cfg, &node->body);
  }
  place_allocas(plan);
  return plan;
}
