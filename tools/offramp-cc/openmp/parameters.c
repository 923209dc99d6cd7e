// clang passes a region's variables in the order of their first use, and works that out anew for
// each device. Where `#ifdef` or a metadirective gives a device other code than the host, its
// kernel would so take one variable for another. Here it gets the host's parameters, by name.
#include "openmp/openmp.h"

#include <string.h>

// clang 22 passes it to a device's kernel alone, before the variables.
#define LAUNCH_ENVIRONMENT "dyn_ptr"
// clang 23's kernel for the CPU has only this, a pointer to its arguments.
#define ARGUMENT_LIST "__context"
// The length of an array and a clause's value have no names of their own, so they are numbered.
#define NUMBERED "vla vla[0-9]* .capture_expr.*"

static LLVMValueRef parameter_named(LLVMValueRef function, const char *name) {
  for (LLVMValueRef at = LLVMGetFirstParam(function); at; at = LLVMGetNextParam(at))
    if (!strcmp(name_of(at), name))
      return at;
  return NULL;
}

static bool is_same(LLVMValueRef left, LLVMValueRef right) {
  return left && right && LLVMTypeOf(left) == LLVMTypeOf(right) &&
         !strcmp(name_of(left), name_of(right));
}

// Whether a number might stand for another value on the device. Then none can be matched.
static bool has_uncertain_numbers(LLVMValueRef kernel, LLVMValueRef model) {
  unsigned lengths = 0, own_values = 0, values = 0;
  for (LLVMValueRef at = LLVMGetFirstParam(kernel); at; at = LLVMGetNextParam(at))
    own_values += matches(name_of(at), ".capture_expr.*");
  for (LLVMValueRef at = LLVMGetFirstParam(model); at; at = LLVMGetNextParam(at)) {
    lengths += matches(name_of(at), "vla vla[0-9]*");
    values += matches(name_of(at), ".capture_expr.*");
  }
  return lengths > 1 || (own_values && own_values != values);
}

static bool can_match(LLVMValueRef kernel, LLVMValueRef first, LLVMValueRef model) {
  bool is_uncertain = has_uncertain_numbers(kernel, model);
  for (LLVMValueRef at = first; at; at = LLVMGetNextParam(at)) {
    const char *name = name_of(at);
    if (!*name || (matches(name, NUMBERED) && is_uncertain))
      return report_error("%s: the region's code differs between the host and the device, and "
                          "clang passes its variables in the order of their first use; start "
                          "it with '(void)' of each",
                          place_of(kernel));
    if (!is_same(at, parameter_named(model, name)))
      return report_error("%s: only the device's code of the region uses '%s', so clang does not "
                          "pass it; write '(void)%s;' where the host sees it too",
                          place_of(kernel), name, name);
  }
  return true;
}

// `kept` is the kernel's first parameter if the model lacks that, or NULL.
static void take_parameters(LLVMValueRef kernel, LLVMValueRef kept, LLVMValueRef model) {
  unsigned count = !!kept + LLVMCountParams(model);
  LLVMValueRef *wanted = (LLVMValueRef *)allocate(count * sizeof(void *));
  LLVMTypeRef *types = (LLVMTypeRef *)allocate(count * sizeof(void *));
  wanted[0] = kept;
  LLVMGetParams(model, wanted + !!kept);
  for (unsigned i = 0; i < count; i++)
    types[i] = LLVMTypeOf(wanted[i]);
  LLVMValueRef function = remake_function(kernel, types, count);
  for (unsigned i = 0; i < count; i++) {
    // A value of the body that has this name must yield it.
    const char *name = format("%s", name_of(wanted[i]));
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));)
      if (!strcmp(name_of(at), name))
        set_name(at, format("%s.", name));
    set_name(LLVMGetParam(function, i), name);
    for (unsigned j = 0; j < LLVMCountParams(kernel); j++) {
      if (!is_same(LLVMGetParam(kernel, j), wanted[i]))
        continue;
      LLVMReplaceAllUsesWith(LLVMGetParam(kernel, j), LLVMGetParam(function, i));
      copy_attributes_at(kernel, j + 1, function, i + 1);
    }
  }
  replace_function(kernel, function);
}

static void match_kernel(struct mending *mending, LLVMValueRef kernel, LLVMValueRef model) {
  LLVMValueRef first = LLVMGetFirstParam(kernel), kept = NULL;
  if (first && matches(name_of(first), LAUNCH_ENVIRONMENT) &&
      !parameter_named(model, LAUNCH_ENVIRONMENT)) {
    kept = first;
    first = LLVMGetNextParam(first);
  }
  LLVMValueRef own = first, other = LLVMGetFirstParam(model);
  for (; is_same(own, other); own = LLVMGetNextParam(own))
    other = LLVMGetNextParam(other);
  if (!own && !other)
    return;
  if (!can_match(kernel, first, model)) {
    mending->is_right = false;
    return;
  }
  take_parameters(kernel, kept, model);
  mending->is_changed = true;
}

// With -fdiscard-value-names, not even the first block has one.
static bool has_names(LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && *LLVMGetBasicBlockName(LLVMGetEntryBasicBlock(function));
}

void match_parameters(struct mending *mending, LLVMModuleRef module, LLVMModuleRef model) {
  FOR_FUNCTIONS (function, model) {
    LLVMValueRef kernel = starts_with(name_of(function), "__omp_offloading_")
                              ? LLVMGetNamedFunction(module, name_of(function))
                              : NULL;
    if (kernel && LLVMGetLinkage(kernel) == LLVMWeakODRLinkage && has_names(kernel) &&
        has_names(function) && !parameter_named(kernel, ARGUMENT_LIST))
      match_kernel(mending, kernel, function);
  }
}

// Nothing calls these functions, so the optimiser drops them.
void describe_parameters(LLVMModuleRef module, LLVMModuleRef model) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  FOR_FUNCTIONS (region, model) {
    LLVMValueRef stand_in = LLVMGetNamedGlobal(module, name_of(region)); // clang's, of one byte
    if (!stand_in || !has_names(region))
      continue;
    set_name(stand_in, "");
    LLVMValueRef empty = LLVMAddFunction(module, name_of(region), LLVMGlobalGetValueType(region));
    LLVMSetLinkage(empty, LLVMPrivateLinkage);
    for (unsigned i = 0; i < LLVMCountParams(region); i++)
      set_name(LLVMGetParam(empty, i), name_of(LLVMGetParam(region, i)));
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, empty, "entry"));
    LLVMBuildUnreachable(builder);
  }
  LLVMDisposeBuilder(builder);
}
