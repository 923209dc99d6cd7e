#include "frontend/frontend.h"
#include "frontend/cuda/cuda.h"
#include "frontend/tokens.h"

#include <llvm-c/Linker.h>
#include <stdio.h>
#include <string.h>

const char *source_language(const char *path) {
  if (matches(path, "*.c"))
    return "c";
  if (matches(path, "*.ll *.bc"))
    return "ir";
  if (matches(path, CUDA_SOURCES))
    return "cuda";
  return matches(path, "*.cpp *.cc *.cxx *.c++ *.C") ? "c++" : NULL;
}

// The start of a command for a source of this language.
static struct words clang_command(const char *language, const struct words *flags) {
  struct words command = {0};
  WORDS_ADD(&command, llvm_tool("clang"), "-O2", "-isystem", resource("include"));
  for (size_t i = 0; i < flags->count; i++) {
    // One command may mix languages, and clang refuses the other language's standard.
    bool foreign = starts_with(flags->at[i], "-std=") &&
                   !strstr(flags->at[i], "++") != !strstr(language, "++");
    if (!foreign)
      words_append(&command, flags->at[i]);
  }
  return command;
}

// Has the command write a rule for make if the user wants one. Returns its path, or NULL.
static const char *ask_for_rule(const struct compilation *compilation, struct words *command) {
  if (!compilation->dependency_file)
    return NULL;
  const char *rule = scratch_file("source.d");
  words_extend(command, &compilation->dependency_flags);
  WORDS_ADD(command, "-MF", rule);
  return rule;
}

static bool keep_rule(const struct compilation *compilation, const char *rule) {
  size_t size;
  const char *text = rule ? read_file(rule, &size) : NULL;
  return !rule || (text && write_file(compilation->dependency_file, "a", text, size));
}

// Completes and runs a command. The source may be a preprocessed copy of the one called `name`.
static LLVMModuleRef translate(const struct compilation *compilation, LLVMContextRef context,
                               struct words *command, const char *source, const char *name,
                               bool has_local_pointers) {
  const char *output = scratch_file(has_local_pointers ? "source.ll" : "source.bc");
  const char *language = source_language(source);
  const char *rule = language ? ask_for_rule(compilation, command) : NULL;
  if (has_local_pointers)
    add_local_pointer_flags(command);
  WORDS_ADD(command, has_local_pointers ? "-S" : "-c", "-emit-llvm", "-x",
            language ? language : "c++-cpp-output", source, "-o", output);
  if (!run_tool(compilation, command) || !keep_rule(compilation, rule))
    return NULL;
  return has_local_pointers ? read_with_local_pointers(context, output, name)
                            : read_bitcode(context, output, name);
}

LLVMModuleRef compile_source(const struct compilation *compilation, LLVMContextRef context,
                             const char *source, const struct words *flags) {
  struct words command = clang_command(source_language(source), flags);
  return translate(compilation, context, &command, source, source, false);
}

// Completes and runs a command that has -E. The rule for make, if one is wanted, is at `*out_rule`.
static const char *preprocess(const struct compilation *compilation, struct words *command,
                              const char *source, const char **out_rule,
                              const char **out_messages) {
  const char *output = scratch_file("source.ii");
  *out_rule = ask_for_rule(compilation, command);
  WORDS_ADD(command, "-x", source_language(source), source, "-o", output);
  if (try_tool(compilation, command, out_messages)) {
    const char *text = read_file(output, NULL);
    return text ? without_raw_strings(text) : NULL;
  }
  fputs(*out_messages, stderr);
  report_error("for %s, %s failed", compilation->target.arch, command->at[0]);
  return NULL;
}

// clang needs help with two things, local_pointers.c and template_kernels.c. The preprocessed
// source shows whether it has them.
static LLVMModuleRef read_users_source(const struct compilation *compilation,
                                       LLVMContextRef context, const char *source,
                                       const struct words *flags, const char **out_text) {
  const char *language = source_language(source);
  enum family family = compilation->target.family;
  const char *preprocessed = scratch_file("source.ii"), *rule, *messages;
  struct words command = clang_command(language, flags);
  words_append(&command, "-E");
  const char *text = preprocess(compilation, &command, source, &rule, &messages);
  if (!text || !check_local_declarations(text))
    return NULL;
  *out_text = text;
  bool may_rewrite = family != FAMILY_NVIDIA && strcmp(language, "c++") == 0;
  bool has_local_pointers = family == FAMILY_HOST && names_local_memory(text);
  const char *rewritten = may_rewrite ? rewrite_template_kernels(text) : NULL;
  command = clang_command(language, flags);
  // Where it can, clang reads the source itself, so that its messages can point into macros.
  if (!rewritten)
    return translate(compilation, context, &command, source, source, has_local_pointers);

  fputs(messages, stderr);
  if (!keep_rule(compilation, rule) || !write_file(preprocessed, "w", rewritten, strlen(rewritten)))
    return NULL;
  WORDS_ADD(&command, "-Qunused-arguments", "-Wno-gnu-line-marker");
  LLVMModuleRef module =
      translate(compilation, context, &command, preprocessed, source, has_local_pointers);
  if (module && !adopt_template_kernels(compilation, module)) {
    LLVMDisposeModule(module);
    return NULL;
  }
  return module;
}

// The library that adapt_ir needs. `more` is one more flag, or NULL.
static LLVMModuleRef compile_intrinsics(const struct compilation *compilation,
                                        LLVMContextRef context, const struct words *flags,
                                        const char *more) {
  struct words all = {0};
  words_extend(&all, flags);
  WORDS_ADD(&all, "-w", "-g0", "-femit-all-decls");
  if (more)
    words_append(&all, more);
  return compile_source(compilation, context, resource("ir/intrinsics.c"), &all);
}

