// Calls of the device runtime that clang 22 should make, but does not.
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
