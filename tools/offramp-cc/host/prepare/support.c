// Links the functions that generated code calls, and those that stand in for the C library's.
#include "frontend/frontend.h"
#include "host/prepare/prepare.h"

#include <string.h>

struct words host_clang_flags(const struct compilation *compilation) {
  const char *arch = compilation->target.arch;
  struct words flags = {0};
  WORDS_ADD(&flags, format("-march=%s", strcmp(arch, "host") == 0 ? "native" : arch), "-fPIC",
            "-fno-math-errno", "-fno-exceptions", "-Xclang", "-disable-llvm-passes",
            format("-D__OFFRAMP_LANES=%u", compilation->lanes));
  // Their conversions to bfloat flush subnormal numbers to zero, and LLVM uses them all the same.
  WORDS_ADD(&flags, "-mno-avx512bf16", "-mno-avxneconvert");
  return flags;
}

// The back end would make these calls, one lane at a time. Made here, they become vector code.
static void call_for_bfloat(LLVMValueRef function) {
  FOR_EACH (at, instructions_of(function)) {
    if (!LLVMIsAFPTruncInst(at) || !is_kind(LLVMTypeOf(at), LLVMBFloatTypeKind))
      continue;
    LLVMValueRef wide = LLVMGetOperand(at, 0);
    if (!is_kind(LLVMTypeOf(wide), LLVMFloatTypeKind))
      continue;
    build_before(at);
    LLVMReplaceAllUsesWith(at, build_call(named_function("__truncsfbf2"), &wide));
    LLVMInstructionEraseFromParent(at);
  }
}

bool link_support(struct program *program) {
  struct words flags = host_clang_flags(program->compilation);
  WORDS_ADD(&flags, "-ffreestanding");
  if (!link_source(program->compilation, ir.module, resource("host/support.c"), &flags))
    return false;
  FOR_EACH (function, defined_functions())
    call_for_bfloat(function);
  return true;
}
