// Which values are rematerialised: computed again at each use, from ids and uniform values. That
// costs less than saving them for each item across a cut, and keeps their strides in sight.
#include "host/analysis/analysis.h"

// A value that takes more instructions than this is saved, not recomputed. A loop over a blocked 3D
// index takes 23 ns with 32, and 7.5 with 48. A hash of 64 operations that is used after each of 32
// barriers takes 7.2 ns with 48, and 91 with 96.
enum { CC_RECOMPUTE_LIMIT = 48 };

static bool is_cheap(const struct value_info *info) {
  LLVMValueRef value = info->value;
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMShl:
  case LLVMLShr:
  case LLVMAShr:
  case LLVMAnd:
  case LLVMOr:
  case LLVMXor:
  case LLVMICmp:
  case LLVMSelect:
  case LLVMGetElementPtr:
  case LLVMTrunc:
  case LLVMZExt:
  case LLVMSExt:
  case LLVMBitCast:
  case LLVMAddrSpaceCast:
  case LLVMPtrToInt:
  case LLVMIntToPtr:
  case LLVMSIToFP:
  case LLVMUIToFP:
    return true;
  case LLVMUDiv:
  case LLVMURem:
  case LLVMSDiv:
  case LLVMSRem:
    // These cannot fault, so they may also be computed ahead.
    return LLVMIsAConstantInt(LLVMGetOperand(value, 1)) &&
           LLVMConstIntGetSExtValue(LLVMGetOperand(value, 1)) > 0;
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFDiv:
  case LLVMFNeg:
  case LLVMFCmp:
  case LLVMFPExt:
  case LLVMFPTrunc:
    return !info->is_varying; // LLVM hoists it out of the loop over items
  case LLVMCall:
    return is_intrinsic(value, "llvm.umin.") || is_intrinsic(value, "llvm.umax.") ||
           is_intrinsic(value, "llvm.smin.") || is_intrinsic(value, "llvm.smax.");
  default:
    return false;
  }
}

static void choose_recomputing(const struct cfg *cfg, struct value_info *info) {
  LLVMValueRef value = info->value;
  info->cost = 1;
  info->is_recomputed = is_static_alloca(value) || is_in_arguments(value) ||
                        is_call_to(value, BUILTIN_ID) || is_call_to(value, BUILTIN_LOCAL);
  if (info->is_recomputed || !is_cheap(info))
    return;
  for (int i = 0; i < LLVMGetNumOperands(value); i++) {
    const struct value_info *operand = info_of(cfg, LLVMGetOperand(value, i));
    if (operand && (operand->is_racy || (operand->is_varying && !operand->is_recomputed)))
      return;
    info->cost += operand && operand->is_recomputed ? operand->cost : 0;
  }
  info->is_recomputed = info->cost <= CC_RECOMPUTE_LIMIT;
}

void find_recomputed_values(const struct cfg *cfg) {
  FOR_NODES (node, cfg->nodes)
    FOR_EACH (value, node->body)
      choose_recomputing(cfg, info_of(cfg, value));
}
