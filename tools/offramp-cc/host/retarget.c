// On a GPU, a pointer or reference to local memory converts to a plain one, so a kernel can pass a
// tile to any function or keep objects in it. clang refuses that for x86. Such sources are read as
// for an NVIDIA GPU, with the C library for kernels, and the module is then made the host's.
#include "gpu/gpu.h"
#include "lowering.h"

#include <llvm-c/Linker.h>
#include <string.h>

static bool is_scalar(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind == LLVMVoidTypeKind || kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind ||
         kind == LLVMPointerTypeKind ||
         (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64);
}

// Whether a call to a function from outside means the same under both calling conventions.
static bool is_portable_call(LLVMValueRef call) {
  LLVMValueRef callee = callee_of(call);
  if (!callee || !LLVMIsDeclaration(callee))
    return !LLVMIsAInlineAsm(LLVMGetCalledValue(call));
  if (matches(name_of(callee), "llvm.nvvm.* llvm.va_* nexttoward nexttowardf vprintf"))
    return false;
  unsigned by_value = attribute_kind("byval");
  bool is_plain = is_scalar(LLVMTypeOf(call));
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    is_plain &= is_scalar(LLVMTypeOf(LLVMGetOperand(call, i))) &&
                !LLVMGetCallSiteEnumAttribute(call, i + 1, by_value);
  return is_plain || LLVMGetIntrinsicID(callee);
}

static bool is_portable(LLVMValueRef function) {
  FOR_EACH (instruction, instructions_of(function))
    if (LLVMIsACallInst(instruction) && !is_portable_call(instruction))
      return false;
  return true;
}

static void adapt_to_host(LLVMValueRef function, LLVMValueRef model) {
  enum { SINGLE_THREAD_SCOPE, SYSTEM_SCOPE };
  copy_attributes(model, function);
  // x86 would drop a fence of any narrower scope.
  FOR_EACH (instruction, instructions_of(function))
    if (LLVMIsAtomic(instruction) && LLVMGetAtomicSyncScopeID(instruction) != SINGLE_THREAD_SCOPE)
      LLVMSetAtomicSyncScopeID(instruction, SYSTEM_SCOPE);
}

LLVMModuleRef compile_as_for_gpu(const struct compilation *compilation, LLVMContextRef context,
                                 const struct words *common_flags) {
  struct compilation as_gpu = *compilation;
  as_gpu.target.arch = "sm_90";
  as_gpu.options = compilation->portable_options;
  struct words flags = {0};
  add_gpu_dialect(&as_gpu, &nvidia, &flags);
  // A built-in printf would become a call of the driver's vprintf.
  WORDS_ADD(&flags, "-fno-builtin-printf", "-fno-convergent-functions", "-U__NVPTX__",
            "-U__CUDA_ARCH__");
  words_extend(&flags, common_flags);
  as_gpu.target = compilation->target;
  return compile_sources(&as_gpu, context, &flags);
}

bool retarget(const struct compilation *compilation, LLVMModuleRef sample) {
  LLVMModuleRef module = ir.module;
  bool is_possible = check_features(compilation, module);
  FOR_FUNCTIONS (function, module) {
    is_possible &= is_portable(function);
    if (!LLVMIsDeclaration(function))
      adapt_to_host(function, LLVMGetFirstFunction(sample));
    else if (!LLVMGetIntrinsicID(function))
      copy_attributes(LLVMGetFirstFunction(sample), function);
  }
  LLVMSetTarget(module, LLVMGetTarget(sample));
  LLVMSetDataLayout(module, LLVMGetDataLayoutStr(sample));
  ir.layout = LLVMGetModuleDataLayout(module);
  return !LLVMLinkModules2(module, sample) && is_possible;
}
