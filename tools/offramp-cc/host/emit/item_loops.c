// The loops over a group's items, and the way from one region to the next.
#include "device/host/schedule.h"
#include "host/emit/emitter.h"

enum {
  // How many nested uniform branches are taken out of a loop over items. Each can double the
  // region's code. A kernel with four takes 0.81 ns with 1, 0.16 with 2 and 0.18 with 4.
  CC_UNIFORM_BRANCHES = 2,
  // How many groups ahead a tile's rows are prefetched. A stencil on 2,048 x 2,048 floats takes
  // 1.38, 0.99, 0.98 and 1.11 ns with 1, 2, 4 and 16.
  CC_PREFETCH_GROUPS = 2,
};

struct counted_loop {
  LLVMValueRef counter;
  LLVMBasicBlockRef head;
};

// A loop that runs at least once. 32-bit counters make vectors of ids twice as wide.
static struct counted_loop open_loop(const struct frame *frame, LLVMValueRef first,
                                     const char *name) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(ir.builder), head = add_block(frame);
  LLVMBuildBr(ir.builder, head);
  build_in(head);
  LLVMValueRef counter = LLVMBuildPhi(ir.builder, ir.i32, name);
  LLVMAddIncoming(counter, &first, &before, 1);
  return (struct counted_loop){counter, head};
}

// Returns the back edge's branch.
static LLVMValueRef close_loop(const struct frame *frame, struct counted_loop loop,
                               LLVMValueRef next, LLVMValueRef end) {
  LLVMBasicBlockRef last = LLVMGetInsertBlock(ir.builder), after = add_block(frame);
  LLVMAddIncoming(loop.counter, &next, &last, 1);
  LLVMValueRef branch = LLVMBuildCondBr(
      ir.builder, LLVMBuildICmp(ir.builder, LLVMIntULT, next, end, ""), loop.head, after);
  build_in(after);
  return branch;
}

// Makes the metadata of a loop, and a group for accesses that are independent between its rounds.
static LLVMValueRef describe_loop(const char *hints, LLVMValueRef *out_access_group) {
  LLVMModuleRef module =
      parse_module(format("!nodes = !{!0, !1}\n"
                          "!0 = distinct !{!0, !{!\"llvm.loop.parallel_accesses\", !1}%s}\n"
                          "!1 = distinct !{}",
                          hints));
  LLVMValueRef nodes[2];
  LLVMGetNamedMetadataOperands(module, "nodes", nodes);
  LLVMDisposeModule(module);
  *out_access_group = nodes[1];
  return nodes[0];
}

#define NO_UNROLLING ", !{!\"llvm.loop.unroll.disable\"}"

static void keep_rolled(LLVMValueRef branch) {
  set_metadata(branch, "llvm.loop", describe_loop(NO_UNROLLING, &(LLVMValueRef){NULL}));
}

static LLVMValueRef lane_of(const struct frame *frame, LLVMValueRef index) {
  return LLVMBuildAnd(ir.builder, index, int32(frame->program->compilation->lanes - 1), "lane");
}

// Runs the items [first, end) of a row. If `is_masked`, it skips those that `item_regions` says
// have returned.
static void emit_run(struct emitter *emitter, LLVMValueRef row, LLVMValueRef first,
                     LLVMValueRef end, bool is_masked) {
  struct frame *frame = emitter->frame;
  const char *hints = format(NO_UNROLLING ", !{!\"llvm.loop.interleave.count\", i32 %u}",
                             choose_interleaving(emitter->cfg, emitter->region));
  LLVMValueRef description = describe_loop(hints, &emitter->access_group);
  if (emitter->region->shares_memory || emitter->cfg->may_wait)
    emitter->access_group = NULL;
  struct counted_loop loop = open_loop(frame, first, "x");
  frame->ids[ID_ITEM] = loop.counter;
  emitter->index = LLVMBuildZExt(ir.builder, add_ids(row, loop.counter), ir.i64, "index");
  frame->ids[ID_LANE] = lane_of(frame, add_ids(row, loop.counter));
  emitter->item_end = add_block(frame);
  if (is_masked) {
    LLVMBasicBlockRef item = add_block(frame);
    LLVMValueRef region = load_element(emitter, ir.i32, emitter->item_regions);
    LLVMBuildCondBr(ir.builder, LLVMBuildIsNotNull(ir.builder, region, ""), item,
                    emitter->item_end);
    build_in(item);
  }
  emit_item(emitter);
  build_in(emitter->item_end);
  set_metadata(close_loop(frame, loop, add_ids(loop.counter, int32(1)), end), "llvm.loop",
               description);
}

