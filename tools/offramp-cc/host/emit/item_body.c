// Copies a region's code for one item. Values pass between nodes through variables, which LLVM
// turns back into registers, so the copy needs no phis.
#include "device/host/schedule.h"
#include "host/emit/emitter.h"

#include <string.h>

static void set_location(const struct emitter *emitter, LLVMValueRef source) {
  LLVMMetadataRef location =
      source && emitter->frame->location ? LLVMInstructionGetDebugLoc(source) : NULL;
  LLVMSetCurrentDebugLocation2(ir.builder, location ? location : emitter->frame->location);
}

//===-- Across cuts -------------------------------------------------------------------------===//

// With divergent barriers, different items make even a uniform value at different times.
static bool is_saved_by_item(const struct emitter *emitter, LLVMValueRef value) {
  return emitter->cfg->has_divergent_barriers || is_varying(emitter->cfg, value);
}

// An array of bits would not vectorise.
static LLVMTypeRef saved_type(LLVMValueRef value) {
  return LLVMTypeOf(value) == ir.i1 ? ir.i8 : LLVMTypeOf(value);
}

static LLVMValueRef saved_address(struct emitter *emitter, LLVMValueRef value) {
  struct value_storage *storage = storage_of(emitter, value);
  if (!storage->saved)
    storage->saved = is_saved_by_item(emitter, value)
                         ? add_array(emitter->frame, saved_type(value))
                         : add_variable(emitter->frame, LLVMTypeOf(value));
  return storage->saved;
}

void read_shared_values(struct emitter *emitter) {
  FOR_EACH (value, emitter->region->live)
    if (!is_saved_by_item(emitter, value))
      storage_of(emitter, value)->at_start =
          LLVMBuildLoad2(ir.builder, LLVMTypeOf(value), saved_address(emitter, value), "");
}

void begin_item(struct emitter *emitter) {
  emitter->version++;
  FOR_EACH (value, emitter->region->live)
    if (!is_saved_by_item(emitter, value))
      LLVMBuildStore(ir.builder, storage_of(emitter, value)->at_start, variable_of(emitter, value));
}

static void restore_item(struct emitter *emitter) {
  FOR_EACH (value, emitter->region->live)
    if (is_saved_by_item(emitter, value)) {
      LLVMValueRef saved = load_element(emitter, saved_type(value), saved_address(emitter, value));
      if (LLVMTypeOf(value) == ir.i1)
        saved = LLVMBuildTrunc(ir.builder, saved, ir.i1, "");
      LLVMBuildStore(ir.builder, saved, variable_of(emitter, value));
    }
}

static void emit_cut(struct emitter *emitter, const struct node *node) {
  const struct region *next = node->next.at[0]->region;
  if (node->lane_operation)
    give_to_lanes(emitter, node->lane_operation);
  FOR_EACH (value, next->live) {
    if (!nodes_contain(&emitter->region->nodes, info_of(emitter->cfg, value)->node))
      continue; // it is still where it was saved
    LLVMValueRef now = value_of(emitter, value);
    if (!is_saved_by_item(emitter, value))
      LLVMBuildStore(ir.builder, now, saved_address(emitter, value));
    else
      store_element(emitter,
                    LLVMTypeOf(now) == ir.i1 ? LLVMBuildZExt(ir.builder, now, ir.i8, "") : now,
                    saved_address(emitter, value));
  }
  if (emitter->schedule)
    store_element(emitter, int32(next->number + (node->barrier ? AT_BARRIER : 0)),
                  build_offset(emitter->schedule, offsetof(struct schedule, positions)));
  else
    LLVMBuildStore(ir.builder, int32(next->number), emitter->next_region);
  LLVMBuildBr(ir.builder, emitter->item_end);
}

static void emit_return(const struct emitter *emitter) {
  if (emitter->region->has_early_return && !emitter->cfg->has_divergent_barriers) {
    store_element(emitter, int32(0), emitter->item_regions);
    LLVMBuildStore(ir.builder, int32(1), emitter->has_returned_items);
  }
  LLVMBuildBr(ir.builder, emitter->item_end);
}

static void emit_trap(const struct frame *frame) {
  store_ids(frame, build_offset(frame->launch, offsetof(struct host_launch, position)), ID_ITEM,
            ID_GROUP + 1);
  LLVMBuildStore(ir.builder, int32(HOST_KERNEL_TRAPPED), frame->result);
  LLVMBuildBr(ir.builder, frame->finish);
}

//===-- Nodes -------------------------------------------------------------------------------===//

