// Which loads may give each item another value, although all items read the same address.
//
// A correct kernel has no data races. Even so, every item may load a value that only one of them
// writes and uses: the source may say so, or LLVM may have hoisted the load out of its condition.
// Items run one after another, so those before the writer see the old value, and those after it
// the new one. Such a load, and all that is computed from it, is called racy.
#include "host/analysis/analysis.h"

// A load with more nodes than this around it is taken to be racy, which keeps the time linear.
enum { CC_SEARCHED_NODES = 256 };

// Whether a pointer is known to be into the program's variables or into memory from the host.
static bool is_global(LLVMValueRef base) {
  return LLVMIsAGlobalVariable(base) || is_in_arguments(base);
}

// `shared` is a uniform address, so it is not in private memory.
static bool may_overlap(LLVMValueRef shared, LLVMValueRef address) {
  LLVMValueRef one = base_of(shared), other = base_of(address);
  bool is_local = is_call_to(one, BUILTIN_LOCAL), is_other_local = is_call_to(other, BUILTIN_LOCAL);
  if (is_local && is_other_local)
    return constant_operand(one, 0) == constant_operand(other, 0);
  return !LLVMIsAAllocaInst(other) && !(is_local && is_global(other)) &&
         !(is_other_local && is_global(one));
}

static bool may_write(LLVMValueRef instruction, LLVMValueRef shared) {
  if (LLVMIsAStoreInst(instruction))
    return may_overlap(shared, LLVMGetOperand(instruction, 1));
  if (LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
      LLVMIsAMemIntrinsic(instruction) || is_intrinsic(instruction, "llvm.lifetime."))
    return may_overlap(shared, LLVMGetOperand(instruction, 0));
  return LLVMIsACallInst(instruction) && !is_pure_call(instruction) && !is_trap(instruction);
}

static bool finds_write(struct node *node, bool is_forward, LLVMValueRef shared, unsigned mark,
                        unsigned *steps) {
  node->mark = mark;
  if (++*steps > CC_SEARCHED_NODES)
    return true;
  FOR_EACH (instruction, node->body)
    if (may_write(instruction, shared))
      return true;
  FOR_NODES (other, is_forward ? node->next : node->previous)
    if (other->mark != mark && !(is_forward ? node : other)->is_cut &&
        finds_write(other, is_forward, shared, mark, steps))
      return true;
  return false;
}

static bool is_constant_memory(LLVMValueRef address) {
  return LLVMIsAGlobalVariable(base_of(address)) && LLVMIsGlobalConstant(base_of(address));
}

bool may_race(struct cfg *cfg, const struct value_info *load) {
  LLVMValueRef address = LLVMGetOperand(load->value, 0);
  unsigned after = ++cfg->mark, before = ++cfg->mark, steps = 0;
  return !is_in_arguments(load->value) && !is_constant_memory(address) &&
         (finds_write(load->node, true, address, after, &steps) ||
          finds_write(load->node, false, address, before, &steps));
}

// Whether a way back from the start of `node` to `definition` passes a cut.
static bool follows_cut(struct node *node, const struct node *definition, unsigned mark) {
  if (node == definition || node->mark == mark)
    return false;
  node->mark = mark;
  FOR_NODES (previous, node->previous)
    if (previous->is_cut || follows_cut(previous, definition, mark))
      return true;
  return false;
}

bool outlasts_cut(struct cfg *cfg, const struct value_info *info) {
  unsigned mark = ++cfg->mark;
  for (LLVMUseRef use = LLVMGetFirstUse(info->value); use; use = LLVMGetNextUse(use)) {
    const struct value_info *user = info_of(cfg, LLVMGetUser(use));
    if (user && !LLVMIsAPHINode(user->value) && follows_cut(user->node, info->node, mark))
      return true;
    if (user && LLVMIsAPHINode(user->value))
      FOR_NODES (previous, user->node->previous)
        if (incoming_value(user->value, previous) == info->value &&
            (previous->is_cut || follows_cut(previous, info->node, mark)))
          return true;
  }
  return false;
}
