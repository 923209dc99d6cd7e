// Stacks on AMD GPUs whose size the compiler cannot know: those with recursion, calls through
// pointers or variable-length arrays. The hardware lets an item that overflows its stack write into
// another's, so each function checks its frame, and traps. LLVM 22 gives a variable-length array a
// wrong address or size, depending on the GPU, so libc/amd_stack.c places those.
#include "gpu/gpu.h"

#include <llvm-c/Target.h>
#include <string.h>

static bool is_dynamic_alloca(LLVMValueRef instruction) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
  return LLVMIsAAllocaInst(instruction) &&
         (!LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) || LLVMGetPreviousBasicBlock(block));
}

// Whether an instruction calls something that has a frame.
static bool is_real_call(LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) && !LLVMIsAIntrinsicInst(instruction) &&
         !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

static bool has_any(LLVMValueRef function, bool (*is_wanted)(LLVMValueRef instruction)) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (is_wanted(at))
      return true;
  return false;
}

// What is only declared is the math library's, which has no recursion.
static bool is_bounded(LLVMValueRef function) {
  return LLVMIsDeclaration(function) ||
         LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                     attribute_kind("norecurse"));
}

static bool is_unbounded_call(LLVMValueRef instruction) {
  LLVMValueRef callee = is_real_call(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  return callee && !(LLVMIsAFunction(callee) && is_bounded(callee));
}

bool has_unbounded_stack(LLVMModuleRef module) {
  LLVMAttributeRef bounded =
      LLVMCreateEnumAttribute(LLVMGetModuleContext(module), attribute_kind("norecurse"), 0);
  // clang says so of OpenMP's regions, though one may start another by way of the same function.
  FOR_FUNCTIONS (function, module)
    if (!LLVMIsDeclaration(function))
      LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                     attribute_kind("norecurse"));
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    // clang puts most callees after their callers.
    for (LLVMValueRef at = LLVMGetLastFunction(module); at; at = LLVMGetPreviousFunction(at))
      if (!is_bounded(at) && !has_any(at, is_unbounded_call)) {
        LLVMAddAttributeAtIndex(at, LLVMAttributeFunctionIndex, bounded);
        is_changed = true;
      }
  }
  FOR_FUNCTIONS (function, module)
    if (has_any(function, is_unbounded_call) || has_any(function, is_dynamic_alloca))
      return true;
  return false;
}

struct guard {
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMTypeRef none, i32, i64, address;
  bool has_arrays;
};

static LLVMValueRef call_library(const struct guard *guard, const char *name, LLVMTypeRef result,
                                 LLVMValueRef *arguments, unsigned count) {
  LLVMTypeRef types[3] = {0};
  for (unsigned i = 0; i < count; i++)
    types[i] = LLVMTypeOf(arguments[i]);
  LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
  return LLVMBuildCall2(guard->builder, type, library_function(guard->module, name, type),
                        arguments, count, "");
}

// The checks split the entry block, and a fixed array must stay in its first part.
static void build_after_fixed_allocas(const struct guard *guard, LLVMValueRef function) {
  LLVMValueRef first = next_instruction(function, NULL);
  while (LLVMIsAAllocaInst(first) && !is_dynamic_alloca(first))
    first = LLVMGetNextInstruction(first);
  LLVMPositionBuilderBefore(guard->builder, first);
  for (LLVMValueRef at = first, next; at; at = next) {
    next = LLVMGetNextInstruction(at);
    if (LLVMIsAAllocaInst(at) && !is_dynamic_alloca(at)) {
      LLVMInstructionRemoveFromParent(at);
      LLVMInsertIntoBuilder(guard->builder, at);
    }
  }
}

static LLVMValueRef build_array(const struct guard *guard, LLVMValueRef alloca) {
  uint64_t each =
      LLVMABISizeOfType(LLVMGetModuleDataLayout(guard->module), LLVMGetAllocatedType(alloca));
  LLVMValueRef arguments[] = {
      LLVMBuildIntCast2(guard->builder, LLVMGetOperand(alloca, 0), guard->i64, false, ""),
      LLVMConstInt(guard->i64, each, false),
      LLVMConstInt(guard->i64, LLVMGetAlignment(alloca), false)};
  return call_library(guard, "stack_allocate", guard->address, arguments, COUNT_OF(arguments));
}

static bool calls(LLVMValueRef instruction, const char *pattern) {
  return LLVMIsAIntrinsicInst(instruction) &&
         matches(name_of(LLVMGetCalledValue(instruction)), pattern);
}

