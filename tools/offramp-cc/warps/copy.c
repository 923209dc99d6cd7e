// Builds the copy of a kernel's code: a function that runs one lane from the stop that its frame
// names to its next stop, or to its end. With no lane operation in it, it is quick to compile.
#include "warps/warps.h"

#include <string.h>

struct copy {
  struct lane_frame *frame;
  LLVMValueRef function;
  LLVMValueRef dispatch; // the switch that ends its first block
  struct map copies;     // of blocks, instructions and objects
  LLVMDIBuilderRef debug_builder;
};

enum turn_kind kind_of_stop(LLVMValueRef stop) {
  return calls_any(stop, BARRIERS)                         ? TURN_BARRIER
         : calls_any(stop, PAUSE_STOP)                     ? TURN_PAUSE
         : calls_any(stop, GATHER_STOP)                    ? TURN_GATHER
         : calls_any(stop, "__cuda_warp_wait " START_STOP) ? TURN_WAIT
         : calls_any(stop, "__cuda_warp_vote")             ? TURN_VOTE
                                                           : TURN_READ;
}

LLVMValueRef operand_of_stop(LLVMValueRef stop, unsigned index) {
  return has_mask(stop) ? LLVMGetOperand(stop, index) : int32(0);
}

static void store_word(LLVMValueRef start, size_t offset, LLVMValueRef value) {
  LLVMBuildStore(ir.builder, value, build_offset(start, offset));
}

static LLVMValueRef load_word(LLVMValueRef start, size_t offset) {
  return LLVMBuildLoad2(ir.builder, ir.i32, build_offset(start, offset), "");
}

struct values turn_at(LLVMValueRef stop, size_t number) {
  struct values words = {0};
  values_add(&words, int32(number));
  values_add(&words, int32(kind_of_stop(stop)));
  for (unsigned i = OPERAND_MASK; i <= OPERAND_SOURCE; i++)
    values_add(&words, operand_of_stop(stop, i));
  return words;
}

// The copy has the kernel's source lines, but not its variables.
static void describe_copy(struct copy *copy, LLVMMetadataRef kernel) {
  LLVMDIBuilderRef builder = copy->debug_builder = LLVMCreateDIBuilder(ir.module);
  LLVMMetadataRef file = LLVMDIScopeGetFile(kernel);
  LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageC_plus_plus, file, "", 0, false,
                                 "", 0, 0, "", 0, LLVMDWARFEmissionFull, 0, false, false, "", 0, "",
                                 0);
  const char *name = name_of(copy->function);
  LLVMSetSubprogram(copy->function,
                    LLVMDIBuilderCreateFunction(
                        builder, file, name, strlen(name), "", 0, file, 0,
                        LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero),
                        true, true, 0, LLVMDIFlagArtificial, false));
}

static LLVMMetadataRef place_in_copy(const struct copy *copy, LLVMMetadataRef place) {
  if (!place || !copy->debug_builder)
    return NULL;
  LLVMMetadataRef scope =
      LLVMDIBuilderCreateLexicalBlockFile(copy->debug_builder, LLVMGetSubprogram(copy->function),
                                          LLVMDIScopeGetFile(LLVMDILocationGetScope(place)), 0);
  return LLVMDIBuilderCreateDebugLocation(ir.context, LLVMDILocationGetLine(place),
                                          LLVMDILocationGetColumn(place), scope, NULL);
}

// Returns the originals of the instructions. The copies still have their operands.
static struct values copy_blocks(struct copy *copy) {
  struct values found = {0}, originals = {0};
  FOR_EACH (stop, *copy->frame->stops)
    values_add(&found, LLVMBasicBlockAsValue(LLVMGetInstructionParent(stop)));
  for (size_t i = 0; i < found.count; i++) {
    LLVMBasicBlockRef block = LLVMValueAsBasicBlock(found.at[i]);
    if (map_get(&copy->copies, block))
      continue;
    build_in(LLVMAppendBasicBlockInContext(ir.context, copy->function, ""));
    map_put(&copy->copies, block, LLVMGetInsertBlock(ir.builder));
    LLVMSetCurrentDebugLocation2(ir.builder, NULL);
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
      LLVMValueRef again = LLVMInstructionClone(at);
      LLVMInsertIntoBuilder(ir.builder, again);
      LLVMInstructionSetDebugLoc(again, place_in_copy(copy, LLVMInstructionGetDebugLoc(at)));
      set_metadata(again, "llvm.loop", NULL); // these two belong to the kernel's debug information
      set_metadata(again, "DIAssignID", NULL);
      map_put(&copy->copies, at, again);
      values_add(&originals, at);
    }
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    for (unsigned j = 0; j < LLVMGetNumSuccessors(end); j++)
      values_add(&found, LLVMBasicBlockAsValue(LLVMGetSuccessor(end, j)));
  }
  return originals;
}

