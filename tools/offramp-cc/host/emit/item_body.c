// Copies a region's code for one item. Values pass between nodes through variables, which LLVM
// turns back into registers, so the copy needs no phis.
#include "device/host/schedule.h"
#include "host/emit/emitter.h"

//===-- Across cuts -------------------------------------------------------------------------===//

static LLVMValueRef saved_address(struct emitter *emitter, LLVMValueRef value, bool is_at_start) {
  const struct buffer *buffer = buffer_of(emitter->plan, value);
  unsigned number = info_of(emitter->cfg, value)->buffer;
  return buffer->kind == BUFFER_SHARED
             ? buffer_address(emitter, number + is_at_start)
             : element_address(emitter, buffer->type, buffer_address(emitter, number));
}

static void restore_item(struct emitter *emitter) {
  FOR_EACH (value, emitter->region->live) {
    LLVMValueRef saved = LLVMBuildLoad2(ir.builder, buffer_of(emitter->plan, value)->type,
                                        saved_address(emitter, value, true), "");
    if (LLVMTypeOf(saved) != LLVMTypeOf(value))
      saved = LLVMBuildTrunc(ir.builder, saved, ir.i1, "");
    LLVMBuildStore(ir.builder, saved, variable_of(emitter, value));
  }
}

static void emit_cut(struct emitter *emitter, const struct node *node) {
  const struct region *next = node->next.at[0]->region;
  if (node->lane_operation)
    give_to_lanes(emitter, node->lane_operation);
  FOR_EACH (value, next->live) {
    if (!map_get(&emitter->region->members, info_of(emitter->cfg, value)->node))
      continue; // it is still where it was saved
    LLVMValueRef now = value_of(emitter, value);
    if (LLVMTypeOf(now) != buffer_of(emitter->plan, value)->type)
      now = LLVMBuildZExt(ir.builder, now, ir.i8, "");
    LLVMBuildStore(ir.builder, now, saved_address(emitter, value, false));
  }
  if (is_scheduled(emitter->plan))
    LLVMBuildStore(ir.builder, int32(next->number + (node->barrier ? AT_BARRIER : 0)),
                   element_address(emitter, ir.i32,
                                   build_offset(buffer_address(emitter, BUFFER_SCHEDULE),
                                                offsetof(struct schedule, positions))));
  else
    LLVMBuildStore(ir.builder, int32(next->number), buffer_address(emitter, BUFFER_NEXT_REGION));
  LLVMBuildBr(ir.builder, emitter->item_end);
}

static void emit_return(struct emitter *emitter) {
  if (emitter->region->has_early_return && !is_scheduled(emitter->plan))
    LLVMBuildStore(ir.builder, LLVMConstNull(ir.i8),
                   element_address(emitter, ir.i8, buffer_address(emitter, BUFFER_IS_RUNNING)));
  LLVMBuildBr(ir.builder, emitter->item_end);
}

//===-- Nodes -------------------------------------------------------------------------------===//

static bool is_dropped(const struct emitter *emitter, LLVMValueRef instruction) {
  return is_trap(instruction) || is_intrinsic(instruction, "llvm.lifetime.") ||
         is_intrinsic(instruction, "llvm.experimental.noalias.scope.decl") ||
         is_intrinsic(instruction, "llvm.assume") ||
         (emitter->cfg->has_lane_cuts && is_call_to(instruction, BUILTIN_SYNC_LANES));
}

static LLVMValueRef emit_operation(struct emitter *emitter, LLVMValueRef instruction) {
  const struct frame *frame = emitter->frame;
  if (emitter->cfg->has_lane_cuts && is_lane_operation(instruction))
    return take_from_lanes(emitter, instruction);
  if (frame->is_region)
    return emit_copy(emitter, instruction);
  if (is_local_update(instruction))
    return build_local_update(instruction, value_of(emitter, LLVMGetOperand(instruction, 0)),
                              value_of(emitter, LLVMGetOperand(instruction, 1)));
  if (frame->state && LLVMIsACallInst(instruction) && call_effects(instruction))
    store_ids(frame, frame->state, ID_ITEM, AXES);
  return emit_copy(emitter, instruction);
}

static void emit_instruction(struct emitter *emitter, LLVMValueRef instruction) {
  const struct value_info *info = info_of(emitter->cfg, instruction);
  set_location(emitter->frame, instruction);
  copy_debug_records(emitter, instruction);
  if (info->is_recomputed || is_dropped(emitter, instruction))
    return;
  struct value_storage *storage = storage_of(emitter, instruction);
  storage->copy = emit_operation(emitter, instruction);
  storage->generation = emitter->generation;
  if (info->needs_variable)
    LLVMBuildStore(ir.builder, storage->copy, variable_of(emitter, instruction));
}

