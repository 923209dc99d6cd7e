// The control flow of an item function, as nodes.
#include "plan.h"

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

static struct node *add_node(struct plan *plan, LLVMBasicBlockRef block, struct node *before) {
  struct node *node = allocate(sizeof *node);
  *node = (struct node){.index = plan->nodes.count, .block = block};
  nodes_add(&plan->nodes, node);
  if (before)
    connect(before, node);
  return node;
}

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

static void add_nodes(struct plan *plan, LLVMBasicBlockRef block, struct visit *visit) {
  struct node *node = visit->first = add_node(plan, block, NULL);
  node->is_loop_head = visit->is_loop_head;
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
    if (node->is_loop_head && !LLVMIsAPHINode(at))
      node = add_node(plan, block, node);
    struct fact *fact = allocate(sizeof *fact);
    *fact = (struct fact){.value = at, .node = node};
    map_put(&plan->facts, at, fact);
    plan->has_rows |= is_call_to(at, BUILTIN_ID) && constant_operand(at, 0) == ID_ITEM + 1;
    plan->may_wait |= may_wait(at);
    if (is_call_to(at, BUILTIN_BARRIER)) {
      node->barrier = at;
      node->is_cut = true;
      node = add_node(plan, block, node);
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

struct plan *make_graph(LLVMValueRef function) {
  struct plan *plan = allocate(sizeof *plan);
  plan->function = function;
  struct map visits = {0};
  struct values postorder = {0};
  search(LLVMGetEntryBasicBlock(function), &visits, &postorder);
  for (size_t i = postorder.count; i--;) {
    LLVMBasicBlockRef block = LLVMValueAsBasicBlock(postorder.at[i]);
    add_nodes(plan, block, map_get(&visits, block));
  }
  FOR_NODES (node, plan->nodes)
    for (unsigned i = 0; node->terminator && i < LLVMGetNumSuccessors(node->terminator); i++) {
      const struct visit *visit = map_get(&visits, LLVMGetSuccessor(node->terminator, i));
      connect(node, visit->first);
    }
  FOR_NODES (node, plan->nodes)
    if (node->terminator && LLVMIsAReturnInst(node->terminator))
      mark_returning(node);
  return plan;
}

//===-- Meetings ----------------------------------------------------------------------------===//
// These are post-dominators, by Cooper, Harvey and Kennedy's method, in the graph that ends at the
// cuts and leaves out all that leads to none. So an early return is no parting of the ways.

static void search_back(struct node *node, struct nodes *postorder) {
  node->reaches_cut = true;
  FOR_NODES (previous, node->previous)
    if (!previous->reaches_cut && !previous->is_cut)
      search_back(previous, postorder);
  node->rank = postorder->count;
  nodes_add(postorder, node);
}

static struct node *first_common(struct node *one, struct node *other) {
  while (one && other && one != other)
    if (one->rank < other->rank)
      one = one->meeting;
    else
      other = other->meeting;
  return one == other ? one : NULL;
}

void find_meetings(struct plan *plan) {
  struct nodes postorder = {0};
  FOR_NODES (node, plan->nodes) {
    node->reaches_cut = false;
    node->meeting = NULL;
  }
  FOR_NODES (node, plan->nodes)
    if (node->is_cut)
      search_back(node, &postorder);
  unsigned reached = ++plan->mark;
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    for (size_t i = postorder.count; i--;) {
      struct node *node = postorder.at[i], *meeting = NULL;
      bool is_first = true;
      FOR_NODES (next, node->next)
        if (!node->is_cut && next->mark == reached) {
          meeting = is_first ? next : first_common(meeting, next);
          is_first = false;
        }
      is_changed |= node->mark != reached || node->meeting != meeting;
      node->meeting = meeting;
      node->mark = reached;
    }
  }
}
