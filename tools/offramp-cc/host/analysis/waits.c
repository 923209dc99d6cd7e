// Where an item may wait for another by its own means, as with a spin lock.
#include "host/analysis/analysis.h"

// The library's functions that a kernel may call whatever the other items are doing.
static const char never_wait[] =
    "llvm.* __offramp_* *printf* puts fputs putc putchar fputc fwrite fflush malloc calloc realloc "
    "free aligned_alloc _Z[nd][wal]* mem* str* bcmp sincos* frexp* modf* remquo* [lt]gamma* nan*";

static bool calls_synchronize(LLVMValueRef function, struct map *seen);

static bool synchronizes(LLVMValueRef instruction, struct map *seen) {
  if (LLVMIsACallInst(instruction))
    return !is_pure_call(instruction) &&
           (!callee_of(instruction) || calls_synchronize(callee_of(instruction), seen));
  bool is_special_read = LLVMIsAAtomicRMWInst(instruction) ||
                         LLVMIsAAtomicCmpXchgInst(instruction) ||
                         (LLVMIsALoadInst(instruction) && !is_plain_access(instruction));
  return is_special_read && LLVMGetFirstUse(instruction);
}

static bool calls_synchronize(LLVMValueRef function, struct map *seen) {
  if (LLVMIsDeclaration(function) || starts_with(name_of(function), "__offramp_"))
    return !matches(name_of(function), never_wait);
  // A copy is called for one lane after another, and its kernel has the same code.
  if (map_get(seen, function) || matches(name_of(function), "*" COPY_SUFFIX))
    return false;
  map_put(seen, function, function);
  FOR_EACH (instruction, instructions_of(function))
    if (synchronizes(instruction, seen))
      return true;
  return false;
}

bool is_synchronizing(LLVMValueRef instruction) {
  return synchronizes(instruction, &(struct map){0});
}

static LLVMValueRef without_bit_casts(LLVMValueRef value) {
  while (LLVMIsABitCastInst(value))
    value = LLVMGetOperand(value, 0);
  return value;
}

static bool is_member_of(LLVMValueRef value, LLVMValueRef whole, unsigned index) {
  return LLVMIsAExtractValueInst(value) && LLVMGetOperand(value, 0) == whole &&
         *LLVMGetIndices(value) == index;
}

bool is_retried(LLVMValueRef swap, const struct loop *loop) {
  LLVMValueRef expected = without_bit_casts(LLVMGetOperand(swap, 1));
  const struct node *latch = loop->last;
  return LLVMIsAPHINode(expected) && LLVMGetInstructionParent(expected) == loop->head->block &&
         loop->head->previous.count == 2 && LLVMGetInstructionParent(swap) == latch->block &&
         condition_of(latch) && is_member_of(condition_of(latch), swap, 1) &&
         latch->next.at[1] == loop->head &&
         is_member_of(without_bit_casts(incoming_value(expected, latch)), swap, 0);
}

// Whether a value may decide a branch of the loop, be it by way of memory. What is written
// as volatile is read so too, and that read is looked at in its turn.
static bool may_steer(const struct cfg *cfg, const struct loop *loop, LLVMValueRef value,
                      struct map *seen) {
  FOR_EACH (user, users_of(value)) {
    if (!info_of(cfg, user) || !loop_contains(loop, info_of(cfg, user)->node) ||
        map_get(seen, user))
      continue;
    if (LLVMIsATerminatorInst(user) || (LLVMIsACallInst(user) && !is_pure_call(user)) ||
        (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == value && !LLVMGetVolatile(user)))
      return true;
    map_put(seen, user, user);
    if (may_steer(cfg, loop, user, seen))
      return true;
  }
  return false;
}

static bool may_wait_at(const struct cfg *cfg, const struct node *node, LLVMValueRef instruction) {
  if (!is_synchronizing(instruction))
    return false;
  if (LLVMIsACallInst(instruction))
    return true;
  const struct loop *loop = node->loop;
  if (loop && LLVMIsAAtomicCmpXchgInst(instruction) && is_retried(instruction, loop))
    return false;
  while (loop && loop->parent)
    loop = loop->parent;
  return loop && may_steer(cfg, loop, instruction, &(struct map){0});
}

LLVMValueRef find_wait(const struct cfg *cfg) {
  FOR_NODES (node, cfg->nodes)
    FOR_EACH (instruction, node->body)
      if (!LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(node->block)) &&
          may_wait_at(cfg, node, instruction))
        return instruction;
  return NULL;
}
