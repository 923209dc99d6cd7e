// From sources to one LLVM module.
#pragma once

#include "common/module.h"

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
// parameter_types.c. `text` is preprocessed, and `described` is `module` with debug information.
bool needs_parameter_types(const struct compilation *compilation, const char *text,
                           LLVMModuleRef module);
bool note_parameter_types(const struct compilation *compilation, LLVMModuleRef module,
                          LLVMModuleRef described);
// The alignment that was noted for a kernel's parameter, or 0.
unsigned declared_alignment(LLVMValueRef kernel, unsigned parameter);
// arguments.c. Makes each kernel read its arguments as a C struct of its parameters.
void lay_out_arguments(const struct compilation *compilation, LLVMModuleRef module);
