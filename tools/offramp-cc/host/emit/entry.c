// A kernel's entry function, which keeps all of a group's memory in its frame. That way LLVM knows
// that none of it overlaps, and AddressSanitizer guards each part.
#include "device/host/item_state.h"
#include "host/emit/emit.h"
#include "host/emit/emitter.h"

// A vector may be read and written whole where only some of its lanes are in a local variable.
enum { LOCAL_MARGIN = MAX_WIDTH * sizeof(uint64_t) };

// Private memory of a whole group, beyond which the kernel's largest group shrinks.
enum { GROUP_PRIVATE_LIMIT = 256 << 20 };

static LLVMValueRef load_launch(const struct frame *frame, LLVMTypeRef type, size_t offset) {
  return LLVMBuildLoad2(ir.builder, type, build_offset(frame->launch, offset), "");
}

static void load_ids(struct frame *frame) {
  LLVMMetadataRef sizes[] = {LLVMValueAsMetadata(int32(1)),
                             LLVMValueAsMetadata(int32(HOST_IMAGE_GROUP_ITEMS + 1))};
  for (unsigned i = ID_GROUP; i < ID_COUNT; i++)
    frame->ids[i] =
        load_launch(frame, ir.i32, offsetof(struct host_launch, position) + i * sizeof(uint32_t));
  for (unsigned i = ID_GROUP_SIZE; i < ID_GROUP_SIZE + AXES; i++)
    set_metadata(frame->ids[i], "range",
                 LLVMMetadataAsValue(ir.context, LLVMMDNodeInContext2(ir.context, sizes, 2)));
}

static void add_local(struct frame *frame, unsigned number) {
  const struct local *local = &frame->program->locals[number];
  LLVMValueRef memory;
  uint64_t margin = 0;
  if (number) {
    if (frame->kernel->versions->kind != VERSION_SCALAR)
      margin = local->alignment > LOCAL_MARGIN ? local->alignment : LOCAL_MARGIN;
    memory = add_variable(frame, LLVMArrayType2(ir.i8, local->size + 2 * margin));
  } else {
    LLVMBasicBlockRef block = begin_setup(frame);
    LLVMValueRef size =
        load_launch(frame, ir.i32, offsetof(struct host_launch, dynamic_local_memory));
    memory =
        LLVMBuildArrayAlloca(ir.builder, ir.i8, LLVMBuildZExt(ir.builder, size, ir.i64, ""), "");
    build_in(block);
  }
  set_name(memory, local->name);
  LLVMSetAlignment(memory, local->alignment);
  frame->locals[number] = margin ? build_offset(memory, margin) : memory;
  frame->kernel->info.local_memory += local->size;
}

static uint64_t fixed_frame_size(LLVMValueRef function) {
  uint64_t size = 0;
  FOR_EACH (instruction, instructions_of(function))
    if (is_static_alloca(instruction))
      size += alloca_size(instruction) + LLVMGetAlignment(instruction);
  return size;
}

// Makes room for the local variables that the kernel can reach, and counts its callees' frames.
static void add_memory(struct frame *frame) {
  frame->locals = (LLVMValueRef *)allocate(frame->program->local_count * sizeof(LLVMValueRef));
  FOR_EACH (function, reachable_functions(frame->kernel->item)) {
    if (function != frame->kernel->item)
      frame->kernel->info.stack += fixed_frame_size(function);
    FOR_EACH (call, calls_of(function))
      if (is_call_to(call, BUILTIN_LOCAL) && !frame->locals[constant_operand(call, 0)])
        add_local(frame, constant_operand(call, 0));
  }
}

static bool needs_state(LLVMValueRef item) {
  FOR_EACH (call, calls_of(item))
    if (!is_trap(call) && !is_pure_call(call) && call_effects(call) & (EFFECT_STATE | EFFECT_EXIT))
      return true;
  return false;
}

static void begin_state(struct frame *frame) {
  unsigned count = frame->program->local_count;
  size_t size = sizeof(struct item_state) + count * sizeof(struct local_range);
  LLVMValueRef state = frame->state =
      add_variable(frame, LLVMArrayType2(ir.i64, size / sizeof(uint64_t)));
  store_ids(frame, state, ID_GROUP, ID_COUNT - ID_GROUP);
  LLVMBuildStore(ir.builder, int32(count),
                 build_offset(state, offsetof(struct item_state, local_count)));
  LLVMBuildStore(ir.builder,
                 build_call(get_intrinsic(ir.module, "llvm.frameaddress", ir.pointer),
                            (LLVMValueRef[]){int32(0)}),
                 build_offset(state, offsetof(struct item_state, stack_top)));
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef memory = frame->locals[i];
    LLVMValueRef range =
        build_offset(state, offsetof(struct item_state, locals) + i * sizeof(struct local_range));
    LLVMBuildStore(ir.builder, memory ? memory : LLVMConstNull(ir.pointer), range);
    LLVMBuildStore(ir.builder,
                   !memory ? int64(0)
                   : i     ? int64(frame->program->locals[i].size)
                           : LLVMGetOperand(memory, 0),
                   build_offset(range, offsetof(struct local_range, size)));
  }
  LLVMValueRef slot = load_launch(frame, ir.pointer, offsetof(struct host_launch, thread_slot));
  build_call(named_function("__offramp_begin"), (LLVMValueRef[]){state, slot});
}

