// One thread runs all the items of a group, so an atomic update of local memory needs no lock.
#include "host/emit/emitter.h"

// Each operation is one instruction. A select keeps the old value where its comparison holds.
static const struct plain_update {
  LLVMAtomicRMWBinOp update;
  LLVMOpcode opcode;
  LLVMIntPredicate keeps_old;
} operations[] = {
    {LLVMAtomicRMWBinOpAdd, LLVMAdd, LLVMIntEQ},
    {LLVMAtomicRMWBinOpSub, LLVMSub, LLVMIntEQ},
    {LLVMAtomicRMWBinOpAnd, LLVMAnd, LLVMIntEQ},
    {LLVMAtomicRMWBinOpOr, LLVMOr, LLVMIntEQ},
    {LLVMAtomicRMWBinOpXor, LLVMXor, LLVMIntEQ},
    {LLVMAtomicRMWBinOpFAdd, LLVMFAdd, LLVMIntEQ},
    {LLVMAtomicRMWBinOpFSub, LLVMFSub, LLVMIntEQ},
    {LLVMAtomicRMWBinOpMax, LLVMSelect, LLVMIntSGT},
    {LLVMAtomicRMWBinOpMin, LLVMSelect, LLVMIntSLT},
    {LLVMAtomicRMWBinOpUMax, LLVMSelect, LLVMIntUGT},
    {LLVMAtomicRMWBinOpUMin, LLVMSelect, LLVMIntULT},
};

static const struct plain_update *find_operation(LLVMValueRef update) {
  for (size_t i = 0; i < COUNT_OF(operations); i++)
    if (operations[i].update == LLVMGetAtomicRMWBinOp(update))
      return &operations[i];
  return NULL;
}

bool is_local_update(LLVMValueRef instruction) {
  return LLVMIsAAtomicRMWInst(instruction) && find_operation(instruction) &&
         is_call_to(base_of(address_of(instruction)), BUILTIN_LOCAL);
}

LLVMValueRef build_local_update(LLVMValueRef update, LLVMValueRef address, LLVMValueRef operand) {
  const struct plain_update *operation = find_operation(update);
  LLVMValueRef old = LLVMBuildLoad2(ir.builder, LLVMTypeOf(operand), address, "");
  LLVMBuildStore(
      ir.builder,
      operation->opcode != LLVMSelect
          ? LLVMBuildBinOp(ir.builder, operation->opcode, old, operand, "")
          : LLVMBuildSelect(ir.builder,
                            LLVMBuildICmp(ir.builder, operation->keeps_old, old, operand, ""), old,
                            operand, ""),
      address);
  return old;
}
