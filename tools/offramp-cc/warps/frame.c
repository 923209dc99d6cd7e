// The frame: what a lane takes from the kernel's own code to the copy, and keeps between its turns.
#include "warps/warps.h"

// NULL unless the value is an argument with that attribute.
static LLVMAttributeRef attribute_of(LLVMValueRef value, const char *name) {
  LLVMValueRef kernel = LLVMIsAArgument(value) ? LLVMGetParamParent(value) : NULL;
  for (unsigned i = 0; kernel && i < LLVMCountParams(kernel); i++)
    if (LLVMGetParam(kernel, i) == value)
      return LLVMGetEnumAttributeAtIndex(kernel, i + 1, attribute_kind(name));
  return NULL;
}

// An object is an alloca or an argument that is passed in memory. NULL for any other value.
static LLVMTypeRef type_of_object(LLVMValueRef value) {
  if (LLVMIsAAllocaInst(value))
    return LLVMArrayType2(ir.i8, alloca_size(value));
  LLVMAttributeRef by_value = attribute_of(value, "byval");
  return by_value ? LLVMGetTypeAttributeValue(by_value) : NULL;
}

static void replace_operand(LLVMValueRef user, LLVMValueRef old, LLVMValueRef replacement) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++)
    if (LLVMGetOperand(user, i) == old)
      LLVMSetOperand(user, i, replacement);
}

// Whether no address in an object goes anywhere but to an access, so that the object can move.
static bool is_only_accessed(LLVMValueRef address) {
  FOR_EACH (user, users_of(address))
    if (LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user) ? !is_only_accessed(user)
        : LLVMIsAStoreInst(user) ? LLVMGetOperand(user, 0) == address
                                 : !LLVMIsALoadInst(user) && !LLVMIsAMemIntrinsic(user))
      return false;
  return true;
}

// Computes each address in such an object just ahead of its access.
static void sink_addresses(LLVMValueRef address) {
  FOR_EACH (derived, users_of(address)) {
    if (!LLVMIsAGetElementPtrInst(derived) && !LLVMIsAAddrSpaceCastInst(derived))
      continue;
    sink_addresses(derived);
    FOR_EACH (user, users_of(derived)) {
      LLVMValueRef again = LLVMInstructionClone(derived);
      build_before(user);
      LLVMInsertIntoBuilder(ir.builder, again);
      replace_operand(user, derived, again);
    }
    LLVMInstructionEraseFromParent(derived);
  }
}

bool move_values_to_variables(LLVMValueRef kernel) {
  struct values given = {0};
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++)
    values_add(&given, LLVMGetParam(kernel, i));
  FOR_EACH (instruction, instructions_of(kernel))
    if (LLVMIsAAllocaInst(instruction))
      values_add(&given, instruction);
  // reg2mem leaves these alone, but not an instruction that stands for one.
  FOR_EACH (value, given) {
    if (type_of_object(value) && is_only_accessed(value)) {
      sink_addresses(value);
      continue;
    }
    struct values users = users_of(value);
    build_before(LLVMIsAArgument(value) ? next_instruction(kernel, NULL)
                                        : LLVMGetNextInstruction(value));
    LLVMValueRef same = LLVMBuildFreeze(ir.builder, value, "");
    FOR_EACH (user, users)
      replace_operand(user, value, same);
  }
  remove_attribute(kernel, "optnone"); // which would keep the pass away
  return run_passes_on(kernel, "reg2mem");
}

// A variable is an object that is only loaded and stored, as a whole.
static bool is_variable(LLVMValueRef object) {
  if (!LLVMIsAAllocaInst(object))
    return false;
  FOR_EACH (user, users_of(object))
    if (!is_plain_access(user) || accessed_type(user) != LLVMGetAllocatedType(object))
      return false;
  return true;
}

struct search {
  const struct map *stops; // by their blocks
  struct map ends;         // blocks that store the variable, or that have been searched
  struct values outlasted; // stops
};

// The variable's value at the start of this block is needed.
static void search_back(struct search *search, LLVMBasicBlockRef block) {
  FOR_EACH (branch, users_of(LLVMBasicBlockAsValue(block))) {
    LLVMBasicBlockRef previous = LLVMGetInstructionParent(branch);
    if (map_get(&search->ends, previous))
      continue;
    map_put(&search->ends, previous, previous);
    if (map_get(search->stops, previous))
      values_add(&search->outlasted, map_get(search->stops, previous));
    search_back(search, previous);
  }
}

static bool follows_store(LLVMValueRef load) {
  for (LLVMValueRef at = load; at; at = LLVMGetPreviousInstruction(at))
    if (LLVMIsAStoreInst(at) && address_of(at) == address_of(load))
      return true;
  return false;
}

static struct values stops_outlasted(const struct map *stops, LLVMValueRef variable) {
  struct search search = {.stops = stops};
  FOR_EACH (store, users_of(variable))
    if (LLVMIsAStoreInst(store))
      map_put(&search.ends, LLVMGetInstructionParent(store), store);
  FOR_EACH (load, users_of(variable))
    if (LLVMIsALoadInst(load) && !follows_store(load))
      search_back(&search, LLVMGetInstructionParent(load));
  return search.outlasted;
}

static unsigned alignment_of(LLVMValueRef object) {
  LLVMAttributeRef aligned = attribute_of(object, "align");
  return LLVMIsAAllocaInst(object) ? LLVMGetAlignment(object)
         : aligned                 ? (unsigned)LLVMGetEnumAttributeValue(aligned)
                                   : LLVMABIAlignmentOfType(ir.layout, type_of_object(object));
}

struct lane_frame empty_frame(const struct values *stops) {
  struct lane_frame frame = {
      .stops = stops, .size = sizeof(struct turn), .alignment = _Alignof(struct turn)};
  FOR_EACH (stop, *stops) {
    map_put(&frame.stops_by_block, LLVMGetInstructionParent(stop), stop);
    map_put(&frame.kept, stop, allocate(sizeof(struct values)));
  }
  return frame;
}

void add_to_frame(struct lane_frame *frame, LLVMValueRef object) {
  struct values outlasted = *frame->stops;
  if (is_variable(object)) {
    map_put(&frame->variables, object, object);
    outlasted = stops_outlasted(&frame->stops_by_block, object);
  }
  if (!outlasted.count)
    return;
  FOR_EACH (stop, outlasted)
    values_add(map_get(&frame->kept, stop), object);
  unsigned alignment = alignment_of(object);
  frame->alignment = alignment > frame->alignment ? alignment : frame->alignment;
  frame->size += -frame->size % alignment;
  map_put(&frame->offsets, object, int64(frame->size));
  frame->size += size_of(type_of_object(object));
}

LLVMValueRef build_place_in_frame(const struct lane_frame *frame, LLVMValueRef start,
                                  LLVMValueRef object) {
  LLVMValueRef offset = map_get(&frame->offsets, object);
  return offset ? build_offset(start, LLVMConstIntGetZExtValue(offset)) : NULL;
}

void fill_frame(const struct lane_frame *frame, LLVMValueRef start, LLVMValueRef stop,
                struct values *values, struct values *offsets) {
  const struct values *kept = map_get(&frame->kept, stop);
  FOR_EACH (object, *kept)
    if (map_get(&frame->variables, object)) {
      values_add(values, LLVMBuildLoad2(ir.builder, LLVMGetAllocatedType(object), object, ""));
      values_add(offsets, map_get(&frame->offsets, object));
    } else {
      LLVMBuildMemCpy(ir.builder, build_place_in_frame(frame, start, object), 1, object, 1,
                      int64(size_of(type_of_object(object))));
    }
}
