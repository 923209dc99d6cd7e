// Small helpers over LLVM's C API, for the front end and every target.
#pragma once

#include "common/compiler.h"

#include <llvm-c/Core.h>

static inline const char *name_of(LLVMValueRef value) {
  return LLVMGetValueName2(value, &(size_t){0});
}
void set_name(LLVMValueRef value, const char *name);
// The declaration of an intrinsic such as "llvm.trap". `overload` is its one free type, or NULL.
LLVMValueRef get_intrinsic(LLVMModuleRef module, const char *name, LLVMTypeRef overload);
unsigned attribute_kind(const char *name);
// Inline assembly, to be called as a function of this type. LLVM never deletes a volatile one.
LLVMValueRef get_assembly(LLVMTypeRef type, const char *text, const char *constraints,
                          bool is_volatile);

#define FOR_FUNCTIONS(function, module)                                                            \
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                             \
       (function) = LLVMGetNextFunction(function))
#define FOR_VARIABLES(variable, module)                                                            \
  for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable;                               \
       (variable) = LLVMGetNextGlobal(variable))
// `user` is a variable of the caller's.
#define FOR_USERS(user, value)                                                                     \
  for (LLVMUseRef use = LLVMGetFirstUse(value); use && ((user) = LLVMGetUser(use));                \
       use = LLVMGetNextUse(use))

static inline LLVMValueRef function_of(LLVMValueRef instruction) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}
// Steps through a function: the first instruction follows NULL, and NULL follows the last.
LLVMValueRef next_instruction(LLVMValueRef function, LLVMValueRef instruction);
// "" if it has no source line.
const char *source_file_of(LLVMValueRef instruction);

bool is_kernel(LLVMValueRef function);
// Whether a global variable is __gpu_local.
static inline bool is_local_variable(LLVMValueRef variable) {
  enum { LOCAL_ADDRESS_SPACE = 3 };
  return LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == LOCAL_ADDRESS_SPACE;
}

// To change a function's parameters: the first makes one like it that has these, and its body. Once
// the old parameters have no use, the second gives that the old one's name and uses.
LLVMValueRef remake_function(LLVMValueRef old, LLVMTypeRef *types, unsigned count);
void replace_function(LLVMValueRef old, LLVMValueRef function);
void copy_attributes_at(LLVMValueRef from, LLVMAttributeIndex from_index, LLVMValueRef to,
                        LLVMAttributeIndex to_index);

// A set of values, for walks over uses, is a pointer that starts out NULL. The first adds a value,
// and tells whether the set lacked it.
bool is_first_visit(void **set, LLVMValueRef value);
void forget_visits(void *set);

// Replaces a variable by one in this address space, unless it is there.
void move_variable(LLVMValueRef variable, unsigned space);

// Builds a constant as instructions, with what `replace` gives for its parts. That gives NULL to
// keep one.
LLVMValueRef build_constant(LLVMBuilderRef builder, LLVMValueRef constant,
                            LLVMValueRef (*replace)(LLVMValueRef part, void *context),
                            void *context);

// Loads an integer that is 0, though no optimiser can tell.
LLVMValueRef build_hidden_zero(LLVMBuilderRef builder, LLVMTypeRef type);

// A context whose diagnostics are printed as ours are.
LLVMContextRef create_context(void);
// Whether LLVM has reported an error in any such context.
bool llvm_reported_error(void);

// Runs passes that cannot fail, such as "globaldce".
void run_own_passes(LLVMModuleRef module, const char *pipeline);
// LLVM 22 loses an edge of a branch that has two to redirect, so each gets a block of its own.
#define ONE_WAY_INTO_LOOPS "break-crit-edges,fix-irreducible"

// `name` is for messages.
LLVMModuleRef parse_bitcode(LLVMContextRef context, const char *bytes, size_t size,
                            const char *name);
LLVMModuleRef read_bitcode(LLVMContextRef context, const char *path, const char *name);
// Reads IR as text or as bitcode.
// Text that has no data layout gets `layout`, unless that is NULL: LLVM gives each access its
// default alignment as it reads, and would have 64-bit values at multiples of 4.
LLVMModuleRef read_ir(LLVMContextRef context, const char *path, const char *layout);
bool write_bitcode(LLVMModuleRef module, const char *path);
