// A kernel's entry function, which keeps all of a group's memory in its frame. That way LLVM knows
// that none of it overlaps, and AddressSanitizer guards each part.
#include "device/host/item_state.h"
#include "host/emit/emit.h"
#include "host/emit/emitter.h"

// Groups with fewer items along x run the kernel's narrow plan, whose loops are not cut. A sum down
// 64 rows takes 48 ns that way. When cut, it takes 76 in groups of 4, 67 in groups of 7, 37 in
// groups of 8 and 21 in groups of 16.
enum { CC_NARROW_GROUP = 8 };

// Private memory of a whole group, beyond which the kernel's largest group shrinks.
enum { GROUP_PRIVATE_LIMIT = 256 << 20 };

static LLVMValueRef load_launch(const struct frame *frame, LLVMTypeRef type, size_t offset) {
  return LLVMBuildLoad2(ir.builder, type, build_offset(frame->launch, offset), "");
}

static void load_ids(struct frame *frame) {
  LLVMMetadataRef sizes[] = {LLVMValueAsMetadata(int32(1)),
                             LLVMValueAsMetadata(int32(HOST_IMAGE_GROUP_ITEMS + 1))};
  frame->items = int32(1);
  for (unsigned i = ID_GROUP; i < ID_COUNT; i++)
    frame->ids[i] =
        load_launch(frame, ir.i32, offsetof(struct host_launch, position) + i * sizeof(uint32_t));
  for (unsigned i = ID_GROUP_SIZE; i < ID_GROUP_SIZE + AXES; i++) {
    set_metadata(frame->ids[i], "range",
                 LLVMMetadataAsValue(ir.context, LLVMMDNodeInContext2(ir.context, sizes, 2)));
    frame->items = LLVMBuildNUWMul(ir.builder, frame->items, frame->ids[i], "");
  }
}

static void add_local(struct frame *frame, unsigned number) {
  const struct local *local = &frame->program->locals[number];
  LLVMValueRef memory;
  if (number) {
    memory = add_variable(frame, LLVMArrayType2(ir.i8, local->size));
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
  frame->locals[number] = memory;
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
                   : i     ? int64(alloca_size(memory))
                           : LLVMGetOperand(memory, 0),
                   build_offset(range, offsetof(struct local_range, size)));
  }
  LLVMValueRef slot = load_launch(frame, ir.pointer, offsetof(struct host_launch, thread_slot));
  build_call(named_function("__offramp_begin"), (LLVMValueRef[]){state, slot});
}

static void emit_groups(struct frame *frame) {
  LLVMValueRef first = frame->ids[ID_GROUP];
  LLVMValueRef end = LLVMBuildAdd(
      ir.builder, first, load_launch(frame, ir.i32, offsetof(struct host_launch, groups)), "");
  LLVMBasicBlockRef before = LLVMGetInsertBlock(ir.builder), head = add_block(frame),
                    done = add_block(frame);
  LLVMBuildBr(ir.builder, head);
  build_in(head);
  LLVMValueRef group = frame->ids[ID_GROUP] = LLVMBuildPhi(ir.builder, ir.i32, "group");
  if (frame->state)
    store_ids(frame, frame->state, ID_GROUP, 1);
  if (frame->kernel->narrow_plan) {
    LLVMBasicBlockRef narrow = add_block(frame), wide = add_block(frame);
    LLVMBuildCondBr(ir.builder,
                    LLVMBuildICmp(ir.builder, LLVMIntULT, frame->ids[ID_GROUP_SIZE],
                                  int32(CC_NARROW_GROUP), ""),
                    narrow, wide);
    build_in(narrow);
    emit_group(frame, frame->kernel->narrow_plan, done);
    build_in(wide);
  }
  emit_group(frame, frame->kernel->plan, done);
  build_in(done);
  LLVMValueRef next = LLVMBuildAdd(ir.builder, group, int32(1), "");
  LLVMAddIncoming(group, (LLVMValueRef[]){first, next}, (LLVMBasicBlockRef[]){before, done}, 2);
  LLVMBuildCondBr(ir.builder, LLVMBuildICmp(ir.builder, LLVMIntNE, next, end, ""), head,
                  frame->finish);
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
  frame->result = frame->last_alloca = LLVMBuildAlloca(ir.builder, ir.i32, "result");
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

static void emit_entry(const struct program *program, struct kernel *kernel) {
  struct frame frame = {.program = program, .kernel = kernel};
  open_frame(&frame);
  add_memory(&frame);
  if (needs_state(kernel->item))
    begin_state(&frame);
  emit_groups(&frame);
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
  return true;
}
