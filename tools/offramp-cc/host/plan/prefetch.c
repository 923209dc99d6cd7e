// Which accesses prefetch. A group that works on a tile touches a cache line or two in each of many
// rows, and the next group along x carries on in each. That is more sequences than a CPU's own
// prefetcher follows.
#include "host/plan/vectors.h"

enum {
  // How many arrays a region prefetches from. With 0, 4 and 16, a tiled copy of 16 MB takes 0.95,
  // 0.61 and 0.59 ns, and a sum over 4 such arrays 1.58, 1.49 and 1.64. A sum over 12 small arrays
  // takes 0.60, 0.71 and 0.95.
  CC_MAX_PREFETCHES = 4,
  SEARCH_DEPTH = 12,
};

// Adds a bit for each id that a value is computed from. False unless ids and arguments suffice.
static bool collect_ids(LLVMValueRef value, unsigned depth, unsigned *ids) {
  if (is_call_to(value, BUILTIN_ID))
    *ids |= 1U << constant_operand(value, 0);
  if (!LLVMIsAInstruction(value) || is_in_arguments(value))
    return true;
  if (!depth || LLVMIsAPHINode(value) || LLVMIsALoadInst(value) || is_in_frame(value))
    return false;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!collect_ids(LLVMGetOperand(value, i), depth - 1, ids))
      return false;
  return true;
}

void choose_prefetches(const struct vector_region *region) {
  const unsigned needed = 1U << ID_GROUP | 1U << (ID_ITEM + 1);
  struct values arrays = {0};
  FOR_NODES (node, region->shapes->cfg->nodes)
    FOR_EACH (access, node->body) {
      unsigned ids = 0;
      if (operation_of(region, access)->method != METHOD_CONTIGUOUS || node->loop ||
          !collect_ids(address_of(access), SEARCH_DEPTH, &ids) || (ids & needed) != needed)
        continue;
      // One address for each array: a second is mostly in a row that another item prefetches.
      LLVMValueRef array = base_of(address_of(access));
      if (!values_contain(&arrays, array) && arrays.count < CC_MAX_PREFETCHES) {
        values_add(&arrays, array);
        operation_of(region, access)->prefetches = true;
      }
    }
}
