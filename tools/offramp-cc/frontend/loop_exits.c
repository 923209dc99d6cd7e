// Works around a fault of LLVM 22's scalar evolution, on every target and at every level from -O1.
//
// Take a loop that ends only where two tests agree, such as `for (s = 0; s < n || s % 64; s++)`.
// LLVM reasons about each test as if it alone ended the loop. Here it concludes that `s % 64`
// cannot wrap around, since the loop would have ended first, and so replaces it by `s`.
//
// A loop is safe if each round has a test that ends it alone. In any other, integers are
// compared only after they are ANDed with ones that LLVM cannot see. That costs little: LLVM could
// not have counted the rounds of such a loop.
#include "common/lists.h"
#include "frontend/frontend.h"

enum { SEARCH_DEPTH = 6 };

struct block {
  bool is_open;                    // in the search for loops
  struct values previous, latches; // the second are those that come round to this one
};

struct loop {
  const struct map *blocks; // of the function
  LLVMValueRef head;
  struct values members;
  struct map is_member;
};

static LLVMValueRef terminator_of(LLVMValueRef block) {
  return LLVMGetBasicBlockTerminator(LLVMValueAsBasicBlock(block));
}

static LLVMValueRef successor_of(LLVMValueRef terminator, unsigned index) {
  return LLVMBasicBlockAsValue(LLVMGetSuccessor(terminator, index));
}

static struct block *search(LLVMValueRef block, struct map *blocks, struct values *heads) {
  struct block *own = map_get(blocks, block);
  if (own)
    return own;
  map_put(blocks, block, own = allocate(sizeof *own));
  own->is_open = true;
  for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator_of(block)); i++) {
    struct block *next = search(successor_of(terminator_of(block), i), blocks, heads);
    values_add(&next->previous, block);
    if (next->is_open && !next->latches.count)
      values_add(heads, successor_of(terminator_of(block), i));
    if (next->is_open)
      values_add(&next->latches, block);
  }
  own->is_open = false;
  return own;
}

static void add_member(struct loop *loop, LLVMValueRef block, LLVMValueRef avoided) {
  if (block == avoided || map_get(&loop->is_member, block))
    return;
  map_put(&loop->is_member, block, block);
  values_add(&loop->members, block);
}

// The blocks that lead to the loop's next round without passing `avoided`, which may be NULL.
static struct loop find_loop(const struct map *blocks, LLVMValueRef head, LLVMValueRef avoided) {
  struct loop loop = {.blocks = blocks, .head = head};
  FOR_EACH (latch, ((struct block *)map_get(blocks, head))->latches)
    add_member(&loop, latch, avoided);
  for (size_t i = 0; i < loop.members.count; i++)
    if (loop.members.at[i] != head)
      FOR_EACH (previous, ((struct block *)map_get(blocks, loop.members.at[i]))->previous)
        add_member(&loop, previous, avoided);
  return loop;
}

static bool is_in(const struct loop *loop, LLVMValueRef value) {
  return LLVMIsAInstruction(value) &&
         map_get(&loop->is_member, LLVMBasicBlockAsValue(LLVMGetInstructionParent(value)));
}

static bool is_boolean(LLVMValueRef value) {
  return LLVMTypeOf(value) == LLVMInt1TypeInContext(LLVMGetTypeContext(LLVMTypeOf(value)));
}

static bool is_logic(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  return opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor || opcode == LLVMSelect ||
         opcode == LLVMPHI || opcode == LLVMFreeze;
}

static bool is_number(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind && !is_boolean(value);
}

static bool is_plain(LLVMValueRef load) {
  return LLVMGetOrdering(load) == LLVMAtomicOrderingNotAtomic && !LLVMGetVolatile(load);
}

// Whether it only holds the results of tests, which LLVM may yet put in its place.
static bool is_flag(LLVMValueRef value, unsigned depth) {
  if (!depth || LLVMIsAConstant(value) || is_boolean(value))
    return true;
  struct values sources = {0};
  if (is_logic(value) || LLVMIsACastInst(value))
    sources = operands_of(value);
  else if (LLVMIsALoadInst(value) && is_plain(value))
    FOR_EACH (user, users_of(LLVMGetOperand(value, 0)))
      if (LLVMIsAStoreInst(user))
        values_add(&sources, LLVMGetOperand(user, 0));
  FOR_EACH (source, sources)
    if (!is_flag(source, depth - 1))
      return false;
  return sources.count;
}

static bool is_stored_to(const struct loop *loop, LLVMValueRef address) {
  FOR_EACH (user, users_of(address))
    if (LLVMIsAStoreInst(user) && is_in(loop, user))
      return true;
  return false;
}

// Whether it surely changes from round to round. LLVM may take any other value out of the loop, and
// an exit that tests it too.
static bool moves(const struct loop *loop, LLVMValueRef value, struct map *seen) {
  if (!is_in(loop, value) || map_get(seen, value))
    return false;
  map_put(seen, value, value);
  if (LLVMIsAPHINode(value) && LLVMBasicBlockAsValue(LLVMGetInstructionParent(value)) == loop->head)
    return true;
  if (LLVMIsAAtomicRMWInst(value) || LLVMIsAAtomicCmpXchgInst(value) ||
      (LLVMIsALoadInst(value) &&
       (!is_plain(value) || is_stored_to(loop, LLVMGetOperand(value, 0)))))
    return true;
  FOR_EACH (operand, operands_of(value))
    if (moves(loop, operand, seen))
      return true;
  return false;
}