static LLVMModuleRef read_users_ir(const struct compilation *compilation, LLVMContextRef context,
                                   const char *path, const struct words *flags) {
  LLVMModuleRef library = compile_intrinsics(compilation, context, flags, NULL);
  if (!library)
    return NULL;
  read_without_verifying();
  LLVMModuleRef module = read_ir(context, path, LLVMGetDataLayoutStr(library));
  const char *version = module ? flag_for_code_object_version(module) : NULL;
  if (version && compilation->target.family == FAMILY_AMD) {
    LLVMDisposeModule(library);
    library = compile_intrinsics(compilation, context, flags, version);
  }
  // The context disposes of whatever is left.
  return module && library && adapt_ir(compilation, module, path, library) ? module : NULL;
}

// `flags` with those that give the types of kernels' parameters. NVIDIA's target has them only
// at -O0.
static struct words flags_for_types(const struct words *flags) {
  struct words all = {0};
  words_extend(&all, flags);
  WORDS_ADD(&all, "-O0", "-g", "-fstandalone-debug", "-w");
  return all;
}

// The context disposes of what a failure leaves.
static LLVMModuleRef read_users_cuda(const struct compilation *compilation, LLVMContextRef context,
                                     const char *source, const struct words *flags) {
  struct words command = cuda_preprocessor(compilation, flags);
  const char *rule, *messages, *text = preprocess(compilation, &command, source, &rule, &messages);
  if (!text || !keep_rule(compilation, rule))
    return NULL;
  fputs(messages, stderr);
  LLVMModuleRef module = translate_cuda(compilation, context, source, text, flags);
  if (module && compilation->header) {
    struct words with_types = flags_for_types(flags);
    LLVMModuleRef described = translate_cuda(compilation, context, source, text, &with_types);
    if (!described || !launch_header_add(compilation->header, source, module, described))
      return NULL;
  }
  // The user's headers are not for C.
  struct words plain = {0};
  for (size_t i = 0; i < flags->count; i++)
    if (matches(flags->at[i], "-include -imacros"))
      i++;
    else
      words_append(&plain, flags->at[i]);
  struct compilation own = *compilation;
  own.dependency_file = NULL;
  LLVMModuleRef library = module ? compile_intrinsics(&own, context, &plain, NULL) : NULL;
  if (!library)
    return NULL;
  make_portable(compilation, module, LLVMGetDataLayoutStr(library));
  return adapt_ir(compilation, module, source, library) ? module : NULL;
}

static LLVMModuleRef compile_users_source(const struct compilation *compilation,
                                          LLVMContextRef context, const char *source,
                                          const struct words *flags) {
  if (matches(source_language(source), "cuda"))
    return read_users_cuda(compilation, context, source, flags);
  if (matches(source_language(source), "ir")) {
    if (!compilation->header)
      return read_users_ir(compilation, context, source, flags);
    report_error("--emit-header needs C or C++, since IR such as '%s' lacks the types", source);
    return NULL;
  }
  const char *text = "";
  LLVMModuleRef module = read_users_source(compilation, context, source, flags, &text);
  if (!module || !(compilation->header || needs_parameter_types(compilation, text, module)))
    return module;
  struct compilation again = *compilation;
  again.dependency_file = NULL;
  struct words with_types = flags_for_types(flags);
  LLVMModuleRef described = read_users_source(&again, context, source, &with_types, &text);
  bool is_valid =
      described && note_parameter_types(compilation, module, described) &&
      (!compilation->header || launch_header_add(compilation->header, source, module, described));
  if (described)
    LLVMDisposeModule(described);
  if (!is_valid)
    LLVMDisposeModule(module);
  return is_valid ? module : NULL;
}

void add_machine_options(const struct compilation *compilation, struct words *flags) {
  for (size_t i = 0; i < compilation->options.count; i++)
    if (matches(compilation->options.at[i], "-m* --cuda-feature=* -f*cuda-* -fdenormal-*") &&
        !matches(compilation->options.at[i], "-mllvm"))
      words_append(flags, compilation->options.at[i]);
}

bool link_source(const struct compilation *compilation, LLVMModuleRef module, const char *source,
                 const struct words *flags) {
  LLVMModuleRef more = compile_source(compilation, LLVMGetModuleContext(module), source, flags);
  return more && !LLVMLinkModules2(module, more);
}

LLVMModuleRef compile_sources(const struct compilation *compilation, LLVMContextRef context,
                              const struct words *flags) {
  struct words all = {0};
  words_extend(&all, flags);
  words_extend(&all, &compilation->options);
  words_append(&all, "-fno-discard-value-names"); // they tell of kernels' parameters
  const struct words *sources = &compilation->sources;
  LLVMModuleRef module = compile_users_source(compilation, context, sources->at[0], &all);
  bool is_whole = module;
  for (size_t i = 1; is_whole && i < sources->count; i++) {
    LLVMModuleRef more = compile_users_source(compilation, context, sources->at[i], &all);
    if (more && matches(source_language(sources->at[i]), "cuda"))
      rename_static_kernels(more, module, i);
    is_whole = more && !LLVMLinkModules2(module, more);
  }
  if (is_whole && words_match(sources, CUDA_SOURCES))
    is_whole = finish_cuda_program(compilation, module);
  if (module && !(is_whole && apply_common_rules(compilation, module))) {
    LLVMDisposeModule(module);
    return NULL;
  }
  return module;
}
