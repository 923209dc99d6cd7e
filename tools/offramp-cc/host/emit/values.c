// Gives the entry function's value for a value of the item function, by loading or recomputing it.
#include "host/emit/emitter.h"

// The bytes between two items' copies of a private variable, which AddressSanitizer watches.
enum { GUARDED_GAP = 32 };

struct value_storage *storage_of(struct emitter *emitter, LLVMValueRef value) {
  struct value_storage *storage = map_get(&emitter->storage, value);
  if (!storage)
    map_put(&emitter->storage, value, storage = allocate(sizeof *storage));
  return storage;
}

LLVMValueRef variable_of(struct emitter *emitter, LLVMValueRef value) {
  struct value_storage *storage = storage_of(emitter, value);
  if (!storage->variable)
    storage->variable = add_variable(emitter->frame, LLVMTypeOf(value));
  return storage->variable;
}

LLVMValueRef mark_parallel(const struct emitter *emitter, LLVMValueRef access) {
  set_metadata(access, "llvm.access.group", emitter->access_group);
  return access;
}

static LLVMValueRef element_address(const struct emitter *emitter, LLVMTypeRef type,
                                    LLVMValueRef array) {
  return LLVMBuildInBoundsGEP2(ir.builder, type, array, (LLVMValueRef[]){emitter->index}, 1, "");
}

LLVMValueRef load_element(const struct emitter *emitter, LLVMTypeRef type, LLVMValueRef array) {
  return mark_parallel(emitter,
                       LLVMBuildLoad2(ir.builder, type, element_address(emitter, type, array), ""));
}

void store_element(const struct emitter *emitter, LLVMValueRef value, LLVMValueRef array) {
  mark_parallel(emitter, LLVMBuildStore(ir.builder, value,
                                        element_address(emitter, LLVMTypeOf(value), array)));
}

LLVMValueRef insert_copy(LLVMValueRef copy) {
  LLVMInsertIntoBuilder(ir.builder, copy);
  LLVMInstructionSetDebugLoc(copy, LLVMGetCurrentDebugLocation2(ir.builder));
  return copy;
}

LLVMValueRef copy_of(struct emitter *emitter, LLVMValueRef instruction) {
  LLVMValueRef copy = LLVMInstructionClone(instruction);
  for (int i = 0; i < LLVMGetNumOperands(copy); i++)
    LLVMSetOperand(copy, i, value_of(emitter, LLVMGetOperand(copy, i)));
  // What does not alias within one item may well alias between two.
  set_metadata(copy, "alias.scope", NULL);
  set_metadata(copy, "noalias", NULL);
  return copy;
}

// Computes a value for an item that might never get to it. Flags such as `nsw` hold only where the
// original runs, so they are dropped, and poison is frozen.
static LLVMValueRef speculate(struct emitter *emitter, LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  struct values parts = operands_of(value);
  for (size_t i = 0; i < parts.count; i++)
    parts.at[i] = value_of(emitter, parts.at[i]);
  if (opcode == LLVMOr && LLVMGetIsDisjoint(value))
    opcode = LLVMAdd;
  if (LLVMIsABinaryOperator(value))
    return LLVMBuildFreeze(ir.builder,
                           LLVMBuildBinOp(ir.builder, opcode, parts.at[0], parts.at[1], ""), "");
  if (LLVMIsACastInst(value))
    return LLVMBuildCast(ir.builder, opcode, parts.at[0], LLVMTypeOf(value), "");
  if (opcode == LLVMICmp)
    return LLVMBuildICmp(ir.builder, LLVMGetICmpPredicate(value), parts.at[0], parts.at[1], "");
  return LLVMBuildFreeze(ir.builder, insert_copy(copy_of(emitter, value)), "");
}

static LLVMValueRef private_memory(struct emitter *emitter, LLVMValueRef alloca) {
  struct frame *frame = emitter->frame;
  struct value_storage *storage = storage_of(emitter, alloca);
  bool is_per_item = info_of(emitter->cfg, alloca)->is_per_item;
  uint64_t alignment = LLVMGetAlignment(alloca);
  // AddressSanitizer would see all the items' copies as one object, so they get gaps of their own.
  uint64_t gap = frame->program->checks_addresses && is_per_item ? GUARDED_GAP : 0;
  alignment = alignment < gap ? gap : alignment;
  uint64_t size = (alloca_size(alloca) + gap + alignment - 1) / alignment * alignment;
  LLVMTypeRef type = LLVMArrayType2(ir.i8, is_per_item ? size : alloca_size(alloca));
  if (!storage->fixed && is_per_item) {
    LLVMBasicBlockRef block = begin_setup(frame);
    storage->fixed = LLVMBuildArrayAlloca(ir.builder, type, frame->items, "");
    frame->kernel->info.stack_per_item += size;
    if (gap)
      build_call(
          named_function("__offramp_guard_gaps"),
          (LLVMValueRef[]){storage->fixed, int64(alloca_size(alloca)), int64(size), frame->items});
    build_in(block);
  } else if (!storage->fixed) {
    storage->fixed = add_variable(frame, type);
  }
  LLVMSetAlignment(storage->fixed, alignment);
  return is_per_item ? element_address(emitter, type, storage->fixed) : storage->fixed;
}

// Arguments are loaded once, before any group. Under a condition in a loop over items, each load
// would become a gather.
static LLVMValueRef argument(struct emitter *emitter, LLVMValueRef value) {
  struct value_storage *storage = storage_of(emitter, value);
  if (!storage->fixed) {
    LLVMValueRef copy = copy_of(emitter, value);
    LLVMBasicBlockRef block = begin_setup(emitter->frame);
    storage->fixed = insert_copy(copy);
    LLVMInstructionSetDebugLoc(copy, emitter->frame->location);
    build_in(block);
  }
  return storage->fixed;
}

static LLVMValueRef recompute(struct emitter *emitter, LLVMValueRef value) {
  if (is_call_to(value, BUILTIN_ID))
    return emitter->frame->ids[constant_operand(value, 0)];
  if (is_call_to(value, BUILTIN_LOCAL))
    return emitter->frame->locals[constant_operand(value, 0)];
  if (LLVMIsAAllocaInst(value))
    return private_memory(emitter, value);
  if (is_in_arguments(value))
    return argument(emitter, value);
  return emitter->is_speculative ? speculate(emitter, value) : insert_copy(copy_of(emitter, value));
}

LLVMValueRef value_of(struct emitter *emitter, LLVMValueRef value) {
  if (LLVMIsAArgument(value))
    return LLVMGetParam(emitter->frame->function, 0);
  const struct value_info *info = info_of(emitter->cfg, value);
  if (!info)
    return value;
  struct value_storage *storage = storage_of(emitter, value);
  if (storage->version != emitter->version) {
    storage->copy = info->is_recomputed ? recompute(emitter, value)
                                        : LLVMBuildLoad2(ir.builder, LLVMTypeOf(value),
                                                         variable_of(emitter, value), "");
    storage->version = emitter->version;
  }
  return storage->copy;
}

LLVMValueRef value_at(struct emitter *emitter, LLVMValueRef value, LLVMValueRef x) {
  emitter->frame->ids[ID_ITEM] = x;
  emitter->version++;
  emitter->is_speculative = true;
  LLVMValueRef result = value_of(emitter, value);
  emitter->is_speculative = false;
  return result;
}
