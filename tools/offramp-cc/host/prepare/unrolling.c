// Which loops are unrolled. Those whose counters index a small private array always are, as by a
// GPU's compiler. The array then falls apart into values, which can stay in registers.
#include "host/prepare/prepare.h"

enum {
  // A tile of 8 x 8 sums is the largest in common use.
  CC_UNROLLED_BYTES = 256,
  // The most that a function's size times an array's elements may be, which bounds the result.
  CC_UNROLLED_SIZE = 100000,
  // To find a loop's count, LLVM looks at all the loops before it: 600 in a row take it 29 s. So
  // past this many it is asked only about those that count from one constant to another.
  CC_EXAMINED_LOOPS = 32,
  SEARCH_DEPTH = 6,
};

// The branch that takes a counter with a constant start and step round its loop, or NULL.
static LLVMValueRef back_edge_of(LLVMValueRef phi) {
  for (unsigned i = 0; LLVMCountIncoming(phi) == 2 && i < 2; i++) {
    LLVMValueRef next = LLVMGetIncomingValue(phi, i);
    if (LLVMIsAConstantInt(LLVMGetIncomingValue(phi, !i)) && LLVMIsABinaryOperator(next) &&
        LLVMGetOperand(next, 0) == phi && LLVMIsAConstantInt(LLVMGetOperand(next, 1)))
      return LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, i));
  }
  return NULL;
}

// Whether an index is made of constants and counters. Adds the counters' back edges.
static bool collect_counters(LLVMValueRef index, unsigned depth, struct values *edges) {
  if (LLVMIsAPHINode(index) && back_edge_of(index)) {
    values_add(edges, back_edge_of(index));
    return true;
  }
  if (!depth || (!LLVMIsABinaryOperator(index) && !LLVMIsACastInst(index)))
    return LLVMIsAConstantInt(index);
  FOR_EACH (operand, operands_of(index))
    if (!collect_counters(operand, depth - 1, edges))
      return false;
  return true;
}

static bool collect_loops(LLVMValueRef address, struct values *edges) {
  FOR_EACH (user, users_of(address)) {
    if (!LLVMIsAGetElementPtrInst(user))
      continue;
    FOR_EACH (index, offsets_of(user).values)
      if (!collect_counters(index, SEARCH_DEPTH, edges))
        return false;
    if (!collect_loops(user, edges))
      return false;
  }
  return true;
}

static bool is_compared_with_constant(LLVMValueRef value) {
  FOR_EACH (user, LLVMIsAInstruction(value) ? users_of(value) : (struct values){0})
    if (LLVMIsAICmpInst(user) && LLVMIsAConstant(LLVMGetOperand(user, 1)))
      return true;
  return false;
}

void spare_unrolling(LLVMValueRef function) {
  struct values edges = {0};
  struct map counted = {0};
  FOR_EACH (value, instructions_of(function)) {
    if (get_metadata(value, "llvm.loop"))
      values_add(&edges, value);
    if (!LLVMIsAPHINode(value) || !back_edge_of(value))
      continue;
    if (is_compared_with_constant(value) ||
        is_compared_with_constant(LLVMGetIncomingValue(value, 0)) ||
        is_compared_with_constant(LLVMGetIncomingValue(value, 1)))
      map_put(&counted, back_edge_of(value), value);
  }
  if (edges.count <= CC_EXAMINED_LOOPS)
    return;
  LLVMValueRef refusal = describe_loop("!{!\"llvm.loop.unroll.disable\"}");
  FOR_EACH (edge, edges)
    if (!map_get(&counted, edge))
      set_metadata(edge, "llvm.loop", refusal);
}

bool unroll_private_loops(LLVMValueRef function, const char *clean_up) {
  struct values instructions = instructions_of(function);
  LLVMValueRef request = NULL;
  FOR_EACH (array, instructions) {
    struct values edges = {0};
    if (!is_static_alloca(array) || alloca_size(array) > CC_UNROLLED_BYTES ||
        alloca_size(array) / sizeof(float) * instructions.count > CC_UNROLLED_SIZE ||
        !collect_loops(array, &edges))
      continue;
    FOR_EACH (edge, edges) {
      request = request ? request : describe_loop("!{!\"llvm.loop.unroll.full\"}");
      set_metadata(edge, "llvm.loop", request);
    }
  }
  if (!request)
    return true;
  if (!run_passes_on(function, format("loop(loop-unroll-full),%s", clean_up)))
    return false;
  // clang would warn of each loop whose count was not constant after all.
  FOR_EACH (instruction, instructions_of(function))
    if (get_metadata(instruction, "llvm.loop") == request)
      set_metadata(instruction, "llvm.loop", NULL);
  return true;
}
