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

// ir_input.c. Makes a user's IR like clang's for the target. `library` is ir/intrinsics.c, compiled
// for that target, and is used up.
bool adapt_ir(const struct compilation *compilation, LLVMModuleRef module, const char *path,
              LLVMModuleRef library);
// clang's option for the version of AMD's code objects that the module names, or NULL.
const char *flag_for_code_object_version(LLVMModuleRef module);
bool is_from_ir(LLVMValueRef kernel);
// Whether it is the only source, is for x86-64 and has no kernel, as clang's for OpenMP is.
bool is_plain_ir(LLVMModuleRef module);
// LLVM verifies IR with debug information as it reads it, and aborts if that fails, as it does
// where a host kernel calls another. Such a call is in order once both are plain functions.
void read_without_verifying(void);

// launch_header.c. `described` is `module` with debug information.
bool launch_header_add(struct launch_header *header, const char *source, LLVMModuleRef module,
                       LLVMModuleRef described);
bool launch_header_write(const struct launch_header *header);

// "c", "c++", "cuda" or "ir" by the end of the name, or NULL.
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
// Such a file is the same whatever the user's macros and dialect, but must suit the same machine.
void add_machine_options(const struct compilation *compilation, struct words *flags);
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
// loop_exits.c. These keep LLVM from miscompiling loops that end only where two tests agree. The
// first is for a module that has been inlined and simplified, and tells whether it has such loops.
// The second gives a simplified copy of any other, or NULL if it has none. The third writes that
// copy as bitcode, or else the module.
bool hide_joint_exits(LLVMModuleRef module);
LLVMModuleRef copy_with_hidden_exits(LLVMModuleRef module);
bool write_for_optimizer(LLVMModuleRef module, const char *path);
// read_only.c. Whether nothing is ever written through a pointer parameter.
bool is_read_only(LLVMValueRef parameter);
// memory_use.c. The values of a signature's `quiet`, or 0; and of `pointers` for a parameter of
// that type, or NULL.
unsigned quiet_unit(LLVMValueRef kernel);
const char *used_pointers(LLVMValueRef kernel, LLVMTypeRef type);
// arguments.c. The first gives the name in the source, or "". The second makes each kernel read its
// arguments as a C struct of its parameters, and writes their signatures.
const char *parameter_name(LLVMValueRef kernel, unsigned index);
void lay_out_arguments(const struct compilation *compilation, LLVMModuleRef module);
