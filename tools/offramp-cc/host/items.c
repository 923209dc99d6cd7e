// Copies a region's code for one item. Values pass between nodes through variables, which LLVM
// turns back into registers, so the copy needs no phis.
#include "emit.h"

#include <string.h>

enum { GUARDED_GAP = 32 };

struct home *home_of(struct writer *writer, LLVMValueRef value) {
  struct home *home = map_get(&writer->homes, value);
  if (!home)
    map_put(&writer->homes, value, home = allocate(sizeof *home));
  return home;
}

static LLVMValueRef variable_of(struct writer *writer, LLVMValueRef value) {
  struct home *home = home_of(writer, value);
  if (!home->variable)
    home->variable = add_variable(writer->frame, LLVMTypeOf(value));
  return home->variable;
}

static void set_location(const struct writer *writer, LLVMValueRef source) {
  LLVMMetadataRef location =
      source && writer->frame->location ? LLVMInstructionGetDebugLoc(source) : NULL;
  LLVMSetCurrentDebugLocation2(ir.builder, location ? location : writer->frame->location);
}

static LLVMValueRef mark_parallel(const struct writer *writer, LLVMValueRef access) {
  set_metadata(access, "llvm.access.group", writer->access_group);
  return access;
}

static LLVMValueRef element_address(const struct writer *writer, LLVMTypeRef type,
                                    LLVMValueRef array) {
  return LLVMBuildInBoundsGEP2(ir.builder, type, array, (LLVMValueRef[]){writer->index}, 1, "");
}

LLVMValueRef load_element(const struct writer *writer, LLVMTypeRef type, LLVMValueRef array) {
  return mark_parallel(writer,
                       LLVMBuildLoad2(ir.builder, type, element_address(writer, type, array), ""));
}

static void store_element(const struct writer *writer, LLVMValueRef value, LLVMValueRef array) {
  mark_parallel(
      writer, LLVMBuildStore(ir.builder, value, element_address(writer, LLVMTypeOf(value), array)));
}

//===-- Values ------------------------------------------------------------------------------===//

static LLVMValueRef insert(LLVMValueRef copy) {
  LLVMInsertIntoBuilder(ir.builder, copy);
  LLVMInstructionSetDebugLoc(copy, LLVMGetCurrentDebugLocation2(ir.builder));
  return copy;
}

// The copy is not yet in a block.
static LLVMValueRef copy_of(struct writer *writer, LLVMValueRef instruction) {
  LLVMValueRef copy = LLVMInstructionClone(instruction);
  for (int i = 0; i < LLVMGetNumOperands(copy); i++)
    LLVMSetOperand(copy, i, value_of(writer, LLVMGetOperand(copy, i)));
  // What does not alias within one item may well alias between two.
  set_metadata(copy, "alias.scope", NULL);
  set_metadata(copy, "noalias", NULL);
  return copy;
}

// Computes the same with none of the promises that hold only where the original runs.
static LLVMValueRef compute_ahead(struct writer *writer, LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  struct values parts = operands_of(value);
  for (size_t i = 0; i < parts.count; i++)
    parts.at[i] = value_of(writer, parts.at[i]);
  if (opcode == LLVMOr && LLVMGetIsDisjoint(value))
    opcode = LLVMAdd;
  if (LLVMIsABinaryOperator(value))
    return LLVMBuildFreeze(ir.builder,
                           LLVMBuildBinOp(ir.builder, opcode, parts.at[0], parts.at[1], ""), "");
  if (LLVMIsACastInst(value))
    return LLVMBuildCast(ir.builder, opcode, parts.at[0], LLVMTypeOf(value), "");
  if (opcode == LLVMICmp)
    return LLVMBuildICmp(ir.builder, LLVMGetICmpPredicate(value), parts.at[0], parts.at[1], "");
  return LLVMBuildFreeze(ir.builder, insert(copy_of(writer, value)), "");
}

