// Finds out whether lanes that run in step are always together at their _sync calls. A lane that is
// missing from one does no harm if it makes no other before it ends or comes to a barrier,
// unless it is missing from a __syncwarp and has yet to write something.
#include "host/analysis/analysis.h"
#include "warps/warps.h"

// What is known of a node of the graph.
struct facts {
  bool has_call, has_barrier;
  bool leads_to_call;  // or has one
  bool waits_for_call; // likewise, with no barrier on the way
  bool is_join;        // lanes that have parted meet here, so its phis vary
  bool is_followed;    // its branch is known to vary
  const void *label;   // of the lanes that the present walk has brought here, or NULL
};

struct analysis {
  const struct cfg *cfg;
  struct facts *facts; // by the index of a node
  struct spreads spreads;
};

// Follows the lanes that a branch parts, in the order in which the code runs, until they are
// together again. Each side carries a label, and a node that gets two is a join.
struct walk {
  const struct analysis *analysis;
  const struct node *branch;
  bool ends_at_barriers;
  unsigned pending; // nodes that have a label and have not passed it on
  bool has_met_call;
};

static bool matters(const struct walk *walk, const struct node *node) {
  const struct facts *facts = &walk->analysis->facts[node->index];
  return walk->ends_at_barriers ? facts->waits_for_call : facts->leads_to_call;
}

static void arrive(struct walk *walk, const struct node *node, const void *label) {
  struct facts *facts = &walk->analysis->facts[node->index];
  if (!matters(walk, node))
    return;
  walk->pending += !facts->label;
  bool is_join = facts->label && facts->label != label;
  facts->is_join |= is_join;
  facts->label = is_join ? (const void *)facts : label;
}

// The index of the node whose __activemask() a mask is a part of, or else 0.
static size_t origin_of(const struct cfg *cfg, LLVMValueRef mask) {
  if (calls_any(mask, "__cuda_warp_active"))
    return info_of(cfg, mask)->node->index;
  return calls_any(mask, AGREED_MASK " __cuda_warp_vote")
             ? origin_of(cfg, LLVMGetOperand(mask, OPERAND_MASK))
             : 0;
}

// Whether the mask is a vote, just ahead of the branch, on its condition.
static bool names_first_side(const struct walk *walk, LLVMValueRef mask) {
  if (calls_any(mask, AGREED_MASK))
    return names_first_side(walk, LLVMGetOperand(mask, OPERAND_MASK));
  if (!calls_any(mask, "__cuda_warp_vote") || !LLVMIsABranchInst(walk->branch->terminator) ||
      info_of(walk->analysis->cfg, mask)->node != walk->branch)
    return false;
  LLVMValueRef holds = LLVMGetOperand(mask, OPERAND_VALUE);
  return LLVMIsAZExtInst(holds) && LLVMGetOperand(holds, 0) == condition_of(walk->branch);
}

// The lanes have been apart since the end of `parted`. A mask may be known to name only those that
// are here.
static void note_calls(struct walk *walk, const struct node *node, const struct node *parted) {
  bool is_on_first_side = parted == walk->branch &&
                          walk->analysis->facts[node->index].label == walk->branch->next.at[0];
  FOR_EACH (call, node->body) {
    if (calls_any(call, BARRIERS))
      return;
    LLVMValueRef mask = calls_any(call, SYNC_CALLS) ? LLVMGetOperand(call, OPERAND_MASK) : NULL;
    walk->has_met_call |= mask && !calls_any(mask, MET_MASK) &&
                          origin_of(walk->analysis->cfg, mask) <= parted->index &&
                          !(is_on_first_side && names_first_side(walk, mask));
  }
}

// Some lanes start another round while others have left the loop.
static void go_round(struct walk *walk, const struct loop *loop) {
  for (size_t i = loop->head->index; i <= loop->last->index; i++) {
    note_calls(walk, walk->analysis->cfg->nodes.at[i], loop->head);
    FOR_NODES (next, walk->analysis->cfg->nodes.at[i]->next)
      if (!loop_contains(loop, next)) {
        arrive(walk, next, &walk->analysis->facts[next->index]);
        walk->analysis->facts[next->index].is_join = true;
      }
  }
}

static void pass_on(struct walk *walk, const struct node *node) {
  FOR_NODES (next, node->next)
    if (next->index > node->index)
      arrive(walk, next, node == walk->branch ? next : walk->analysis->facts[node->index].label);
    else if (matters(walk, next) && loop_contains(next->loop, walk->branch))
      go_round(walk, next->loop);
}

// Returns whether some of the lanes come to a _sync call without the others.
static bool follow(const struct analysis *analysis, const struct node *branch,
                   bool ends_at_barriers) {
  struct walk walk = {analysis, branch, ends_at_barriers, 0, false};
  unsigned ways = 0;
  FOR_NODES (next, branch->next)
    ways += matters(&walk, next);
  if (ways < 2)
    return false;
  pass_on(&walk, branch);
  for (size_t i = branch->index + 1; walk.pending; i++) {
    struct facts *facts = &analysis->facts[i];
    if (!facts->label)
      continue;
    if (walk.pending > 1) {
      note_calls(&walk, analysis->cfg->nodes.at[i], branch);
      pass_on(&walk, analysis->cfg->nodes.at[i]);
    }
    facts->label = NULL;
    walk.pending--;
  }
  return walk.has_met_call;
}

