// The loops over a group's items, and the way from one region to the next.
#include "emit.h"

enum {
  // The branches that a whole group agrees on, each of which can double a region's code. Four
  // nested ones take 0.81 ns with 1, 0.16 with 2 and 0.18 with 4.
  CC_FORKS = 2,
  // How many groups ahead a tile's rows are prefetched. A stencil on 2,048 x 2,048 floats takes
  // 1.38, 0.99, 0.98 and 1.11 ns with 1, 2, 4 and 16.
  CC_PREFETCH_GROUPS = 2,
};

struct loop {
  LLVMValueRef counter;
  LLVMBasicBlockRef head;
};

// A loop that runs at least once. 32-bit counters make vectors of ids twice as wide.
static struct loop open_loop(const struct frame *frame, LLVMValueRef first, const char *name) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(ir.builder), head = add_block(frame);
  LLVMBuildBr(ir.builder, head);
  build_in(head);
  LLVMValueRef counter = LLVMBuildPhi(ir.builder, ir.i32, name);
  LLVMAddIncoming(counter, &first, &before, 1);
  return (struct loop){counter, head};
}

static LLVMValueRef add_ids(LLVMValueRef one, LLVMValueRef other) {
  LLVMValueRef sum = LLVMBuildNUWAdd(ir.builder, one, other, "");
  LLVMSetNSW(sum, true);
  return sum;
}

// Returns the branch back.
static LLVMValueRef close_loop(const struct frame *frame, struct loop loop, LLVMValueRef next,
                               LLVMValueRef end) {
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

// Runs the items [first, end) of a row. If `is_masked`, only those whose place says so.
static void write_run(struct writer *writer, LLVMValueRef row, LLVMValueRef first, LLVMValueRef end,
                      bool is_masked) {
  struct frame *frame = writer->frame;
  const char *hints = format(NO_UNROLLING ", !{!\"llvm.loop.interleave.count\", i32 %u}",
                             choose_interleaving(writer->plan, writer->region));
  LLVMValueRef description = describe_loop(hints, &writer->access_group);
  if (writer->region->shares_memory || writer->plan->may_wait)
    writer->access_group = NULL;
  struct loop loop = open_loop(frame, first, "x");
  frame->ids[ID_ITEM] = loop.counter;
  writer->index = LLVMBuildZExt(ir.builder, add_ids(row, loop.counter), ir.i64, "index");
  writer->item_end = add_block(frame);
  if (is_masked) {
    LLVMBasicBlockRef item = add_block(frame);
    LLVMValueRef place = load_element(writer, ir.i32, writer->places);
    LLVMValueRef is_here =
        writer->plan->is_ragged
            ? LLVMBuildICmp(ir.builder, LLVMIntEQ, place, int32(writer->region->number), "")
            : LLVMBuildIsNotNull(ir.builder, place, "");
    LLVMBuildCondBr(ir.builder, is_here, item, writer->item_end);
    build_in(item);
  }
  write_item(writer);
  build_in(writer->item_end);
  set_metadata(close_loop(frame, loop, add_ids(loop.counter, int32(1)), end), "llvm.loop",
               description);
}

//===-- Guards ------------------------------------------------------------------------------===//

static LLVMValueRef value_at(struct writer *writer, LLVMValueRef value, LLVMValueRef x) {
  writer->frame->ids[ID_ITEM] = x;
  writer->version++;
  writer->is_ahead = true;
  LLVMValueRef result = value_of(writer, value);
  writer->is_ahead = false;
  return result;
}

static LLVMValueRef build_minimum(LLVMValueRef one, LLVMValueRef other) {
  return LLVMBuildSelect(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntULT, one, other, ""), one,
                         other, "");
}