static LLVMValueRef private_memory(struct writer *writer, LLVMValueRef alloca) {
  struct frame *frame = writer->frame;
  struct home *home = home_of(writer, alloca);
  bool is_per_item = fact_of(writer->plan, alloca)->is_per_item;
  uint64_t alignment = LLVMGetAlignment(alloca);
  // AddressSanitizer would see all the items' copies as one object, so they get gaps of their own.
  uint64_t gap = frame->program->checks_addresses && is_per_item ? GUARDED_GAP : 0;
  alignment = alignment < gap ? gap : alignment;
  uint64_t size = (alloca_size(alloca) + gap + alignment - 1) / alignment * alignment;
  LLVMTypeRef type = LLVMArrayType2(ir.i8, is_per_item ? size : alloca_size(alloca));
  if (!home->fixed && is_per_item) {
    LLVMBasicBlockRef block = begin_setup(frame);
    home->fixed = LLVMBuildArrayAlloca(ir.builder, type, frame->items, "");
    frame->kernel->info.stack_per_item += size;
    if (gap)
      build_call(
          named_function("__offramp_guard_gaps"),
          (LLVMValueRef[]){home->fixed, int64(alloca_size(alloca)), int64(size), frame->items});
    build_in(block);
  } else if (!home->fixed) {
    home->fixed = add_variable(frame, type);
  }
  LLVMSetAlignment(home->fixed, alignment);
  return is_per_item ? element_address(writer, type, home->fixed) : home->fixed;
}

// Loads that stayed under a condition would become gathers, so arguments are read once, up front.
static LLVMValueRef argument(struct writer *writer, LLVMValueRef value) {
  struct home *home = home_of(writer, value);
  if (!home->fixed) {
    LLVMValueRef copy = copy_of(writer, value);
    LLVMBasicBlockRef block = begin_setup(writer->frame);
    home->fixed = insert(copy);
    LLVMInstructionSetDebugLoc(copy, writer->frame->location);
    build_in(block);
  }
  return home->fixed;
}

static LLVMValueRef recompute(struct writer *writer, LLVMValueRef value) {
  if (is_call_to(value, BUILTIN_ID))
    return writer->frame->ids[constant_operand(value, 0)];
  if (is_call_to(value, BUILTIN_LOCAL))
    return writer->frame->locals[constant_operand(value, 0)];
  if (LLVMIsAAllocaInst(value))
    return private_memory(writer, value);
  if (is_in_arguments(value))
    return argument(writer, value);
  return writer->is_ahead ? compute_ahead(writer, value) : insert(copy_of(writer, value));
}

LLVMValueRef value_of(struct writer *writer, LLVMValueRef value) {
  if (LLVMIsAArgument(value))
    return LLVMGetParam(writer->frame->function, 0);
  const struct fact *fact = fact_of(writer->plan, value);
  if (!fact)
    return value;
  struct home *home = home_of(writer, value);
  if (home->version != writer->version) {
    home->copy = fact->is_recomputed ? recompute(writer, value)
                                     : LLVMBuildLoad2(ir.builder, LLVMTypeOf(value),
                                                      variable_of(writer, value), "");
    home->version = writer->version;
  }
  return home->copy;
}

//===-- Across cuts -------------------------------------------------------------------------===//

// In a ragged plan even a value that does not vary is made at different times by different items.
static bool is_saved_by_item(const struct writer *writer, LLVMValueRef value) {
  return writer->plan->is_ragged || is_varying(writer->plan, value);
}

// An array of bits would not vectorise.
static LLVMTypeRef saved_type(LLVMValueRef value) {
  return LLVMTypeOf(value) == ir.i1 ? ir.i8 : LLVMTypeOf(value);
}

static LLVMValueRef saved_place(struct writer *writer, LLVMValueRef value) {
  struct home *home = home_of(writer, value);
  if (!home->saved)
    home->saved = is_saved_by_item(writer, value) ? add_array(writer->frame, saved_type(value))
                                                  : add_variable(writer->frame, LLVMTypeOf(value));
  return home->saved;
}

