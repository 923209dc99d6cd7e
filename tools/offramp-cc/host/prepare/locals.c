// Local memory. Each variable becomes a call that gives its address in the running group.
#include "host/prepare/prepare.h"

#include <string.h>

// The least alignment of a local variable, in bytes. A kernel that scales 8 KiB of local memory up
// and down takes 77 ns with 16, and 57 with 32 or more.
enum { CC_LOCAL_ALIGNMENT = 64 };

// A variable whose initial value has `constant` in it, or NULL.
static LLVMValueRef find_initialized_variable(LLVMValueRef constant) {
  FOR_EACH (user, users_of(constant)) {
    LLVMValueRef holder = LLVMIsAGlobalValue(user) ? user
                          : LLVMIsAConstant(user)  ? find_initialized_variable(user)
                                                   : NULL;
    if (holder && !starts_with(name_of(holder), "llvm."))
      return holder;
  }
  return NULL;
}

static void find_instructions(LLVMValueRef constant, struct values *found) {
  FOR_EACH (user, users_of(constant))
    if (LLVMIsAInstruction(user))
      values_add(found, user);
    else if (!LLVMIsAGlobalValue(user))
      find_instructions(user, found);
}

// `numbers` is a map from the local variables.
static LLVMValueRef build_local(LLVMValueRef constant, void *numbers) {
  LLVMValueRef number = map_get(numbers, constant);
  return number ? LLVMBuildAddrSpaceCast(ir.builder,
                                         build_call(named_function(BUILTIN_LOCAL), &number),
                                         LLVMTypeOf(constant), "")
                : NULL;
}

// Takes over a variable's name, under which a debugger would otherwise find one with no address.
static void take_debug_variable(struct local *local, LLVMValueRef variable) {
  enum { NAME_OPERAND = 1, TYPE_OPERAND = 3 };
  size_t count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(variable, &count);
  for (unsigned i = 0; i < count; i++) {
    LLVMMetadataRef node = LLVMValueMetadataEntriesGetMetadata(entries, i);
    if (LLVMGetMetadataKind(node) != LLVMDIGlobalVariableExpressionMetadataKind)
      continue;
    LLVMValueRef global =
        LLVMMetadataAsValue(ir.context, LLVMDIGlobalVariableExpressionGetVariable(node));
    unsigned length;
    const char *name = LLVMGetMDString(LLVMGetOperand(global, NAME_OPERAND), &length);
    local->debug_name = format("%.*s", (int)length, name);
    local->debug_type = LLVMValueAsMetadata(LLVMGetOperand(global, TYPE_OPERAND));
    LLVMReplaceMDNodeOperandWith(global, NAME_OPERAND, NULL);
  }
  LLVMDisposeValueMetadataEntries(entries);
}

// Shows a debugger the local variables that a function names, as if they were its own.
static void declare_locals(const struct program *program, LLVMValueRef function) {
  LLVMMetadataRef scope = LLVMGetSubprogram(function);
  LLVMDIBuilderRef builder = program->debug_builder;
  struct map declared = {0};
  FOR_EACH (call, calls_of(function)) {
    struct local *local =
        is_call_to(call, BUILTIN_LOCAL) ? &program->locals[constant_operand(call, 0)] : NULL;
    if (!builder || !scope || !local || !local->debug_name || map_get(&declared, local))
      continue;
    map_put(&declared, local, local);
    LLVMMetadataRef variable = LLVMDIBuilderCreateAutoVariable(
        builder, scope, local->debug_name, strlen(local->debug_name), LLVMDIScopeGetFile(scope), 0,
        local->debug_type, false, LLVMDIFlagZero, 0);
    LLVMDIBuilderInsertDeclareRecordBefore(
        builder, call, variable, LLVMDIBuilderCreateExpression(builder, NULL, 0),
        LLVMDIBuilderCreateDebugLocation(ir.context, 0, 0, scope, NULL),
        LLVMGetNextInstruction(call));
  }
}

// Returns the variable's number.
static unsigned add_local(struct program *program, LLVMValueRef variable) {
  unsigned number = LLVMIsDeclaration(variable) ? 0 : program->local_count++;
  struct local *local = &program->locals[number];
  if (number) {
    *local = (struct local){.name = format("%s", name_of(variable)),
                            .size = LLVMABISizeOfType(ir.layout, LLVMGlobalGetValueType(variable)),
                            .alignment = CC_LOCAL_ALIGNMENT};
    take_debug_variable(local, variable);
  }
  if (local->alignment < LLVMGetAlignment(variable))
    local->alignment = LLVMGetAlignment(variable);
  return number;
}

static bool check_local(LLVMValueRef variable) {
  LLVMValueRef holder = find_initialized_variable(variable);
  if (holder)
    return report_error("the address of local variable '%s' differs by group, so it cannot be in "
                        "the initial value of '%s'",
                        readable_name(name_of(variable)), readable_name(name_of(holder)));
  return true;
}

bool collect_locals(struct program *program) {
  struct values variables = global_variables(), users = {0};
  program->locals = allocate((variables.count + 1) * sizeof *program->locals);
  program->locals[0] = (struct local){.name = "dynamic", .alignment = CC_LOCAL_ALIGNMENT};
  program->local_count = 1;
  struct map numbers = {0};
  FOR_EACH (variable, variables) {
    if (!is_local_variable(variable))
      continue;
    if (!check_local(variable))
      return false;
    map_put(&numbers, variable, int32(add_local(program, variable)));
    find_instructions(variable, &users);
  }

  LLVMAddFunction(ir.module, BUILTIN_LOCAL, LLVMFunctionType(ir.pointer, &ir.i32, 1, false));
  FOR_EACH (user, users)
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
      LLVMValueRef operand = LLVMGetOperand(user, i);
      if (!LLVMIsAConstant(operand))
        continue;
      // The start of the function will do for every use, in a phi too. The inliner expects the
      // allocas to come first.
      LLVMValueRef start = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function_of(user)));
      while (LLVMIsAAllocaInst(start))
        start = LLVMGetNextInstruction(start);
      build_before(start);
      LLVMValueRef expanded = build_constant(ir.builder, operand, build_local, &numbers);
      // A phi that names a block twice must give it one value.
      for (int j = i; j < LLVMGetNumOperands(user); j++)
        if (expanded != operand && LLVMGetOperand(user, j) == operand)
          LLVMSetOperand(user, j, expanded);
    }
  FOR_EACH (function, defined_functions())
    declare_locals(program, function);
  return true;
}

bool adopt_locals(struct program *program) {
  enum { MOST = 1024 };
  program->local_count = 1;
  LLVMValueRef builtin = named_function(BUILTIN_LOCAL);
  FOR_EACH (call, builtin ? users_of(builtin) : (struct values){0}) {
    if (callee_of(call) != builtin || !LLVMIsAConstantInt(LLVMGetOperand(call, 0)) ||
        constant_operand(call, 0) >= MOST)
      return report_error(BUILTIN_LOCAL " must be called with a constant below %d", MOST);
    if (constant_operand(call, 0) >= program->local_count)
      program->local_count = constant_operand(call, 0) + 1;
  }
  program->locals = allocate(program->local_count * sizeof *program->locals);
  for (unsigned i = 0; i < program->local_count; i++)
    program->locals[i] = (struct local){.name = "local", .alignment = CC_LOCAL_ALIGNMENT};
  return true;
}