// For how many of the `left` items from `x` on a comparison surely stays as it is at `x`.
static LLVMValueRef comparison_run(struct writer *writer, LLVMValueRef comparison, LLVMValueRef x,
                                   LLVMValueRef left) {
  LLVMBuilderRef builder = ir.builder;
  unsigned side = stride_of(writer->plan, LLVMGetOperand(comparison, 0)) == STRIDE_ZERO;
  LLVMValueRef rising = LLVMGetOperand(comparison, side);
  LLVMValueRef steps = LLVMBuildSub(builder, left, int32(1), "");
  LLVMValueRef first = value_at(writer, rising, x);
  LLVMValueRef last = value_at(writer, rising, LLVMBuildAdd(builder, x, steps, ""));
  LLVMValueRef bound = value_at(writer, LLVMGetOperand(comparison, !side), x);
  LLVMTypeRef type = LLVMTypeOf(first);
  LLVMValueRef one = LLVMConstInt(type, 1, false), slope = one;
  if (stride_of(writer->plan, rising) != STRIDE_ONE) {
    LLVMValueRef second = value_at(writer, rising, LLVMBuildAdd(builder, x, int32(1), ""));
    slope = LLVMBuildSub(builder, second, first, "");
    slope = LLVMBuildSelect(builder, LLVMBuildIsNull(builder, slope, ""), one, slope, "");
  }

  // `a < b` and `a >= b` change as `a` gets to `b`; `a <= b` and `a > b` change one step later.
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  bool is_signed = predicate >= LLVMIntSGT, is_equality = predicate <= LLVMIntNE;
  bool is_late = !is_equality && (predicate == LLVMIntULE || predicate == LLVMIntSLE ||
                                  predicate == LLVMIntUGT || predicate == LLVMIntSGT) != side;
  LLVMIntPredicate below = is_signed ? LLVMIntSLT : LLVMIntULT,
                   up_to = is_signed ? LLVMIntSLE : LLVMIntULE;
  LLVMValueRef distance = LLVMBuildSub(builder, bound, first, "");
  distance = LLVMBuildUDiv(builder, is_late ? distance : LLVMBuildSub(builder, distance, one, ""),
                           slope, "");
  LLVMValueRef more = LLVMBuildTrunc(
      builder, build_minimum(distance, LLVMBuildZExt(builder, steps, type, "")), ir.i32, "");
  more = LLVMBuildSelect(builder, LLVMBuildICmp(builder, is_late ? up_to : below, first, bound, ""),
                         more, steps, "");

  // Items go one by one where the sum wraps around within the row, and at an exact match.
  LLVMValueRef rise = LLVMBuildZExt(builder, LLVMBuildSub(builder, last, first, ""), ir.i64, "");
  LLVMValueRef even_rise = LLVMBuildMul(builder, LLVMBuildZExt(builder, steps, ir.i64, ""),
                                        LLVMBuildZExt(builder, slope, ir.i64, ""), "");
  LLVMValueRef is_run = LLVMBuildAnd(builder, LLVMBuildICmp(builder, up_to, first, last, ""),
                                     LLVMBuildICmp(builder, LLVMIntEQ, rise, even_rise, ""), "");
  if (is_equality)
    is_run = LLVMBuildAnd(builder, is_run, LLVMBuildICmp(builder, LLVMIntNE, first, bound, ""), "");
  return add_ids(LLVMBuildSelect(builder, is_run, more, int32(0), ""), int32(1));
}

static LLVMValueRef condition_run(struct writer *writer, LLVMValueRef condition, LLVMValueRef x,
                                  LLVMValueRef left) {
  if (stride_of(writer->plan, condition) == STRIDE_ZERO)
    return left;
  if (LLVMIsAICmpInst(condition))
    return comparison_run(writer, condition, x, left);
  FOR_EACH (operand, operands_of(condition))
    left = condition_run(writer, operand, x, left);
  return left;
}

// Writes a loop over the run for each way that its items can take through the guards.
static void write_guarded_run(struct writer *writer, struct nodes guards, size_t position,
                              LLVMValueRef row, LLVMValueRef first, LLVMValueRef end) {
  const struct frame *frame = writer->frame;
  const struct node *guard = guards.at[position];
  LLVMBasicBlockRef outcomes[] = {add_block(frame), add_block(frame)}, after = add_block(frame);
  LLVMBuildCondBr(ir.builder,
                  LLVMBuildFreeze(ir.builder, value_at(writer, condition_of(guard), first), ""),
                  outcomes[0], outcomes[1]);
  for (int i = 0; i < 2; i++) {
    build_in(outcomes[i]);
    writer->outcomes[guard->index] = i + 1;
    if (position + 1 < guards.count && !is_idle(writer->plan, guard->next.at[i]))
      write_guarded_run(writer, guards, position + 1, row, first, end);
    else
      write_run(writer, row, first, end, false);
    LLVMBuildBr(ir.builder, after);
  }
  writer->outcomes[guard->index] = 0;
  build_in(after);
}

// Splits a row into runs that agree on the guards, so that none needs a mask. `if (i < n)` then
// costs nothing by item, and the items that it turns away take no time at all.
static void write_guarded_row(struct writer *writer, struct nodes guards, LLVMValueRef row) {
  struct frame *frame = writer->frame;
  LLVMValueRef width = frame->ids[ID_GROUP_SIZE];
  struct loop runs = open_loop(frame, int32(0), "run");
  begin_item(writer);
  LLVMValueRef length = LLVMBuildNUWSub(ir.builder, width, runs.counter, "");
  for (size_t i = 0; i < guards.count; i++)
    length = condition_run(writer, condition_of(guards.at[i]), runs.counter, length);
  LLVMValueRef end = add_ids(runs.counter, length);
  write_guarded_run(writer, guards, 0, row, runs.counter, end);
  keep_rolled(close_loop(frame, runs, end, width));
}

