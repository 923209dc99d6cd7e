// What an image shows to the outside: its kernels, its variables and its description.
#include "lowering.h"

#include <llvm-c/Comdat.h>
#include <string.h>

void copy_attributes(LLVMValueRef model, LLVMValueRef function) {
  static const char *const inherited[] = {"sanitize_address", "sanitize_thread", "sanitize_memory",
                                          "optsize", "minsize"};
  unsigned count = LLVMGetAttributeCountAtIndex(model, LLVMAttributeFunctionIndex);
  LLVMAttributeRef *attributes = (LLVMAttributeRef *)allocate(count * sizeof(LLVMAttributeRef));
  LLVMGetAttributesAtIndex(model, LLVMAttributeFunctionIndex, attributes);
  for (unsigned i = 0; i < count; i++)
    if (LLVMIsStringAttribute(attributes[i]))
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attributes[i]);
  for (size_t i = 0; i < COUNT_OF(inherited); i++)
    if (has_attribute(model, inherited[i]))
      add_attribute(function, inherited[i], 0);
  add_attribute(function, "uwtable", 2);
}

LLVMValueRef add_function_like(LLVMValueRef model, const char *name, LLVMTypeRef type) {
  LLVMValueRef function = LLVMAddFunction(ir.module, name, type);
  if (model)
    copy_attributes(model, function);
  add_attribute(function, "nounwind", 0);
  return function;
}

const char *source_name(LLVMValueRef function) {
  return readable_name(format("%.*s", (int)strcspn(name_of(function), "."), name_of(function)));
}

//===-- Item functions ----------------------------------------------------------------------===//

// Code can be inlined with its source lines only into a function that has debug information too.
static LLVMMetadataRef describe_function(struct program *program, LLVMValueRef function,
                                         const char *name) {
  if (!LLVMGetNamedMetadataNumOperands(ir.module, "llvm.dbg.cu"))
    return NULL;
  if (!program->debug_builder) {
    static const char file[] = "<work-group>", producer[] = "offramp-cc";
    program->debug_builder = LLVMCreateDIBuilder(ir.module);
    program->debug_file =
        LLVMDIBuilderCreateFile(program->debug_builder, file, strlen(file), "", 0);
    LLVMDIBuilderCreateCompileUnit(program->debug_builder, LLVMDWARFSourceLanguageC11,
                                   program->debug_file, producer, strlen(producer),
                                   program->is_optimized, "", 0, 0, "", 0, LLVMDWARFEmissionFull, 0,
                                   false, false, "", 0, "", 0);
  }
  LLVMMetadataRef file = program->debug_file;
  LLVMMetadataRef type =
      LLVMDIBuilderCreateSubroutineType(program->debug_builder, file, NULL, 0, LLVMDIFlagZero);
  LLVMMetadataRef subprogram = LLVMDIBuilderCreateFunction(
      program->debug_builder, file, name, strlen(name), "", 0, file, 0, type, false, true, 0,
      LLVMDIFlagArtificial, program->is_optimized);
  LLVMSetSubprogram(function, subprogram);
  return LLVMDIBuilderCreateDebugLocation(ir.context, 0, 0, subprogram, NULL);
}

// Leaves the builder in the item function.
static struct kernel *add_kernel(struct program *program, const char *name, LLVMValueRef model) {
  struct kernel *kernel = allocate(sizeof *kernel), **last = &program->kernels;
  while (*last)
    last = &(*last)->next;
  *last = kernel;
  kernel->name = name;
  kernel->item = add_function_like(model, format("%s.unpack", name),
                                   LLVMFunctionType(ir.none, &ir.pointer, 1, false));
  build_in(LLVMAppendBasicBlockInContext(ir.context, kernel->item, ""));
  LLVMSetCurrentDebugLocation2(
      ir.builder,
      describe_function(program, kernel->item, format("%s" HOST_KERNEL_ENTRY_SUFFIX, name)));
  return kernel;
}