//===-- Guards ------------------------------------------------------------------------------===//

// Emits a loop over the run for each way that its items can take through the guards.
static void emit_guarded_run(struct emitter *emitter, struct nodes guards, size_t position,
                             LLVMValueRef row, LLVMValueRef first, LLVMValueRef end) {
  const struct frame *frame = emitter->frame;
  const struct node *guard = guards.at[position];
  LLVMBasicBlockRef outcomes[] = {add_block(frame), add_block(frame)}, after = add_block(frame);
  LLVMBuildCondBr(ir.builder,
                  LLVMBuildFreeze(ir.builder, value_at(emitter, condition_of(guard), first), ""),
                  outcomes[0], outcomes[1]);
  for (int i = 0; i < 2; i++) {
    build_in(outcomes[i]);
    emitter->outcomes[guard->index] = i + 1;
    if (position + 1 < guards.count && !is_idle(emitter->cfg, guard->next.at[i]))
      emit_guarded_run(emitter, guards, position + 1, row, first, end);
    else
      emit_run(emitter, row, first, end, false);
    LLVMBuildBr(ir.builder, after);
  }
  emitter->outcomes[guard->index] = 0;
  build_in(after);
}

// Splits a row into runs that agree on the guards, so that none needs a mask. `if (i < n)` then
// costs nothing for each item, and the items that it turns away take no time at all.
static void emit_guarded_row(struct emitter *emitter, struct nodes guards, LLVMValueRef row) {
  struct frame *frame = emitter->frame;
  LLVMValueRef width = frame->ids[ID_GROUP_SIZE];
  struct counted_loop runs = open_loop(frame, int32(0), "run");
  begin_item(emitter);
  LLVMValueRef length = LLVMBuildNUWSub(ir.builder, width, runs.counter, "");
  for (size_t i = 0; i < guards.count; i++)
    length = condition_run(emitter, condition_of(guards.at[i]), runs.counter, length);
  LLVMValueRef end = add_ids(runs.counter, length);
  emit_guarded_run(emitter, guards, 0, row, runs.counter, end);
  keep_rolled(close_loop(frame, runs, end, width));
}

//===-- Regions -----------------------------------------------------------------------------===//

struct rows {
  struct counted_loop z, y;
  LLVMValueRef first_index; // of the current row's first item, in its group
};

static struct rows open_rows(struct frame *frame) {
  const LLVMValueRef *size = &frame->ids[ID_GROUP_SIZE];
  struct counted_loop z = open_loop(frame, int32(0), "z"), y = open_loop(frame, int32(0), "y");
  frame->ids[ID_ITEM + 1] = y.counter;
  frame->ids[ID_ITEM + 2] = z.counter;
  LLVMValueRef row = add_ids(LLVMBuildNUWMul(ir.builder, z.counter, size[1], ""), y.counter);
  return (struct rows){z, y, LLVMBuildNUWMul(ir.builder, row, size[0], "row")};
}

static void close_rows(const struct frame *frame, struct rows rows) {
  const LLVMValueRef *size = &frame->ids[ID_GROUP_SIZE];
  keep_rolled(close_loop(frame, rows.y, add_ids(rows.y.counter, int32(1)), size[1]));
  keep_rolled(close_loop(frame, rows.z, add_ids(rows.z.counter, int32(1)), size[2]));
}