static LLVMValueRef compare(LLVMIntPredicate predicate, LLVMValueRef value, uint64_t constant) {
  return LLVMBuildICmp(ir.builder, predicate, value, int_like(value, (int64_t)constant), "");
}

static LLVMValueRef is_multiple(LLVMValueRef value, unsigned power_of_two) {
  return compare(LLVMIntEQ, LLVMBuildAnd(ir.builder, value, int32(power_of_two - 1), ""), 0);
}

static LLVMValueRef both(LLVMValueRef one, LLVMValueRef other) {
  return LLVMBuildAnd(ir.builder, one, other, "");
}

// Whether a version with vectors can run the launch.
static LLVMValueRef build_fits(const struct emitter *emitter) {
  const struct version *version = emitter->version;
  const LLVMValueRef *size = &emitter->frame->ids[ID_GROUP_SIZE], *count = size + AXES;
  LLVMValueRef is_unpadded = is_multiple(size[0], version->piece), fits;
  if (version->kind == VERSION_WHOLE) {
    fits = both(is_unpadded, is_multiple(emitter->slots, version->width));
    for (unsigned axis = 0; axis < AXES; axis++) {
      LLVMValueRef items =
          LLVMBuildMul(ir.builder, LLVMBuildZExt(ir.builder, size[axis], ir.i64, ""),
                       LLVMBuildZExt(ir.builder, count[axis], ir.i64, ""), "");
      fits = both(fits, compare(LLVMIntULE, items, WHOLE_GRID_LIMIT));
    }
  } else if (version->needs_true_slots) {
    fits = LLVMBuildOr(ir.builder, is_unpadded,
                       LLVMBuildICmp(ir.builder, LLVMIntEQ, emitter->slots, emitter->row, ""), "");
  } else {
    fits = compare(LLVMIntUGE, size[0], version->shortest_row);
  }
  for (unsigned axis = version->axes; axis < AXES; axis++)
    fits = both(fits, compare(LLVMIntEQ, size[axis], 1));
  return fits;
}

static void emit_groups(struct emitter *emitter) {
  struct frame *frame = emitter->frame;
  LLVMValueRef first = frame->ids[ID_GROUP];
  LLVMValueRef end = frame->setup_end = LLVMBuildAdd(
      ir.builder, first, load_launch(frame, ir.i32, offsetof(struct host_launch, groups)), "");
  LLVMBasicBlockRef before = LLVMGetInsertBlock(ir.builder), head = add_block(frame),
                    done = add_block(frame);
  LLVMBuildBr(ir.builder, head);
  build_in(head);
  LLVMValueRef group = frame->ids[ID_GROUP] = LLVMBuildPhi(ir.builder, ir.i32, "group");
  if (frame->state)
    store_ids(frame, frame->state, ID_GROUP, 1);
  emit_group(emitter, done);
  build_in(done);
  LLVMValueRef next = LLVMBuildAdd(ir.builder, group, int32(1), "");
  LLVMAddIncoming(group, (LLVMValueRef[]){first, next}, (LLVMBasicBlockRef[]){before, done}, 2);
  keep_rolled(LLVMBuildCondBr(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntNE, next, end, ""), head,
                              frame->finish));
  frame->ids[ID_GROUP] = first;
}

// Leaves the builder where the version does not fit.
static void emit_version(struct frame *frame, const struct version *version) {
  const struct plan *plan = version->plan;
  struct emitter emitter = {
      .frame = frame,
      .version = version,
      .plan = plan,
      .cfg = plan->cfg,
      .buffers = (LLVMValueRef *)allocate(plan->buffer_count * sizeof(LLVMValueRef))};
  const LLVMValueRef *size = &frame->ids[ID_GROUP_SIZE];
  emitter.row = size[0];
  if (version->kind == VERSION_PADDED)
    emitter.row = both(LLVMBuildAdd(ir.builder, size[0], int32(version->piece - 1), ""),
                       int32(-version->piece));
  emitter.slots = emitter.row;
  for (unsigned axis = 1; axis < version->axes; axis++)
    emitter.slots = LLVMBuildNUWMul(ir.builder, emitter.slots, size[axis], "");
  LLVMBasicBlockRef otherwise = NULL;
  if (version->next) {
    LLVMBasicBlockRef fits = add_block(frame);
    LLVMBuildCondBr(ir.builder, build_fits(&emitter), fits, otherwise = add_block(frame));
    build_in(fits);
  }
  emit_groups(&emitter);
  if (otherwise)
    build_in(otherwise);

  // Padding at most doubles the slots, and adds a warp. The buffers have one more to spare.
  struct host_kernel_info *info = &frame->kernel->info;
  uint64_t per_item = emitter.private_bytes * (version->kind == VERSION_PADDED ? 2 : 1);
  info->stack_per_item = per_item > info->stack_per_item ? per_item : info->stack_per_item;
  info->stack += version->next ? emitter.private_bytes * 2 * MAX_WIDTH : 0;
}

