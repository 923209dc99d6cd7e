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
    } else if (cfg->has_lane_cuts && is_lane_operation(user->value)) {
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
    map_put(&region->members, node, region);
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
  place_buffers(plan);
  return plan;
}
