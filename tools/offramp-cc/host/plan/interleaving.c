// How many vectors of items a loop works on at once. Where each operation waits for the one before,
// several vectors hide that latency. Elsewhere they only cost registers, and need wider groups.
#include "host/plan/plan.h"

enum {
  // A region is interleaved if it has a chain of this many floating-point operations. In groups of
  // 256, that takes 0.99 of the time for a chain of 8, 0.88 for 12 and 0.60 for 24; in groups of
  // 16, 1.5 to 1.7.
  CC_LONG_CHAIN = 12,
  // But not if its operations outnumber the chain's by more than this factor. For 2, 3 and 4 chains
  // of 32 side by side, interleaving takes 0.60, 0.89 and 1.5 of the time.
  CC_OPERATIONS_PER_CHAIN = 2,
  // The vectors of an interleaved region. With 1, 2, 4 and 8, a chain of 64 takes 4.8, 3.0, 2.1 and
  // 1.5 ns, and one of 512 takes 72, 38, 20 and 29. In groups of 32, the first takes 2.3 ns with 4
  // and 5.9 with 8.
  CC_CHAIN_VECTORS = 4,
  // The same for a kernel that asks for y, and so has short rows. In rows of 16, a chain of 64
  // takes 5.9, 3.2 and 10.7 ns with 1, 2 and 4.
  CC_ROW_CHAIN_VECTORS = 2,
  // The vectors of any other region. 2 takes 0.83 of the time for Black-Scholes, but 1.8 in groups
  // of 8, and 1.6 for 8 chains side by side.
  CC_PLAIN_VECTORS = 1,
};

static bool is_float_arithmetic(LLVMValueRef value) {
  LLVMTypeKind type = LLVMGetTypeKind(LLVMTypeOf(value));
  return (type == LLVMFloatTypeKind || type == LLVMDoubleTypeKind) &&
         (LLVMIsABinaryOperator(value) || is_intrinsic(value, "llvm.fma") ||
          is_intrinsic(value, "llvm.fmuladd"));
}

// Whether the region is mostly one chain of operations that each wait for the last.
static bool is_one_long_chain(const struct cfg *cfg, const struct region *region) {
  unsigned longest = 0, operations = 0;
  FOR_NODES (node, region->nodes)
    FOR_EACH (value, node->body) {
      struct value_info *info = info_of(cfg, value);
      info->depth = 0;
      for (int i = 0; i < LLVMGetNumOperands(value); i++) {
        const struct value_info *operand = info_of(cfg, LLVMGetOperand(value, i));
        if (operand && operand->node == node && operand->depth > info->depth)
          info->depth = operand->depth;
      }
      bool counts = info->is_varying && is_float_arithmetic(value);
      operations += counts;
      info->depth += counts;
      longest = info->depth > longest ? info->depth : longest;
    }
  return longest >= CC_LONG_CHAIN && operations <= CC_OPERATIONS_PER_CHAIN * longest;
}

unsigned choose_interleaving(const struct cfg *cfg, const struct region *region) {
  if (!is_one_long_chain(cfg, region))
    return CC_PLAIN_VECTORS;
  // LLVM would leave the whole of a short row to its remainder loop.
  return cfg->has_rows ? CC_ROW_CHAIN_VECTORS : CC_CHAIN_VECTORS;
}
