// The loops over a group's items, and the way from one region to the next.
#include "base/arithmetic.h"
#include "device/host/schedule.h"
#include "host/emit/vector/vectorizer.h"

// The most parts that one function calls, since LLVM's back end takes quadratic time in that. If
// the entry calls them all, 2,000 barriers under conditions take 13 times as long to compile as
// 200.
enum { CC_BATCH = 64 };

static LLVMValueRef load_word(LLVMValueRef base, size_t offset) {
  return LLVMBuildLoad2(ir.builder, ir.i32, build_offset(base, offset), "");
}

// A sum that cannot overflow, since ids within a group are small.
static LLVMValueRef add_ids(LLVMValueRef one, LLVMValueRef other) {
  LLVMValueRef sum = LLVMBuildNUWAdd(ir.builder, one, other, "");
  if (LLVMIsAInstruction(sum))
    LLVMSetNSW(sum, true);
  return sum;
}

//===-- Ids ---------------------------------------------------------------------------------===//

static struct piece_ids ids_of_slot(const struct emitter *emitter, LLVMValueRef slot) {
  struct piece_ids ids = {{slot, int32(0), int32(0)}, slot};
  for (unsigned axis = 0; axis + 1 < emitter->version->axes && slot != int32(0); axis++) {
    LLVMValueRef size = axis ? emitter->frame->ids[ID_GROUP_SIZE + axis] : emitter->row;
    ids.at[axis + 1] = LLVMBuildUDiv(ir.builder, ids.at[axis], size, "");
    ids.at[axis] = LLVMBuildURem(ir.builder, ids.at[axis], size, "");
  }
  return ids;
}

static struct piece_ids next_piece(const struct emitter *emitter, struct piece_ids ids,
                                   unsigned piece) {
  LLVMValueRef step = int32(piece);
  ids.slot = add_ids(ids.slot, step);
  unsigned axes = emitter->version->axes;
  for (unsigned axis = 0; axis < axes; axis++) {
    LLVMValueRef next = ids.at[axis] = axes == 1 ? ids.slot : add_ids(ids.at[axis], step);
    if (axis + 1 == axes)
      break;
    LLVMValueRef size = axis ? emitter->frame->ids[ID_GROUP_SIZE + axis] : emitter->row;
    LLVMValueRef wraps = LLVMBuildICmp(ir.builder, LLVMIntEQ, next, size, "");
    ids.at[axis] = LLVMBuildSelect(ir.builder, wraps, int32(0), next, "");
    step = LLVMBuildZExt(ir.builder, wraps, ir.i32, "");
  }
  return ids;
}

// Starts a loop, and gives the ids in its phis.
static struct piece_ids open_loop(const struct emitter *emitter, struct piece_ids first) {
  static const char *const names[] = {"x", "y", "z"};
  LLVMBasicBlockRef before = LLVMGetInsertBlock(ir.builder), head = add_block(emitter->frame);
  LLVMBuildBr(ir.builder, head);
  build_in(head);
  struct piece_ids ids = first;
  ids.at[0] = ids.slot = LLVMBuildPhi(ir.builder, ir.i32, "slot");
  LLVMAddIncoming(ids.slot, &first.slot, &before, 1);
  for (unsigned axis = 0; emitter->version->axes > 1 && axis < emitter->version->axes; axis++) {
    ids.at[axis] = LLVMBuildPhi(ir.builder, ir.i32, names[axis]);
    LLVMAddIncoming(ids.at[axis], &first.at[axis], &before, 1);
  }
  return ids;
}

static void close_loop(const struct emitter *emitter, struct piece_ids ids, struct piece_ids next,
                       LLVMValueRef end) {
  LLVMBasicBlockRef last = LLVMGetInsertBlock(ir.builder), after = add_block(emitter->frame);
  LLVMAddIncoming(ids.slot, &next.slot, &last, 1);
  for (unsigned axis = 0; emitter->version->axes > 1 && axis < emitter->version->axes; axis++)
    LLVMAddIncoming(ids.at[axis], &next.at[axis], &last, 1);
  keep_rolled(LLVMBuildCondBr(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntULT, next.slot, end, ""),
                              LLVMGetInstructionParent(ids.slot), after));
  build_in(after);
}

//===-- Which slots run ---------------------------------------------------------------------===//

