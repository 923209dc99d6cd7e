// Gives the entry function's value for a value of the item function, by loading or recomputing it.
#include "host/emit/emitter.h"

struct value_storage *storage_of(struct emitter *emitter, LLVMValueRef value) {
  struct value_storage *storage = map_get(&emitter->storage, value);
  if (!storage)
    map_put(&emitter->storage, value, storage = allocate(sizeof *storage));
  return storage;
}

LLVMValueRef variable_of(struct emitter *emitter, LLVMValueRef value) {
  struct value_storage *storage = storage_of(emitter, value);
  if (storage->region != emitter->region)
    storage->variable = add_variable(emitter->frame, LLVMTypeOf(value));
  storage->region = emitter->region;
  return storage->variable;
}

static LLVMValueRef *operands_for(struct emitter *emitter, LLVMValueRef instruction) {
  struct values operands = operands_of(instruction);
  for (size_t i = 0; i < operands.count; i++)
    operands.at[i] = value_of(emitter, operands.at[i]);
  return operands.at;
}

static LLVMValueRef emit_spaced_offset(struct emitter *emitter, LLVMValueRef address) {
  struct offsets offsets = offsets_of(address);
  int64_t spacing = spacing_of(emitter, address);
  LLVMValueRef result = value_of(emitter, LLVMGetOperand(address, 0));
  for (size_t i = 0; i < offsets.values.count; i++)
    result = LLVMBuildGEP2(ir.builder, LLVMArrayType2(ir.i8, offsets.scales[i] * spacing), result,
                           (LLVMValueRef[]){value_of(emitter, offsets.values.at[i])}, 1, "");
  return LLVMBuildGEP2(ir.builder, ir.i8, result,
                       (LLVMValueRef[]){int64(offsets.constant * spacing)}, 1, "");
}

// A fill or a copy in which one side is interleaved.
static void emit_spaced_move(struct emitter *emitter, LLVMValueRef call, LLVMValueRef spaced) {
  unsigned size = buffer_of(emitter->plan, base_of(spaced))->element_size;
  LLVMTypeRef type = integer_type(8 * size);
  LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1), element = NULL;
  if (LLVMIsAMemSetInst(call))
    element = LLVMBuildMul(ir.builder, LLVMBuildZExt(ir.builder, value_of(emitter, from), type, ""),
                           LLVMConstInt(type, (UINT64_MAX >> (64 - 8 * size)) / 0xff, false), "");
  for (uint64_t offset = 0; offset < constant_operand(call, 2); offset += size) {
    if (!LLVMIsAMemSetInst(call)) {
      element = LLVMBuildLoad2(
          ir.builder, type,
          build_offset(value_of(emitter, from), offset * spacing_of(emitter, from)), "");
      LLVMSetAlignment(element, 1);
    }
    LLVMSetAlignment(
        LLVMBuildStore(ir.builder, element,
                       build_offset(value_of(emitter, to), offset * spacing_of(emitter, to))),
        1);
  }
}

LLVMValueRef emit_copy(struct emitter *emitter, LLVMValueRef instruction) {
  if (LLVMIsAGetElementPtrInst(instruction) && spacing_of(emitter, instruction) > 1)
    return emit_spaced_offset(emitter, instruction);
  for (unsigned i = 0; i < 2 && LLVMIsAMemIntrinsic(instruction); i++)
    if (spacing_of(emitter, LLVMGetOperand(instruction, i)) > 1) {
      emit_spaced_move(emitter, instruction, LLVMGetOperand(instruction, i));
      return NULL;
    }
  LLVMValueRef copy = build_clone(instruction, operands_for(emitter, instruction));
  // Only the first lane's copy has the alignment that the whole array had.
  if (is_plain_access(instruction) && spacing_of(emitter, address_of(instruction)) > 1)
    LLVMSetAlignment(copy, size_of(accessed_type(instruction)));
  return copy;
}

static LLVMValueRef recompute(struct emitter *emitter, LLVMValueRef value) {
  if (is_call_to(value, BUILTIN_ID))
    return emitter->frame->ids[constant_operand(value, 0)];
  if (is_call_to(value, BUILTIN_LOCAL) && !emitter->frame->is_region)
    return emitter->frame->locals[constant_operand(value, 0)];
  if (LLVMIsAAllocaInst(value))
    return private_address(emitter, value);
  if (!is_in_arguments(value))
    return emit_copy(emitter, value);
  struct value_storage *storage = storage_of(emitter, value);
  if (!storage->argument)
    storage->argument = build_argument(emitter->frame, value, operands_for(emitter, value));
  return storage->argument;
}

LLVMValueRef value_of(struct emitter *emitter, LLVMValueRef value) {
  if (LLVMIsAArgument(value))
    return emitter->frame->arguments;
  const struct value_info *info = info_of(emitter->cfg, value);
  if (!info)
    return value;
  struct value_storage *storage = storage_of(emitter, value);
  if (storage->generation != emitter->generation) {
    storage->copy = info->is_recomputed ? recompute(emitter, value)
                                        : LLVMBuildLoad2(ir.builder, LLVMTypeOf(value),
                                                         variable_of(emitter, value), "");
    storage->generation = emitter->generation;
  }
  return storage->copy;
}
