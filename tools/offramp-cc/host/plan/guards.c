// Branches that can be decided outside the loop over items, so that the loop needs no mask for
// them. A uniform branch is decided once for the group. A guard, such as `if (i < n)`, is decided
// once for each run of neighbouring items that agree on it.
#include "host/plan/plan.h"

// The most guards that split one row. Each adds a copy of the code before it. A kernel with 8
// bounds checks takes 0.92 ns with 4, and 0.18 with 8. One with 16, after 8 multiply-adds,
// has 5.7, 7.2 and 10.6 KB of code with 4, 8 and 16.
enum { CC_MAX_GUARDS = 8 };

bool does_nothing(const struct cfg *cfg, const struct node *node) {
  FOR_EACH (value, node->body)
    if (!info_of(cfg, value)->is_recomputed && !is_intrinsic(value, "llvm.lifetime."))
      return false;
  return true;
}

// Whether a value can be computed before the region runs.
static bool is_known_ahead(const struct cfg *cfg, const struct region *region, LLVMValueRef value) {
  const struct value_info *info = info_of(cfg, value);
  if (!info)
    return true;
  // A value that the region itself defines may change while its items run. The exception is a phi
  // of a loop that is cut at its head, whose new value only the next region sees.
  if (!info->is_recomputed)
    return !info->is_varying && values_contain(&region->live, value) &&
           (!nodes_contain(&region->nodes, info->node) ||
            (LLVMIsAPHINode(value) && info->node->is_cut && !info->node->body.count));
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!is_known_ahead(cfg, region, LLVMGetOperand(value, i)))
      return false;
  return !LLVMIsAAllocaInst(value) &&
         !(is_call_to(value, BUILTIN_ID) && constant_operand(value, 0) == ID_LANE);
}

// The first node from here on that does something, branches or ends the region.
static const struct node *skip_idle(const struct cfg *cfg, const struct node *node) {
  while (does_nothing(cfg, node) && node->next.count == 1 && !node->is_cut && !node->is_loop_head)
    node = node->next.at[0];
  return node;
}

bool is_idle(const struct cfg *cfg, const struct node *node) {
  node = skip_idle(cfg, node);
  return does_nothing(cfg, node) && (node->is_cut || !node->next.count);
}

static bool is_decided_ahead(const struct cfg *cfg, const struct region *region,
                             const struct node *node) {
  return !cfg->has_divergent_barriers && condition_of(node) &&
         LLVMIsABranchInst(node->terminator) && is_known_ahead(cfg, region, condition_of(node));
}

const struct node *find_uniform_branch(const struct cfg *cfg, const struct region *region,
                                       const struct node *start) {
  const struct node *node = skip_idle(cfg, start);
  return does_nothing(cfg, node) && is_decided_ahead(cfg, region, node) &&
                 !is_varying(cfg, condition_of(node))
             ? node
             : NULL;
}

static bool is_guard(const struct cfg *cfg, const struct region *region, const struct node *node) {
  return is_decided_ahead(cfg, region, node) && changes_in_runs(cfg, condition_of(node)) &&
         (is_idle(cfg, node->next.at[0]) || is_idle(cfg, node->next.at[1]));
}

static const struct node *search_guard(const struct cfg *cfg, const struct region *region,
                                       const struct node *node) {
  if (is_guard(cfg, region, node) && stride_of(cfg, condition_of(node)) != STRIDE_ZERO)
    return node;
  const struct node *guard = NULL;
  FOR_NODES (next, node->next)
    if (!guard && !node->is_cut && next->mark != cfg->mark) {
      next->mark = cfg->mark;
      guard = search_guard(cfg, region, next);
    }
  return guard;
}

struct nodes find_guards(struct cfg *cfg, const struct region *region, const struct node *start) {
  struct nodes guards = {0};
  cfg->mark++;
  for (const struct node *guard = search_guard(cfg, region, start); guard;) {
    nodes_add(&guards, cfg->nodes.at[guard->index]);
    guard = skip_idle(cfg, guard->next.at[is_idle(cfg, guard->next.at[0])]);
    if (guards.count == CC_MAX_GUARDS || !does_nothing(cfg, guard) || !is_guard(cfg, region, guard))
      break;
  }
  return guards;
}
