#include "frontend.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <string.h>

void set_name(LLVMValueRef value, const char *name) {
  LLVMSetValueName2(value, name, strlen(name));
}

LLVMValueRef get_intrinsic(LLVMModuleRef module, const char *name, LLVMTypeRef overload) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  return LLVMGetIntrinsicDeclaration(module, id, &overload, overload != NULL);
}

static bool error_reported;

static void print_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *unused) {
  (void)unused;
  char *text = LLVMGetDiagInfoDescription(diagnostic);
  LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(diagnostic);
  if (severity == LLVMDSError) {
    report_error("%s", text);
    error_reported = true;
  } else if (severity == LLVMDSWarning) {
    report_warning("%s", text);
  }
  LLVMDisposeMessage(text);
}

LLVMContextRef create_context(void) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, print_diagnostic, NULL);
  return context;
}

bool llvm_reported_error(void) { return error_reported; }

static LLVMModuleRef read_bitcode(LLVMContextRef context, const char *path, const char *name) {
  size_t size;
  const char *bytes = read_file(path, &size);
  if (!bytes)
    return NULL;
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bytes, size, name, false);
  LLVMModuleRef module = NULL;
  bool failed = LLVMParseBitcodeInContext2(context, buffer, &module);
  LLVMDisposeMemoryBuffer(buffer);
  return failed ? NULL : module;
}

bool write_bitcode(LLVMModuleRef module, const char *path) {
  return LLVMWriteBitcodeToFile(module, path) == 0 || report_error("cannot write '%s'", path);
}

const char *source_language(const char *path) {
  if (matches(path, "*.c"))
    return "c";
  return matches(path, "*.cpp *.cc *.cxx *.c++ *.C") ? "c++" : NULL;
}

LLVMModuleRef compile_source(const struct compilation *compilation, LLVMContextRef context,
                             const char *source, const struct words *flags) {
  const char *language = source_language(source), *bitcode = scratch_file("source.bc");
  const char *rule = compilation->dependency_file ? scratch_file("source.d") : NULL;
  struct words command = {0};
  WORDS_ADD(&command, llvm_tool("clang"), "-O2", "-isystem", resource("include"));
  for (size_t i = 0; i < flags->count; i++) {
    // One command may mix languages, and clang refuses the other language's standard.
    bool foreign = starts_with(flags->at[i], "-std=") &&
                   !strstr(flags->at[i], "++") != !strstr(language, "++");
    if (!foreign)
      words_append(&command, flags->at[i]);
  }
  if (rule) {
    words_extend(&command, &compilation->dependency_flags);
    WORDS_ADD(&command, "-MF", rule);
  }
  WORDS_ADD(&command, "-c", "-emit-llvm", "-x", language, source, "-o", bitcode);
  if (!run_tool(compilation, &command))
    return NULL;
  if (rule) {
    size_t size;
    const char *text = read_file(rule, &size);
    if (!text || !write_file(compilation->dependency_file, "a", text, size))
      return NULL;
  }
  return read_bitcode(context, bitcode, source);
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
  LLVMModuleRef module = compile_source(compilation, context, compilation->sources.at[0], &all);
  bool is_whole = module;
  for (size_t i = 1; is_whole && i < compilation->sources.count; i++)
    is_whole = link_source(compilation, module, compilation->sources.at[i], &all);
  if (module && !(is_whole && apply_common_rules(compilation, module))) {
    LLVMDisposeModule(module);
    return NULL;
  }
  return module;
}
