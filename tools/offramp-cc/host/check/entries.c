// Gives each kernel its struct checked_kernel, and the entry that returns it.
#include "host/check/check.h"

// Beyond an item's variables: for the C library and the runtime's reports, and for what the manual
// promises to recursion and to arrays of variable length. Only pages that are touched take memory.
enum { LIBRARY_STACK = 256 * KIB, OPEN_ENDED_STACK = 8 * MIB };

static LLVMValueRef constant_struct(LLVMValueRef *members, unsigned count) {
  return LLVMConstStructInContext(ir.context, members, count, false);
}

static LLVMValueRef add_constant(LLVMValueRef contents) {
  LLVMValueRef variable = LLVMAddGlobal(ir.module, LLVMTypeOf(contents), "");
  LLVMSetInitializer(variable, contents);
  LLVMSetGlobalConstant(variable, true);
  LLVMSetLinkage(variable, LLVMPrivateLinkage);
  return variable;
}

static LLVMValueRef add_array(struct values elements) {
  return elements.count
             ? add_constant(LLVMConstArray2(LLVMTypeOf(*elements.at), elements.at, elements.count))
             : LLVMConstNull(ir.pointer);
}

// Not strings and the like, which the linker may lay over each other.
static struct values describe_variables(void) {
  struct values described = {0};
  FOR_EACH (variable, global_variables()) {
    if (LLVMIsDeclaration(variable) || LLVMTypeOf(variable) != ir.pointer ||
        LLVMGetUnnamedAddress(variable) == LLVMGlobalUnnamedAddr ||
        starts_with(name_of(variable), "llvm."))
      continue;
    LLVMValueRef members[] = {text_constant(variable_name(name_of(variable), true)), variable,
                              int64(LLVMABISizeOfType(ir.layout, LLVMGlobalGetValueType(variable))),
                              int64(LLVMIsGlobalConstant(variable))};
    values_add(&described, constant_struct(members, COUNT_OF(members)));
  }
  return described;
}

// Also counts the kernel's local memory.
static struct values describe_locals(const struct program *program, struct kernel *kernel,
                                     struct values functions) {
  bool *is_reached = allocate(program->local_count * sizeof *is_reached);
  FOR_EACH (function, functions)
    FOR_EACH (call, calls_of(function))
      if (is_call_to(call, BUILTIN_LOCAL))
        is_reached[constant_operand(call, 0)] = true;
  struct values described = {0};
  for (unsigned i = 0; i < program->local_count; i++) {
    const struct local *local = &program->locals[i];
    LLVMValueRef members[] = {is_reached[i] ? text_constant(variable_name(local->name, true))
                                            : LLVMConstNull(ir.pointer),
                              int64(local->size), int64(local->alignment)};
    values_add(&described, constant_struct(members, COUNT_OF(members)));
    kernel->info.local_memory += is_reached[i] ? local->size : 0;
  }
  return described;
}

static uint64_t stack_for(struct values functions) {
  uint64_t size = 0;
  bool is_open_ended = false;
  FOR_EACH (function, functions) {
    is_open_ended |= is_recursive(function);
    FOR_EACH (instruction, instructions_of(function))
      if (is_static_alloca(instruction))
        size += alloca_size(instruction) + LLVMGetAlignment(instruction);
      else
        is_open_ended |= LLVMIsAAllocaInst(instruction) ||
                         (LLVMIsACallInst(instruction) && is_indirect(instruction));
  }
  // A struct that is passed by value is copied once more.
  return 2 * size + (is_open_ended ? OPEN_ENDED_STACK : LIBRARY_STACK);
}

static void add_entry(const struct kernel *kernel, LLVMValueRef description) {
  LLVMValueRef entry =
      add_function_like(kernel->item, format("%s" HOST_KERNEL_ENTRY_SUFFIX, kernel->name),
                        LLVMFunctionType(ir.pointer, NULL, 0, false));
  LLVMSetVisibility(entry, LLVMProtectedVisibility);
  build_in(LLVMAppendBasicBlockInContext(ir.context, entry, ""));
  LLVMSetCurrentDebugLocation2(ir.builder, NULL);
  LLVMBuildRet(ir.builder, description);
}

// The lines were only wanted for the sites.
static void drop_debug_info(struct program *program) {
  if (program->debug_builder) {
    LLVMDIBuilderFinalize(program->debug_builder);
    LLVMDisposeDIBuilder(program->debug_builder);
    program->debug_builder = NULL;
  }
  LLVMStripModuleDebugInfo(ir.module);
}

bool describe_checked_kernels(struct program *program) {
  summarize_functions();
  struct values variables = describe_variables();
  LLVMValueRef variable_array = add_array(variables), lines = add_array(line_constants());
  FOR_KERNELS (kernel, program) {
    struct values functions = reachable_functions(kernel->item);
    LLVMValueRef members[] = {int64(sizeof(struct checked_kernel)),
                              kernel->item,
                              int64(stack_for(functions)),
                              lines,
                              variable_array,
                              int64(variables.count),
                              add_array(describe_locals(program, kernel, functions)),
                              int64(program->local_count),
                              int64(program->compilation->lanes),
                              int64(!!(function_effects(kernel->item) & EFFECT_PRINT)),
                              int64(words_match(&program->compilation->sources, CUDA_SOURCES))};
    _Static_assert(sizeof members == sizeof(struct checked_kernel), "one for each member");
    add_entry(kernel, add_constant(constant_struct(members, COUNT_OF(members))));
    kernel->info.size = sizeof kernel->info;
    kernel->info.group_items = HOST_IMAGE_GROUP_ITEMS;
  }
  if (named_function(BUILTIN_LOCAL))
    LLVMReplaceAllUsesWith(named_function(BUILTIN_LOCAL), import_function("local"));
  make_constant(import_function("local"));
  if (!program->compilation->debug_info)
    drop_debug_info(program);
  return true;
}
