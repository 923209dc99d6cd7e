// Finds the kernels, constructors among them, and wraps each in an item function, which reads the
// parameters from a launch's arguments.
#include "host/prepare/prepare.h"

#include <string.h>

const char *source_name(LLVMValueRef function) {
  return readable_name(format("%.*s", (int)strcspn(name_of(function), "."), name_of(function)));
}

bool is_item_function(const struct program *program, LLVMValueRef function) {
  FOR_KERNELS (kernel, program)
    if (kernel->item == function)
      return true;
  return false;
}

LLVMMetadataRef describe_function(const struct program *program, LLVMValueRef function,
                                  const char *name) {
  LLVMMetadataRef file = program->debug_file;
  LLVMMetadataRef type =
      LLVMDIBuilderCreateSubroutineType(program->debug_builder, file, NULL, 0, LLVMDIFlagZero);
  LLVMMetadataRef subprogram = LLVMDIBuilderCreateFunction(
      program->debug_builder, file, name, strlen(name), "", 0, file, 0, type, false, true, 0,
      LLVMDIFlagArtificial, program->is_optimized);
  LLVMSetSubprogram(function, subprogram);
  return subprogram;
}

// Code can be inlined with its source lines only into a function that has debug information too.
static LLVMMetadataRef describe_item_function(struct program *program, LLVMValueRef function,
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
  return LLVMDIBuilderCreateDebugLocation(ir.context, 0, 0,
                                          describe_function(program, function, name), NULL);
}

static struct kernel *append_kernel(struct program *program, const char *name) {
  struct kernel *kernel = allocate(sizeof *kernel), **last = &program->kernels;
  while (*last)
    last = &(*last)->next;
  *last = kernel;
  kernel->name = name;
  return kernel;
}

// Leaves the builder in the item function.
static struct kernel *add_kernel(struct program *program, const char *name, LLVMValueRef model) {
  struct kernel *kernel = append_kernel(program, name);
  kernel->item = add_function_like(model, format("%s" ITEM_FUNCTION_SUFFIX, name),
                                   LLVMFunctionType(ir.none, &ir.pointer, 1, false));
  build_in(LLVMAppendBasicBlockInContext(ir.context, kernel->item, ""));
  LLVMSetCurrentDebugLocation2(
      ir.builder,
      describe_item_function(program, kernel->item, format("%s" HOST_KERNEL_ENTRY_SUFFIX, name)));
  return kernel;
}

static LLVMAttributeRef parameter_attribute(LLVMValueRef function, unsigned index,
                                            const char *name) {
  return LLVMGetEnumAttributeAtIndex(function, index + 1, attribute_kind(name));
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
  if (kernel->info.argument_alignment < alignment)
    kernel->info.argument_alignment = alignment;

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

static void add_model(struct program *program, struct values functions) {
  LLVMValueRef model = program->kernels  ? program->kernels->item
                       : functions.count ? *functions.at
                                         : NULL;
  program->model =
      add_function_like(model, MODEL_FUNCTION, LLVMFunctionType(ir.none, NULL, 0, false));
  // A body keeps the passes from taking it for an unused declaration.
  build_in(LLVMAppendBasicBlockInContext(ir.context, program->model, ""));
  LLVMSetCurrentDebugLocation2(ir.builder, NULL);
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
  add_model(program, functions);
  wrap_constructors(program);
  return true;
}

void adopt_item_functions(struct program *program) {
  struct values functions = defined_functions();
  FOR_EACH (function, functions) {
    const char *name = name_of(function);
    int length = (int)strlen(name) - (int)strlen(ITEM_FUNCTION_SUFFIX);
    if (matches(name, "*" ITEM_FUNCTION_SUFFIX))
      append_kernel(program, format("%.*s", length, name))->item = function;
  }
  program->model = named_function(MODEL_FUNCTION);
  if (!program->model)
    add_model(program, functions);
}