// `at_entry` is what to restore on returning, or NULL.
static void place_arrays(const struct guard *guard, LLVMValueRef function, LLVMValueRef at_entry) {
  for (LLVMValueRef at = next_instruction(function, NULL), next; at; at = next) {
    next = next_instruction(function, at);
    LLVMPositionBuilderBefore(guard->builder, at);
    if (at_entry && LLVMIsAReturnInst(at))
      call_library(guard, "stack_restore", guard->none, &at_entry, 1);
    if (is_dynamic_alloca(at))
      LLVMReplaceAllUsesWith(at, build_array(guard, at));
    else if (calls(at, "llvm.stacksave*"))
      LLVMReplaceAllUsesWith(at, call_library(guard, "stack_save", guard->address, NULL, 0));
    else if (calls(at, "llvm.stackrestore*"))
      call_library(guard, "stack_restore", guard->none, &(LLVMValueRef){LLVMGetOperand(at, 0)}, 1);
    else
      continue;
    LLVMInstructionEraseFromParent(at);
  }
}

// An empty array of unknown size makes the back end ask the runtime for a larger stack.
static void begin_kernel(const struct guard *guard) {
  LLVMValueRef size = call_library(guard, "stack_begin", guard->i32, NULL, 0);
  LLVMValueRef empty = LLVMBuildArrayAlloca(guard->builder, guard->i32, size, "");
  LLVMTypeRef type = LLVMFunctionType(guard->none, (LLVMTypeRef[]){guard->address}, 1, false);
  LLVMBuildCall2(guard->builder, type, get_assembly(type, "", "v", true), &empty, 1, "");
}

// Takes back what the optimiser has concluded and the checks make untrue.
static void forget_attributes(LLVMValueRef function) {
  static const char no_packet[] = "amdgpu-no-dispatch-ptr";
  LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, no_packet,
                                   strlen(no_packet));
  LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("memory"));
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (is_real_call(at))
      LLVMRemoveCallSiteEnumAttribute(at, LLVMAttributeFunctionIndex, attribute_kind("memory"));
}

static void check_recursive_calls(const struct guard *guard, LLVMValueRef function) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    if (LLVMIsACallInst(at) && LLVMGetCalledValue(at) == function) {
      LLVMPositionBuilderBefore(guard->builder, at);
      call_library(guard, "stack_check_next", guard->none, NULL, 0);
    }
}

static void guard_function(const struct guard *guard, LLVMValueRef function) {
  bool has_arrays = has_any(function, is_dynamic_alloca);
  if (is_kernel(function) && !has_arrays && !has_any(function, is_real_call))
    return;
  forget_attributes(function);
  build_after_fixed_allocas(guard, function);
  LLVMValueRef at_entry = NULL;
  if (!is_kernel(function)) {
    // Without a frame pointer, a function that calls nothing leaves the stack pointer behind.
    LLVMAddTargetDependentFunctionAttr(function, "frame-pointer", "all");
    call_library(guard, "stack_check", guard->none, NULL, 0);
    if (has_arrays)
      at_entry = call_library(guard, "stack_save", guard->address, NULL, 0);
    check_recursive_calls(guard, function);
  }
  if (!guard->has_arrays)
    return;
  place_arrays(guard, function, at_entry);
  if (is_kernel(function)) {
    build_after_fixed_allocas(guard, function);
    begin_kernel(guard);
  }
}

bool guard_stack(const struct compilation *compilation, LLVMModuleRef module,
                 const struct words *flags) {
  enum { PRIVATE_ADDRESS_SPACE = 5 };
  LLVMContextRef context = LLVMGetModuleContext(module);
  struct guard guard = {.module = module,
                        .builder = LLVMCreateBuilderInContext(context),
                        .none = LLVMVoidTypeInContext(context),
                        .i32 = LLVMInt32TypeInContext(context),
                        .i64 = LLVMInt64TypeInContext(context),
                        .address = LLVMPointerTypeInContext(context, PRIVATE_ADDRESS_SPACE)};
  FOR_FUNCTIONS (function, module)
    guard.has_arrays |= has_any(function, is_dynamic_alloca);
  FOR_FUNCTIONS (function, module)
    if (!LLVMIsDeclaration(function))
      guard_function(&guard, function);
  LLVMDisposeBuilder(guard.builder);

  struct words all = {0};
  words_extend(&all, flags);
  bool has_flat_scratch = matches(compilation->target.arch, "gfx9[4-9]* gfx9-4-* gfx1[1-9]*");
  WORDS_ADD(&all, format("-DHAS_ARRAYS=%d", guard.has_arrays),
            format("-DHAS_FLAT_SCRATCH=%d", has_flat_scratch));
  return link_part(compilation, module, "amd_stack.c", &all);
}
