// Which values vary between items, and which nodes only some items pass through. Each depends on
// the other, so everything starts out uniform and both spread until nothing changes.
#include "host/analysis/analysis.h"

static bool varies(const struct cfg *cfg, const struct value_info *info) {
  LLVMValueRef value = info->value;
  const struct node *node = info->node;
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMPHI:
    if (node->is_divergent || node->is_join || cfg->has_divergent_barriers)
      return true;
    break;
  case LLVMLoad:
    // A load from a uniform address is uniform: between two barriers, and with no lock or the like,
    // all the items that use the value must see the same one. races.c has the exception.
    if (!is_in_arguments(value) && (!is_plain_access(value) || node->is_divergent ||
                                    cfg->may_wait || cfg->has_divergent_barriers))
      return true;
    break;
  case LLVMCall:
    if (is_call_to(value, BUILTIN_ID))
      return differs_by_item(constant_operand(value, 0));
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
    if (is_varying(cfg, LLVMGetOperand(value, i)))
      return true;
  return false;
}

static bool is_racy(struct cfg *cfg, const struct value_info *info) {
  for (int i = 0; i < LLVMGetNumOperands(info->value); i++) {
    const struct value_info *operand = info_of(cfg, LLVMGetOperand(info->value, i));
    if (operand && operand->is_racy)
      return true;
  }
  return LLVMIsALoadInst(info->value) && may_race(cfg, info);
}

static bool update(struct cfg *cfg, const struct values *values) {
  bool is_changed = false;
  FOR_EACH (value, *values) {
    struct value_info *info = info_of(cfg, value);
    if (!info->is_varying && varies(cfg, info))
      is_changed = info->is_varying = true;
    // The items that use a racy value agree on it, so it may decide a branch as a uniform one does.
    // But the last item to load it may not be among them, so across a cut each keeps its own copy.
    if (!info->is_varying && !info->is_racy && is_racy(cfg, info)) {
      is_changed = info->is_racy = true;
      info->is_varying = outlasts_cut(cfg, info);
    }
  }
  return is_changed;
}

// Marks the nodes between a varying branch and its post-dominator. Returns whether any changed.
static bool mark_divergent(struct node *node, const struct node *post_dominator, unsigned mark) {
  bool is_changed = false;
  FOR_NODES (next, node->next) {
    if (!next->reaches_cut || next->mark == mark)
      continue;
    next->mark = mark;
    bool *flag = next == post_dominator ? &next->is_join : &next->is_divergent;
    is_changed |= !*flag;
    *flag = true;
    if (next != post_dominator)
      is_changed |= mark_divergent(next, post_dominator, mark);
  }
  return is_changed;
}

bool has_varying_branch(const struct cfg *cfg, const struct node *node) {
  return condition_of(node) && is_varying(cfg, condition_of(node));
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

static bool spread_divergence(struct cfg *cfg) {
  bool is_changed = false;
  FOR_NODES (node, cfg->nodes) {
    is_changed |= update(cfg, &node->phis);
    is_changed |= update(cfg, &node->body);
    if (cfg->has_divergent_barriers || !has_varying_branch(cfg, node) ||
        !has_two_ways_to_a_cut(node))
      continue;
    if (node->post_dominator)
      is_changed |= mark_divergent(node, node->post_dominator, ++cfg->mark);
    else
      is_changed = cfg->has_divergent_barriers = true;
  }
  return is_changed;
}

void find_uniformity(struct cfg *cfg) {
  while (spread_divergence(cfg))
    continue;
}