static void prefetch_row(struct emitter *emitter) {
  enum { READ = 0, SECOND_LEVEL = 2, DATA = 1 };
  LLVMValueRef width = emitter->frame->ids[ID_GROUP_SIZE];
  FOR_EACH (address, find_prefetches(emitter->cfg, emitter->region)) {
    LLVMValueRef x = LLVMBuildMul(ir.builder, width, int32(CC_PREFETCH_GROUPS), "");
    build_call(get_intrinsic(ir.module, "llvm.prefetch", ir.pointer),
               (LLVMValueRef[]){value_at(emitter, address, x), int32(READ), int32(SECOND_LEVEL),
                                int32(DATA)});
  }
}

static void emit_rows(struct emitter *emitter, struct nodes guards, bool is_masked) {
  struct rows rows = open_rows(emitter->frame);
  if (emitter->frame->program->is_optimized)
    prefetch_row(emitter);
  if (guards.count)
    emit_guarded_row(emitter, guards, rows.first_index);
  else
    emit_run(emitter, rows.first_index, int32(0), emitter->frame->ids[ID_GROUP_SIZE], is_masked);
  close_rows(emitter->frame, rows);
}

// Emits a separate set of loops for each outcome of the first `budget` uniform branches. The test
// of a loop that was cut is such a branch.
static void emit_uniform_branches(struct emitter *emitter, const struct node *start,
                                  unsigned budget, bool is_masked) {
  const struct frame *frame = emitter->frame;
  const struct node *branch =
      budget ? find_uniform_branch(emitter->cfg, emitter->region, start) : NULL;
  if (!branch) {
    bool may_guard = frame->program->is_optimized && !is_masked;
    emit_rows(emitter,
              may_guard ? find_guards(emitter->cfg, emitter->region, start) : (struct nodes){0},
              is_masked);
    return;
  }
  begin_item(emitter);
  LLVMBasicBlockRef outcomes[] = {add_block(frame), add_block(frame)}, after = add_block(frame);
  LLVMBuildCondBr(ir.builder, value_of(emitter, condition_of(branch)), outcomes[0], outcomes[1]);
  for (unsigned i = 0; i < 2; i++) {
    build_in(outcomes[i]);
    emitter->outcomes[branch->index] = i + 1;
    emit_uniform_branches(emitter, branch->next.at[i], budget - 1, is_masked);
    LLVMBuildBr(ir.builder, after);
  }
  emitter->outcomes[branch->index] = 0;
  build_in(after);
}

// The region after a soft cut. If every item passes the loop's test, they take one more round
// together. Otherwise each runs the rest of the loop by itself.
static void emit_soft_round(struct emitter *emitter, const struct node *test, bool is_masked) {
  struct frame *frame = emitter->frame;
  const struct node *head = soft_cut_before(test);
  unsigned stay = nodes_contain(&head->soft_loop, test->next.at[1]);
  LLVMValueRef condition = condition_of(test), width = frame->ids[ID_GROUP_SIZE];
  LLVMBasicBlockRef row_passes = add_block(frame), one_by_one = add_block(frame),
                    after = add_block(frame);
  struct rows rows = open_rows(frame);
  begin_item(emitter);
  LLVMValueRef run = condition_run(emitter, condition, int32(0), width);
  LLVMValueRef first = value_at(emitter, condition, int32(0));
  LLVMValueRef passes =
      LLVMBuildAnd(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntEQ, run, width, ""),
                   stay ? LLVMBuildNot(ir.builder, first, "") : first, "");
  LLVMBuildCondBr(ir.builder, LLVMBuildFreeze(ir.builder, passes, ""), row_passes, one_by_one);
  build_in(row_passes);
  close_rows(frame, rows);

  emitter->outcomes[test->index] = stay + 1;
  emit_uniform_branches(emitter, test->next.at[stay], CC_UNIFORM_BRANCHES - 1, is_masked);
  emitter->outcomes[test->index] = 0;
  LLVMBuildBr(ir.builder, after);

  build_in(one_by_one);
  emitter->ignored_cut = head;
  emit_rows(emitter, (struct nodes){0}, is_masked);
  emitter->ignored_cut = NULL;
  LLVMBuildBr(ir.builder, after);
  build_in(after);
}

