// Inlines and optimises the item functions, as far as that helps to cut and vectorise them.
#include "frontend/frontend.h"
#include "host/prepare/prepare.h"

// How many operations deep share_counter looks for an item's id in a loop's first value. A
// grid-stride loop from a 3D index takes 199 ns with 4, and 45 with 6 or more. With 32, a hash
// function took 0.3 s longer to compile.
enum { CC_DEPENDENCE_DEPTH = 8 };

#define CLEAN_UP "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg"
// After unrolling, an array's indices become constant only in the first round.
#define FINISH CLEAN_UP "," CLEAN_UP ",adce,loop-simplify"

// The user's vectors of up to this many elements are taken apart, so that items can fill vectors.
enum { SHORT_VECTOR = 4 };

void describe_constant_builtin(LLVMValueRef function) {
  add_attribute(function, "memory", 0);
  add_attribute(function, "nounwind", 0);
  add_attribute(function, "willreturn", 0);
  add_attribute(function, "speculatable", 0);
  // Merging two calls could leave one whose argument is not a constant.
  add_attribute(function, "nomerge", 0);
}

static void describe_builtins(void) {
  static const char *const constant[] = {BUILTIN_ID, BUILTIN_LOCAL};
  for (size_t i = 0; i < COUNT_OF(constant); i++)
    if (named_function(constant[i]))
      describe_constant_builtin(named_function(constant[i]));
  FOR_FUNCTIONS (function, ir.module)
    if (function_effects(function) & EFFECT_BARRIER && LLVMIsDeclaration(function))
      add_attribute(function, "convergent", 0);
}

void describe_id(LLVMValueRef call) {
  uint64_t id = constant_operand(call, 0);
  bool is_size = id >= ID_GROUP_SIZE && id < ID_GROUP_SIZE + AXES;
  if (!is_size && !differs_by_item(id))
    return;
  LLVMMetadataRef range[] = {LLVMValueAsMetadata(int32(is_size)),
                             LLVMValueAsMetadata(int32(HOST_IMAGE_GROUP_ITEMS + is_size))};
  set_metadata(call, "range",
               LLVMMetadataAsValue(ir.context, LLVMMDNodeInContext2(ir.context, range, 2)));
}

// LLVM cannot follow an address from one item to the next through a cast of its address space, so
// this casts the base instead.
static LLVMValueRef build_cast_of_base(LLVMValueRef address, LLVMTypeRef type) {
  if (LLVMIsAAddrSpaceCastInst(address) && LLVMTypeOf(LLVMGetOperand(address, 0)) == type)
    return LLVMGetOperand(address, 0);
  if (!LLVMIsAGetElementPtrInst(address))
    return LLVMBuildAddrSpaceCast(ir.builder, address, type, "");
  struct values parts = operands_of(address);
  return LLVMBuildGEPWithNoWrapFlags(ir.builder, LLVMGetGEPSourceElementType(address),
                                     build_cast_of_base(parts.at[0], type), parts.at + 1,
                                     parts.count - 1, "", LLVMGEPGetNoWrapFlags(address));
}

static void move_cast(LLVMValueRef cast) {
  build_before(cast);
  LLVMReplaceAllUsesWith(cast, build_cast_of_base(LLVMGetOperand(cast, 0), LLVMTypeOf(cast)));
  LLVMInstructionEraseFromParent(cast);
}

// AddressSanitizer looks only at accesses in the usual address space.
static void expose_access(LLVMValueRef access) {
  if (!LLVMIsALoadInst(access) && !LLVMIsAStoreInst(access) && !LLVMIsAAtomicRMWInst(access) &&
      !LLVMIsAAtomicCmpXchgInst(access))
    return;
  unsigned index = LLVMIsAStoreInst(access) != NULL;
  LLVMValueRef address = LLVMGetOperand(access, index);
  build_before(access);
  if (LLVMTypeOf(address) != ir.pointer)
    LLVMSetOperand(access, index, build_cast_of_base(address, ir.pointer));
}

static bool depends_on_item_id(LLVMValueRef value, unsigned depth) {
  if (is_call_to(value, BUILTIN_ID))
    return differs_by_item(constant_operand(value, 0));
  if (!depth || !LLVMIsAInstruction(value) || LLVMIsAPHINode(value) || LLVMIsALoadInst(value))
    return false;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (depends_on_item_id(LLVMGetOperand(value, i), depth - 1))
      return true;
  return false;
}

// What `next` adds to `counter`, or NULL if it is no such sum.
static LLVMValueRef step_of(LLVMValueRef next, LLVMValueRef counter) {
  if (!LLVMIsAInstruction(next) || LLVMGetNumOperands(next) != 2)
    return NULL;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(next);
  if ((opcode == LLVMAdd || opcode == LLVMGetElementPtr) && LLVMGetOperand(next, 0) == counter)
    return LLVMGetOperand(next, 1);
  return opcode == LLVMAdd && LLVMGetOperand(next, 1) == counter ? LLVMGetOperand(next, 0) : NULL;
}

