// Linkage. CUDA's host code reaches even `static` kernels and variables, so they are exported too.
#include "frontend/cuda/cuda.h"

#include <llvm-c/Comdat.h>
#include <string.h>

enum { GLOBAL_SPACE = 1, CONSTANT_SPACE = 4 };

static const char refusal[] = "offramp-refusal";

void refuse_if_used(LLVMValueRef function, const char *message) {
  LLVMAddTargetDependentFunctionAttr(function, refusal, message);
}

static void make_internal(LLVMValueRef global) {
  LLVMSetVisibility(global, LLVMDefaultVisibility);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  LLVMSetComdat(global, NULL);
}

// Two sources may each have their own of one name.
void rename_static_kernels(LLVMModuleRef module, LLVMModuleRef earlier, size_t number) {
  FOR_FUNCTIONS (function, module)
    if (is_kernel(function) && LLVMGetNamedFunction(earlier, name_of(function)) &&
        matches(name_of(function), "_ZL* _ZN*L[1-9]*E* *_GLOBAL__N_*")) {
      LLVMSetComdat(function, NULL);
      set_name(function, format("%s$%zu", name_of(function), number));
    }
}

// The linker has told variables of one name apart with a dot, which PTX does not take.
static void export_variable(LLVMValueRef variable) {
  char *name = (char *)format("%s", name_of(variable));
  for (char *dot; (dot = strchr(name, '.'));)
    *dot = '$';
  set_name(variable, name);
  LLVMSetLinkage(variable, LLVMExternalLinkage);
  LLVMSetVisibility(variable, LLVMProtectedVisibility);
  LLVMSetExternallyInitialized(variable, true);
}

// Not a function's static variable, and nothing that the compiler has made.
static bool is_static_variable(LLVMValueRef variable) {
  unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(variable));
  return LLVMGetLinkage(variable) == LLVMInternalLinkage && matches(name_of(variable), "_Z[LN]*") &&
         (space == CONSTANT_SPACE || (space == GLOBAL_SPACE && !LLVMIsGlobalConstant(variable)));
}

static unsigned member_count(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMStructTypeKind  ? LLVMCountStructElementTypes(type)
         : LLVMGetTypeKind(type) == LLVMArrayTypeKind ? LLVMGetArrayLength(type)
                                                      : 0;
}

static LLVMTypeRef member_type(LLVMTypeRef type, unsigned index) {
  return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                     : LLVMGetElementType(type);
}

// Gives a value a type that differs from its own only in the names of structs. NULL if it is none.
static LLVMValueRef build_renamed(LLVMBuilderRef builder, LLVMValueRef value, LLVMTypeRef type) {
  if (LLVMTypeOf(value) == type)
    return value;
  if (!member_count(type) || member_count(type) != member_count(LLVMTypeOf(value)))
    return NULL;
  LLVMValueRef whole = LLVMGetPoison(type);
  for (unsigned i = 0; whole && i < member_count(type); i++) {
    LLVMValueRef member =
        build_renamed(builder, LLVMBuildExtractValue(builder, value, i, ""), member_type(type, i));
    whole = member ? LLVMBuildInsertValue(builder, whole, member, i, "") : NULL;
  }
  return whole;
}

// The linker may leave a struct under two names, one for each source. Returns the value that stands
// for the call afterwards, or NULL if its types really differ from the callee's.
static LLVMValueRef mend_call(LLVMValueRef call, LLVMValueRef callee) {
  unsigned count = LLVMGetNumArgOperands(call);
  LLVMValueRef *arguments = (LLVMValueRef *)allocate(count * sizeof *arguments);
  if (count != LLVMCountParams(callee) ||
      LLVMTypeOf(call) == LLVMGetReturnType(LLVMGlobalGetValueType(callee)))
    return NULL;
  for (unsigned i = 0; i < count; i++)
    if (LLVMTypeOf(arguments[i] = LLVMGetOperand(call, i)) != LLVMTypeOf(LLVMGetParam(callee, i)))
      return NULL;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(call));
  LLVMPositionBuilderBefore(builder, call);
  LLVMValueRef mended =
      LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments, count, "");
  for (unsigned i = 1; i <= count; i++) {
    unsigned attribute_count = LLVMGetCallSiteAttributeCount(call, i);
    LLVMAttributeRef *attributes =
        (LLVMAttributeRef *)allocate(attribute_count * sizeof *attributes);
    LLVMGetCallSiteAttributes(call, i, attributes);
    for (unsigned j = 0; j < attribute_count; j++)
      LLVMAddCallSiteAttribute(mended, i, attributes[j]);
  }
  LLVMValueRef result = build_renamed(builder, mended, LLVMTypeOf(call));
  LLVMDisposeBuilder(builder);
  if (result) {
    LLVMReplaceAllUsesWith(call, result);
    LLVMInstructionEraseFromParent(call);
  }
  return result;
}

// Each kind of source passes a struct in its own way.
static bool check_calls(LLVMValueRef function) {
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    LLVMValueRef callee = LLVMIsACallInst(at) ? LLVMIsAFunction(LLVMGetCalledValue(at)) : NULL;
    if (callee && !LLVMIsDeclaration(callee) &&
        LLVMGetCalledFunctionType(at) != LLVMGlobalGetValueType(callee) &&
        !(at = mend_call(at, callee)))
      return report_error("'%s' is called with other types than it is defined with; between CUDA "
                          "and C or C++, pass structs by pointer",
                          readable_name(name_of(callee)));
  }
  return true;
}

static bool check_function(LLVMValueRef function) {
  LLVMAttributeRef refused =
      LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, refusal, strlen(refusal));
  if (!refused)
    return check_calls(function);
  unsigned length;
  const char *message = LLVMGetStringAttributeValue(refused, &length);
  return report_error("%.*s", (int)length, message);
}

bool finish_cuda_program(const struct compilation *compilation, LLVMModuleRef module) {
  static bool has_warned; // for an earlier target
  bool has_kernel = false, is_valid = true;
  FOR_FUNCTIONS (function, module) {
    has_kernel |= is_kernel(function);
    if (!is_kernel(function) && !LLVMIsDeclaration(function))
      make_internal(function);
  }
  if (!has_kernel && !has_warned && !words_match(&compilation->options, "-w"))
    report_warning("there is no kernel; a template gives one only where it is launched or "
                   "instantiated");
  has_warned = true;
  run_own_passes(module, "globaldce");
  FOR_FUNCTIONS (function, module)
    is_valid &= check_function(function);
  for (LLVMValueRef variable = LLVMGetFirstGlobal(module), next; variable; variable = next) {
    next = LLVMGetNextGlobal(variable);
    const char *section = LLVMGetSection(variable);
    if (section && matches(section, "offramp.built-in")) {
      LLVMSetSection(variable, "");
    } else if (is_static_variable(variable)) {
      export_variable(variable);
    }
    if (compilation->target.family == FAMILY_HOST && !is_local_variable(variable))
      move_variable(variable, 0);
  }
  return is_valid;
}
