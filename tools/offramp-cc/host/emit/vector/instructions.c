// Emits an instruction of the region function by the method that the plan has chosen.
#include "host/emit/vector/vectorizer.h"

// Returns whether it is one of the builtins that stand for a value of the entry.
static bool emit_builtin(struct vectorizer *v, LLVMValueRef call) {
  LLVMValueRef *first = lanes_for(v, call)->first;
  if (is_call_to(call, BUILTIN_LOCAL)) {
    *first = v->frame->locals[constant_operand(call, 0)];
  } else if (is_call_to(call, BUILTIN_BUFFER)) {
    *first = buffer_address(v->emitter, constant_operand(call, 0));
  } else if (is_call_to(call, BUILTIN_ID)) {
    uint64_t id = constant_operand(call, 0);
    for (unsigned i = 0; i < v->pieces; i++)
      first[i] = id == ID_SLOT ? v->ids[i].slot : id < AXES ? v->ids[i].at[id] : v->frame->ids[id];
  } else {
    return false;
  }
  return true;
}

static void emit_once(struct vectorizer *v, LLVMValueRef instruction) {
  struct values operands = operands_of(instruction);
  for (size_t i = 0; i < operands.count; i++) {
    if (shape_in(v, operands.at[i]).kind != SHAPE_UNIFORM) {
      emit_linear(v, instruction);
      return;
    }
    operands.at[i] = first_of(v, operands.at[i], 0);
  }
  // Constants are folded, so that a branch on a full mask leaves no code for the other side.
  bool is_constant = LLVMIsABinaryOperator(instruction) || LLVMIsACastInst(instruction) ||
                     LLVMIsACmpInst(instruction);
  FOR_EACH (operand, operands)
    is_constant &= LLVMIsAConstantInt(operand) != NULL;
  lanes_for(v, instruction)->first[0] = is_constant ? build_scalar(instruction, operands.at)
                                        : is_in_arguments(instruction)
                                            ? build_argument(v->frame, instruction, operands.at)
                                            : build_clone(instruction, operands.at);
}

// A lane that is not active gets a harmless argument, since the library is slow for unusual ones.
static LLVMValueRef emit_math(struct vectorizer *v, LLVMValueRef call) {
  LLVMValueRef function = vector_math_function(v->frame->program, call, v->width),
               operands[2] = {0};
  unsigned each = LLVMGetVectorSize(LLVMTypeOf(LLVMGetParam(function, 0)));
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    operands[i] = fill_inactive(v, vector_of(v, LLVMGetOperand(call, i)),
                                LLVMConstReal(LLVMTypeOf(call), 0.5));
  struct values parts = {0};
  for (unsigned first = 0; first < v->width; first += each) {
    LLVMValueRef slices[2];
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
      slices[i] = build_slice(operands[i], (int)first, each, 1);
    values_add(&parts, build_call(function, slices));
  }
  return build_concatenation(parts.at, parts.count);
}

static LLVMValueRef emit_for_lane(struct vectorizer *v, struct lane_loop *loop,
                                  LLVMValueRef instruction) {
  struct values operands = operands_of(instruction);
  for (size_t i = 0; i < operands.count; i++)
    operands.at[i] = lane_value(v, loop, operands.at[i], 0);
  if (v->frame->state && LLVMIsACallInst(instruction) && call_effects(instruction)) {
    take_ids(v, loop->index);
    store_ids(v->frame, v->frame->state, ID_ITEM, AXES);
  }
  return is_local_update(instruction)
             ? build_local_update(instruction, operands.at[0], operands.at[1])
             : build_clone(instruction, operands.at);
}

static LLVMValueRef emit_by_lane(struct vectorizer *v, LLVMValueRef instruction) {
  struct lane_loop loop = open_lane_loop(v, 1, NULL);
  LLVMValueRef result = emit_for_lane(v, &loop, instruction);
  return close_lane_loop(v, &loop, LLVMGetFirstUse(instruction) ? result : NULL,
                         LLVMTypeOf(instruction));
}

static void emit_instruction(struct vectorizer *v, LLVMValueRef instruction) {
  set_location(v->frame, instruction);
  struct lanes *lanes = lanes_for(v, instruction);
  lanes->block = NULL;
  if (is_trap(instruction) || emit_builtin(v, instruction))
    return;
  struct shape shape = shape_in(v, instruction);
  LLVMValueRef constant = shape.guess_depth ? NULL : find_lane_constant(v, instruction);
  if (constant) {
    lanes->vector = constant;
    for (unsigned i = 0; i < v->pieces; i++)
      lanes->first[i] = build_member(constant, i * v->piece);
    return;
  }
  switch (operation_of(v->region, instruction)->method) {
  case METHOD_ONCE:
    emit_once(v, instruction);
    break;
  case METHOD_BY_PIECE:
    (is_plain_access(instruction) ? emit_access : emit_linear)(v, instruction);
    break;
  case METHOD_VECTOR:
    lanes->vector = emit_elementwise(v, instruction);
    break;
  case METHOD_MATH:
    lanes->vector = emit_math(v, instruction);
    break;
  case METHOD_LANES:
    emit_lane_operation(v, instruction);
    break;
  case METHOD_COMBINED:
    emit_combined_update(v, instruction);
    break;
  case METHOD_BY_LANE:
    lanes->vector = emit_by_lane(v, instruction);
    break;
  case METHOD_GROUPED:
    break;
  default:
    emit_access(v, instruction);
    break;
  }
}

void emit_body(struct vectorizer *v, const struct node *node) {
  struct stretch serial = find_serial_stretch(v->region, node);
  for (size_t i = 0; i < serial.end; i++)
    if (i < serial.first || shape_in(v, node->body.at[i]).kind != SHAPE_VARYING)
      emit_instruction(v, node->body.at[i]);
  if (serial.end) {
    struct lane_loop loop = open_lane_loop(v, 1, NULL);
    for (size_t i = serial.first; i < serial.end; i++) {
      set_location(v->frame, node->body.at[i]);
      if (shape_in(v, node->body.at[i]).kind == SHAPE_VARYING)
        map_put(&loop.values[0], node->body.at[i], emit_for_lane(v, &loop, node->body.at[i]));
    }
    close_lane_loop(v, &loop, NULL, NULL);
  }
  for (size_t i = serial.end; i < node->body.count; i++)
    emit_instruction(v, node->body.at[i]);
}
