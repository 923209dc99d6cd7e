// Cuts that only keep compiling quick. Many of LLVM's passes take more than linear time in the size
// of a function, and each barrier under a condition starts a region with all the code after it.
#include "host/plan/plan.h"

enum {
  // A region is cut after this many instructions, where a loop counts for several.
  CC_REGION_SIZE = 1500,
  CC_LOOP_SIZE = 100,
  // And after this many regions have come to overlap.
  CC_OVERLAPPING_REGIONS = 4,
  // And after a loop with a barrier, if a block of this size follows. The region before the loop
  // would have a copy of it too.
  CC_TAIL_SIZE = 40,
  // Cuts cost a kernel with a lock its vectors, so it gets them only if it needs this many. Just
  // below that, it takes about a second to compile.
  CC_LONE_CUTS = 12,
};

// Items that go here only end, so it does not matter that they skip a cut.
static bool is_end(const struct node *node) {
  FOR_EACH (value, node->body)
    if (is_lane_operation(value))
      return false;
  return !node->next.count;
}

// Marks, by index, the nodes that some items may skip or that they may come to a different number
// of times. The analysis knows nothing of the code that leads to no cut, so the answer is only a
// hope unless `is_strict` takes every branch to be varying.
static bool *find_parted_nodes(const struct cfg *cfg, bool is_strict) {
  bool *is_parted = allocate(cfg->nodes.count);
  size_t horizon = 0;
  FOR_NODES (node, cfg->nodes) {
    is_parted[node->index] = node->index < horizon;
    if (!is_parted[node->index] &&
        !(is_strict ? condition_of(node) != NULL : has_varying_branch(cfg, node)))
      continue;
    FOR_NODES (next, node->next) {
      horizon = next->index > horizon && !is_end(next) ? next->index : horizon;
      for (const struct loop *loop = node->loop; loop && !loop_contains(loop, next);
           loop = loop->parent) {
        for (size_t i = loop->head->index; i <= node->index; i++)
          is_parted[i] = true;
        horizon = loop->last->index >= horizon ? loop->last->index + 1 : horizon;
      }
    }
  }
  return is_parted;
}

static bool is_long_tail(const struct node *node) {
  const struct loop *loop = node->previous.at[0]->loop;
  return node->body.count >= CC_TAIL_SIZE && loop && !loop_contains(loop, node) &&
         loop->has_barrier;
}

static struct map choose_blocks(const struct cfg *cfg, bool is_strict) {
  const bool *is_parted = find_parted_nodes(cfg, is_strict);
  struct map blocks = {0};
  size_t size = 0, regions = 1, horizon = 0;
  FOR_NODES (node, cfg->nodes) {
    bool starts_block = node->previous.count && node->previous.at[0]->terminator;
    bool is_passed_by_all = node->index >= horizon;
    // Each round of a loop that is cut walks all the items, so only a large one is.
    bool is_in_small_loop =
        node->loop && node->loop->last->index - node->loop->head->index < CC_LOOP_SIZE;
    if (starts_block && !is_parted[node->index] && !node->is_loop_head &&
        (is_long_tail(node) ||
         (!is_end(node) && ((size >= CC_REGION_SIZE && !is_in_small_loop) ||
                            (regions >= CC_OVERLAPPING_REGIONS && node->previous.count > 1))))) {
      map_put(&blocks, node->block, node);
      size = 0;
      regions = 1;
    }
    size += node->body.count + (node->is_loop_head ? CC_LOOP_SIZE : 0);
    if (node->is_cut) {
      size = is_passed_by_all ? 0 : size;
      regions = is_passed_by_all ? 1 : regions + 1;
    }
    FOR_NODES (next, node->next)
      if (next->index > horizon && !is_end(next) &&
          (!node->loop || loop_contains(node->loop, next)))
        horizon = next->index;
  }
  return blocks;
}

struct cfg *cut_for_size(struct cfg *cfg) {
  // The lanes of a vector that part at a cut would not meet again for a lane operation.
  bool has_lanes = function_effects(cfg->function) & EFFECT_LANES;
  for (int is_strict = has_lanes || cfg->has_divergent_barriers; is_strict < 2; is_strict++) {
    struct cuts cuts = {cfg->has_lane_cuts, choose_blocks(cfg, is_strict)};
    // An item must not stop while it holds a lock.
    bool has_lock = cuts.blocks.count && find_wait(cfg);
    if (!cuts.blocks.count || (has_lock && (has_lanes || cuts.blocks.count < CC_LONE_CUTS)))
      break;
    struct cfg *cut = build_cfg(cfg->function, cuts);
    cut->has_lone_items = has_lock;
    analyze(cut);
    if (has_lock || cut->has_divergent_barriers == cfg->has_divergent_barriers)
      return cut;
  }
  return cfg;
}
