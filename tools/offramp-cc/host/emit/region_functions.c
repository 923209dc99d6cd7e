// Writes each region as a function of one item, in the form that analysis/shapes.h expects. It
// takes the address of the arguments, and gets all else from builtins.
#include "host/emit/emit.h"
#include "host/emit/emitter.h"

// What is invariant in a loop is hoisted now, since LLVM will not see through a vector's guards.
// GVN comes first, to put 0 for x in all that is recomputed under `if (x == 0)`; its partial
// redundancies would only add phis.
// Short loops of constant length are unrolled, which may leave more that is invariant in the next.
#define TIDY "simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm)"
#define FIRST_PASSES "sroa,gvn<no-pre;no-load-pre>," TIDY ",simplifycfg"
#define LAST_PASSES                                                                                \
  "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=16>,early-"       \
  "cse," TIDY ",mldst-motion,early-cse,simplifycfg,adce,lower-switch"

// A loop that carries this many values is left for plan/fission.c. A product with 16 sums for each
// item takes 5.8 ms that way, and 10.2 if it is unrolled.
enum { CC_MANY_SUMS = 12 };

static void keep_loops_of_sums(LLVMValueRef function) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block)) {
    unsigned phis = 0;
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); LLVMIsAPHINode(at);
         at = LLVMGetNextInstruction(at))
      phis++;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; phis > CC_MANY_SUMS && i < LLVMGetNumSuccessors(branch); i++)
      if (LLVMGetSuccessor(branch, i) == block)
        keep_rolled(branch);
  }
}

// An index into local memory or a buffer is small wherever it counts. So it is right to extend it
// with its sign, also from a lane that is not active and has wrapped around.
static void mark_small_indices(LLVMValueRef address) {
  for (int i = 1; i < LLVMGetNumOperands(address); i++) {
    LLVMValueRef index = LLVMGetOperand(address, i);
    if ((opcode_of(index) != LLVMZExt && opcode_of(index) != LLVMSExt) ||
        LLVMTypeOf(LLVMGetOperand(index, 0)) != ir.i32)
      continue;
    build_before(index);
    index = LLVMBuildSExt(ir.builder, LLVMGetOperand(index, 0), LLVMTypeOf(index), "");
    if (!LLVMIsAInstruction(index))
      continue;
    set_metadata(index, SMALL_INDEX,
                 LLVMMetadataAsValue(ir.context, LLVMMDNodeInContext2(ir.context, NULL, 0)));
    LLVMSetOperand(address, i, index);
  }
}

static bool has_loop_with_two_entries(LLVMValueRef function) {
  FOR_NODES (node, build_cfg(function, (struct cuts){0})->nodes)
    FOR_NODES (previous, node->previous) {
      const struct loop *loop = node->is_loop_head ? node->loop->parent : node->loop;
      if (loop && !loop_contains(loop, previous))
        return true;
    }
  return false;
}

static bool simplify_loops(LLVMValueRef function) {
  return (!has_loop_with_two_entries(function) || run_passes_on(function, ONE_WAY_INTO_LOOPS)) &&
         run_passes_on(function, "loop-simplify,lcssa");
}

static LLVMValueRef declare_builtin(const char *name, LLVMTypeRef result) {
  if (!named_function(name))
    describe_constant_builtin(
        LLVMAddFunction(ir.module, name, LLVMFunctionType(result, &ir.i32, 1, false)));
  return named_function(name);
}

static void open_function(struct frame *frame, const struct region *region) {
  LLVMValueRef item = frame->kernel->item;
  frame->function =
      add_function_like(item, format("%s.region%u", frame->kernel->name, region->number),
                        LLVMGlobalGetValueType(item));
  frame->arguments = LLVMGetParam(frame->function, 0);
  if (LLVMGetSubprogram(item))
    frame->location =
        LLVMDIBuilderCreateDebugLocation(ir.context, 0, 0, LLVMGetSubprogram(item), NULL);
  build_in(LLVMAppendBasicBlockInContext(ir.context, frame->function, ""));
  LLVMSetCurrentDebugLocation2(ir.builder, frame->location);
  frame->finish = LLVMAppendBasicBlockInContext(ir.context, frame->function, "finish");
  frame->last_alloca = LLVMBuildAlloca(ir.builder, ir.i8, "");
  for (unsigned id = 0; id <= ID_SLOT; id++)
    if (id != ID_LANE)
      frame->ids[id] = build_call(declare_builtin(BUILTIN_ID, ir.i32), (LLVMValueRef[]){int32(id)});
  for (unsigned id = 0; id <= ID_SLOT; id++)
    if (id != ID_LANE && id != ID_SLOT)
      describe_id(frame->ids[id]);
  frame->setup_end = frame->ids[ID_LANE] = LLVMBuildAnd(
      ir.builder, frame->ids[ID_SLOT], int32(frame->program->compilation->lanes - 1), "lane");
}

static bool build_region_function(const struct program *program, struct kernel *kernel,
                                  struct region *region) {
  struct frame frame = {.program = program, .kernel = kernel, .is_region = true};
  open_function(&frame, region);
  struct emitter emitter = {.frame = &frame,
                            .plan = kernel->vector_plan,
                            .cfg = kernel->vector_plan->cfg,
                            .region = region,
                            .item_end = frame.finish};
  emit_item(&emitter);
  build_in(frame.finish);
  LLVMBuildRetVoid(ir.builder);
  region->function = frame.function;
  if (!run_passes_on(frame.function, FIRST_PASSES))
    return false;
  keep_loops_of_sums(frame.function);
  if (!run_passes_on(frame.function, LAST_PASSES) || !simplify_loops(frame.function))
    return false;
  FOR_EACH (instruction, instructions_of(frame.function))
    if (LLVMIsAGetElementPtrInst(instruction) && LLVMIsInBounds(instruction) &&
        is_in_frame(instruction))
      mark_small_indices(instruction);
  return run_passes_on(frame.function, "dce");
}

bool build_region_functions(struct program *program) {
  FOR_KERNELS (kernel, program)
    for (unsigned i = 0; kernel->vector_plan && i < kernel->vector_plan->region_count; i++) {
      declare_builtin(BUILTIN_BUFFER, ir.pointer);
      if (!build_region_function(program, kernel, &kernel->vector_plan->regions[i]))
        return false;
    }
  return true;
}