void read_shared_values(struct writer *writer) {
  FOR_EACH (value, writer->region->live)
    if (!is_saved_by_item(writer, value))
      home_of(writer, value)->at_start =
          LLVMBuildLoad2(ir.builder, LLVMTypeOf(value), saved_place(writer, value), "");
}

void begin_item(struct writer *writer) {
  writer->version++;
  FOR_EACH (value, writer->region->live)
    if (!is_saved_by_item(writer, value))
      LLVMBuildStore(ir.builder, home_of(writer, value)->at_start, variable_of(writer, value));
}

static void restore_item(struct writer *writer) {
  FOR_EACH (value, writer->region->live)
    if (is_saved_by_item(writer, value)) {
      LLVMValueRef saved = load_element(writer, saved_type(value), saved_place(writer, value));
      if (LLVMTypeOf(value) == ir.i1)
        saved = LLVMBuildTrunc(ir.builder, saved, ir.i1, "");
      LLVMBuildStore(ir.builder, saved, variable_of(writer, value));
    }
}

static void write_cut(struct writer *writer, const struct region *next) {
  FOR_EACH (value, next->live) {
    if (!nodes_contain(&writer->region->nodes, fact_of(writer->plan, value)->node))
      continue; // it is still where it was saved
    LLVMValueRef now = value_of(writer, value);
    if (!is_saved_by_item(writer, value))
      LLVMBuildStore(ir.builder, now, saved_place(writer, value));
    else
      store_element(writer,
                    LLVMTypeOf(now) == ir.i1 ? LLVMBuildZExt(ir.builder, now, ir.i8, "") : now,
                    saved_place(writer, value));
  }
  if (writer->plan->is_ragged)
    store_element(writer, int32(next->number), writer->next_places);
  LLVMBuildStore(ir.builder, int32(writer->plan->is_ragged ? 1 : next->number),
                 writer->next_region);
  LLVMBuildBr(ir.builder, writer->item_end);
}

static void write_return(const struct writer *writer) {
  if (writer->region->loses_items && !writer->plan->is_ragged) {
    store_element(writer, int32(0), writer->places);
    LLVMBuildStore(ir.builder, int32(1), writer->has_losses);
  }
  LLVMBuildBr(ir.builder, writer->item_end);
}

static void write_trap(const struct frame *frame) {
  store_ids(frame, build_offset(frame->launch, offsetof(struct host_launch, position)), ID_ITEM,
            ID_GROUP + 1);
  LLVMBuildStore(ir.builder, int32(HOST_KERNEL_TRAPPED), frame->result);
  LLVMBuildBr(ir.builder, frame->finish);
}

//===-- Debug records -----------------------------------------------------------------------===//

static bool expression_has(LLVMMetadataRef expression, const char *operation) {
  char *text = LLVMPrintValueToString(LLVMMetadataAsValue(ir.context, expression));
  bool is_found = strstr(text, operation);
  LLVMDisposeMessage(text);
  return is_found;
}

// A declaration holds for the whole function, so for memory by item it names a pointer that
// point_debugger keeps up to date.
static void declare(struct writer *writer, LLVMDbgRecordRef record, LLVMValueRef memory) {
  enum { DW_OP_DEREF = 6 };
  LLVMDIBuilderRef builder = writer->frame->program->debug_builder;
  struct home *home = home_of(writer, memory), *declaration = home_of(writer, (LLVMValueRef)record);
  LLVMMetadataRef expression = LLVMDbgVariableRecordGetExpression(record);
  bool is_per_item = fact_of(writer->plan, memory)->is_per_item;
  if (declaration->is_declared ||
      (is_per_item && (!home->debug_pointer || expression_has(expression, "DW_OP"))))
    return;
  declaration->is_declared = true;
  LLVMDIBuilderInsertDeclareRecordAtEnd(
      builder, is_per_item ? home->debug_pointer : value_of(writer, memory),
      LLVMDbgVariableRecordGetVariable(record),
      is_per_item ? LLVMDIBuilderCreateExpression(builder, (uint64_t[]){DW_OP_DEREF}, 1)
                  : expression,
      LLVMDbgRecordGetDebugLoc(record), LLVMGetInsertBlock(ir.builder));
}