// A bit for each of the slots from the current one on whose byte in `array` is not 0.
static LLVMValueRef load_bits(const struct emitter *emitter, LLVMValueRef array, unsigned width) {
  LLVMValueRef bytes = LLVMBuildLoad2(ir.builder, width > 1 ? LLVMVectorType(ir.i8, width) : ir.i8,
                                      element_address(emitter, ir.i8, array), "");
  LLVMSetAlignment(bytes, 1);
  return LLVMBuildBitCast(ir.builder, LLVMBuildIsNotNull(ir.builder, bytes, ""),
                          integer_type(width), "");
}

// A bit for each lane of a piece that is neither padding nor beyond the group.
static LLVMValueRef bits_of_items(const struct emitter *emitter, struct piece_ids ids,
                                  unsigned piece) {
  LLVMValueRef left = build_intrinsic(
      "llvm.usub.sat", &ir.i32, 1, (LLVMValueRef[]){emitter->frame->ids[ID_GROUP_SIZE], ids.at[0]});
  if (emitter->version->axes > 1)
    left = LLVMBuildSelect(ir.builder,
                           LLVMBuildICmp(ir.builder, LLVMIntULT, ids.slot, emitter->slots, ""),
                           left, int32(0), "");
  LLVMValueRef some =
      LLVMBuildShl(ir.builder, int64(UINT64_MAX), LLVMBuildZExt(ir.builder, left, ir.i64, ""), "");
  some = LLVMBuildTrunc(ir.builder, LLVMBuildNot(ir.builder, some, ""), integer_type(piece), "");
  return LLVMBuildSelect(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntULT, left, int32(piece), ""),
                         some, LLVMConstAllOnes(integer_type(piece)), "");
}

static LLVMValueRef bits_of_padded_vector(const struct emitter *emitter,
                                          const struct piece_ids *ids, unsigned width,
                                          unsigned piece) {
  LLVMTypeRef type = integer_type(width);
  // Rows of 8 need no padding, and are common enough to be spared the rest.
  LLVMValueRef spare = LLVMBuildOr(
      ir.builder, LLVMBuildXor(ir.builder, emitter->row, emitter->frame->ids[ID_GROUP_SIZE], ""),
      LLVMBuildAnd(ir.builder, emitter->slots, int32(width - 1), ""), "");
  struct fork fork = open_if(emitter->frame, LLVMBuildIsNull(ir.builder, spare, ""), ODDS_UNKNOWN);
  open_else(&fork);
  LLVMValueRef bits = LLVMConstNull(type);
  for (unsigned i = 0; i < width / piece; i++) {
    LLVMValueRef own = LLVMBuildZExt(ir.builder, bits_of_items(emitter, ids[i], piece), type, "");
    bits = LLVMBuildOr(ir.builder, LLVMBuildShl(ir.builder, own, int_like(own, i * piece), ""),
                       bits, "");
  }
  close_if(&fork);
  return join_sides(&fork, LLVMConstAllOnes(type), bits);
}

// A bit for each slot of the vector that runs the region, or NULL if all do.
static LLVMValueRef running_bits(struct emitter *emitter, const struct piece_ids *ids,
                                 unsigned width, unsigned piece) {
  if (is_scheduled(emitter->plan))
    return load_bits(emitter,
                     build_offset(buffer_address(emitter, BUFFER_SCHEDULE),
                                  offsetof(struct schedule, is_chosen)),
                     width);
  LLVMValueRef bits = emitter->version->kind == VERSION_PADDED
                          ? bits_of_padded_vector(emitter, ids, width, piece)
                          : NULL;
  if (!emitter->region->nodes.at[0]->follows_early_return)
    return bits;
  LLVMValueRef left = load_bits(emitter, buffer_address(emitter, BUFFER_IS_RUNNING), width);
  return bits ? LLVMBuildAnd(ir.builder, bits, left, "") : left;
}

//===-- Regions -----------------------------------------------------------------------------===//