static void mark_way_to_call(const struct analysis *analysis, const struct node *node,
                             bool is_past_barrier) {
  struct facts *facts = &analysis->facts[node->index];
  if (is_past_barrier ? facts->leads_to_call : facts->waits_for_call)
    return;
  facts->leads_to_call = true;
  facts->waits_for_call |= !is_past_barrier;
  FOR_NODES (previous, node->previous)
    mark_way_to_call(analysis, previous,
                     is_past_barrier || analysis->facts[previous->index].has_barrier);
}

// A node counts as having a call only if that comes ahead of its barriers.
static void find_calls(const struct analysis *analysis) {
  struct nodes after_barriers = {0};
  FOR_NODES (node, analysis->cfg->nodes) {
    struct facts *facts = &analysis->facts[node->index];
    FOR_EACH (value, node->body) {
      facts->has_barrier |= calls_any(value, BARRIERS);
      if (!calls_any(value, SYNC_CALLS))
        continue;
      if (facts->has_barrier)
        nodes_add(&after_barriers, node);
      facts->has_call |= !facts->has_barrier;
    }
    facts->has_barrier |= node->barrier != NULL;
  }
  FOR_NODES (node, analysis->cfg->nodes)
    if (analysis->facts[node->index].has_call)
      mark_way_to_call(analysis, node, false);
  FOR_NODES (node, after_barriers)
    mark_way_to_call(analysis, node, true);
}

// Lanes at one call may also have masks that overlap and differ, and then they are no partners.
static LLVMValueRef find_doubtful_mask(const struct analysis *analysis, const struct node *node) {
  FOR_EACH (call, node->body) {
    LLVMValueRef mask = calls_any(call, SYNC_CALLS) ? LLVMGetOperand(call, OPERAND_MASK) : NULL;
    if (mask && spread_of(&analysis->spreads, mask) && !calls_any(mask, AGREED_MASK))
      return call;
  }
  return NULL;
}

// Adds the instructions from `node` on, short of barriers and of the nodes that are `seen`.
static void gather(const struct node *node, bool *seen, struct values *found) {
  if (seen[node->index])
    return;
  seen[node->index] = true;
  FOR_EACH (value, node->body) {
    if (calls_any(value, BARRIERS))
      return;
    values_add(found, value);
  }
  FOR_NODES (next, node->next)
    gather(next, seen, found);
}

// What lies ahead on the sides of a branch that come to a _sync call, or on the others.
static struct values gather_sides(const struct analysis *analysis, const struct node *branch,
                                  bool come_to_call) {
  bool *seen = allocate(analysis->cfg->nodes.count * sizeof *seen);
  struct values found = {0};
  FOR_NODES (next, branch->next)
    if (analysis->facts[next->index].waits_for_call == come_to_call)
      gather(next, seen, &found);
  return found;
}

// Whether lanes that make no more calls write something, while the others go to a __syncwarp. Those
// would wait for them to end, but in step they may run first.
static bool writes_on_way_out(const struct analysis *analysis, const struct node *branch) {
  struct values staying = gather_sides(analysis, branch, true);
  struct values leaving = gather_sides(analysis, branch, false);
  bool waits = false, writes = false;
  FOR_EACH (value, staying)
    waits |= calls_any(value, "__cuda_warp_wait");
  FOR_EACH (value, leaving)
    writes |= LLVMIsAStoreInst(value) || LLVMIsAAtomicRMWInst(value) ||
              LLVMIsAAtomicCmpXchgInst(value) ||
              (LLVMIsACallInst(value) && !is_pure_call(value) &&
               !calls_any(value, "__gpu_* llvm.lifetime.*"));
  return waits && writes;
}

LLVMValueRef find_parting(LLVMValueRef kernel, enum rows rows) {
  struct analysis analysis = {.cfg = build_cfg(kernel, (struct cuts){0}),
                              .spreads = first_spreads(kernel, rows)};
  analysis.facts = allocate(analysis.cfg->nodes.count * sizeof *analysis.facts);
  find_calls(&analysis);
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    FOR_NODES (node, analysis.cfg->nodes) {
      struct facts *facts = &analysis.facts[node->index];
      is_changed |= update_spreads(&analysis.spreads, &node->phis, facts->is_join);
      is_changed |= update_spreads(&analysis.spreads, &node->body, false);
      LLVMValueRef call = find_doubtful_mask(&analysis, node);
      if (call)
        return call;
      if (facts->is_followed || !condition_of(node) ||
          !spread_of(&analysis.spreads, condition_of(node)))
        continue;
      if (follow(&analysis, node, true) || writes_on_way_out(&analysis, node))
        return node->terminator;
      follow(&analysis, node, false);
      is_changed = facts->is_followed = true;
    }
  }
  return NULL;
}
