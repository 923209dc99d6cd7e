// Gives a region of a large kernel a function of its own, so that the time to compile the kernel
// grows only as it does. The part is first emitted as if it were in the entry. Whatever it uses
// from there then becomes a parameter.
#include "host/emit/emitter.h"

#include <string.h>

struct frame open_part(struct frame *frame) {
  struct frame outer = *frame;
  frame->function = LLVMAddFunction(ir.module, "", LLVMFunctionType(ir.none, NULL, 0, false));
  build_in(LLVMAppendBasicBlockInContext(ir.context, frame->function, ""));
  frame->finish = LLVMAppendBasicBlockInContext(ir.context, frame->function, "finish");
  frame->last_alloca = LLVMBuildAlloca(ir.builder, ir.i8, "");
  frame->scratch = (struct values){0};
  frame->is_part = true;
  return outer;
}

// The same location, but inlined into `part` in place of the entry.
static LLVMMetadataRef relocate(LLVMMetadataRef location, LLVMMetadataRef part, struct map *done) {
  LLVMMetadataRef moved = map_get(done, location), outer = LLVMDILocationGetInlinedAt(location);
  if (moved)
    return moved;
  moved = LLVMDIBuilderCreateDebugLocation(
      ir.context, LLVMDILocationGetLine(location), LLVMDILocationGetColumn(location),
      outer ? LLVMDILocationGetScope(location) : part, outer ? relocate(outer, part, done) : NULL);
  map_put(done, location, moved);
  return moved;
}

static void describe_part(const struct frame *frame, LLVMValueRef part) {
  if (!frame->location)
    return;
  LLVMMetadataRef subprogram = describe_function(frame->program, part, name_of(part));
  struct map done = {0};
  FOR_EACH (instruction, instructions_of(part))
    if (LLVMInstructionGetDebugLoc(instruction))
      LLVMInstructionSetDebugLoc(
          instruction, relocate(LLVMInstructionGetDebugLoc(instruction), subprogram, &done));
}

static bool is_foreign(LLVMValueRef value, LLVMValueRef function) {
  return LLVMIsAArgument(value) || (LLVMIsAInstruction(value) && function_of(value) != function);
}

// Moves the draft's code to a function that has parameters, and returns the arguments for them.
static struct values finish_draft(struct frame *frame) {
  LLVMValueRef draft = frame->function;
  struct values instructions = instructions_of(draft), inputs = {0};
  struct map parameters = {0};
  FOR_EACH (instruction, instructions)
    FOR_EACH (operand, operands_of(instruction))
      if (is_foreign(operand, draft) && !map_get(&parameters, operand)) {
        map_put(&parameters, operand, operand);
        values_add(&inputs, operand);
      }
  LLVMTypeRef *types = (LLVMTypeRef *)allocate(inputs.count * sizeof(LLVMTypeRef));
  for (size_t i = 0; i < inputs.count; i++)
    types[i] = LLVMTypeOf(inputs.at[i]);
  LLVMValueRef part = frame->function =
      add_function_like(frame->kernel->item, format("%s.part", frame->kernel->name),
                        LLVMFunctionType(ir.none, types, inputs.count, false));
  LLVMSetLinkage(part, LLVMInternalLinkage);
  add_attribute(part, "noinline", 0);
  for (size_t i = 0; i < inputs.count; i++)
    map_put(&parameters, inputs.at[i], LLVMGetParam(part, i));
  for (LLVMBasicBlockRef block; (block = LLVMGetFirstBasicBlock(draft));) {
    LLVMRemoveBasicBlockFromParent(block);
    LLVMAppendExistingBasicBlock(part, block);
  }
  LLVMDeleteFunction(draft);
  FOR_EACH (instruction, instructions)
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
      if (map_get(&parameters, LLVMGetOperand(instruction, i)))
        LLVMSetOperand(instruction, i, map_get(&parameters, LLVMGetOperand(instruction, i)));
  return inputs;
}

LLVMValueRef close_part(struct frame *frame, const struct frame *outer, LLVMBasicBlockRef block) {
  bool may_trap = LLVMGetFirstUse(LLVMBasicBlockAsValue(frame->finish));
  LLVMBuildBr(ir.builder, frame->finish);
  build_in(frame->finish);
  LLVMBuildRetVoid(ir.builder);
  struct values inputs = finish_draft(frame);
  LLVMValueRef part = frame->function;
  describe_part(frame, part);
  *frame = *outer;
  build_in(block);
  set_location(frame, NULL);
  build_call(part, inputs.at);
  if (!may_trap)
    return part;
  LLVMBasicBlockRef next = add_block(frame);
  LLVMValueRef result = LLVMBuildLoad2(ir.builder, ir.i32, frame->result, "");
  LLVMBuildCondBr(ir.builder,
                  LLVMBuildICmp(ir.builder, LLVMIntEQ, result, int32(HOST_KERNEL_DONE), ""), next,
                  frame->finish);
  build_in(next);
  return part;
}
