// From sources to one LLVM module, and what every target needs to look through it.
#pragma once

#include "compiler.h"

#include <llvm-c/Core.h>

static inline const char *name_of(LLVMValueRef value) {
  return LLVMGetValueName2(value, &(size_t){0});
}
void set_name(LLVMValueRef value, const char *name);
// The declaration of an intrinsic such as "llvm.trap". `overload` is its one free type, or NULL.
LLVMValueRef get_intrinsic(LLVMModuleRef module, const char *name, LLVMTypeRef overload);
unsigned attribute_kind(const char *name);

#define FOR_FUNCTIONS(function, module)                                                            \
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                             \
       (function) = LLVMGetNextFunction(function))
#define FOR_VARIABLES(variable, module)                                                            \
  for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable;                               \
       (variable) = LLVMGetNextGlobal(variable))

bool is_kernel(LLVMValueRef function);
// Whether a global variable is __gpu_local.
static inline bool is_local_variable(LLVMValueRef variable) {
  enum { LOCAL_ADDRESS_SPACE = 3 };
  return LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == LOCAL_ADDRESS_SPACE;
}

// A context whose diagnostics are printed as ours are.
LLVMContextRef create_context(void);
// Whether LLVM has reported an error in any such context.
bool llvm_reported_error(void);

// Runs passes that cannot fail, such as "globaldce".
void run_own_passes(LLVMModuleRef module, const char *pipeline);

// local_pointers.c. For a host source that names local memory, clang gets more flags and writes
// IR as text, which the last of these reads. `name` is for messages.
bool names_local_memory(const char *preprocessed);
void add_local_pointer_flags(struct words *command);
LLVMModuleRef read_with_local_pointers(LLVMContextRef context, const char *path, const char *name);

// template_kernels.c. The first gives NULL if no kernel of the source is a template. The second
// completes the module that clang makes of the new text.
const char *rewrite_template_kernels(const char *preprocessed);
bool adopt_template_kernels(const struct compilation *compilation, LLVMModuleRef module);

// "c" or "c++" by the end of the name, or NULL.
const char *source_language(const char *path);
// Compiles every source to bitcode and links it all into one module. clang gets -O2, then `flags`,
// then the user's options.
LLVMModuleRef compile_sources(const struct compilation *compilation, LLVMContextRef context,
                              const struct words *flags);
// These compile a file of the compiler's own with `flags` alone; the second links it into `module`.
LLVMModuleRef compile_source(const struct compilation *compilation, LLVMContextRef context,
                             const char *source, const struct words *flags);
bool link_source(const struct compilation *compilation, LLVMModuleRef module, const char *source,
                 const struct words *flags);
// local_values.c. These refuse initial values; the second also makes the variable undefined.
bool check_local_declarations(const char *preprocessed);
bool clear_local(LLVMValueRef variable);
// rules.c. compile_sources ends with this.
bool apply_common_rules(const struct compilation *compilation, LLVMModuleRef module);
// aligned_typedefs.c. `text` is preprocessed, and `described` is `module` with debug information.
bool has_aligned_typedef(const char *text);
void note_typedef_alignments(LLVMModuleRef module, LLVMModuleRef described);
// What was noted for a kernel's parameter, or 0.
unsigned typedef_alignment(LLVMValueRef kernel, unsigned parameter);
// arguments.c. Makes each kernel read its arguments as a C struct of its parameters.
void lay_out_arguments(const struct compilation *compilation, LLVMModuleRef module);
// `name` is for messages.
LLVMModuleRef read_bitcode(LLVMContextRef context, const char *path, const char *name);
bool write_bitcode(LLVMModuleRef module, const char *path);