static void point_debugger(struct writer *writer) {
  if (!writer->frame->location || writer->frame->program->is_optimized)
    return;
  FOR_EACH (value, writer->plan->nodes.at[0]->body) {
    if (!fact_of(writer->plan, value)->is_per_item)
      continue;
    struct home *home = home_of(writer, value);
    if (!home->debug_pointer)
      home->debug_pointer = add_variable(writer->frame, ir.pointer);
    LLVMBuildStore(ir.builder, value_of(writer, value), home->debug_pointer);
  }
}

// Whether a value can be had here without keeping it alive for the purpose.
static bool is_at_hand(struct writer *writer, LLVMValueRef value, const struct node *node) {
  const struct fact *fact = fact_of(writer->plan, value);
  if (!fact)
    return !LLVMIsAInstruction(value);
  if (!fact->is_recomputed)
    return home_of(writer, value)->version == writer->version ||
           (LLVMIsAPHINode(value) && fact->node == node) ||
           (values_contain(&writer->region->live, value));
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (!is_at_hand(writer, LLVMGetOperand(value, i), node))
      return false;
  return true;
}

static void copy_debug_records(struct writer *writer, LLVMValueRef instruction) {
  for (LLVMDbgRecordRef record = writer->frame->location ? LLVMGetFirstDbgRecord(instruction)
                                                         : NULL;
       record; record = LLVMGetNextDbgRecord(record)) {
    LLVMDbgRecordKind kind = LLVMDbgRecordGetKind(record);
    if ((kind != LLVMDbgRecordDeclare && kind != LLVMDbgRecordValue) ||
        expression_has(LLVMDbgVariableRecordGetExpression(record), "DW_OP_LLVM_arg"))
      continue;
    LLVMValueRef value = LLVMDbgVariableRecordGetValue(record, 0);
    if (value && kind == LLVMDbgRecordDeclare &&
        (is_static_alloca(value) || is_call_to(value, BUILTIN_LOCAL)))
      declare(writer, record, value);
    if (value && kind == LLVMDbgRecordValue)
      LLVMDIBuilderInsertDbgValueRecordAtEnd(
          writer->frame->program->debug_builder,
          is_at_hand(writer, value, fact_of(writer->plan, instruction)->node)
              ? value_of(writer, value)
              : LLVMGetPoison(LLVMTypeOf(value)),
          LLVMDbgVariableRecordGetVariable(record), LLVMDbgVariableRecordGetExpression(record),
          LLVMDbgRecordGetDebugLoc(record), LLVMGetInsertBlock(ir.builder));
  }
}

//===-- Nodes -------------------------------------------------------------------------------===//

static void write_instruction(struct writer *writer, LLVMValueRef instruction) {
  const struct fact *fact = fact_of(writer->plan, instruction);
  set_location(writer, instruction);
  copy_debug_records(writer, instruction);
  if (fact->is_recomputed || is_trap(instruction) || is_intrinsic(instruction, "llvm.lifetime.") ||
      is_intrinsic(instruction, "llvm.experimental.noalias.scope.decl") ||
      is_intrinsic(instruction, "llvm.assume"))
    return;
  if (writer->frame->state && LLVMIsACallInst(instruction) && call_effects(instruction))
    store_ids(writer->frame, writer->frame->state, ID_ITEM, AXES);
  LLVMValueRef copy = write_local_update(writer, instruction);
  if (!copy)
    copy = insert(copy_of(writer, instruction));
  if (is_plain_access(instruction))
    mark_parallel(writer, copy);
  if (LLVMIsACallInst(copy)) // it may now be given memory of the frame
    LLVMSetTailCallKind(copy, LLVMTailCallKindNone);
  struct home *home = home_of(writer, instruction);
  home->copy = copy;
  home->version = writer->version;
  if (fact->is_kept)
    LLVMBuildStore(ir.builder, copy, variable_of(writer, instruction));
}

