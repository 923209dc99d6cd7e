// One thread runs all the items of a group, so an atomic update of local memory needs no lock.
#include "host/emit/emitter.h"

// Each operation is one instruction. A select keeps the old value where its comparison holds.
static const struct operation {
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

static const struct operation *find_operation(LLVMValueRef update) {
  for (size_t i = 0; i < COUNT_OF(operations); i++)
    if (operations[i].update == LLVMGetAtomicRMWBinOp(update))
      return &operations[i];
  return NULL;
}

// The load and the store are not marked as parallel, since items do depend on each other here.
LLVMValueRef emit_local_update(struct emitter *emitter, LLVMValueRef instruction) {
  const struct operation *operation =
      LLVMIsAAtomicRMWInst(instruction) ? find_operation(instruction) : NULL;
  if (!operation || !is_call_to(base_of(LLVMGetOperand(instruction, 0)), BUILTIN_LOCAL))
    return NULL;
  LLVMValueRef address = value_of(emitter, LLVMGetOperand(instruction, 0));
  LLVMValueRef operand = value_of(emitter, LLVMGetOperand(instruction, 1));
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
