// Says in the user's terms what a GPU cannot run, before a back end or a driver trips over it.
#include "gpu/gpu.h"

#include <string.h>

static const struct {
  const char *patterns, *reason;
} reasons[] = {
    {"realloc aligned_alloc", "the heap resizes no block, and only 'new' aligns beyond 16 bytes"},
    {"__cxa_guard_*", "a static local variable needs a constant initializer"},
    {"__dynamic_cast _ZT[IV]*", "kernels have no run-time type information"},
    {"__atomic_*", "atomics work on aligned values of at most 8 bytes"},
    {"*", "it is neither in the sources nor in the C library for kernels"},
};

static const char *readable(const char *name) {
  return starts_with(name, LIBRARY_PREFIX) ? name + strlen(LIBRARY_PREFIX) : readable_name(name);
}

// The function or variable that first uses `value`, or NULL.
static LLVMValueRef first_user(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  LLVMValueRef user = use ? LLVMGetUser(use) : NULL;
  if (user && LLVMIsAInstruction(user))
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(user));
  return !user || LLVMIsAGlobalValue(user) ? user : first_user(user);
}

// The function of our C library through which the user's code reaches `function`, or NULL.
static LLVMValueRef library_entry(LLVMValueRef function) {
  LLVMValueRef entry = NULL;
  while ((function = first_user(function)) && starts_with(name_of(function), LIBRARY_PREFIX))
    entry = function;
  return entry;
}

bool is_missing_function(const struct vendor *vendor, LLVMValueRef function) {
  return LLVMIsDeclaration(function) && LLVMGetFirstUse(function) &&
         !LLVMGetIntrinsicID(function) && !matches(name_of(function), vendor->driver_functions);
}

static bool report_undefined(const struct compilation *compilation, LLVMValueRef value) {
  size_t i = 0;
  while (!matches(name_of(value), reasons[i].patterns))
    i++;
  LLVMValueRef user = first_user(value);
  return report_error("for %s, '%s' uses '%s', which is undefined: %s", compilation->target.arch,
                      user ? readable(name_of(user)) : "the program", readable(name_of(value)),
                      reasons[i].reason);
}

static bool report_missing_math(const struct compilation *compilation, const struct vendor *vendor,
                                const char *function, LLVMModuleRef math) {
  const char *arch = compilation->target.arch;
  if (math)
    return report_error("for %s, the math library '%s' lacks what '%s' needs; try another with "
                        "--math-library",
                        arch, LLVMGetModuleIdentifier(math, &(size_t){0}), function);
  const char *advice = compilation->math_library == MATH_VENDOR
                           ? vendor->math_advice
                           : "install the package libclc-22, or name its folder with --libclc-path";
  return report_error("for %s, '%s' needs a math library: %s", arch, function, advice);
}

bool check_defined(const struct compilation *compilation, const struct vendor *vendor,
                   LLVMModuleRef module, LLVMModuleRef math) {
  bool defined = true;
  FOR_FUNCTIONS (function, module) {
    LLVMValueRef supplied = math ? LLVMGetNamedFunction(math, name_of(function)) : NULL;
    if (!is_missing_function(vendor, function) || (supplied && !LLVMIsDeclaration(supplied)))
      continue;
    LLVMValueRef entry = library_entry(function);
    if (entry)
      return report_missing_math(compilation, vendor, readable(name_of(entry)), math);
    defined = report_undefined(compilation, function);
  }
  // An undefined local variable stands for the launch's dynamic local memory.
  FOR_VARIABLES (variable, module)
    if (LLVMIsDeclaration(variable) && LLVMGetFirstUse(variable) && !is_local_variable(variable))
      defined = report_undefined(compilation, variable);
  return defined;
}

static bool is_long_double(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMFP128TypeKind;
}

// What a function uses that no GPU has, or NULL.
static const char *find_unsupported(LLVMValueRef function) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    bool has_long_double = is_long_double(at);
    for (int i = 0; i < LLVMGetNumOperands(at); i++)
      has_long_double |= is_long_double(LLVMGetOperand(at, (unsigned)i));
    if (has_long_double)
      return "long double, which GPUs do not have; use double";
    if (LLVMIsAIndirectBrInst(at))
      return "a computed goto, which GPUs do not have; use a switch";
  }
  return NULL;
}

bool check_features(const struct compilation *compilation, LLVMModuleRef module) {
  bool allowed = true;
  FOR_FUNCTIONS (function, module) {
    const char *unsupported = find_unsupported(function);
    if (unsupported)
      allowed = report_error("for %s, '%s' uses %s", compilation->target.arch,
                             readable(name_of(function)), unsupported);
  }
  FOR_VARIABLES (variable, module)
    if (LLVMIsThreadLocal(variable))
      allowed = report_error("for %s, '%s' is thread-local, which a kernel's variables cannot be",
                             compilation->target.arch, readable(name_of(variable)));
  return allowed;
}
