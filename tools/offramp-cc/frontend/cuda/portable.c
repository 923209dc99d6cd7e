// Takes out of clang's IR for NVIDIA what the target at hand would not take, or would misread.
#include "frontend/cuda/cuda.h"

#include <llvm-c/Target.h>
#include <string.h>

// clang gives NVIDIA's atomics no scope. So the headers put each in a function whose section
// names one. The host has only the widest, which is the default.
static const struct {
  const char *section, *on_nvidia, *on_amd;
} scopes[] = {
    {"offramp.block", "block", "workgroup"},
    {"offramp.device", "device", "agent"},
};

static void set_scopes(enum family family, LLVMValueRef function) {
  const char *section = LLVMGetSection(function);
  for (size_t i = 0; section && i < COUNT_OF(scopes); i++) {
    if (strcmp(section, scopes[i].section) != 0)
      continue;
    const char *name = family == FAMILY_AMD ? scopes[i].on_amd : scopes[i].on_nvidia;
    unsigned scope = LLVMGetSyncScopeID(LLVMGetValueContext(function), name, strlen(name));
    for (LLVMValueRef at = NULL; family != FAMILY_HOST && (at = next_instruction(function, at));)
      if (LLVMIsAtomic(at))
        LLVMSetAtomicSyncScopeID(at, scope);
    LLVMSetSection(function, "");
    return;
  }
}

// What only NVIDIA can run, or NULL.
static const char *foreign_construct(LLVMValueRef instruction) {
  LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  if (!LLVMIsAInlineAsm(callee))
    return callee && starts_with(name_of(callee), "llvm.nvvm.")
               ? format("the built-in function of %s", name_of(callee))
               : NULL;
  size_t length;
  const char *text = LLVMGetInlineAsmAsmString(callee, &length);
  text = format("%.*s", (int)length, text);
  text += strspn(text, " \t\n{$(");
  // With no text and no operands, it is a barrier for the compiler.
  if (!*text && !LLVMGetNumArgOperands(instruction) &&
      LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMVoidTypeKind)
    return NULL;
  return format("inline PTX (\"%.*s\")", (int)strcspn(text, " \t\n;"), text);
}

// Whether a struct is laid out alike under both. An __int128 is aligned to 8 bytes on AMD.
static bool is_laid_out_alike(LLVMTargetDataRef here, LLVMTargetDataRef there, LLVMTypeRef type) {
  while (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
    type = LLVMGetElementType(type);
  if (LLVMGetTypeKind(type) != LLVMStructTypeKind || !LLVMTypeIsSized(type))
    return true;
  for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
    if (LLVMOffsetOfElement(here, type, i) != LLVMOffsetOfElement(there, type, i))
      return false;
  return LLVMABISizeOfType(here, type) == LLVMABISizeOfType(there, type);
}

static void check_function(const struct compilation *compilation, LLVMValueRef function,
                           LLVMTargetDataRef layout) {
  LLVMTargetDataRef own = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    const char *construct = foreign_construct(at);
    if (LLVMIsAGetElementPtrInst(at) &&
        !is_laid_out_alike(own, layout, LLVMGetGEPSourceElementType(at)))
      construct = "a struct with padding for an __int128";
    if (!construct)
      continue;
    refuse_if_used(function, format("%s:%u: %s cannot be compiled for %s; put it under #ifdef "
                                    "__NVPTX__, with another way for other devices",
                                    source_file_of(at), LLVMGetDebugLocLine(at), construct,
                                    compilation->target.arch));
    return;
  }
}

static void remove_attribute(LLVMValueRef function, const char *name) {
  LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, strlen(name));
}

static void translate_attributes(enum family family, LLVMValueRef function) {
  static const char bound[] = "nvvm.maxntid";
  LLVMAttributeRef most =
      LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, bound, strlen(bound));
  unsigned length = 0;
  const char *items = most ? LLVMGetStringAttributeValue(most, &length) : NULL;
  if (items && family == FAMILY_AMD)
    LLVMAddTargetDependentFunctionAttr(function, "amdgpu-flat-work-group-size",
                                       format("1,%.*s", (int)length, items));
  static const char *const names[] = {"frame-pointer", "uniform-work-group-size", "target-cpu",
                                      "target-features"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    remove_attribute(function, names[i]);
  if (is_kernel(function) &&
      !LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("optnone")))
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                   attribute_kind("noinline"));
}

// AMD has `byval` only for pointers into the stack, so the callee makes its own copy.
static void copy_arguments_in_callee(LLVMValueRef function) {
  const unsigned byval = attribute_kind("byval");
  LLVMContextRef context = LLVMGetValueContext(function);
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
    for (unsigned i = 1; LLVMIsACallInst(at) && i <= LLVMGetNumArgOperands(at); i++)
      LLVMRemoveCallSiteEnumAttribute(at, i, byval);
  for (unsigned i = 1; !is_kernel(function) && i <= LLVMCountParams(function); i++) {
    LLVMAttributeRef by_value = LLVMGetEnumAttributeAtIndex(function, i, byval);
    LLVMAttributeRef aligned = LLVMGetEnumAttributeAtIndex(function, i, attribute_kind("align"));
    LLVMRemoveEnumAttributeAtIndex(function, i, byval);
    if (!by_value || LLVMIsDeclaration(function))
      continue;
    LLVMTypeRef type = LLVMGetTypeAttributeValue(by_value);
    unsigned alignment = (unsigned)LLVMGetEnumAttributeValue(aligned);
    LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, next_instruction(function, NULL));
    LLVMValueRef original = LLVMGetParam(function, i - 1),
                 copy = LLVMBuildAlloca(builder, type, "");
    LLVMSetAlignment(copy, alignment);
    LLVMReplaceAllUsesWith(original, copy);
    LLVMBuildMemCpy(
        builder, copy, alignment, original, alignment,
        LLVMConstInt(LLVMInt64TypeInContext(context), LLVMABISizeOfType(layout, type), false));
  }
  LLVMDisposeBuilder(builder);
}

void make_portable(const struct compilation *compilation, LLVMModuleRef module,
                   const char *layout) {
  enum family family = compilation->target.family;
  LLVMTargetDataRef target = LLVMCreateTargetData(layout);
  FOR_FUNCTIONS (function, module) {
    set_scopes(family, function);
    if (family == FAMILY_NVIDIA)
      continue;
    check_function(compilation, function, target);
    translate_attributes(family, function);
    if (family == FAMILY_AMD)
      copy_arguments_in_callee(function);
  }
  LLVMDisposeTargetData(target);
  define_arithmetic(family, module);
  if (family == FAMILY_HOST)
    keep_lanes_in_step(module);
  LLVMSetTarget(module, "");
}
