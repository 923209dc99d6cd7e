// Builds the control-flow graph of an item function.
#include "host/analysis/analysis.h"

void nodes_add(struct nodes *list, struct node *node) {
  list->at = (struct node **)make_room((void *)list->at, list->count, &list->capacity,
                                       sizeof(struct node *));
  list->at[list->count++] = node;
}

bool nodes_contain(const struct nodes *list, const struct node *node) {
  for (size_t i = 0; i < list->count; i++)
    if (list->at[i] == node)
      return true;
  return false;
}

LLVMValueRef condition_of(const struct node *node) {
  if (node->next.count < 2)
    return NULL;
  return LLVMIsASwitchInst(node->terminator) ? LLVMGetOperand(node->terminator, 0)
                                             : LLVMGetCondition(node->terminator);
}

LLVMValueRef incoming_value(LLVMValueRef phi, const struct node *from) {
  unsigned index = 0;
  while (LLVMGetIncomingBlock(phi, index) != from->block)
    index++;
  return LLVMGetIncomingValue(phi, index);
}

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

// Whether an item could be waiting here for another, as in a spin lock: an atomic or volatile read
// whose result is used, or a call that might have one.
static bool may_wait(LLVMValueRef instruction) {
  if (LLVMIsACallInst(instruction))
    return !is_pure_call(instruction) && !is_intrinsic(instruction, "llvm.") &&
           !(callee_of(instruction) && LLVMIsDeclaration(callee_of(instruction)) &&
             call_effects(instruction) & (EFFECT_PRINT | EFFECT_BARRIER));
  bool is_special_read = LLVMIsAAtomicRMWInst(instruction) ||
                         LLVMIsAAtomicCmpXchgInst(instruction) ||
                         (LLVMIsALoadInst(instruction) && !is_plain_access(instruction));
  return is_special_read && LLVMGetFirstUse(instruction);
}

static void add_nodes(struct cfg *cfg, LLVMBasicBlockRef block, struct visit *visit) {
  struct node *node = visit->first = add_node(cfg, block, NULL);
  node->is_loop_head = visit->is_loop_head;
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
    if (node->is_loop_head && !LLVMIsAPHINode(at))
      node = add_node(cfg, block, node);
    if (is_lane_operation(at)) {
      node->lane_operation = at;
      node->is_cut = cfg->has_lane_operations = true;
      node = add_node(cfg, block, node);
    }
    struct value_info *info = allocate(sizeof *info);
    *info = (struct value_info){.value = at, .node = node};
    map_put(&cfg->values, at, info);
    cfg->has_rows |= is_call_to(at, BUILTIN_ID) && constant_operand(at, 0) == ID_ITEM + 1;
    cfg->may_wait |= may_wait(at);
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

struct cfg *build_cfg(LLVMValueRef function) {
  struct cfg *cfg = allocate(sizeof *cfg);
  cfg->function = function;
  struct map visits = {0};
  struct values postorder = {0};
  search(LLVMGetEntryBasicBlock(function), &visits, &postorder);
  for (size_t i = postorder.count; i--;) {
    LLVMBasicBlockRef block = LLVMValueAsBasicBlock(postorder.at[i]);
    add_nodes(cfg, block, map_get(&visits, block));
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
    for (struct loop *loop = node->loop; loop && node->lane_operation; loop = loop->parent)
      loop->head->is_cut = true;
  return cfg;
}

bool is_in_arguments(LLVMValueRef value) {
  if (LLVMIsALoadInst(value) && is_plain_access(value))
    value = LLVMGetOperand(value, 0);
  for (; LLVMIsAGetElementPtrInst(value); value = LLVMGetOperand(value, 0))
    for (int i = 1; i < LLVMGetNumOperands(value); i++)
      if (!LLVMIsAConstantInt(LLVMGetOperand(value, i)))
        return false;
  return LLVMIsAArgument(value);
}
