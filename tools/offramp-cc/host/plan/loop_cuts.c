// Chooses the loops to cut at their head. Such a loop is interchanged with the loop over items: all
// items take one round before any takes the next, so the body can vectorise across items.
#include "host/plan/plan.h"

// Loops without a barrier are cut only if an item has at most this many bytes of private memory,
// since each item then needs its own copy. With 256 bytes, 1 KiB and 4 KiB of it, cutting takes
// 0.37, 0.49 and 0.87 of the time for a loop of 64 multiply-adds, but 1.2, 1.3 and 1.8 for one
// of 8.
enum { CC_PRIVATE_BYTES_LIMIT = 256 };

// Whether neighbouring items go round about equally often, and touch neighbouring memory.
static bool vectorizes_across_items(const struct cfg *cfg, const struct nodes *loop) {
  bool has_work = false;
  FOR_NODES (node, *loop) {
    const struct value_info *test = condition_of(node) ? info_of(cfg, condition_of(node)) : NULL;
    FOR_NODES (next, node->next)
      if (test && test->is_varying && !test->is_recomputed && !nodes_contain(loop, next))
        return false;
    FOR_EACH (value, node->body) {
      const struct value_info *info = info_of(cfg, value);
      has_work |= info->is_varying && !info->is_recomputed;
      bool is_access = LLVMIsALoadInst(value) || LLVMIsAStoreInst(value);
      if (is_access && operand_stride(cfg, value, LLVMGetNumOperands(value) - 1) == STRIDE_OTHER)
        return false;
    }
  }
  return has_work;
}

static bool has_much_private_memory(const struct cfg *cfg) {
  uint64_t size = 0;
  FOR_EACH (value, instructions_of(cfg->function))
    if (LLVMIsAAllocaInst(value))
      size += is_static_alloca(value) ? alloca_size(value) : CC_PRIVATE_BYTES_LIMIT + 1;
  return size > CC_PRIVATE_BYTES_LIMIT;
}

// Analyses the graph, and tells whether the group can pass each of its cuts together.
static bool are_cuts_valid(struct cfg *cfg) {
  analyze(cfg);
  // Before each round of a soft loop, it must be cheap to tell whether every item takes it.
  FOR_NODES (node, cfg->nodes)
    if (soft_cut_before(node) && !(does_nothing(cfg, node) && is_varying(cfg, condition_of(node)) &&
                                   info_of(cfg, condition_of(node))->is_recomputed &&
                                   changes_in_runs(cfg, condition_of(node))))
      return false;
  return !cfg->has_divergent_barriers;
}

// A cut that all the items reach together changes only the order in which they run. That is safe
// unless one can wait for another, which might hold a lock at the cut.
bool cut_loops(struct cfg *cfg, bool only_with_barriers) {
  if (cfg->has_divergent_barriers || cfg->may_wait)
    return false;
  bool has_cuts_for_vectors = false;
  only_with_barriers |= has_much_private_memory(cfg);
  FOR_NODES (head, cfg->nodes) {
    struct nodes loop = head->is_loop_head ? loop_of(cfg, head) : (struct nodes){0};
    if (!loop.count || (only_with_barriers && !has_barrier(&loop)))
      continue;
    head->is_cut = true;
    bool is_valid = are_cuts_valid(cfg);
    if (!is_valid && !has_barrier(&loop) && has_single_entry_and_exit(cfg, &loop)) {
      head->soft_loop = loop;
      is_valid = are_cuts_valid(cfg);
    }
    head->is_cut = is_valid && (has_barrier(&loop) || vectorizes_across_items(cfg, &loop));
    if (!head->is_cut)
      head->soft_loop = (struct nodes){0};
    has_cuts_for_vectors |= head->is_cut && !has_barrier(&loop);
  }
  analyze(cfg);
  return has_cuts_for_vectors;
}
