// Calls of the device runtime that clang 22 should make, but does not.
#include "formats/openmp_device.h"
#include "openmp/openmp.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

LLVMValueRef declare_function(LLVMModuleRef module, const char *name, LLVMTypeRef type) {
  LLVMValueRef function = LLVMGetNamedFunction(module, name);
  return function ? function : LLVMAddFunction(module, name, type);
}

void change_callee(LLVMValueRef call, const char *name) {
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetCalledValue(call));
  LLVMSetOperand(call, LLVMGetNumArgOperands(call),
                 declare_function(module, name, LLVMGetCalledFunctionType(call)));
}

void mark_convergent(LLVMValueRef function) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(context, attribute_kind("convergent"), 0));
}

LLVMValueRef call_before(LLVMValueRef place, const char *name, LLVMTypeRef result,
                         LLVMValueRef *arguments, unsigned count) {
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(place));
  LLVMTypeRef *types = (LLVMTypeRef *)allocate(count * sizeof(void *));
  result = result ? result : LLVMVoidTypeInContext(LLVMGetModuleContext(module));
  for (unsigned i = 0; i < count; i++)
    types[i] = LLVMTypeOf(arguments[i]);
  LLVMTypeRef type = LLVMFunctionType(result, types, count, false);
  LLVMValueRef function = declare_function(module, name, type);
  mark_convergent(function);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  LLVMPositionBuilderBefore(builder, place);
  LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(place));
  LLVMValueRef call = LLVMBuildCall2(builder, type, function, arguments, count, "");
  LLVMDisposeBuilder(builder);
  return call;
}

// src/device/openmp/guards.c tells why.
void leave_thread_ids_to_guards(LLVMModuleRef module) {
  LLVMValueRef function = LLVMGetNamedFunction(module, "__kmpc_get_hardware_thread_id_in_block");
  if (function && LLVMIsDeclaration(function))
    set_name(function, own_name_for(name_of(function)));
}

//===-- Parallel regions with many arguments ------------------------------------------------===//

// A function that takes the arguments of `region` as an array.
static LLVMValueRef spread_arguments(LLVMBuilderRef builder, LLVMValueRef region) {
  LLVMModuleRef module = LLVMGetGlobalParent(region);
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef pointer = LLVMTypeOf(region), i64 = LLVMInt64TypeInContext(context);
  LLVMValueRef spread = LLVMAddFunction(module, format("%s_spread", name_of(region)),
                                        LLVMFunctionType(LLVMVoidTypeInContext(context),
                                                         (LLVMTypeRef[]){pointer, pointer, pointer},
                                                         THREAD_PARAMETERS + 1, false));
  LLVMSetLinkage(spread, LLVMInternalLinkage);
  mark_convergent(spread);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, spread, ""));
  unsigned count = LLVMCountParams(region);
  LLVMValueRef *values = (LLVMValueRef *)allocate(count * sizeof(void *));
  LLVMGetParams(spread, values);
  LLVMValueRef list = values[THREAD_PARAMETERS];
  for (unsigned i = THREAD_PARAMETERS; i < count; i++) {
    LLVMValueRef index = LLVMConstInt(i64, i - THREAD_PARAMETERS, false);
    values[i] = LLVMBuildLoad2(builder, LLVMTypeOf(LLVMGetParam(region, i)),
                               LLVMBuildGEP2(builder, pointer, list, &index, 1, ""), "");
  }
  LLVMBuildCall2(builder, LLVMGlobalGetValueType(region), region, values, count, "");
  LLVMBuildRetVoid(builder);
  return spread;
}

void pack_long_argument_lists(LLVMModuleRef module) {
  LLVMValueRef parallel = LLVMGetNamedFunction(module, "__kmpc_parallel_60");
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  for (LLVMUseRef use = parallel ? LLVMGetFirstUse(parallel) : NULL, next; use; use = next) {
    next = LLVMGetNextUse(use);
    LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
    LLVMValueRef region = call ? LLVMIsAFunction(LLVMGetOperand(call, PARALLEL_FUNCTION)) : NULL;
    if (!region || LLVMCountParams(region) <= THREAD_PARAMETERS + MAX_REGION_ARGUMENTS)
      continue;
    LLVMSetOperand(call, PARALLEL_FUNCTION, spread_arguments(builder, region));
    change_callee(call, LLVMIsNull(LLVMGetOperand(call, PARALLEL_WRAPPER))
                            ? "__offramp_omp_long_parallel"
                            : "__offramp_omp_long_parallel_on_workers");
  }
  LLVMDisposeBuilder(builder);
}

