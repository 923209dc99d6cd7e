// Where the lanes of a vector part, and where they meet again.
#include "host/analysis/shapes.h"

static struct node *common_dominator(const struct shapes *shapes, struct node *one,
                                     struct node *other) {
  while (one != other)
    if (one->index > other->index)
      one = flow_of(shapes, one)->dominator;
    else
      other = flow_of(shapes, other)->dominator;
  return one;
}

static void place_node(const struct shapes *shapes, struct node *node) {
  struct flow *flow = flow_of(shapes, node);
  unsigned ways = 0;
  FOR_NODES (previous, node->previous) {
    if (is_back_edge(previous, node))
      continue;
    flow->dominator = ways++ ? common_dominator(shapes, flow->dominator, previous) : previous;
    for (struct loop *loop = previous->loop; loop && !loop_contains(loop, node);
         loop = loop->parent)
      nodes_add(&flow_of(shapes, loop->head)->exits, node);
  }
  if (!ways)
    return;
  const struct loop *left = NULL;
  for (const struct loop *loop = flow->dominator->loop; loop && !loop_contains(loop, node);
       loop = loop->parent)
    left = loop;
  flow->parent = left ? left->head : flow->dominator;
  flow->is_follower = left || ways > 1;
  struct flow *parent = flow_of(shapes, flow->parent);
  if (flow->is_follower)
    nodes_add(left ? &parent->after_loop : &parent->followers, node);
}

static struct node *common_post_dominator(const struct shapes *shapes, struct node *one,
                                          struct node *other) {
  while (one && other && one != other)
    if (one->index < other->index)
      one = flow_of(shapes, one)->post_dominator;
    else
      other = flow_of(shapes, other)->post_dominator;
  return one == other ? one : NULL;
}

// A back edge counts as an edge to each of its loop's exits, since the lane will take one of them.
static struct node *find_post_dominator(const struct shapes *shapes, const struct node *node) {
  struct nodes ways = {0};
  FOR_NODES (next, node->next)
    if (is_back_edge(node, next)) {
      if (!flow_of(shapes, next)->exits.count)
        return NULL;
      FOR_NODES (exit, flow_of(shapes, next)->exits)
        nodes_add(&ways, exit);
    } else if (!is_fatal(next)) {
      nodes_add(&ways, next);
    }
  struct node *found = ways.count ? ways.at[0] : NULL;
  FOR_NODES (way, ways)
    found = common_post_dominator(shapes, found, way);
  return found;
}

void find_flows(struct shapes *shapes) {
  const struct nodes *nodes = &shapes->cfg->nodes;
  shapes->flows = allocate(nodes->count * sizeof *shapes->flows);
  FOR_NODES (node, *nodes)
    if (!is_fatal(node))
      place_node(shapes, node);
  for (size_t i = nodes->count; i--;) {
    struct flow *flow = &shapes->flows[i];
    struct node *next = flow->post_dominator = find_post_dominator(shapes, nodes->at[i]);
    FOR_NODES (follower, flow->followers)
      flow_of(shapes, follower)->is_certain = follower == next;
    while (flow->after_loop.count && next && loop_contains(nodes->at[i]->loop, next))
      next = flow_of(shapes, next)->post_dominator;
    FOR_NODES (follower, flow->after_loop)
      flow_of(shapes, follower)->is_certain = follower == next;
  }
}

// Each side of the branch carries a label forward, in the graph's order. Where two labels meet,
// lanes join, and the node's own label goes on. The walk ends where all the lanes are together
// again.
struct walk {
  struct shapes *shapes;
  const struct node *branch;
  unsigned pending; // nodes that have a label and have not passed it on
};

static void blame(const struct walk *walk, enum parting *effect) {
  enum parting cause = flow_of(walk->shapes, walk->branch)->branch;
  *effect = cause > *effect ? cause : *effect;
}

static void arrive(struct walk *walk, const struct node *node, const void *label) {
  struct flow *flow = flow_of(walk->shapes, node);
  if (flow->mark != walk->shapes->cfg->mark) {
    flow->mark = walk->shapes->cfg->mark;
    flow->label = label;
    walk->pending++;
  } else if (flow->label != label) {
    flow->label = node;
    blame(walk, &flow->join);
  }
}

// Some lanes go round again while others have left.
static void go_round(struct walk *walk, const struct node *head) {
  struct flow *flow = flow_of(walk->shapes, head);
  blame(walk, &flow->divergence);
  FOR_NODES (exit, flow->exits) {
    arrive(walk, exit, exit);
    blame(walk, &flow_of(walk->shapes, exit)->join);
  }
}

// Returns whether any lane goes on.
static bool pass_on(struct walk *walk, const struct node *node) {
  bool goes_on = false;
  for (size_t i = 0; i < node->next.count; i++) {
    const struct node *next = node->next.at[i];
    if (is_fatal(next))
      continue;
    goes_on = true;
    if (!is_back_edge(node, next))
      arrive(walk, next,
             node == walk->branch ? (const void *)&node->next.at[i]
                                  : flow_of(walk->shapes, node)->label);
    else if (loop_contains(next->loop, walk->branch))
      go_round(walk, next);
  }
  return goes_on;
}

void spread_branch(struct shapes *shapes, struct node *branch) {
  if (is_fatal(branch->next.at[0]) || is_fatal(branch->next.at[1]))
    return;
  struct walk walk = {shapes, branch, 0};
  unsigned mark = ++shapes->cfg->mark;
  pass_on(&walk, branch);
  for (size_t i = branch->index + 1; i < shapes->cfg->nodes.count; i++) {
    struct flow *flow = &shapes->flows[i];
    if (flow->mark != mark)
      continue;
    if (walk.pending == 1)
      return;
    if (flow->is_follower && flow->parent->index <= branch->index)
      blame(&walk, &flow->partial);
    // Lanes that have returned stay pending, since they never join the others.
    if (pass_on(&walk, shapes->cfg->nodes.at[i]))
      walk.pending--;
  }
}