// Runs the region for the slots from `first` up to `end`, of which there is at least one.
static void emit_slots(struct emitter *emitter, LLVMValueRef first, LLVMValueRef end) {
  struct frame *frame = emitter->frame;
  const struct vector_region *vectors = &emitter->version->regions[emitter->region->number - 1];
  unsigned width = vectors->shapes ? vectors->shapes->width : 1;
  unsigned piece = vectors->shapes ? vectors->shapes->piece : 1;
  struct piece_ids ids[MAX_PIECES] = {open_loop(emitter, ids_of_slot(emitter, first))};
  for (unsigned i = 1; i < width / piece; i++)
    ids[i] = next_piece(emitter, ids[i - 1], piece);
  for (unsigned axis = 0; axis < AXES; axis++)
    frame->ids[ID_ITEM + axis] = ids[0].at[axis];
  frame->ids[ID_SLOT] = ids[0].slot;
  frame->ids[ID_LANE] =
      LLVMBuildAnd(ir.builder, ids[0].slot, int32(frame->program->compilation->lanes - 1), "lane");
  emitter->item_end = add_block(frame);
  LLVMValueRef bits = running_bits(emitter, ids, width, piece);
  if (bits) {
    LLVMBasicBlockRef body = add_block(frame);
    LLVMBuildCondBr(ir.builder, LLVMBuildIsNotNull(ir.builder, bits, ""), body, emitter->item_end);
    build_in(body);
  }
  if (vectors->shapes)
    emit_vector(emitter, vectors, ids, bits);
  else
    emit_item(emitter);
  build_in(emitter->item_end);
  set_location(frame, NULL);
  close_loop(emitter, ids[0], next_piece(emitter, ids[width / piece - 1], piece), end);
}

static void emit_region(struct emitter *emitter, LLVMValueRef first, LLVMValueRef end) {
  if (!emitter->version->has_parts) {
    emit_slots(emitter, first, end);
    return;
  }
  LLVMBasicBlockRef block = LLVMGetInsertBlock(ir.builder);
  struct frame outer = open_part(emitter->frame);
  emit_slots(emitter, first, end);
  LLVMValueRef part = close_part(emitter->frame, &outer, block);
  if (emitter->version->is_unoptimized && run_passes_on(part, "mem2reg,simplifycfg"))
    leave_unoptimized(part);
}

//===-- From one region to the next ---------------------------------------------------------===//

// Notes the region's uniform live values, before any item can replace them.
static void keep_shared_values(struct emitter *emitter) {
  FOR_EACH (value, emitter->region->live) {
    unsigned number = info_of(emitter->cfg, value)->buffer;
    if (emitter->plan->buffers[number].kind == BUFFER_SHARED)
      LLVMBuildStore(
          ir.builder,
          LLVMBuildLoad2(ir.builder, LLVMTypeOf(value), buffer_address(emitter, number), ""),
          buffer_address(emitter, number + 1));
  }
}

// For divergent barriers and lane operations. The support code says which items run which region.
static void choose_next_region(struct emitter *emitter) {
  const char *chooser =
      emitter->cfg->has_lone_items ? "__offramp_choose_item" : "__offramp_choose_lanes";
  LLVMValueRef arguments[] = {buffer_address(emitter, BUFFER_SCHEDULE), emitter->slots};
  LLVMBuildStore(ir.builder, build_call(named_function(chooser), arguments),
                 buffer_address(emitter, BUFFER_NEXT_REGION));
}

// Runs a region, and leaves the number of the next in its buffer, or 0 if all items have ended.
static void run_region(struct emitter *emitter, const struct region *region) {
  emitter->region = region;
  if (!is_scheduled(emitter->plan)) {
    keep_shared_values(emitter);
    LLVMBuildStore(ir.builder, int32(0), buffer_address(emitter, BUFFER_NEXT_REGION));
    emit_region(emitter, int32(0), emitter->slots);
    return;
  }
  LLVMValueRef schedule = buffer_address(emitter, BUFFER_SCHEDULE);
  LLVMValueRef first = load_word(schedule, offsetof(struct schedule, first));
  LLVMValueRef end = load_word(schedule, offsetof(struct schedule, end));
  LLVMValueRef operation =
      region->number > 1 ? region->nodes.at[0]->previous.at[0]->lane_operation : NULL;
  if (operation && LLVMTypeOf(operation) != ir.none)
    build_call(named_function("__offramp_exchange"), &schedule);
  emit_region(emitter, first, end);
  choose_next_region(emitter);
}

static LLVMValueRef load_next_region(struct emitter *emitter) {
  return load_word(buffer_address(emitter, BUFFER_NEXT_REGION), 0);
}

static LLVMBasicBlockRef open_round(const struct emitter *emitter) {
  LLVMBasicBlockRef head = add_block(emitter->frame);
  LLVMBuildBr(ir.builder, head);
  build_in(head);
  return head;
}

