// Questions about the loops of an item function.
#include "host/analysis/analysis.h"

static struct loop *outermost(struct loop *loop) {
  while (loop && loop->parent)
    loop = loop->parent;
  return loop;
}

// Walks back from the back edges. Inner loops are known by now. In a loop with several entries, the
// head is whichever the search came to first.
static void collect_loop(struct node *head) {
  struct loop *loop = head->loop = allocate(sizeof *loop);
  loop->head = head;
  struct nodes found = {0};
  nodes_add(&found, head);
  for (size_t i = 0; i < found.count; i++)
    FOR_NODES (previous, found.at[i]->previous) {
      struct loop *inner = outermost(previous->loop);
      if (previous->index <= head->index || inner == loop)
        continue;
      *(inner ? &inner->parent : &previous->loop) = loop;
      nodes_add(&found, inner ? inner->head : previous);
    }
}

// `members` has, by the index of a head, the nodes and the heads of loops directly in its loop.
static void place(struct nodes *order, struct node *node, const struct nodes *members) {
  nodes_add(order, node);
  FOR_NODES (member, members[node->index])
    place(order, member, members);
  if (node->is_loop_head)
    node->loop->last = order->at[order->count - 1];
}

void find_loops(struct cfg *cfg) {
  for (size_t i = cfg->nodes.count; i--;)
    if (cfg->nodes.at[i]->is_loop_head)
      collect_loop(cfg->nodes.at[i]);
  struct nodes *members = allocate(cfg->nodes.count * sizeof *members), order = {0};
  // The entry stands in for the head of all that is in no loop.
  for (size_t i = 1; i < cfg->nodes.count; i++) {
    struct node *node = cfg->nodes.at[i];
    const struct loop *around = node->is_loop_head ? node->loop->parent : node->loop;
    nodes_add(&members[around ? around->head->index : 0], node);
  }
  place(&order, cfg->nodes.at[0], members);
  cfg->nodes = order;
  for (size_t i = 0; i < order.count; i++)
    order.at[i]->index = i;
}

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
