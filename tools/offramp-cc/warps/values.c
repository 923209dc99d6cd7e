// How far a value may differ between lanes that compute it together, given that of its operands.
#include "warps/warps.h"

// How many operations deep known_zeros looks. A block's first item in a 3D grid takes 6.
enum { SEARCH_DEPTH = 8, LANE_BITS = 5 };

enum spread spread_of(const struct spreads *spreads, LLVMValueRef value) {
  LLVMValueRef known = map_get(&spreads->known, value);
  return known ? (enum spread)LLVMConstIntGetZExtValue(known) : SPREAD_NONE;
}

static bool asks_for_x(LLVMValueRef call, const char *function) {
  return calls_any(call, function) && LLVMGetNumArgOperands(call) == 1 &&
         LLVMGetOperand(call, 0) == int32(0);
}

static bool is_small_constant(LLVMValueRef value) {
  return LLVMIsAConstantInt(value) && bits_in(LLVMTypeOf(value)) <= 64;
}

// How many low bits are zero in a count of items or blocks. -1 for any other value, which may be
// negative.
static int known_zeros(const struct spreads *spreads, LLVMValueRef value, unsigned depth) {
  if (is_small_constant(value))
    return LLVMConstIntGetSExtValue(value) < 0
               ? -1
               : __builtin_ctzll(LLVMConstIntGetZExtValue(value) | 1 << LANE_BITS);
  if (calls_any(value, "__gpu_block_id* __gpu_num_* __gpu_thread_id*"))
    return spreads->rows != ROWS_OF_ANY && asks_for_x(value, "__gpu_num_threads*") ? LANE_BITS : 0;
  LLVMOpcode opcode = depth ? opcode_of(value) : 0;
  if (opcode == LLVMZExt || opcode == LLVMSExt)
    return known_zeros(spreads, LLVMGetOperand(value, 0), depth - 1);
  if (opcode != LLVMAdd && opcode != LLVMOr && opcode != LLVMMul && opcode != LLVMShl)
    return -1;
  LLVMValueRef right = LLVMGetOperand(value, 1);
  int one = known_zeros(spreads, LLVMGetOperand(value, 0), depth - 1);
  int other = opcode != LLVMShl          ? known_zeros(spreads, right, depth - 1)
              : is_small_constant(right) ? (int)(constant_operand(value, 1) % 64)
                                         : -1;
  int least = one < other ? one : other;
  return least < 0 || opcode == LLVMAdd || opcode == LLVMOr ? least : one + other;
}

static bool is_whole_warps(const struct spreads *spreads, LLVMValueRef value) {
  return spread_of(spreads, value) == SPREAD_NONE &&
         known_zeros(spreads, value, SEARCH_DEPTH) >= LANE_BITS;
}

// For an operation that has an operand of SPREAD_BY_LANE, and none that differs more.
static enum spread spread_from_lanes(const struct spreads *spreads, LLVMValueRef value) {
  LLVMOpcode opcode = opcode_of(value);
  if (opcode == LLVMZExt || opcode == LLVMSExt)
    return SPREAD_BY_LANE;
  if (!LLVMIsABinaryOperator(value) && opcode != LLVMICmp)
    return SPREAD_ANY;
  LLVMValueRef left = LLVMGetOperand(value, 0), right = LLVMGetOperand(value, 1);
  if (opcode == LLVMAdd || opcode == LLVMOr)
    return is_whole_warps(spreads, left) || is_whole_warps(spreads, right) ? SPREAD_BY_LANE
                                                                           : SPREAD_ANY;
  if (!is_small_constant(right))
    return SPREAD_ANY;
  uint64_t constant = constant_operand(value, 1);
  if (opcode == LLVMICmp) {
    LLVMIntPredicate test = LLVMGetICmpPredicate(value);
    constant += test == LLVMIntUGT || test == LLVMIntSGT;
    if (test != LLVMIntUGT && test != LLVMIntSGT && test != LLVMIntULT && test != LLVMIntSLT)
      return SPREAD_ANY;
  } else if (opcode == LLVMLShr || opcode == LLVMAShr) {
    constant = 1ULL << constant % 64;
  } else if (opcode != LLVMAnd && opcode != LLVMUDiv && opcode != LLVMSDiv) {
    return SPREAD_ANY;
  }
  return constant % (1 << LANE_BITS) ? SPREAD_ANY : SPREAD_NONE;
}

static enum spread spread_of_call(const struct spreads *spreads, LLVMValueRef call) {
  if (calls_any(call, "__gpu_lane_id* __cuda_warp_rank"))
    return SPREAD_BY_LANE;
  if (asks_for_x(call, "__gpu_thread_id*"))
    return spreads->rows == ROWS_OF_ANY ? SPREAD_ANY : SPREAD_BY_LANE;
  if (calls_any(call, "__gpu_thread_id*"))
    return spreads->rows == ROWS_WITH_OWN_WARPS && LLVMGetNumArgOperands(call) == 1 &&
                   is_small_constant(LLVMGetOperand(call, 0))
               ? SPREAD_NONE
               : SPREAD_ANY;
  bool is_pure =
      calls_any(call, "llvm.*") && !calls_any(call, "llvm.amdgcn.*") && is_pure_call(call);
  if (!is_pure && !calls_any(call, SYNC_CALLS " " UNIFORM_CALLS " " AGREED_MASK))
    return SPREAD_ANY;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (spread_of(spreads, LLVMGetOperand(call, i)) &&
        !(i == OPERAND_VALUE && calls_any(call, SYNC_CALLS)))
      return SPREAD_ANY;
  return SPREAD_NONE;
}

static enum spread find_spread(const struct spreads *spreads, LLVMValueRef value) {
  if (LLVMIsACallInst(value))
    return spread_of_call(spreads, value);
  if (LLVMIsAAllocaInst(value) || LLVMIsAAtomicRMWInst(value) || LLVMIsAAtomicCmpXchgInst(value) ||
      (LLVMIsALoadInst(value) && !is_plain_access(value)))
    return SPREAD_ANY;
  enum spread most = SPREAD_NONE;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (spread_of(spreads, LLVMGetOperand(value, i)) > most)
      most = spread_of(spreads, LLVMGetOperand(value, i));
  return most != SPREAD_BY_LANE || LLVMIsAPHINode(value) ? most : spread_from_lanes(spreads, value);
}

bool update_spreads(struct spreads *spreads, const struct values *values, bool are_joined) {
  bool is_changed = false;
  FOR_EACH (value, *values) {
    enum spread spread = are_joined ? SPREAD_ANY : find_spread(spreads, value);
    if (spread > spread_of(spreads, value)) {
      map_put(&spreads->known, value, int32(spread));
      is_changed = true;
    }
  }
  return is_changed;
}

static bool is_only_read(LLVMValueRef pointer) {
  FOR_EACH (user, users_of(pointer)) {
    bool is_derived = LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user);
    if (is_derived ? !is_only_read(user)
                   : !LLVMIsALoadInst(user) &&
                         !(LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) != pointer))
      return false;
  }
  return true;
}

// Each lane that writes to an argument which is passed in memory has its own.
struct spreads first_spreads(LLVMValueRef kernel, enum rows rows) {
  struct spreads spreads = {.rows = rows};
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++)
    if (LLVMGetEnumAttributeAtIndex(kernel, i + 1, attribute_kind("byval")) &&
        !is_only_read(LLVMGetParam(kernel, i)))
      map_put(&spreads.known, LLVMGetParam(kernel, i), int32(SPREAD_ANY));
  return spreads;
}