static void write_node(struct writer *writer, const struct node *node);

// Writes a node if this is the first way to it.
static LLVMBasicBlockRef block_of(struct writer *writer, const struct node *node) {
  if (!writer->blocks[node->index]) {
    build_in(writer->blocks[node->index] = add_block(writer->frame));
    write_node(writer, node);
  }
  return writer->blocks[node->index];
}

// The block to branch to, which first gives the phis of `to` their values.
static LLVMBasicBlockRef write_edge(struct writer *writer, const struct node *from,
                                    const struct node *to) {
  LLVMBasicBlockRef target = block_of(writer, to);
  if (!to->phis.count)
    return target;
  LLVMBasicBlockRef edge = add_block(writer->frame);
  build_in(edge);
  set_location(writer, from->terminator);
  writer->version++;
  struct values values = {0};
  FOR_EACH (phi, to->phis)
    values_add(&values, value_of(writer, incoming_value(phi, from)));
  for (size_t i = 0; i < values.count; i++)
    LLVMBuildStore(ir.builder, values.at[i], variable_of(writer, to->phis.at[i]));
  LLVMValueRef branch = LLVMBuildBr(ir.builder, target);
  if (to->is_loop_head && !to->is_cut && to->index <= from->index) {
    unsigned kind = LLVMGetMDKindIDInContext(ir.context, "llvm.loop", strlen("llvm.loop"));
    LLVMSetMetadata(branch, kind, LLVMGetMetadata(from->terminator, kind));
  }
  return edge;
}

static void write_branch(struct writer *writer, const struct node *node) {
  unsigned outcome = node->next.count == 1 ? 1 : writer->outcomes[node->index];
  if (outcome) {
    LLVMValueRef branch = LLVMBuildBr(ir.builder, writer->item_end);
    LLVMSetSuccessor(branch, 0, write_edge(writer, node, node->next.at[outcome - 1]));
    return;
  }
  LLVMValueRef branch = insert(copy_of(writer, node->terminator));
  set_metadata(branch, "llvm.loop", NULL);
  for (unsigned i = 0; i < node->next.count; i++)
    LLVMSetSuccessor(branch, i, write_edge(writer, node, node->next.at[i]));
}

static void write_node(struct writer *writer, const struct node *node) {
  writer->version++;
  FOR_EACH (instruction, node->body)
    write_instruction(writer, instruction);
  LLVMValueRef last = node->barrier ? node->barrier : node->terminator;
  set_location(writer, last);
  if (last)
    copy_debug_records(writer, last);

  if (node->is_cut && node != writer->ignored_cut)
    write_cut(writer, node->next.at[0]->region);
  else if (node->next.count)
    write_branch(writer, node);
  else if (LLVMIsAReturnInst(node->terminator))
    write_return(writer);
  else if (node->body.count && is_trap(node->body.at[node->body.count - 1]))
    write_trap(writer->frame);
  else
    LLVMBuildUnreachable(ir.builder);
}

void write_item(struct writer *writer) {
  writer->blocks =
      (LLVMBasicBlockRef *)allocate(writer->plan->nodes.count * sizeof(LLVMBasicBlockRef));
  begin_item(writer);
  restore_item(writer);
  point_debugger(writer);
  LLVMValueRef branch = LLVMBuildBr(ir.builder, writer->item_end);
  LLVMSetSuccessor(branch, 0, block_of(writer, writer->region->nodes.at[0]));
  set_location(writer, NULL);
}
