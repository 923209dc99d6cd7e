// Which addresses a region prefetches. A group that works on a tile touches a cache line or two in
// each of many rows, and the next group along x carries on in each. That is more sequences than a
// CPU's own prefetcher follows.
#include "host/plan/plan.h"

// How many arrays a region prefetches from. With 0, 4 and 16, a tiled copy of 16 MB takes 0.95,
// 0.61 and 0.59 ns, and a sum over 4 such arrays 1.58, 1.49 and 1.64. A sum over 12 small arrays
// takes 0.60, 0.71 and 0.95.
enum { CC_MAX_PREFETCHES = 4 };

// Adds a bit for each id that a value is computed from. False unless ids and arguments suffice.
static bool collect_ids(const struct cfg *cfg, LLVMValueRef value, unsigned *ids) {
  const struct value_info *info = info_of(cfg, value);
  if (is_call_to(value, BUILTIN_ID))
    *ids |= 1U << constant_operand(value, 0);
  if (info && (!info->is_recomputed || LLVMIsAAllocaInst(value)))
    return false;
  for (int i = 0; info && i < LLVMGetNumOperands(value); i++)
    if (!collect_ids(cfg, LLVMGetOperand(value, i), ids))
      return false;
  return true;
}

struct values find_prefetches(const struct cfg *cfg, const struct region *region) {
  const unsigned needed = 1U << ID_GROUP | 1U << (ID_ITEM + 1);
  struct values prefetches = {0}, arrays = {0};
  FOR_NODES (node, region->nodes)
    FOR_EACH (value, node->body) {
      LLVMValueRef address =
          is_plain_access(value) ? LLVMGetOperand(value, LLVMGetNumOperands(value) - 1) : NULL;
      unsigned ids = 0;
      if (!address || stride_of(cfg, address) != STRIDE_ONE || !collect_ids(cfg, address, &ids) ||
          (ids & needed) != needed)
        continue;
      // One address for each array: a second is mostly in a row that another item prefetches.
      LLVMValueRef array = address;
      while (LLVMIsAGetElementPtrInst(array))
        array = LLVMGetOperand(array, 0);
      if (LLVMTypeOf(address) == ir.pointer && !values_contain(&arrays, array) &&
          prefetches.count < CC_MAX_PREFETCHES) {
        values_add(&arrays, array);
        values_add(&prefetches, address);
      }
    }
  return prefetches;
}
