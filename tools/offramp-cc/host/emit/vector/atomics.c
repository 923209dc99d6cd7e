// Atomic updates of one address by all the active lanes, as a single update. The result is the same
// as if the lanes had gone one after another.
#include "host/emit/vector/vectorizer.h"

static const struct reduction {
  LLVMAtomicRMWBinOp update;
  const char *name;
  bool has_ones,
      flips_sign; // the neutral value is 0 or all ones, and then perhaps its top bit flips
} reductions[] = {
    {LLVMAtomicRMWBinOpAdd, "add", false, false},  {LLVMAtomicRMWBinOpSub, "add", false, false},
    {LLVMAtomicRMWBinOpAnd, "and", true, false},   {LLVMAtomicRMWBinOpOr, "or", false, false},
    {LLVMAtomicRMWBinOpXor, "xor", false, false},  {LLVMAtomicRMWBinOpMax, "smax", false, true},
    {LLVMAtomicRMWBinOpMin, "smin", true, true},   {LLVMAtomicRMWBinOpUMax, "umax", false, false},
    {LLVMAtomicRMWBinOpUMin, "umin", true, false},
};

static LLVMValueRef add_in_order(LLVMValueRef start, LLVMValueRef terms) {
  return build_intrinsic("llvm.vector.reduce.fadd", (LLVMTypeRef[]){LLVMTypeOf(terms)}, 1,
                         (LLVMValueRef[]){start, terms});
}

// Each term is rounded as it is added, so the sum must start from what is in memory.
static void add_reals(struct vectorizer *v, LLVMValueRef update, LLVMValueRef address) {
  LLVMTypeRef type = LLVMTypeOf(update), word = integer_type(bits_in(type));
  LLVMValueRef terms =
      fill_inactive(v, vector_of(v, LLVMGetOperand(update, 1)), LLVMConstReal(type, -0.0));
  if (is_local_update(update)) {
    LLVMBuildStore(ir.builder, add_in_order(LLVMBuildLoad2(ir.builder, type, address, ""), terms),
                   address);
    return;
  }
  LLVMValueRef first = LLVMBuildLoad2(ir.builder, word, address, "");
  LLVMSetOrdering(first, LLVMAtomicOrderingMonotonic);
  LLVMBasicBlockRef blocks[] = {LLVMGetInsertBlock(ir.builder), add_block(v->frame)},
                    after = add_block(v->frame);
  LLVMBuildBr(ir.builder, blocks[1]);
  build_in(blocks[1]);
  LLVMValueRef old = LLVMBuildPhi(ir.builder, word, "");
  LLVMValueRef sum = add_in_order(LLVMBuildBitCast(ir.builder, old, type, ""), terms);
  LLVMValueRef swap =
      LLVMBuildAtomicCmpXchg(ir.builder, address, old, LLVMBuildBitCast(ir.builder, sum, word, ""),
                             LLVMGetOrdering(update), LLVMAtomicOrderingMonotonic, false);
  LLVMAddIncoming(old, (LLVMValueRef[]){first, build_member(swap, 0)}, blocks, 2);
  LLVMBuildCondBr(ir.builder, build_member(swap, 1), after, blocks[1]);
  build_in(after);
}

// For each lane, the sum of the terms of the lanes below it.
static LLVMValueRef build_prefix_sums(const struct vectorizer *v, LLVMValueRef terms) {
  LLVMValueRef sums = terms, zeros = LLVMConstNull(LLVMTypeOf(terms));
  for (unsigned distance = 1; distance < v->width; distance *= 2) {
    LLVMValueRef both = build_concatenation((LLVMValueRef[]){zeros, sums}, 2);
    sums = LLVMBuildAdd(ir.builder, sums,
                        build_slice(both, (int)(v->width - distance), v->width, 1), "");
  }
  return LLVMBuildSub(ir.builder, sums, terms, "");
}

void emit_combined_update(struct vectorizer *v, LLVMValueRef update) {
  LLVMValueRef address = first_of(v, address_of(update), 0);
  if (LLVMGetAtomicRMWBinOp(update) == LLVMAtomicRMWBinOpFAdd) {
    add_reals(v, update, address);
    return;
  }
  const struct reduction *reduction = reductions;
  while (reduction->update != LLVMGetAtomicRMWBinOp(update))
    reduction++;
  uint64_t sign = (uint64_t)reduction->flips_sign << (bits_in(LLVMTypeOf(update)) - 1);
  LLVMValueRef terms =
      fill_inactive(v, vector_of(v, LLVMGetOperand(update, 1)),
                    int_like(update, (int64_t)((reduction->has_ones ? UINT64_MAX : 0) ^ sign)));
  LLVMValueRef total = build_intrinsic(format("llvm.vector.reduce.%s", reduction->name),
                                       (LLVMTypeRef[]){LLVMTypeOf(terms)}, 1, &terms);
  LLVMValueRef old = is_local_update(update)
                         ? build_local_update(update, address, total)
                         : build_clone(update, (LLVMValueRef[]){address, total});
  if (LLVMGetFirstUse(update))
    lanes_for(v, update)->vector =
        LLVMBuildBinOp(ir.builder, reduction->update == LLVMAtomicRMWBinOpSub ? LLVMSub : LLVMAdd,
                       build_spread(&old, 1, v->width), build_prefix_sums(v, terms), "");
}