static LLVMAttributeRef parameter_attribute(LLVMValueRef function, unsigned index,
                                            const char *name) {
  return LLVMGetEnumAttributeAtIndex(function, index + 1,
                                     LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

static LLVMValueRef unpack_argument(struct kernel *kernel, LLVMValueRef function, unsigned index) {
  LLVMAttributeRef by_value = parameter_attribute(function, index, "byval");
  LLVMAttributeRef aligned = by_value ? parameter_attribute(function, index, "align") : NULL;
  LLVMTypeRef type =
      by_value ? LLVMGetTypeAttributeValue(by_value) : LLVMTypeOf(LLVMGetParam(function, index));
  unsigned alignment =
      aligned ? LLVMGetEnumAttributeValue(aligned) : LLVMABIAlignmentOfType(ir.layout, type);
  uint64_t size = LLVMABISizeOfType(ir.layout, type);
  uint64_t offset = (kernel->info.argument_size + alignment - 1) / alignment * alignment;
  kernel->info.argument_size = offset + size;

  LLVMValueRef address = build_offset(LLVMGetParam(kernel->item, 0), offset);
  unsigned known =
      alignment < HOST_IMAGE_ARGUMENT_ALIGNMENT ? alignment : HOST_IMAGE_ARGUMENT_ALIGNMENT;
  if (!by_value) {
    LLVMValueRef value = LLVMBuildLoad2(ir.builder, type == ir.i1 ? ir.i8 : type, address, "");
    LLVMSetAlignment(value, known);
    return type == ir.i1 ? LLVMBuildTrunc(ir.builder, value, type, "") : value;
  }
  if (known == alignment)
    return address;
  LLVMValueRef copy = LLVMBuildAlloca(ir.builder, type, "");
  LLVMSetAlignment(copy, alignment);
  LLVMBuildMemCpy(ir.builder, copy, alignment, address, known, int64(size));
  return copy;
}

// A class that is not trivial to copy comes as a bare pointer, with no size to find it by in the
// arguments. Only the name of the variable that clang keeps it in tells it from a real pointer.
static bool check_parameters(LLVMValueRef function) {
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    FOR_EACH (user, users_of(LLVMGetParam(function, i)))
      if (LLVMIsAStoreInst(user) && matches(name_of(LLVMGetOperand(user, 1)), "*.indirect_addr*"))
        return report_error("kernel '%s' cannot run on the host: parameter %u is of a class that "
                            "is not trivially copyable",
                            source_name(function), i + 1);
  return true;
}

static void wrap_kernel(struct program *program, LLVMValueRef function) {
  // Under its own name, a kernel called `memset` would get the calls meant for the C library.
  const char *name = format("%s", name_of(function));
  set_name(function, format("%s.item", name));
  LLVMSetFunctionCallConv(function, LLVMCCallConv);
  FOR_EACH (user, users_of(function))
    if (callee_of(user) == function)
      LLVMSetInstructionCallConv(user, LLVMCCallConv);

  struct kernel *kernel = add_kernel(program, name, function);
  struct values arguments = {0};
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    values_add(&arguments, unpack_argument(kernel, function, i));
  LLVMValueRef call = build_call(function, arguments.at);
  LLVMBuildRetVoid(ir.builder);
  static const char *const passed[] = {"byval", "align", "zeroext", "signext"};
  for (unsigned i = 0; i < arguments.count; i++)
    for (size_t j = 0; j < COUNT_OF(passed); j++)
      if (parameter_attribute(function, i, passed[j]))
        LLVMAddCallSiteAttribute(call, i + 1, parameter_attribute(function, i, passed[j]));

  // These let the optimiser read a struct from the arguments in place of a copy.
  LLVMAddAttributeAtIndex(kernel->item, 1, make_attribute("noalias", 0));
  LLVMAddAttributeAtIndex(kernel->item, 1, make_attribute("readonly", 0));
  LLVMAddAttributeAtIndex(kernel->item, 1, make_attribute("align", HOST_IMAGE_ARGUMENT_ALIGNMENT));
  if (kernel->info.argument_size)
    LLVMAddAttributeAtIndex(kernel->item, 1,
                            make_attribute("dereferenceable", kernel->info.argument_size));
}

// Takes the functions out of llvm.global_ctors or llvm.global_dtors, by rising priority.
static struct values take_by_priority(const char *name) {
  LLVMValueRef table = LLVMGetNamedGlobal(ir.module, name);
  struct values entries = table ? operands_of(LLVMGetInitializer(table)) : (struct values){0};
  struct values functions = {0};
  for (size_t i = 1; i < entries.count; i++)
    for (LLVMValueRef *at = &entries.at[i], entry = *at;
         at > entries.at && constant_operand(at[-1], 0) > constant_operand(entry, 0); at--) {
      at[0] = at[-1];
      at[-1] = entry;
    }
  FOR_EACH (entry, entries)
    values_add(&functions, LLVMGetOperand(entry, 1));
  if (table)
    LLVMDeleteGlobal(table);
  return functions;
}

// As on a GPU, constructors and destructors run in kernels, so they can trap and ask for ids.
static void wrap_constructors(struct program *program) {
  LLVMTypeRef plain = LLVMFunctionType(ir.none, NULL, 0, false);
  struct values constructors = take_by_priority("llvm.global_ctors");
  if (constructors.count) {
    add_kernel(program, HOST_IMAGE_INIT, program->model);
    FOR_EACH (constructor, constructors)
      LLVMBuildCall2(ir.builder, plain, constructor, NULL, 0, "");
    LLVMBuildRetVoid(ir.builder);
  }
  struct values destructors = take_by_priority("llvm.global_dtors");
  LLVMValueRef image = LLVMGetNamedGlobal(ir.module, "__dso_handle");
  if (!destructors.count && !image)
    return;
  add_kernel(program, HOST_IMAGE_FINI, program->model);
  if (image) // C++ objects
    build_call(LLVMAddFunction(ir.module, "__cxa_finalize",
                               LLVMFunctionType(ir.none, &ir.pointer, 1, false)),
               &image);
  for (size_t i = destructors.count; i--;)
    LLVMBuildCall2(ir.builder, plain, destructors.at[i], NULL, 0, "");
  LLVMBuildRetVoid(ir.builder);
}

bool collect_kernels(struct program *program) {
  struct values functions = defined_functions();
  FOR_EACH (function, functions) {
    if (!is_kernel(function))
      continue;
    if (!check_parameters(function))
      return false;
    wrap_kernel(program, function);
  }
  LLVMValueRef model = program->kernels  ? program->kernels->item
                       : functions.count ? *functions.at
                                         : NULL;
  program->model =
      add_function_like(model, "offramp.model", LLVMFunctionType(ir.none, NULL, 0, false));
  // A body keeps the passes from taking it for an unused declaration.
  build_in(LLVMAppendBasicBlockInContext(ir.context, program->model, ""));
  LLVMSetCurrentDebugLocation2(ir.builder, NULL);
  LLVMBuildRetVoid(ir.builder);
  wrap_constructors(program);
  return true;
}

//===-- Linkage -----------------------------------------------------------------------------===//

static void hide(LLVMValueRef global) {
  LLVMSetVisibility(global, LLVMDefaultVisibility);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  if (!LLVMIsAGlobalAlias(global))
    LLVMSetComdat(global, NULL);
}

bool is_item_function(const struct program *program, LLVMValueRef function) {
  for (const struct kernel *kernel = program->kernels; kernel; kernel = kernel->next)
    if (kernel->item == function)
      return true;
  return false;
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
