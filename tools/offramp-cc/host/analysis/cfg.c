// Builds the control-flow graph of an item function.
#include "host/analysis/analysis.h"

struct visit {
  bool is_open, is_loop_head;
  struct node *first;
};

static void search(LLVMBasicBlockRef block, struct map *visits, struct values *postorder) {
  struct visit *visit = map_get(visits, block);
  if (visit) {
    visit->is_loop_head |= visit->is_open;
    return;
  }
  visit = allocate(sizeof *visit);
  map_put(visits, block, visit);
  visit->is_open = true;
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
  for (unsigned i = LLVMGetNumSuccessors(terminator); i--;)
    search(LLVMGetSuccessor(terminator, i), visits, postorder);
  visit->is_open = false;
  values_add(postorder, LLVMBasicBlockAsValue(block));
}

static void connect(struct node *from, struct node *to) {
  nodes_add(&from->next, to);
  nodes_add(&to->previous, from);
}

static struct node *add_node(struct cfg *cfg, LLVMBasicBlockRef block, struct node *before) {
  struct node *node = allocate(sizeof *node);
  *node = (struct node){.index = cfg->nodes.count, .block = block};
  nodes_add(&cfg->nodes, node);
  if (before)
    connect(before, node);
  return node;
}

static void add_nodes(struct cfg *cfg, LLVMBasicBlockRef block, struct visit *visit,
                      const struct cuts *cuts) {
  struct node *node = visit->first = add_node(cfg, block, NULL);
  node->is_loop_head = visit->is_loop_head;
  node->is_cut = map_get(&cuts->blocks, block);
  // What an item does on its way to a trap has no bearing on the others.
  bool is_last = LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block));
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
    if ((node->is_loop_head || node->is_cut) && !LLVMIsAPHINode(at))
      node = add_node(cfg, block, node);
    if (cuts->at_lanes && is_lane_operation(at)) {
      node->lane_operation = at;
      node->is_cut = cfg->has_lane_cuts = true;
      node = add_node(cfg, block, node);
    }
    struct value_info *info = allocate(sizeof *info);
    *info = (struct value_info){.value = at, .node = node};
    map_put(&cfg->values, at, info);
    cfg->may_wait |= !is_last && is_synchronizing(at);
    if (is_call_to(at, BUILTIN_BARRIER)) {
      node->barrier = at;
      node->is_cut = true;
      node = add_node(cfg, block, node);
    } else if (LLVMIsATerminatorInst(at)) {
      node->terminator = at;
    } else {
      values_add(LLVMIsAPHINode(at) ? &node->phis : &node->body, at);
    }
  }
}

static void mark_returning(struct node *node) {
  if (node->may_return)
    return;
  node->may_return = true;
  for (size_t i = 0; i < node->previous.count; i++)
    mark_returning(node->previous.at[i]);
}

struct cfg *build_cfg(LLVMValueRef function, struct cuts cuts) {
  struct cfg *cfg = allocate(sizeof *cfg);
  cfg->function = function;
  struct map visits = {0};
  struct values postorder = {0};
  search(LLVMGetEntryBasicBlock(function), &visits, &postorder);
  for (size_t i = postorder.count; i--;) {
    LLVMBasicBlockRef block = LLVMValueAsBasicBlock(postorder.at[i]);
    add_nodes(cfg, block, map_get(&visits, block), &cuts);
  }
  FOR_NODES (node, cfg->nodes)
    for (unsigned i = 0; node->terminator && i < LLVMGetNumSuccessors(node->terminator); i++) {
      const struct visit *visit = map_get(&visits, LLVMGetSuccessor(node->terminator, i));
      connect(node, visit->first);
    }
  FOR_NODES (node, cfg->nodes)
    if (node->terminator && LLVMIsAReturnInst(node->terminator))
      mark_returning(node);
  find_loops(cfg);
  FOR_NODES (node, cfg->nodes)
    for (struct loop *loop = node->loop; loop; loop = loop->parent) {
      loop->head->is_cut |= node->lane_operation != NULL;
      loop->has_barrier |= node->barrier != NULL;
    }
  return cfg;
}