// The two sides of `a || b` if `sense` is true, or else of `a && b`. Any other value has none.
static struct values sides_of(LLVMValueRef value, bool sense) {
  struct values sides = {0};
  if (LLVMGetInstructionOpcode(value) == (sense ? LLVMOr : LLVMAnd))
    return operands_of(value);
  if (LLVMIsASelectInst(value) &&
      LLVMGetOperand(value, 2 - sense) == LLVMConstInt(LLVMTypeOf(value), sense, false)) {
    values_add(&sides, LLVMGetOperand(value, 0));
    values_add(&sides, LLVMGetOperand(value, 1 + sense));
  }
  return sides;
}

// Adds the single tests that give a condition the value `sense`, whatever its other tests say.
static void find_deciding(const struct loop *loop, LLVMValueRef condition, bool sense,
                          struct values *found) {
  if (!is_in(loop, condition))
    return;
  FOR_EACH (side, sides_of(condition, sense))
    find_deciding(loop, side, sense, found);
  if (LLVMGetInstructionOpcode(condition) == LLVMXor &&
      LLVMIsAConstantInt(LLVMGetOperand(condition, 1)))
    find_deciding(loop, LLVMGetOperand(condition, 0), !sense, found);
  bool has_only_flags = LLVMIsAICmpInst(condition) || LLVMIsATruncInst(condition);
  FOR_EACH (operand, operands_of(condition))
    has_only_flags = has_only_flags && is_flag(operand, SEARCH_DEPTH);
  if (!is_logic(condition) && !has_only_flags && moves(loop, condition, &(struct map){0}))
    values_add(found, condition);
}

// The tests that end the loop alone at a block, if every round comes through it.
static struct values find_ends(const struct loop *loop, LLVMValueRef block) {
  LLVMValueRef branch = terminator_of(block);
  struct values found = {0};
  for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
    if (LLVMIsABranchInst(branch) && !map_get(&loop->is_member, successor_of(branch, i)))
      find_deciding(loop, LLVMGetCondition(branch), i == 0, &found);
  if (!found.count)
    return found;
  struct loop around = find_loop(loop->blocks, loop->head, block);
  return map_get(&around.is_member, loop->head) ? (struct values){0} : found;
}

// A counter may still be in memory, but then it is at the same address in every round.
static bool may_count(const struct loop *loop, LLVMValueRef value) {
  while (LLVMIsACastInst(value) ||
         (LLVMIsABinaryOperator(value) && LLVMIsAConstant(LLVMGetOperand(value, 1))))
    value = LLVMGetOperand(value, 0);
  return is_in(loop, value) &&
         !(LLVMIsALoadInst(value) && moves(loop, LLVMGetOperand(value, 0), &(struct map){0}));
}

static void find_comparisons(const struct loop *loop, struct values *tests) {
  FOR_EACH (block, loop->members)
    for (LLVMValueRef at = terminator_of(block); at; at = LLVMGetPreviousInstruction(at))
      if (LLVMIsAICmpInst(at) && is_number(LLVMGetOperand(at, 0)) &&
          (may_count(loop, LLVMGetOperand(at, 0)) || may_count(loop, LLVMGetOperand(at, 1))))
        values_add(tests, at);
}

// It would not do to hide the result: LLVM would compile the loop once for each value of a bit.
static void hide(LLVMBuilderRef builder, LLVMValueRef test) {
  LLVMPositionBuilderBefore(builder, test);
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(test, 0));
  LLVMValueRef ones = LLVMBuildNot(builder, build_hidden_zero(builder, type), "");
  for (unsigned i = 0; i < 2; i++)
    if (LLVMIsAInstruction(LLVMGetOperand(test, i)))
      LLVMSetOperand(test, i, LLVMBuildAnd(builder, LLVMGetOperand(test, i), ones, ""));
}

static bool hide_in(LLVMBuilderRef builder, LLVMValueRef function) {
  LLVMValueRef entry = LLVMBasicBlockAsValue(LLVMGetEntryBasicBlock(function));
  struct map blocks = {0}, is_settled = {0};
  struct values heads = {0}, tests = {0};
  search(entry, &blocks, &heads);
  FOR_EACH (head, heads) {
    struct loop loop = find_loop(&blocks, head, NULL);
    if (map_get(&loop.is_member, entry)) // it has several ways in, and so is no loop to LLVM
      continue;
    struct values ends = find_ends(&loop, head);
    for (size_t i = 0; i < loop.members.count && !ends.count; i++)
      ends = find_ends(&loop, loop.members.at[i]);
    if (!ends.count)
      find_comparisons(&loop, &tests);
    // An inner loop may count up to the counter of one that is not safe.
    FOR_EACH (end, ends)
      map_put(&is_settled, end, end);
  }
  bool is_changed = false;
  FOR_EACH (test, tests)
    if (!map_get(&is_settled, test)) {
      map_put(&is_settled, test, test);
      hide(builder, test);
      is_changed = true;
    }
  return is_changed;
}

bool hide_joint_exits(LLVMModuleRef module) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  bool is_changed = false;
  FOR_FUNCTIONS (function, module)
    is_changed |= !LLVMIsDeclaration(function) && hide_in(builder, function);
  LLVMDisposeBuilder(builder);
  return is_changed;
}

LLVMModuleRef copy_with_hidden_exits(LLVMModuleRef module) {
  LLVMModuleRef copy = LLVMCloneModule(module);
  run_own_passes(copy, "cgscc(inline,function(lower-expect,sroa,simplifycfg,"
                       "instcombine<no-verify-fixpoint>,simplifycfg))");
  if (hide_joint_exits(copy))
    return copy;
  LLVMDisposeModule(copy);
  return NULL;
}

bool write_for_optimizer(LLVMModuleRef module, const char *path) {
  LLVMModuleRef copy = copy_with_hidden_exits(module);
  bool is_written = write_bitcode(copy ? copy : module, path);
  if (copy)
    LLVMDisposeModule(copy);
  return is_written;
}
