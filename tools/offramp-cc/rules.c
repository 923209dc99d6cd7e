// What a program means on every target alike, where clang's targets would each have their own way.
#include "frontend.h"
#include "tokens.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

bool is_kernel(LLVMValueRef function) {
  LLVMCallConv convention = LLVMGetFunctionCallConv(function);
  return !LLVMIsDeclaration(function) &&
         (convention == LLVMSPIRKERNELCallConv || convention == LLVMPTXKernelCallConv ||
          convention == LLVMAMDGPUKERNELCallConv);
}

static bool check_kernel(LLVMValueRef kernel, bool may_warn) {
  const char *symbol = name_of(kernel), *name = readable_name(symbol);
  LLVMTypeRef type = LLVMGlobalGetValueType(kernel);
  if (LLVMIsFunctionVarArg(type) || LLVMGetTypeKind(LLVMGetReturnType(type)) != LLVMVoidTypeKind)
    return report_error("kernel '%s' must return void and have a fixed list of parameters", name);
  // Only a template's name starts with its return type, and a template has no other choice.
  if (may_warn && strcmp(symbol, name) != 0 && !starts_with(name, "void "))
    report_warning("kernel '%s' is not extern \"C\", so olGetSymbol knows it as '%s'", name,
                   symbol);
  return true;
}

static bool refuse_initial_value(const char *name) {
  return report_error("local variable '%s' has an initial value, but local memory starts out "
                      "undefined in each group",
                      name);
}

// Whether this starts what __gpu_local stands for, on any target.
static bool is_local_qualifier(struct token token) {
  return starts_with(token.start, "__attribute__((opencl_local))") ||
         starts_with(token.start, "__attribute__((address_space(3)))");
}

// Reads the rest of a declaration, as long as it is of variables that are themselves local.
static bool check_declarators(struct token token) {
  struct token name = token;
  bool may_define_type = false;
  for (int angles = 0; token = next_token(closing_bracket(token)), *token.start;) {
    angles += token_is(token, "<") - token_is(token, ">");
    if (token_is(token, ";") || angles < 0 || (!angles && token_is_one_of(token, "*&(")))
      break;
    if (angles)
      continue;
    if (token_is(token, "=") || (token_is(token, "{") && !may_define_type))
      return refuse_initial_value(format("%.*s", (int)(name.end - name.start), name.start));
    if (token_is(token, "__attribute__"))
      token = next_token(token);
    else if (token_is(token, "struct") || token_is(token, "union") || token_is(token, "class") ||
             token_is(token, "enum"))
      may_define_type = true;
    else if (is_word_character(*token.start))
      name = token;
  }
  return true;
}

// In the IR, "= 0" looks like no initial value, and "= f()" like any other store.
bool check_local_declarations(const char *preprocessed) {
  bool is_valid = true, is_in_specifiers = true;
  struct token token = {preprocessed, preprocessed};
  while (token = next_token(token), *token.start)
    if (token_is(token, "__attribute__")) {
      if (is_in_specifiers && is_local_qualifier(token))
        is_valid &= check_declarators(next_token(token));
      token = closing_bracket(next_token(token));
    } else if (token_is_one_of(token, ";{}(<=") || token_is(token, "operator")) {
      is_in_specifiers = token_is_one_of(token, ";{}");
    }
  return is_valid;
}

// C gives a static variable zeros, which AMD's back end refuses. NVIDIA's ignores any value.
static bool clear_local(LLVMValueRef variable) {
  LLVMValueRef value = LLVMGetInitializer(variable);
  if (!LLVMIsUndef(value) && !LLVMIsNull(value))
    return refuse_initial_value(readable_name(name_of(variable)));
  LLVMSetInitializer(variable, LLVMGetUndef(LLVMTypeOf(value)));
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

bool apply_common_rules(const struct compilation *compilation, LLVMModuleRef module) {
  static bool has_warned; // for an earlier target
  bool is_valid = true;
  FOR_FUNCTIONS (function, module)
    if (is_kernel(function))
      is_valid &= check_kernel(function, !has_warned && !words_match(&compilation->options, "-w"));
    else if (is_library_failure(function))
      define_as_trap(module, function);
  has_warned = true;
  FOR_VARIABLES (variable, module)
    if (is_local_variable(variable) && !LLVMIsDeclaration(variable))
      is_valid &= clear_local(variable);
  return is_valid;
}
