// Links functions of our C library, src/device/libc, into a program.
#include "gpu/gpu.h"

#include <llvm-c/Linker.h>

// The prefix keeps apart a function or a kernel of the user's that has the same name.
LLVMValueRef library_function(LLVMModuleRef module, const char *name, LLVMTypeRef type) {
  name = format(LIBRARY_PREFIX "%s", name);
  LLVMValueRef function = LLVMGetNamedFunction(module, name);
  return function ? function : LLVMAddFunction(module, name, type);
}

// Links the functions of `library` that the module calls, under names that the user's cannot have.
static bool link_library(LLVMModuleRef module, LLVMModuleRef library) {
  FOR_FUNCTIONS (function, library) {
    if (LLVMIsDeclaration(function))
      continue;
    const char *name = format(LIBRARY_PREFIX "%s", name_of(function));
    LLVMValueRef wanted = LLVMGetNamedFunction(module, name_of(function));
    set_name(function, name);
    if (LLVMGetLinkage(function) != LLVMExternalLinkage)
      continue;
    LLVMValueRef renamed = LLVMGetNamedFunction(module, name);
    if (wanted && LLVMIsDeclaration(wanted) && renamed)
      LLVMReplaceAllUsesWith(wanted, renamed);
    else if (wanted && LLVMIsDeclaration(wanted))
      set_name(wanted, name);
    LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
  }
  return !LLVMLinkModules2(module, library);
}

static unsigned count_calls(LLVMModuleRef module, const char *name) {
  LLVMValueRef function = LLVMGetNamedFunction(module, name);
  unsigned count = 0;
  for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL; use; use = LLVMGetNextUse(use))
    count++;
  return count;
}

bool link_part(const struct compilation *compilation, LLVMModuleRef module, const char *file,
               const struct words *flags) {
  struct words all = {0};
  words_extend(&all, flags);
  add_machine_options(compilation, &all);
  WORDS_ADD(&all, "-std=gnu23", "-w", compilation->fast_math ? "-ffast-math" : "-fno-fast-math",
            format("-DDESTRUCTOR_COUNT=%u", count_calls(module, "__cxa_atexit")));
  LLVMModuleRef library = compile_source(compilation, LLVMGetModuleContext(module),
                                         resource(format("libc/%s", file)), &all);
  return library && link_library(module, library);
}