// An object lies in the frame, unless each turn writes it before it reads it.
static void copy_object(struct copy *copy, LLVMValueRef object) {
  add_to_frame(copy->frame, object);
  build_before(copy->dispatch);
  LLVMValueRef place = build_place_in_frame(copy->frame, LLVMGetParam(copy->function, 0), object);
  map_put(&copy->copies, object,
          place ? LLVMBuildPointerCast(ir.builder, place, LLVMTypeOf(object), "")
                : LLVMBuildAlloca(ir.builder, LLVMGetAllocatedType(object), ""));
}

static void copy_operands(struct copy *copy, LLVMValueRef instruction) {
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    if (!map_get(&copy->copies, operand) &&
        (LLVMIsAAllocaInst(operand) || LLVMIsAArgument(operand)))
      copy_object(copy, operand);
    if (map_get(&copy->copies, operand))
      LLVMSetOperand(instruction, i, map_get(&copy->copies, operand));
  }
}

static void cut_at(const struct copy *copy, LLVMValueRef stop, size_t number) {
  LLVMValueRef start = LLVMGetParam(copy->function, 0);
  LLVMAddCase(copy->dispatch, int32(number), split_before(stop));
  struct values words = turn_at(stop, number);
  for (size_t i = 0; i < words.count; i++)
    store_word(start, i * sizeof(uint32_t), words.at[i]);
  LLVMBuildRetVoid(ir.builder);
  build_before(stop);
  if (has_mask(stop))
    LLVMReplaceAllUsesWith(stop, load_word(start, offsetof(struct turn, value)));
  LLVMInstructionEraseFromParent(stop);
}

LLVMValueRef build_copy(LLVMValueRef kernel, struct lane_frame *frame) {
  const struct values *stops = frame->stops;
  struct copy copy = {.frame = frame};
  copy.function = add_function_like(kernel, format("%s" COPY_SUFFIX, name_of(kernel)),
                                    LLVMFunctionType(ir.none, &ir.pointer, 1, false));
  LLVMSetLinkage(copy.function, LLVMInternalLinkage);
  add_attribute(copy.function, "convergent", 0);
  if (LLVMGetSubprogram(kernel))
    describe_copy(&copy, LLVMGetSubprogram(kernel));
  LLVMValueRef start = LLVMGetParam(copy.function, 0);
  LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(ir.context, copy.function, "");
  LLVMBasicBlockRef end = LLVMAppendBasicBlockInContext(ir.context, copy.function, "end");
  LLVMSetCurrentDebugLocation2(ir.builder, NULL);
  build_in(end);
  store_word(start, offsetof(struct turn, kind), int32(TURN_END));
  LLVMBuildRetVoid(ir.builder);
  build_in(entry);
  copy.dispatch =
      LLVMBuildSwitch(ir.builder, load_word(start, offsetof(struct turn, stop)), end, stops->count);
  struct values originals = copy_blocks(&copy);
  FOR_EACH (original, originals)
    copy_operands(&copy, map_get(&copy.copies, original));
  FOR_EACH (original, originals)
    if (LLVMIsAReturnInst(original)) {
      build_before(map_get(&copy.copies, original));
      LLVMBuildBr(ir.builder, end);
      LLVMInstructionEraseFromParent(map_get(&copy.copies, original));
    }
  for (size_t i = 0; i < stops->count; i++)
    cut_at(&copy, map_get(&copy.copies, stops->at[i]), i);
  if (copy.debug_builder) {
    LLVMDIBuilderFinalize(copy.debug_builder);
    LLVMDisposeDIBuilder(copy.debug_builder);
  }
  return copy.function;
}
