// C++ leaves two things undefined that CUDA kernels count on, and that other processors do in other
// ways: a shift by the whole width or more moves every bit out, and a conversion to an integer
// clamps to its range.
#include "frontend/cuda/cuda.h"

#include <string.h>

// The result for the shift's own operands, or NULL if it needs nothing.
static LLVMValueRef build_shift(LLVMBuilderRef builder, LLVMValueRef shift) {
  LLVMTypeRef type = LLVMTypeOf(shift);
  LLVMValueRef value = LLVMGetOperand(shift, 0), count = LLVMGetOperand(shift, 1);
  LLVMValueRef most = LLVMConstInt(type, LLVMGetIntTypeWidth(type) - 1, false);
  LLVMValueRef fits = LLVMBuildICmp(builder, LLVMIntULE, count, most, "");
  if (LLVMIsAConstantInt(fits) && !LLVMIsNull(fits))
    return NULL;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(shift);
  LLVMValueRef beyond =
      opcode == LLVMAShr ? LLVMBuildAShr(builder, value, most, "") : LLVMConstNull(type);
  return LLVMBuildSelect(builder, fits, LLVMBuildBinOp(builder, opcode, value, count, ""), beyond,
                         "");
}

// Selects, and not llvm.fptosi.sat, which x86 does one element at a time. As on NVIDIA, NaN gives 0
// from a float to 32 bits, and else only the top bit.
static LLVMValueRef build_clamped(LLVMBuilderRef builder, LLVMOpcode opcode, LLVMValueRef value,
                                  LLVMTypeRef type) {
  LLVMTypeRef real = LLVMTypeOf(value);
  bool is_float = LLVMGetTypeKind(real) == LLVMFloatTypeKind, is_signed = opcode == LLVMFPToSI;
  unsigned bits = LLVMGetIntTypeWidth(type);
  uint64_t top = (uint64_t)1 << (bits - 1);
  const struct {
    LLVMRealPredicate test;
    double bound;
    uint64_t result;
  } cases[] = {
      {LLVMRealOGE, (double)top * (is_signed ? 1 : 2), is_signed ? top - 1 : top - 1 + top},
      {LLVMRealOLE, is_signed ? -(double)top : 0, is_signed ? top : 0},
      {LLVMRealUNO, 0, is_float && bits == 32 ? 0 : top},
  };
  LLVMValueRef whole = LLVMBuildCast(builder, opcode, value, type, "");
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    LLVMValueRef holds =
        LLVMBuildFCmp(builder, cases[i].test, value, LLVMConstReal(real, cases[i].bound), "");
    whole = LLVMBuildSelect(builder, holds, LLVMConstInt(type, cases[i].result, false), whole, "");
  }
  return whole;
}

// NVIDIA's own instruction. LLVM would choose it for a cast too, but would first drop a cast of a
// constant that is out of range.
static LLVMValueRef build_cvt(LLVMBuilderRef builder, LLVMOpcode opcode, LLVMValueRef value,
                              LLVMTypeRef type) {
  LLVMTypeRef real = LLVMTypeOf(value), signature = LLVMFunctionType(type, &real, 1, false);
  const char *name =
      format("llvm.nvvm.%s2%s%s.rz", LLVMGetTypeKind(real) == LLVMFloatTypeKind ? "f" : "d",
             opcode == LLVMFPToSI ? "" : "u", LLVMGetIntTypeWidth(type) == 32 ? "i" : "ll");
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
  return LLVMBuildCall2(builder, signature,
                        LLVMGetOrInsertFunction(module, name, strlen(name), signature), &value, 1,
                        "");
}

// As on NVIDIA, a narrow integer is cut from one of 32 bits. Types that CUDA lacks get a plain
// cast.
static LLVMValueRef build_conversion(enum family family, LLVMBuilderRef builder, LLVMOpcode opcode,
                                     LLVMValueRef value, LLVMTypeRef result) {
  LLVMTypeKind real = LLVMGetTypeKind(LLVMTypeOf(value));
  if ((real != LLVMFloatTypeKind && real != LLVMDoubleTypeKind) || LLVMGetIntTypeWidth(result) > 64)
    return LLVMBuildCast(builder, opcode, value, result, "");
  LLVMTypeRef type =
      LLVMIntTypeInContext(LLVMGetTypeContext(result), LLVMGetIntTypeWidth(result) > 32 ? 64 : 32);
  LLVMValueRef whole = family == FAMILY_NVIDIA ? build_cvt(builder, opcode, value, type)
                                               : build_clamped(builder, opcode, value, type);
  return LLVMBuildTruncOrBitCast(builder, whole, result, "");
}

static LLVMValueRef build_defined(enum family family, LLVMBuilderRef builder, LLVMModuleRef module,
                                  LLVMValueRef old) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(old);
  LLVMTypeRef type = LLVMTypeOf(old);
  LLVMPositionBuilderBefore(builder, old);
  if (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr)
    return LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? build_shift(builder, old) : NULL;
  // clang is told to write each conversion as such a call, which it leaves alone for a constant
  // too.
  const char *name = LLVMIsAIntrinsicInst(old) ? name_of(LLVMGetCalledValue(old)) : "";
  const char *rounding = matches(name, "llvm.lrint.* llvm.llrint.*")     ? "llvm.rint"
                         : matches(name, "llvm.lround.* llvm.llround.*") ? "llvm.round"
                                                                         : NULL;
  if (!rounding && !matches(name, "llvm.fpto[su]i.sat.*"))
    return NULL;
  LLVMValueRef value = LLVMGetOperand(old, 0);
  if (rounding) {
    LLVMValueRef function = get_intrinsic(module, rounding, LLVMTypeOf(value));
    value = LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, &value, 1, "");
  }
  return build_conversion(family, builder,
                          starts_with(name, "llvm.fptoui") ? LLVMFPToUI : LLVMFPToSI, value, type);
}

void define_arithmetic(enum family family, LLVMModuleRef module) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  FOR_FUNCTIONS (function, module)
    for (LLVMValueRef at = next_instruction(function, NULL), next; at; at = next) {
      next = next_instruction(function, at);
      LLVMValueRef defined = build_defined(family, builder, module, at);
      if (!defined)
        continue;
      LLVMReplaceAllUsesWith(at, defined);
      LLVMInstructionEraseFromParent(at);
    }
  LLVMDisposeBuilder(builder);
}