//===-- copyprivate -------------------------------------------------------------------------===//

// Builds the array that src/device/openmp/copyprivate.c takes, of the function's fixed variables.
static LLVMValueRef list_variables(LLVMBuilderRef builder, LLVMValueRef function) {
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0), i64 = LLVMInt64TypeInContext(context);
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
  LLVMValueRef first = LLVMGetFirstInstruction(entry);
  unsigned count = 0;
  for (LLVMValueRef at = first; LLVMIsAAllocaInst(at); at = LLVMGetNextInstruction(at))
    count++;
  LLVMPositionBuilderBefore(builder, first);
  LLVMValueRef array = LLVMBuildAlloca(builder, LLVMArrayType2(i64, 2 * (count + UINT64_C(1))), "");

  LLVMValueRef rest = first;
  while (LLVMIsAAllocaInst(rest))
    rest = LLVMGetNextInstruction(rest);
  LLVMPositionBuilderBefore(builder, rest);
  LLVMValueRef at = first;
  for (unsigned i = 0; i <= count; i++, at = LLVMGetNextInstruction(at)) {
    LLVMValueRef fields[] = {LLVMConstNull(pointer), LLVMConstNull(i64)};
    if (i < count) {
      fields[0] = LLVMBuildPointerCast(builder, at, pointer, "");
      fields[1] = LLVMConstInt(
          i64, LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGetAllocatedType(at)), false);
    }
    for (unsigned field = 0; field < COUNT_OF(fields); field++) {
      LLVMValueRef index = LLVMConstInt(i64, 2 * i + field, false);
      LLVMBuildStore(builder, fields[field], LLVMBuildGEP2(builder, i64, array, &index, 1, ""));
    }
  }
  return LLVMBuildPointerCast(builder, array, pointer, "");
}

void describe_private_variables(LLVMModuleRef module) {
  LLVMValueRef copy = LLVMGetNamedFunction(module, "__kmpc_copyprivate");
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  for (LLVMUseRef use; copy && (use = LLVMGetFirstUse(copy));) {
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
    LLVMValueRef variables = list_variables(builder, function);
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
      if (!LLVMIsACallInst(at) || LLVMGetCalledValue(at) != copy)
        continue;
      LLVMSetOperand(at, 0, variables); // in place of the location
      change_callee(at, own_name_for(name_of(copy)));
    }
  }
  LLVMDisposeBuilder(builder);
}

//===-- indirect ----------------------------------------------------------------------------===//

// The host reads the address of such a function from a variable that is named like a kernel.
bool has_indirect_functions(LLVMModuleRef module) {
  FOR_VARIABLES (variable, module) {
    LLVMValueRef value = LLVMGetInitializer(variable);
    if (starts_with(name_of(variable), "__omp_offloading_") && value && LLVMIsAFunction(value))
      return true;
  }
  return false;
}

void look_up_indirect_calls(LLVMModuleRef module) {
  static const char name[] = "__llvm_omp_indirect_call_lookup";
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
  LLVMTypeRef type = LLVMFunctionType(pointer, &pointer, 1, false);
  LLVMValueRef lookup = declare_function(module, name, type);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  FOR_FUNCTIONS (function, module)
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
      LLVMValueRef callee = LLVMIsACallInst(at) ? LLVMGetCalledValue(at) : NULL;
      if (!callee || LLVMIsAConstant(callee) || LLVMIsAInlineAsm(callee) ||
          matches(callee_of(callee), name))
        continue;
      LLVMPositionBuilderBefore(builder, at);
      LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(at));
      LLVMSetOperand(at, LLVMGetNumArgOperands(at),
                     LLVMBuildCall2(builder, type, lookup, &callee, 1, ""));
    }
  LLVMDisposeBuilder(builder);
}