// Runs whichever region is next, for as long as its index is from `first` up to `end`.
static void emit_dispatch(struct emitter *emitter, unsigned first, unsigned end,
                          LLVMBasicBlockRef done) {
  LLVMBasicBlockRef head = open_round(emitter);
  LLVMValueRef choice = LLVMBuildSwitch(ir.builder, load_next_region(emitter), done, end - first);
  for (unsigned i = first; i < end; i++) {
    build_in(add_block(emitter->frame));
    LLVMAddCase(choice, int32(i + 1), LLVMGetInsertBlock(ir.builder));
    run_region(emitter, &emitter->plan->regions[i]);
    LLVMBuildBr(ir.builder, head);
  }
}

// The same for all regions, with a part for each batch of them.
static void emit_batches(struct emitter *emitter, LLVMBasicBlockRef done) {
  LLVMBasicBlockRef head = open_round(emitter);
  LLVMValueRef index = LLVMBuildSub(ir.builder, load_next_region(emitter), int32(1), "");
  LLVMValueRef choice =
      LLVMBuildSwitch(ir.builder, LLVMBuildUDiv(ir.builder, index, int32(CC_BATCH), ""), done, 1);
  unsigned count = emitter->plan->region_count;
  for (unsigned first = 0; first < count; first += CC_BATCH) {
    LLVMBasicBlockRef block = add_block(emitter->frame);
    LLVMAddCase(choice, int32(first / CC_BATCH), block);
    struct frame outer = open_part(emitter->frame);
    LLVMBasicBlockRef after = add_block(emitter->frame);
    emit_dispatch(emitter, first, smaller(first + CC_BATCH, count), after);
    build_in(after);
    close_part(emitter->frame, &outer, block);
    LLVMBuildBr(ir.builder, head);
  }
}

// The usual case: all the items that are left go from one region straight to the same next one.
static void emit_chain(struct emitter *emitter, LLVMBasicBlockRef done) {
  const struct plan *plan = emitter->plan;
  LLVMBasicBlockRef *starts =
      (LLVMBasicBlockRef *)allocate(plan->region_count * sizeof(LLVMBasicBlockRef));
  for (unsigned i = 0; i < plan->region_count; i++)
    starts[i] = add_block(emitter->frame);
  LLVMBuildBr(ir.builder, starts[0]);
  for (unsigned i = 0; i < plan->region_count; i++) {
    build_in(starts[i]);
    run_region(emitter, &plan->regions[i]);
    LLVMValueRef choice = LLVMBuildSwitch(ir.builder, load_next_region(emitter), done, 1);
    FOR_NODES (node, emitter->region->nodes)
      if (node->is_cut) {
        unsigned number = node->next.at[0]->region->number;
        LLVMAddCase(choice, int32(number), starts[number - 1]);
      }
  }
}

// Puts every item at the start of the first region.
static void begin_group(struct emitter *emitter) {
  const struct plan *plan = emitter->plan;
  if (is_scheduled(plan)) {
    build_call(named_function("__offramp_begin_schedule"),
               (LLVMValueRef[]){buffer_address(emitter, BUFFER_SCHEDULE), emitter->slots,
                                emitter->row, emitter->frame->ids[ID_GROUP_SIZE]});
    choose_next_region(emitter);
    return;
  }
  LLVMBuildStore(ir.builder, int32(1), buffer_address(emitter, BUFFER_NEXT_REGION));
  bool has_early_return = false;
  for (unsigned i = 0; i < plan->region_count; i++)
    has_early_return |= plan->regions[i].has_early_return;
  // The last vector of a padded group may read on past its slots.
  unsigned beyond = emitter->version->kind == VERSION_PADDED ? emitter->version->width : 0;
  if (has_early_return)
    LLVMBuildMemSet(ir.builder, buffer_address(emitter, BUFFER_IS_RUNNING),
                    LLVMConstInt(ir.i8, 1, false),
                    LLVMBuildAdd(ir.builder, emitter->slots, int32(beyond), ""), 1);
}

void emit_group(struct emitter *emitter, LLVMBasicBlockRef done) {
  unsigned count = emitter->plan->region_count;
  begin_group(emitter);
  if (emitter->version->has_parts && count > CC_BATCH)
    emit_batches(emitter, done);
  else if (is_scheduled(emitter->plan))
    emit_dispatch(emitter, 0, count, done);
  else
    emit_chain(emitter, done);
}
