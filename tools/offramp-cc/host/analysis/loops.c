// Questions about the loops of an item function.
#include "host/analysis/analysis.h"

bool is_used_outside(const struct cfg *cfg, LLVMValueRef value, const struct nodes *loop) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    const struct value_info *user = info_of(cfg, LLVMGetUser(use));
    if (user && !nodes_contain(loop, user->node))
      return true;
  }
  return false;
}

struct nodes loop_of(struct cfg *cfg, struct node *head) {
  struct nodes loop = {0};
  head->mark = ++cfg->mark;
  nodes_add(&loop, head);
  for (size_t i = 0; i < loop.count; i++)
    FOR_NODES (previous, loop.at[i]->previous)
      if (previous->index > head->index && previous->mark != cfg->mark) {
        previous->mark = cfg->mark;
        nodes_add(&loop, previous);
      }
  return loop;
}

bool has_barrier(const struct nodes *loop) {
  FOR_NODES (node, *loop)
    if (node->barrier)
      return true;
  return false;
}

bool has_single_entry_and_exit(const struct cfg *cfg, const struct nodes *loop) {
  const struct node *head = loop->at[0], *test = head->next.at[0];
  if (!condition_of(test) || !LLVMIsABranchInst(test->terminator) ||
      nodes_contain(loop, test->next.at[0]) == nodes_contain(loop, test->next.at[1]))
    return false;
  FOR_EACH (value, test->body)
    if (is_used_outside(cfg, value, loop))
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
