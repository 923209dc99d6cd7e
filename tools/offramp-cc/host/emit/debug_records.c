// Carries the item function's debug records over, so that a debugger shows the running item's
// variables.
#include "host/emit/emitter.h"

#include <string.h>

static bool expression_has(LLVMMetadataRef expression, const char *operation) {
  char *text = LLVMPrintValueToString(LLVMMetadataAsValue(ir.context, expression));
  bool is_found = strstr(text, operation);
  LLVMDisposeMessage(text);
  return is_found;
}

static bool is_private(const struct emitter *emitter, LLVMValueRef memory) {
  return buffer_of(emitter->plan, memory) &&
         buffer_of(emitter->plan, memory)->kind == BUFFER_PRIVATE;
}

// A declaration gives one address for the whole function. Where each item has its own copy, it
// therefore names a pointer, which update_debug_pointers sets for each item.
static void emit_declaration(struct emitter *emitter, LLVMDbgRecordRef record,
                             LLVMValueRef memory) {
  enum { DW_OP_DEREF = 6 };
  LLVMDIBuilderRef builder = emitter->frame->program->debug_builder;
  struct value_storage *storage = storage_of(emitter, memory),
                       *declaration = storage_of(emitter, (LLVMValueRef)record);
  LLVMMetadataRef expression = LLVMDbgVariableRecordGetExpression(record);
  bool is_per_item = is_private(emitter, memory);
  if (declaration->is_declared ||
      (is_per_item && (!storage->debug_pointer || expression_has(expression, "DW_OP"))))
    return;
  declaration->is_declared = true;
  LLVMDIBuilderInsertDeclareRecordAtEnd(
      builder, is_per_item ? storage->debug_pointer : value_of(emitter, memory),
      LLVMDbgVariableRecordGetVariable(record),
      is_per_item ? LLVMDIBuilderCreateExpression(builder, (uint64_t[]){DW_OP_DEREF}, 1)
                  : expression,
      LLVMDbgRecordGetDebugLoc(record), LLVMGetInsertBlock(ir.builder));
}

// The per-item memory that holds a variable of the source.
static struct values find_declared_memory(const struct emitter *emitter) {
  struct values found = {0};
  FOR_EACH (instruction, instructions_of(emitter->cfg->function))
    for (LLVMDbgRecordRef record = LLVMGetFirstDbgRecord(instruction); record;
         record = LLVMGetNextDbgRecord(record)) {
      LLVMValueRef memory = LLVMDbgRecordGetKind(record) == LLVMDbgRecordDeclare
                                ? LLVMDbgVariableRecordGetValue(record, 0)
                                : NULL;
      if (memory && is_private(emitter, memory))
        values_add(&found, memory);
    }
  return found;
}

void update_debug_pointers(struct emitter *emitter) {
  if (!emitter->frame->location || emitter->frame->program->is_optimized)
    return;
  if (emitter->region->number == 1)
    emitter->declared_memory = find_declared_memory(emitter);
  FOR_EACH (value, emitter->declared_memory) {
    struct value_storage *storage = storage_of(emitter, value);
    if (!storage->debug_pointer)
      storage->debug_pointer = add_variable(emitter->frame, ir.pointer);
    LLVMBuildStore(ir.builder, value_of(emitter, value), storage->debug_pointer);
  }
}

// Whether a value can be shown here without extending its life for the debugger's sake.
static bool is_available(struct emitter *emitter, LLVMValueRef value, const struct node *node) {
  const struct value_info *info = info_of(emitter->cfg, value);
  if (!info)
    return !LLVMIsAInstruction(value);
  if (!info->is_recomputed)
    return storage_of(emitter, value)->generation == emitter->generation ||
           (LLVMIsAPHINode(value) && info->node == node) ||
           (values_contain(&emitter->region->live, value));
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!is_available(emitter, LLVMGetOperand(value, i), node))
      return false;
  return true;
}

void copy_debug_records(struct emitter *emitter, LLVMValueRef instruction) {
  // A variable has one place in a function, so only the scalar version shows any.
  if (!emitter->frame->location || emitter->frame->is_region || emitter->frame->is_part ||
      emitter->version->kind != VERSION_SCALAR)
    return;
  for (LLVMDbgRecordRef record = LLVMGetFirstDbgRecord(instruction); record;
       record = LLVMGetNextDbgRecord(record)) {
    LLVMDbgRecordKind kind = LLVMDbgRecordGetKind(record);
    if ((kind != LLVMDbgRecordDeclare && kind != LLVMDbgRecordValue) ||
        expression_has(LLVMDbgVariableRecordGetExpression(record), "DW_OP_LLVM_arg"))
      continue;
    LLVMValueRef value = LLVMDbgVariableRecordGetValue(record, 0);
    if (value && kind == LLVMDbgRecordDeclare &&
        (is_static_alloca(value) || is_call_to(value, BUILTIN_LOCAL)))
      emit_declaration(emitter, record, value);
    if (value && kind == LLVMDbgRecordValue)
      LLVMDIBuilderInsertDbgValueRecordAtEnd(
          emitter->frame->program->debug_builder,
          is_available(emitter, value, info_of(emitter->cfg, instruction)->node)
              ? value_of(emitter, value)
              : LLVMGetPoison(LLVMTypeOf(value)),
          LLVMDbgVariableRecordGetVariable(record), LLVMDbgVariableRecordGetExpression(record),
          LLVMDbgRecordGetDebugLoc(record), LLVMGetInsertBlock(ir.builder));
  }
}
