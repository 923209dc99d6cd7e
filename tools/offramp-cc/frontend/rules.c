// What a program means on every target alike, where clang's targets would each have their own way.
#include "frontend/frontend.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static bool check_kernel(LLVMValueRef kernel) {
  const char *name = readable_name(name_of(kernel));
  LLVMTypeRef type = LLVMGlobalGetValueType(kernel);
  if (LLVMIsFunctionVarArg(type) || LLVMGetTypeKind(LLVMGetReturnType(type)) != LLVMVoidTypeKind)
    return report_error("kernel '%s' must return void and have a fixed list of parameters", name);
  return true;
}

// The C++ library's headers call these in place of `throw`. On the host they would end the process.
static bool is_library_failure(LLVMValueRef function) {
  return LLVMIsDeclaration(function) &&
         matches(name_of(function), "_ZSt[1-9][0-9]__throw_* _ZSt21__glibcxx_assert_fail* "
                                    "_ZSt9terminatev");
}

static void define_as_trap(LLVMModuleRef module, LLVMValueRef function) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMValueRef trap = get_intrinsic(module, "llvm.trap", NULL);
  LLVMSetSubprogram(function, NULL);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  LLVMBuildCall2(builder, LLVMGlobalGetValueType(trap), trap, NULL, 0, "");
  LLVMBuildUnreachable(builder);
  LLVMDisposeBuilder(builder);
}

// A GPU's long double has the host's size, but not its format.
static bool holds_long_double(LLVMValueRef constant) {
  if (LLVMIsAConstantFP(constant))
    return LLVMGetTypeKind(LLVMTypeOf(constant)) == LLVMFP128TypeKind && !LLVMIsNull(constant);
  if (LLVMIsAConstantStruct(constant) || LLVMIsAConstantArray(constant))
    for (int i = 0; i < LLVMGetNumOperands(constant); i++)
      if (holds_long_double(LLVMGetOperand(constant, (unsigned)i)))
        return true;
  return false;
}

static bool check_variable(const struct compilation *compilation, LLVMValueRef variable) {
  if (is_local_variable(variable))
    return clear_local(variable);
  return compilation->target.family == FAMILY_HOST ||
         !holds_long_double(LLVMGetInitializer(variable)) ||
         report_error("for %s, the value of '%s' has a long double, which GPUs do not have; use "
                      "double",
                      compilation->target.arch, readable_name(name_of(variable)));
}

bool apply_common_rules(const struct compilation *compilation, LLVMModuleRef module) {
  bool is_valid = true;
  FOR_FUNCTIONS (function, module)
    if (is_kernel(function))
      is_valid &= check_kernel(function);
    else if (is_library_failure(function))
      define_as_trap(module, function);
  FOR_VARIABLES (variable, module)
    if (!LLVMIsDeclaration(variable))
      is_valid &= check_variable(compilation, variable);
  if (is_valid)
    lay_out_arguments(compilation, module);
  return is_valid;
}
