// What an image shows to the outside: its entries, its variables and its description.
#include "lowering.h"

#include <llvm-c/Comdat.h>
#include <string.h>

//===-- Linkage -----------------------------------------------------------------------------===//

static void hide(LLVMValueRef global) {
  LLVMSetVisibility(global, LLVMDefaultVisibility);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  if (!LLVMIsAGlobalAlias(global))
    LLVMSetComdat(global, NULL);
}

// Not what C++ makes behind the scenes: guards, virtual tables, statics of functions and the like.
static bool is_users_variable(LLVMValueRef variable) {
  const char *name = name_of(variable);
  LLVMLinkage linkage = LLVMGetLinkage(variable);
  return linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage &&
         !starts_with(name, "_ZG") && !starts_with(name, "_ZT") && !starts_with(name, "_ZZ");
}

bool hide_symbols(const struct program *program) {
  for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(ir.module); alias;
       alias = LLVMGetNextGlobalAlias(alias))
    if (LLVMIsAFunction(LLVMAliasGetAliasee(alias))) {
      LLVMReplaceAllUsesWith(alias, LLVMAliasGetAliasee(alias));
      hide(alias);
    }
  FOR_EACH (function, defined_functions())
    if (LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage && function != program->model &&
        !is_item_function(program, function) && !starts_with(name_of(function), "__offramp_"))
      hide(function);
  FOR_EACH (variable, global_variables()) {
    if (LLVMIsDeclaration(variable) || starts_with(name_of(variable), "llvm.") ||
        LLVMGetLinkage(variable) == LLVMAvailableExternallyLinkage ||
        LLVMGetLinkage(variable) == LLVMPrivateLinkage)
      continue;
    if (LLVMIsThreadLocal(variable))
      return report_error("variable '%s' is thread-local, which has no meaning in a kernel",
                          readable_name(name_of(variable)));
    if (!is_users_variable(variable) || LLVMGetPointerAddressSpace(LLVMTypeOf(variable))) {
      hide(variable);
      continue;
    }
    LLVMSetComdat(variable, NULL);
    LLVMSetLinkage(variable, LLVMExternalLinkage);
    LLVMSetVisibility(variable, LLVMProtectedVisibility);
    // A copy to a constant must not kill the process.
    if (LLVMIsGlobalConstant(variable) && !LLVMGetSection(variable))
      LLVMSetSection(variable, ".data.constants");
  }
  return run_passes("globaldce");
}

//===-- The description ---------------------------------------------------------------------===//

static void export_bytes(const char *name, const void *bytes, size_t size) {
  LLVMValueRef contents = LLVMConstStringInContext2(ir.context, bytes, size, true);
  LLVMValueRef variable = LLVMAddGlobal(ir.module, LLVMTypeOf(contents), name);
  LLVMSetInitializer(variable, contents);
  LLVMSetGlobalConstant(variable, true);
  LLVMSetAlignment(variable, sizeof(uint64_t));
  LLVMSetVisibility(variable, LLVMProtectedVisibility);
  // AddressSanitizer pads variables, but none in a section with a name like this.
  LLVMSetSection(variable, "offramp");
}

// Adds to `list` the features that a function is compiled for. The list starts with a comma.
static const char *add_features(const char *list, LLVMValueRef function) {
  for (const char *at = text_attribute(function, "target-features"); *at;) {
    int length = (int)strcspn(at, ",");
    if (*at == '+' && host_feature_is_known(at + 1, length - 1) &&
        !strstr(list, format(",%.*s,", length - 1, at + 1)))
      list = format("%s%.*s,", list, length - 1, at + 1);
    at += length + (at[length] == ',');
  }
  return list;
}

void describe_image(const struct program *program, uint64_t flags) {
  const char *features = add_features(",", program->model);
  FOR_EACH (function, defined_functions())
    if (LLVMGetVisibility(function) == LLVMProtectedVisibility)
      features = add_features(features, function);
    else if (LLVMGetLinkage(function) == LLVMExternalLinkage)
      hide(function);
  export_bytes(HOST_IMAGE_CPU, features + 1, strlen(features));

  struct host_image_header header = {sizeof header, HOST_IMAGE_VERSION, flags};
  export_bytes(HOST_IMAGE_HEADER, &header, sizeof header);
  for (const struct kernel *kernel = program->kernels; kernel; kernel = kernel->next)
    export_bytes(format("%s" HOST_KERNEL_INFO_SUFFIX, kernel->name), &kernel->info,
                 sizeof kernel->info);
}