static void emit_instruction(struct emitter *emitter, LLVMValueRef instruction) {
  const struct value_info *info = info_of(emitter->cfg, instruction);
  set_location(emitter, instruction);
  copy_debug_records(emitter, instruction);
  if (info->is_recomputed || is_trap(instruction) || is_intrinsic(instruction, "llvm.lifetime.") ||
      is_intrinsic(instruction, "llvm.experimental.noalias.scope.decl") ||
      is_intrinsic(instruction, "llvm.assume") || is_call_to(instruction, BUILTIN_SYNC_LANES))
    return;
  if (emitter->frame->state && LLVMIsACallInst(instruction) && call_effects(instruction))
    store_ids(emitter->frame, emitter->frame->state, ID_ITEM, AXES);
  LLVMValueRef copy = is_lane_operation(instruction) ? take_from_lanes(emitter, instruction)
                                                     : emit_local_update(emitter, instruction);
  if (!copy)
    copy = insert_copy(copy_of(emitter, instruction));
  if (is_plain_access(instruction))
    mark_parallel(emitter, copy);
  if (LLVMIsACallInst(copy)) // it may now be given memory of the frame
    LLVMSetTailCallKind(copy, LLVMTailCallKindNone);
  struct value_storage *storage = storage_of(emitter, instruction);
  storage->copy = copy;
  storage->version = emitter->version;
  if (info->needs_variable)
    LLVMBuildStore(ir.builder, copy, variable_of(emitter, instruction));
}

static void emit_node(struct emitter *emitter, const struct node *node);

// Emits the node if this is the first edge to it.
static LLVMBasicBlockRef block_of(struct emitter *emitter, const struct node *node) {
  if (!emitter->blocks[node->index]) {
    build_in(emitter->blocks[node->index] = add_block(emitter->frame));
    emit_node(emitter, node);
  }
  return emitter->blocks[node->index];
}

// The block to branch to, which first gives the phis of `to` their values.
static LLVMBasicBlockRef emit_edge(struct emitter *emitter, const struct node *from,
                                   const struct node *to) {
  LLVMBasicBlockRef target = block_of(emitter, to);
  if (!to->phis.count)
    return target;
  LLVMBasicBlockRef edge = add_block(emitter->frame);
  build_in(edge);
  set_location(emitter, from->terminator);
  emitter->version++;
  struct values values = {0};
  FOR_EACH (phi, to->phis)
    values_add(&values, value_of(emitter, incoming_value(phi, from)));
  for (size_t i = 0; i < values.count; i++)
    LLVMBuildStore(ir.builder, values.at[i], variable_of(emitter, to->phis.at[i]));
  LLVMValueRef branch = LLVMBuildBr(ir.builder, target);
  if (to->is_loop_head && !to->is_cut && to->index <= from->index) {
    unsigned kind = LLVMGetMDKindIDInContext(ir.context, "llvm.loop", strlen("llvm.loop"));
    LLVMSetMetadata(branch, kind, LLVMGetMetadata(from->terminator, kind));
  }
  return edge;
}

static void emit_branch(struct emitter *emitter, const struct node *node) {
  unsigned outcome = node->next.count == 1 ? 1 : emitter->outcomes[node->index];
  if (outcome) {
    LLVMValueRef branch = LLVMBuildBr(ir.builder, emitter->item_end);
    LLVMSetSuccessor(branch, 0, emit_edge(emitter, node, node->next.at[outcome - 1]));
    return;
  }
  LLVMValueRef branch = insert_copy(copy_of(emitter, node->terminator));
  set_metadata(branch, "llvm.loop", NULL);
  for (unsigned i = 0; i < node->next.count; i++)
    LLVMSetSuccessor(branch, i, emit_edge(emitter, node, node->next.at[i]));
}

static void emit_node(struct emitter *emitter, const struct node *node) {
  emitter->version++;
  FOR_EACH (instruction, node->body)
    emit_instruction(emitter, instruction);
  LLVMValueRef last = node->barrier ? node->barrier : node->terminator;
  set_location(emitter, last ? last : node->lane_operation);
  if (last)
    copy_debug_records(emitter, last);

  if (node->is_cut && node != emitter->ignored_cut)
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
  emitter->blocks =
      (LLVMBasicBlockRef *)allocate(emitter->cfg->nodes.count * sizeof(LLVMBasicBlockRef));
  begin_item(emitter);
  restore_item(emitter);
  update_debug_pointers(emitter);
  LLVMValueRef branch = LLVMBuildBr(ir.builder, emitter->item_end);
  LLVMSetSuccessor(branch, 0, block_of(emitter, emitter->region->nodes.at[0]));
  set_location(emitter, NULL);
}