static void open_frame(struct frame *frame) {
  LLVMValueRef item = frame->kernel->item;
  LLVMTypeRef type = LLVMFunctionType(ir.i32, (LLVMTypeRef[]){ir.pointer, ir.pointer}, 2, false);
  LLVMValueRef function = frame->function =
      add_function_like(item, format("%s" HOST_KERNEL_ENTRY_SUFFIX, frame->kernel->name), type);
  LLVMSetVisibility(function, LLVMProtectedVisibility);
  // Otherwise the speed of its short loops would depend on the size of the kernels before it.
  LLVMSetAlignment(function, CACHE_LINE);
  LLVMAddAttributeAtIndex(function, 1, make_attribute("noalias", 0));
  LLVMAddAttributeAtIndex(function, 1, make_attribute("readonly", 0));
  LLVMAddAttributeAtIndex(function, 2, make_attribute("noalias", 0));
  frame->arguments = LLVMGetParam(function, 0);
  frame->launch = LLVMGetParam(function, 1);
  LLVMMetadataRef subprogram = LLVMGetSubprogram(item);
  if (subprogram) {
    LLVMSetSubprogram(item, NULL);
    LLVMSetSubprogram(function, subprogram);
    frame->location = LLVMDIBuilderCreateDebugLocation(ir.context, 0, 0, subprogram, NULL);
  }

  build_in(LLVMAppendBasicBlockInContext(ir.context, function, ""));
  LLVMSetCurrentDebugLocation2(ir.builder, frame->location);
  frame->finish = LLVMAppendBasicBlockInContext(ir.context, function, "finish");
  frame->result = frame->last_alloca = frame->last_buffer =
      LLVMBuildAlloca(ir.builder, ir.i32, "result");
  load_ids(frame);
  frame->setup_end = LLVMBuildStore(ir.builder, int32(HOST_KERNEL_DONE), frame->result);
}

static void close_frame(const struct frame *frame) {
  build_in(frame->finish);
  if (frame->state)
    build_call(named_function("__offramp_end"), (LLVMValueRef[]){frame->state});
  if (function_effects(frame->kernel->item) & EFFECT_PRINT)
    build_call(named_function("__offramp_flush"), NULL);
  LLVMBuildRet(ir.builder, LLVMBuildLoad2(ir.builder, ir.i32, frame->result, ""));
}

static bool is_all_vectors(const struct kernel *kernel) {
  const struct version *first = kernel->versions;
  for (unsigned i = 0; i < first->plan->region_count; i++)
    if (!first->regions[i].shapes)
      return false;
  return true;
}

static void emit_entry(const struct program *program, struct kernel *kernel) {
  if (is_all_vectors(kernel)) // the entry and its parts take the item function's attributes
    set_text_attribute(kernel->item, ALL_VECTORS, "true");
  struct frame frame = {.program = program, .kernel = kernel};
  open_frame(&frame);
  add_memory(&frame);
  if (needs_state(kernel->item))
    begin_state(&frame);
  for (const struct version *version = kernel->versions; version; version = version->next)
    emit_version(&frame, version);
  close_frame(&frame);
  // The item function is dropped later. The call graph is keyed by address, and a new function
  // might get this one's.
  LLVMSetLinkage(kernel->item, LLVMInternalLinkage);

  struct host_kernel_info *info = &kernel->info;
  info->size = sizeof *info;
  info->stack += fixed_frame_size(frame.function);
  info->group_items = HOST_IMAGE_GROUP_ITEMS;
  while (info->group_items > 1 && info->stack_per_item * info->group_items > GROUP_PRIVATE_LIMIT)
    info->group_items /= 2;
}

bool emit_entries(struct program *program) {
  FOR_KERNELS (kernel, program)
    emit_entry(program, kernel);
  FOR_KERNELS (kernel, program)
    for (unsigned i = 0; kernel->vector_plan && i < kernel->vector_plan->region_count; i++)
      LLVMDeleteFunction(kernel->vector_plan->regions[i].function);
  return true;
}
