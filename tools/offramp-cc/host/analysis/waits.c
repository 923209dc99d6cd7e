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

// Whether `condition` can have that value only if the swap has failed.
static bool implies_failure(LLVMValueRef condition, bool value, LLVMValueRef swap) {
  if (!LLVMIsAInstruction(condition) || is_member_of(condition, swap, 1))
    return LLVMIsAInstruction(condition) && !value;
  LLVMOpcode opcode = opcode_of(condition);
  if (opcode == LLVMXor && LLVMIsAConstantInt(LLVMGetOperand(condition, 1)))
    return implies_failure(LLVMGetOperand(condition, 0),
                           value == LLVMIsNull(LLVMGetOperand(condition, 1)), swap);
  // `a && b` that is true, or `a || b` that is false. Either may be written as a choice.
  LLVMValueRef fixed = opcode == LLVMSelect ? LLVMGetOperand(condition, 1 + value) : NULL;
  if (fixed ? !LLVMIsAConstantInt(fixed) || LLVMIsNull(fixed) != value
            : opcode != (value ? LLVMAnd : LLVMOr))
    return false;
  return implies_failure(LLVMGetOperand(condition, 0), value, swap) ||
         implies_failure(LLVMGetOperand(condition, fixed && !value ? 2 : 1), value, swap);
}

static bool follows_failure(const struct node *from, const struct node *to, LLVMValueRef swap) {
  return (condition_of(from) && LLVMIsABranchInst(from->terminator) &&
          implies_failure(condition_of(from), from->next.at[0] == to, swap)) ||
         (from->previous.count == 1 && follows_failure(from->previous.at[0], from, swap));
}

// Whether the swap has just found the value, or the loop has just read it there.
static bool is_fresh(const struct cfg *cfg, const struct loop *loop, LLVMValueRef value,
                     LLVMValueRef swap) {
  value = without_bit_casts(value);
  return is_member_of(value, swap, 0) ||
         (LLVMIsALoadInst(value) && address_of(value) == address_of(swap) &&
          loop_contains(loop, info_of(cfg, value)->node));
}

bool is_retried(const struct cfg *cfg, const struct loop *loop, LLVMValueRef swap) {
  LLVMValueRef expected = without_bit_casts(LLVMGetOperand(swap, 1));
  bool is_carried =
      LLVMIsAPHINode(expected) && LLVMGetInstructionParent(expected) == loop->head->block;
  FOR_NODES (latch, loop->head->previous)
    if (loop_contains(loop, latch) &&
        !(follows_failure(latch, loop->head, swap) &&
          is_fresh(cfg, loop, is_carried ? incoming_value(expected, latch) : expected, swap)))
      return false;
  return true;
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
  if (loop && LLVMIsAAtomicCmpXchgInst(instruction) && is_retried(cfg, loop, instruction))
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