// Rewrites `for (i = id; ...; i += step)` to `for (n = 0; ...; n += step) i = id + n`. Then items
// share the counter, and neighbours are seen to have neighbouring values of i.
static void share_counter(LLVMValueRef counter, unsigned back_edge) {
  LLVMValueRef start = LLVMGetIncomingValue(counter, !back_edge);
  LLVMValueRef next = LLVMGetIncomingValue(counter, back_edge), step = step_of(next, counter);
  if (!step || !depends_on_item_id(start, CC_DEPENDENCE_DEPTH) ||
      depends_on_item_id(step, CC_DEPENDENCE_DEPTH))
    return;
  bool is_address = LLVMIsAGetElementPtrInst(next);
  if (is_address ? LLVMTypeOf(step) != ir.i64 : step == LLVMConstInt(LLVMTypeOf(step), 1, false))
    return;
  build_before(counter);
  LLVMValueRef offset = LLVMBuildPhi(ir.builder, LLVMTypeOf(step), "");
  build_before(next);
  LLVMValueRef values[] = {LLVMConstNull(LLVMTypeOf(step)),
                           LLVMBuildAdd(ir.builder, offset, step, "")};
  LLVMBasicBlockRef blocks[] = {LLVMGetIncomingBlock(counter, !back_edge),
                                LLVMGetIncomingBlock(counter, back_edge)};
  LLVMAddIncoming(offset, values, blocks, 2);

  LLVMValueRef first = counter;
  while (LLVMIsAPHINode(first))
    first = LLVMGetNextInstruction(first);
  LLVMPositionBuilderBeforeInstrAndDbgRecords(ir.builder, first);
  LLVMReplaceAllUsesWith(counter, is_address
                                      ? LLVMBuildGEP2(ir.builder, LLVMGetGEPSourceElementType(next),
                                                      start, &offset, 1, "")
                                      : LLVMBuildAdd(ir.builder, start, offset, ""));
  LLVMInstructionEraseFromParent(counter);
}

// There is no vector form of a function of two results. Scalar code joins the two again.
static void split_sincos(LLVMValueRef call) {
  static const char *const parts[] = {"llvm.sin", "llvm.cos"};
  LLVMValueRef angle = LLVMGetOperand(call, 0), both = LLVMGetPoison(LLVMTypeOf(call));
  LLVMTypeRef type = LLVMTypeOf(angle);
  build_before(call);
  for (unsigned i = 0; i < COUNT_OF(parts); i++) {
    LLVMValueRef part = build_call(get_intrinsic(ir.module, parts[i], type), &angle);
    both = LLVMBuildInsertValue(ir.builder, both, part, i, "");
  }
  LLVMReplaceAllUsesWith(call, both);
  LLVMInstructionEraseFromParent(call);
}

static void rewrite(LLVMValueRef instruction) {
  if (LLVMIsAAddrSpaceCastInst(instruction) &&
      LLVMIsAGetElementPtrInst(LLVMGetOperand(instruction, 0)))
    move_cast(instruction);
  else if (LLVMIsAPHINode(instruction) && LLVMCountIncoming(instruction) == 2 &&
           LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVectorTypeKind)
    share_counter(instruction, step_of(LLVMGetIncomingValue(instruction, 1), instruction) != NULL);
}

// The calling convention packs the floats of a small struct in pairs, and kernels use types such as
// float4. Longer vectors are meant for the CPU's own, and better left whole.
static bool has_only_short_vectors(LLVMValueRef function) {
  bool has_vectors = false;
  FOR_EACH (instruction, instructions_of(function)) {
    LLVMTypeRef type = accessed_type(instruction);
    if (!is_kind(type, LLVMVectorTypeKind))
      continue;
    if (LLVMGetVectorSize(type) > SHORT_VECTOR)
      return false;
    has_vectors = true;
  }
  return has_vectors;
}

bool simplify(struct program *program) {
  describe_builtins();
  if (program->checks_addresses)
    FOR_EACH (function, defined_functions())
      FOR_EACH (instruction, instructions_of(function))
        expose_access(instruction);
  if (!program->is_optimized)
    return run_passes("always-inline,globaldce");
  FOR_EACH (function, defined_functions())
    FOR_EACH (call, calls_of(function))
      if (is_intrinsic(call, "llvm.sincos."))
        split_sincos(call);
      else if (is_call_to(call, BUILTIN_ID) && LLVMIsAConstantInt(LLVMGetOperand(call, 0)))
        describe_id(call);
  // The second round of inlining is for pointers to functions that the first made constant. Loops
  // are left unrotated, so that the test which all items share comes first.
  if (!run_passes("always-inline,function(lower-expect," CLEAN_UP "),always-inline,globaldce,"
                  "function(" CLEAN_UP ")"))
    return false;
  hide_joint_exits(ir.module);
  FOR_EACH (function, defined_functions())
    spare_unrolling(function);
  if (!run_passes("function(loop(loop-unroll-full)," FINISH ")"))
    return false;
  FOR_KERNELS (kernel, program) {
    if (!unroll_private_loops(kernel->item, FINISH))
      return false;
    if (program->is_vectorized && has_only_short_vectors(kernel->item) &&
        !run_passes_on(kernel->item, "scalarizer<load-store>," FINISH))
      return false;
    FOR_EACH (instruction, instructions_of(kernel->item))
      rewrite(instruction);
  }
  guard_broadcasts(program);
  return true;
}