static void emit_items(struct emitter *emitter, bool is_masked) {
  const struct node *start = emitter->region->nodes.at[0];
  if (soft_cut_before(start))
    emit_soft_round(emitter, start, is_masked);
  else
    emit_uniform_branches(emitter, start, CC_UNIFORM_BRANCHES, is_masked);
}

static LLVMValueRef item_regions_size(const struct frame *frame) {
  return LLVMBuildNUWMul(ir.builder, frame->items, int32(sizeof(uint32_t)), "");
}

static void fill_item_regions(const struct frame *frame, LLVMValueRef item_regions, uint8_t byte) {
  LLVMBuildMemSet(ir.builder, item_regions, LLVMConstInt(ir.i8, byte, false),
                  item_regions_size(frame), sizeof(uint32_t));
}

static LLVMValueRef load_word(LLVMValueRef base, size_t offset) {
  return LLVMBuildLoad2(ir.builder, ir.i32, build_offset(base, offset), "");
}

// Runs the region for the lanes that the schedule has chosen.
static void emit_chosen_lanes(struct emitter *emitter, LLVMValueRef slots) {
  struct frame *frame = emitter->frame;
  LLVMValueRef schedule = emitter->schedule;
  const struct node *cut = emitter->region->nodes.at[0]->previous.count
                               ? emitter->region->nodes.at[0]->previous.at[0]
                               : NULL;
  if (cut && cut->lane_operation && LLVMTypeOf(cut->lane_operation) != ir.none)
    build_call(named_function("__offramp_exchange"), &schedule);
  LLVMValueRef end = load_word(schedule, offsetof(struct schedule, end));
  struct counted_loop loop =
      open_loop(frame, load_word(schedule, offsetof(struct schedule, first)), "slot");
  emitter->index = LLVMBuildZExt(ir.builder, loop.counter, ir.i64, "index");
  emitter->item_end = add_block(frame);
  LLVMBasicBlockRef item = add_block(frame);
  LLVMValueRef is_chosen =
      load_element(emitter, ir.i8, build_offset(schedule, offsetof(struct schedule, is_chosen)));
  LLVMBuildCondBr(ir.builder, LLVMBuildIsNotNull(ir.builder, is_chosen, ""), item,
                  emitter->item_end);
  build_in(item);
  LLVMTypeRef half = LLVMInt16TypeInContext(ir.context);
  for (unsigned axis = 0; axis < AXES; axis++)
    frame->ids[ID_ITEM + axis] = LLVMBuildZExt(
        ir.builder,
        load_element(emitter, half, build_offset(slots, axis * MAX_SLOTS * sizeof(uint16_t))),
        ir.i32, "");
  frame->ids[ID_LANE] = lane_of(frame, loop.counter);
  emit_item(emitter);
  build_in(emitter->item_end);
  keep_rolled(close_loop(frame, loop, add_ids(loop.counter, int32(1)), end));
}

static LLVMValueRef add_struct(const struct frame *frame, size_t size) {
  return add_variable(frame, LLVMArrayType2(ir.i64, size / sizeof(uint64_t)));
}

