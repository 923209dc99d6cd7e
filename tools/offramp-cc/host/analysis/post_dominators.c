// Post-dominators, by the method of Cooper, Harvey and Kennedy. The graph is taken to end at its
// cuts, and nodes that lead to no cut are left out. So a branch to an early return does not make
// the code after it divergent: all the items that reach the next cut went the same way.
#include "host/analysis/analysis.h"

static void search_back(struct node *node, struct nodes *postorder) {
  node->reaches_cut = true;
  FOR_NODES (previous, node->previous)
    if (!previous->reaches_cut && !previous->is_cut)
      search_back(previous, postorder);
  node->rank = postorder->count;
  nodes_add(postorder, node);
}

static struct node *common_post_dominator(struct node *one, struct node *other) {
  while (one && other && one != other)
    if (one->rank < other->rank)
      one = one->post_dominator;
    else
      other = other->post_dominator;
  return one == other ? one : NULL;
}

void find_post_dominators(struct cfg *cfg) {
  struct nodes postorder = {0};
  FOR_NODES (node, cfg->nodes)
    if (node->is_cut)
      search_back(node, &postorder);
  unsigned reached = ++cfg->mark;
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    for (size_t i = postorder.count; i--;) {
      struct node *node = postorder.at[i], *post_dominator = NULL;
      bool is_first = true;
      FOR_NODES (next, node->next)
        if (!node->is_cut && next->mark == reached) {
          post_dominator = is_first ? next : common_post_dominator(post_dominator, next);
          is_first = false;
        }
      is_changed |= node->mark != reached || node->post_dominator != post_dominator;
      node->post_dominator = post_dominator;
      node->mark = reached;
    }
  }
}
