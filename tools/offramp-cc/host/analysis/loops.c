// Finds a graph's loops, and orders its nodes so that each loop's stand together.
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