// For divergent barriers and lane operations. The support code says which items run which region.
static void emit_scheduled_regions(struct emitter *emitter, LLVMBasicBlockRef done) {
  struct frame *frame = emitter->frame;
  LLVMValueRef slots = add_struct(frame, sizeof(struct slots));
  emitter->schedule = add_struct(frame, sizeof(struct schedule));
  LLVMBasicBlockRef block = begin_setup(frame), choose = add_block(frame);
  LLVMValueRef size =
      build_offset(frame->launch, offsetof(struct host_launch, position.group_size));
  LLVMValueRef count =
      build_call(named_function("__offramp_fill_slots"), (LLVMValueRef[]){slots, size, int32(1)});
  build_in(block);
  build_call(named_function("__offramp_begin_schedule"),
             (LLVMValueRef[]){emitter->schedule, slots, count});
  LLVMBuildBr(ir.builder, choose);
  build_in(choose);
  LLVMValueRef chosen = build_call(named_function("__offramp_choose_lanes"),
                                   (LLVMValueRef[]){emitter->schedule, count});
  LLVMValueRef choice = LLVMBuildSwitch(ir.builder, chosen, done, emitter->plan->region_count);
  for (unsigned i = 0; i < emitter->plan->region_count; i++) {
    emitter->region = &emitter->plan->regions[i];
    build_in(add_block(frame));
    LLVMAddCase(choice, int32(emitter->region->number), LLVMGetInsertBlock(ir.builder));
    emit_chosen_lanes(emitter, slots);
    LLVMBuildBr(ir.builder, choose);
  }
}

static void emit_region(struct emitter *emitter) {
  read_shared_values(emitter);
  LLVMBuildStore(ir.builder, int32(0), emitter->next_region);
  if (!emitter->region->nodes.at[0]->follows_early_return) {
    emit_items(emitter, false);
    return;
  }
  // In most groups no item returns early, so they get a version without a mask.
  const struct frame *frame = emitter->frame;
  LLVMBasicBlockRef versions[] = {add_block(frame), add_block(frame)}, after = add_block(frame);
  LLVMValueRef returned = LLVMBuildLoad2(ir.builder, ir.i32, emitter->has_returned_items, "");
  LLVMBuildCondBr(ir.builder, LLVMBuildIsNull(ir.builder, returned, ""), versions[0], versions[1]);
  for (int is_masked = 0; is_masked < 2; is_masked++) {
    build_in(versions[is_masked]);
    emit_items(emitter, is_masked);
    LLVMBuildBr(ir.builder, after);
  }
  build_in(after);
}

// The usual case: all the items that are left go from one region to the same next one.
static void emit_regions(struct emitter *emitter, LLVMBasicBlockRef done) {
  const struct plan *plan = emitter->plan;
  LLVMBasicBlockRef *starts =
      (LLVMBasicBlockRef *)allocate(plan->region_count * sizeof(LLVMBasicBlockRef));
  for (unsigned i = 0; i < plan->region_count; i++) {
    starts[i] = add_block(emitter->frame);
    if (plan->regions[i].has_early_return && !emitter->item_regions) {
      emitter->item_regions = add_array(emitter->frame, ir.i32);
      emitter->has_returned_items = add_variable(emitter->frame, ir.i32);
      fill_item_regions(emitter->frame, emitter->item_regions, 1);
      LLVMBuildStore(ir.builder, int32(0), emitter->has_returned_items);
    }
  }
  LLVMBuildBr(ir.builder, starts[0]);
  for (unsigned i = 0; i < plan->region_count; i++) {
    emitter->region = &plan->regions[i];
    build_in(starts[i]);
    emit_region(emitter);
    LLVMValueRef next = LLVMBuildLoad2(ir.builder, ir.i32, emitter->next_region, "");
    LLVMValueRef choice = LLVMBuildSwitch(ir.builder, next, done, 1);
    FOR_NODES (node, emitter->region->nodes)
      if (node->is_cut) {
        unsigned number = node->next.at[0]->region->number;
        LLVMAddCase(choice, int32(number), starts[number - 1]);
      }
  }
}

void emit_group(struct frame *frame, const struct plan *plan, LLVMBasicBlockRef done) {
  struct emitter emitter = {.frame = frame,
                            .plan = plan,
                            .cfg = plan->cfg,
                            .next_region = add_variable(frame, ir.i32),
                            .outcomes = allocate(plan->cfg->nodes.count * sizeof(unsigned))};
  (plan->cfg->has_divergent_barriers ? emit_scheduled_regions : emit_regions)(&emitter, done);
}