//===-- Regions -----------------------------------------------------------------------------===//

struct rows {
  struct loop z, y;
  LLVMValueRef first_index; // of the row at hand
};

static struct rows open_rows(struct frame *frame) {
  const LLVMValueRef *size = &frame->ids[ID_GROUP_SIZE];
  struct loop z = open_loop(frame, int32(0), "z"), y = open_loop(frame, int32(0), "y");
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

static void prefetch_row(struct writer *writer) {
  enum { READ = 0, SECOND_LEVEL = 2, DATA = 1 };
  LLVMValueRef width = writer->frame->ids[ID_GROUP_SIZE];
  FOR_EACH (stream, find_streams(writer->plan, writer->region)) {
    LLVMValueRef x = LLVMBuildMul(ir.builder, width, int32(CC_PREFETCH_GROUPS), "");
    build_call(get_intrinsic(ir.module, "llvm.prefetch", ir.pointer),
               (LLVMValueRef[]){value_at(writer, stream, x), int32(READ), int32(SECOND_LEVEL),
                                int32(DATA)});
  }
}

static void write_rows(struct writer *writer, struct nodes guards, bool is_masked) {
  struct rows rows = open_rows(writer->frame);
  if (writer->frame->program->is_optimized)
    prefetch_row(writer);
  if (guards.count)
    write_guarded_row(writer, guards, rows.first_index);
  else
    write_run(writer, rows.first_index, int32(0), writer->frame->ids[ID_GROUP_SIZE], is_masked);
  close_rows(writer->frame, rows);
}

// Writes a separate set of loops for each outcome of the first `forks` branches that the whole
// group agrees on. The test of a loop that was cut is one.
static void write_forks(struct writer *writer, const struct node *start, unsigned forks,
                        bool is_masked) {
  const struct frame *frame = writer->frame;
  const struct node *fork = forks ? find_fork(writer->plan, writer->region, start) : NULL;
  if (!fork) {
    bool may_guard = frame->program->is_optimized && !is_masked;
    write_rows(writer,
               may_guard ? find_guards(writer->plan, writer->region, start) : (struct nodes){0},
               is_masked);
    return;
  }
  begin_item(writer);
  LLVMBasicBlockRef outcomes[] = {add_block(frame), add_block(frame)}, after = add_block(frame);
  LLVMBuildCondBr(ir.builder, value_of(writer, condition_of(fork)), outcomes[0], outcomes[1]);
  for (unsigned i = 0; i < 2; i++) {
    build_in(outcomes[i]);
    writer->outcomes[fork->index] = i + 1;
    write_forks(writer, fork->next.at[i], forks - 1, is_masked);
    LLVMBuildBr(ir.builder, after);
  }
  writer->outcomes[fork->index] = 0;
  build_in(after);
}

// One more round if every item passes the test, and otherwise the rest of the loop item by item.
static void write_soft_round(struct writer *writer, const struct node *test, bool is_masked) {
  struct frame *frame = writer->frame;
  const struct node *head = soft_cut_before(test);
  unsigned onward = nodes_contain(&head->soft_loop, test->next.at[1]);
  LLVMValueRef condition = condition_of(test), width = frame->ids[ID_GROUP_SIZE];
  LLVMBasicBlockRef row_passes = add_block(frame), apart = add_block(frame),
                    after = add_block(frame);
  struct rows rows = open_rows(frame);
  begin_item(writer);
  LLVMValueRef run = condition_run(writer, condition, int32(0), width);
  LLVMValueRef first = value_at(writer, condition, int32(0));
  LLVMValueRef passes =
      LLVMBuildAnd(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntEQ, run, width, ""),
                   onward ? LLVMBuildNot(ir.builder, first, "") : first, "");
  LLVMBuildCondBr(ir.builder, LLVMBuildFreeze(ir.builder, passes, ""), row_passes, apart);
  build_in(row_passes);
  close_rows(frame, rows);

  writer->outcomes[test->index] = onward + 1;
  write_forks(writer, test->next.at[onward], CC_FORKS - 1, is_masked);
  writer->outcomes[test->index] = 0;
  LLVMBuildBr(ir.builder, after);

  build_in(apart);
  writer->ignored_cut = head;
  write_rows(writer, (struct nodes){0}, is_masked);
  writer->ignored_cut = NULL;
  LLVMBuildBr(ir.builder, after);
  build_in(after);
}