static void emit_node(struct emitter *emitter, const struct node *node);

// Emits the node if this is the first edge to it.
static LLVMBasicBlockRef block_of(struct emitter *emitter, const struct node *node) {
  LLVMBasicBlockRef block = map_get(&emitter->blocks, node);
  if (!block) {
    map_put(&emitter->blocks, node, block = add_block(emitter->frame));
    build_in(block);
    emit_node(emitter, node);
  }
  return block;
}

// Whether a loop reads an index and then uses it. LLVM would vectorise that with gathers, which
// makes a loop over a graph's edges take 1.15 times as long.
static bool has_indirect_load(const struct cfg *cfg, const struct loop *loop) {
  for (size_t i = loop->head->index; i <= loop->last->index; i++)
    FOR_EACH (load, cfg->nodes.at[i]->body) {
      LLVMValueRef index = LLVMIsALoadInst(load) ? address_of(load) : NULL;
      while (index && (LLVMIsAGetElementPtrInst(index) || LLVMIsACastInst(index)))
        index = LLVMGetOperand(index, LLVMGetNumOperands(index) - 1);
      if (index && LLVMIsALoadInst(index) && loop_contains(loop, info_of(cfg, index)->node))
        return true;
    }
  return false;
}

static void describe_back_edge(const struct emitter *emitter, const struct node *from,
                               const struct node *head, LLVMValueRef branch) {
  const struct frame *frame = emitter->frame;
  if (frame->program->is_optimized && has_indirect_load(emitter->cfg, head->loop))
    keep_rolled(branch);
  else if (!frame->is_part) // the metadata has source locations in it, which belong to the entry
    set_metadata(branch, "llvm.loop", get_metadata(from->terminator, "llvm.loop"));
}

// The block to branch to, which first gives the phis of `to` their values.
static LLVMBasicBlockRef emit_edge(struct emitter *emitter, const struct node *from,
                                   const struct node *to) {
  LLVMBasicBlockRef target = block_of(emitter, to);
  if (!to->phis.count)
    return target;
  LLVMBasicBlockRef edge = add_block(emitter->frame);
  build_in(edge);
  set_location(emitter->frame, from->terminator);
  emitter->generation++;
  struct values values = {0};
  FOR_EACH (phi, to->phis)
    values_add(&values, value_of(emitter, incoming_value(phi, from)));
  for (size_t i = 0; i < values.count; i++)
    LLVMBuildStore(ir.builder, values.at[i], variable_of(emitter, to->phis.at[i]));
  LLVMValueRef branch = LLVMBuildBr(ir.builder, target);
  if (is_back_edge(from, to) && !to->is_cut && !emitter->frame->is_region)
    describe_back_edge(emitter, from, to, branch);
  return edge;
}

static void emit_branch(struct emitter *emitter, const struct node *node) {
  LLVMValueRef branch = node->next.count == 1 ? LLVMBuildBr(ir.builder, emitter->item_end)
                                              : emit_copy(emitter, node->terminator);
  set_metadata(branch, "llvm.loop", NULL);
  for (unsigned i = 0; i < node->next.count; i++)
    LLVMSetSuccessor(branch, i, emit_edge(emitter, node, node->next.at[i]));
}

static void emit_node(struct emitter *emitter, const struct node *node) {
  emitter->generation++;
  FOR_EACH (instruction, node->body)
    emit_instruction(emitter, instruction);
  LLVMValueRef last = node->barrier ? node->barrier : node->terminator;
  set_location(emitter->frame, last ? last : node->lane_operation);
  if (last)
    copy_debug_records(emitter, last);

  if (node->is_cut)
    emit_cut(emitter, node);
  else if (node->next.count)
    emit_branch(emitter, node);
  else if (LLVMIsAReturnInst(node->terminator))
    emit_return(emitter);
  else if (node->body.count && is_trap(node->body.at[node->body.count - 1]))
    emit_trap(emitter->frame);
  else
    LLVMBuildUnreachable(ir.builder);
}

void emit_item(struct emitter *emitter) {
  emitter->blocks = (struct map){0};
  emitter->generation++;
  restore_item(emitter);
  update_debug_pointers(emitter);
  LLVMValueRef branch = LLVMBuildBr(ir.builder, emitter->item_end);
  LLVMSetSuccessor(branch, 0, block_of(emitter, emitter->region->nodes.at[0]));
  set_location(emitter->frame, NULL);
}
