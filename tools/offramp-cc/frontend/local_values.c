// Local memory starts out undefined in each group, so every way to give it a first value is
// refused.
#include "frontend/frontend.h"
#include "frontend/tokens.h"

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

// Constructors are not deep, and arrays of objects take few steps to reach.
enum { MAX_DEPTH = 16 };

static LLVMValueRef without_cast(LLVMValueRef address) {
  return LLVMIsAAddrSpaceCastInst(address) ? LLVMGetOperand(address, 0) : address;
}

// Whether an unoptimised function may write to more than its own variables.
static bool may_write(LLVMValueRef function, int depth) {
  if (!LLVMIsAFunction(function) || LLVMIsDeclaration(function) || depth == MAX_DEPTH)
    return !starts_with(name_of(function), "llvm.lifetime.");
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
      if ((LLVMIsAStoreInst(at) && !LLVMIsAAllocaInst(without_cast(LLVMGetOperand(at, 1)))) ||
          (LLVMIsACallInst(at) && may_write(LLVMGetCalledValue(at), depth + 1)))
        return true;
  return false;
}

// Whether the address reaches a constructor that is not empty, from a function that matches.
static bool is_constructed(LLVMValueRef address, const char *callers, int depth) {
  for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsACallInst(user)) {
      LLVMValueRef callee = LLVMGetCalledValue(user);
      if (LLVMGetOperand(user, 0) == address && matches(name_of(callee), "_Z*C[12][EI]*") &&
          matches(name_of(LLVMGetBasicBlockParent(LLVMGetInstructionParent(user))), callers) &&
          may_write(callee, 0))
        return true;
    } else if ((LLVMIsAConstantExpr(user) || LLVMIsAGetElementPtrInst(user) ||
                LLVMIsAAddrSpaceCastInst(user) || LLVMIsAPHINode(user)) &&
               depth < MAX_DEPTH && is_constructed(user, callers, depth + 1)) {
      return true;
    }
  }
  return false;
}

// A constructor would run once for the program, and not once for each group. In a function, a
// variable that has one also has a guard variable.
static bool is_given_a_value(LLVMValueRef variable) {
  const char *name = name_of(variable);
  bool has_guard = starts_with(name, "_Z") &&
                   LLVMGetNamedGlobal(LLVMGetGlobalParent(variable), format("_ZGV%s", name + 2));
  return is_constructed(variable, has_guard ? "*" : "__cxx_global_var_init*", 0);
}

// C gives a static variable zeros, which AMD's back end refuses. NVIDIA's ignores any value.
bool clear_local(LLVMValueRef variable) {
  LLVMValueRef value = LLVMGetInitializer(variable);
  if ((!LLVMIsUndef(value) && !LLVMIsNull(value)) || is_given_a_value(variable))
    return refuse_initial_value(readable_name(name_of(variable)));
  LLVMSetInitializer(variable, LLVMGetUndef(LLVMTypeOf(value)));
  return true;
}