static void write_items(struct writer *writer, bool is_masked) {
  const struct node *start = writer->region->nodes.at[0];
  if (soft_cut_before(start))
    write_soft_round(writer, start, is_masked);
  else
    write_forks(writer, start, CC_FORKS, is_masked);
}

static LLVMValueRef places_size(const struct frame *frame) {
  return LLVMBuildNUWMul(ir.builder, frame->items, int32(sizeof(uint32_t)), "");
}

static void fill_places(const struct frame *frame, LLVMValueRef places, uint8_t byte) {
  LLVMBuildMemSet(ir.builder, places, LLVMConstInt(ir.i8, byte, false), places_size(frame),
                  sizeof(uint32_t));
}

// Each round takes every item that is left to its next barrier, whichever that is.
static void write_rounds(struct writer *writer, LLVMBasicBlockRef done) {
  struct frame *frame = writer->frame;
  writer->places = add_array(frame, ir.i32);
  writer->next_places = add_array(frame, ir.i32);
  LLVMBasicBlockRef round = add_block(frame), check = add_block(frame);
  for (unsigned i = 0; i < writer->plan->region_count; i++) {
    if (i == 1) {
      LLVMBuildBr(ir.builder, check);
      build_in(round);
      LLVMBuildMemCpy(ir.builder, writer->places, sizeof(uint32_t), writer->next_places,
                      sizeof(uint32_t), places_size(frame));
    }
    if (i <= 1) {
      fill_places(frame, writer->next_places, 0);
      LLVMBuildStore(ir.builder, int32(0), writer->next_region);
    }
    writer->region = &writer->plan->regions[i];
    read_shared_values(writer);
    write_rows(writer, (struct nodes){0}, i > 0);
  }
  LLVMBuildBr(ir.builder, check);
  build_in(check);
  LLVMValueRef next = LLVMBuildLoad2(ir.builder, ir.i32, writer->next_region, "");
  LLVMBuildCondBr(ir.builder, LLVMBuildIsNotNull(ir.builder, next, ""), round, done);
}

static void write_region(struct writer *writer) {
  read_shared_values(writer);
  LLVMBuildStore(ir.builder, int32(0), writer->next_region);
  if (!writer->region->nodes.at[0]->follows_loss) {
    write_items(writer, false);
    return;
  }
  // Most groups lose no item, and need no mask.
  const struct frame *frame = writer->frame;
  LLVMBasicBlockRef versions[] = {add_block(frame), add_block(frame)}, after = add_block(frame);
  LLVMValueRef losses = LLVMBuildLoad2(ir.builder, ir.i32, writer->has_losses, "");
  LLVMBuildCondBr(ir.builder, LLVMBuildIsNull(ir.builder, losses, ""), versions[0], versions[1]);
  for (int is_masked = 0; is_masked < 2; is_masked++) {
    build_in(versions[is_masked]);
    write_items(writer, is_masked);
    LLVMBuildBr(ir.builder, after);
  }
  build_in(after);
}

// All the items that are left go from one region to the same next one.
static void write_regions(struct writer *writer, LLVMBasicBlockRef done) {
  const struct plan *plan = writer->plan;
  LLVMBasicBlockRef *starts =
      (LLVMBasicBlockRef *)allocate(plan->region_count * sizeof(LLVMBasicBlockRef));
  for (unsigned i = 0; i < plan->region_count; i++) {
    starts[i] = add_block(writer->frame);
    if (plan->regions[i].loses_items && !writer->places) {
      writer->places = add_array(writer->frame, ir.i32);
      writer->has_losses = add_variable(writer->frame, ir.i32);
      fill_places(writer->frame, writer->places, 1);
      LLVMBuildStore(ir.builder, int32(0), writer->has_losses);
    }
  }
  LLVMBuildBr(ir.builder, starts[0]);
  for (unsigned i = 0; i < plan->region_count; i++) {
    writer->region = &plan->regions[i];
    build_in(starts[i]);
    write_region(writer);
    LLVMValueRef next = LLVMBuildLoad2(ir.builder, ir.i32, writer->next_region, "");
    LLVMValueRef choice = LLVMBuildSwitch(ir.builder, next, done, 1);
    FOR_NODES (node, writer->region->nodes)
      if (node->is_cut) {
        unsigned number = node->next.at[0]->region->number;
        LLVMAddCase(choice, int32(number), starts[number - 1]);
      }
  }
}

void write_group(struct frame *frame, struct plan *plan, LLVMBasicBlockRef done) {
  struct writer writer = {.frame = frame,
                          .plan = plan,
                          .next_region = add_variable(frame, ir.i32),
                          .outcomes = allocate(plan->nodes.count * sizeof(unsigned))};
  (plan->is_ragged ? write_rounds : write_regions)(&writer, done);
}
