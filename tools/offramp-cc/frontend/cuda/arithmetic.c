// C++ leaves two things undefined that CUDA kernels count on, and that other processors do in other
// ways: a shift by the whole width or more moves every bit out, and a conversion to an integer
// clamps to its range.
#include "frontend/cuda/cuda.h"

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

// Selects, and not llvm.fptosi.sat, which x86 does one element at a time. As on NVIDIA, a narrower
// integer is cut from one of 32 bits, and NaN gives 0 there from a float and else only the top bit.
static LLVMValueRef build_conversion(LLVMBuilderRef builder, LLVMOpcode opcode, LLVMValueRef value,
                                     LLVMTypeRef result) {
  LLVMContextRef context = LLVMGetValueContext(value);
  LLVMTypeRef real = LLVMTypeOf(value);
  bool is_float = LLVMGetTypeKind(real) == LLVMFloatTypeKind;
  unsigned bits = LLVMGetIntTypeWidth(result) < 32 ? 32 : LLVMGetIntTypeWidth(result);
  if (bits > 64 || (!is_float && LLVMGetTypeKind(real) != LLVMDoubleTypeKind))
    return NULL;
  LLVMTypeRef type = LLVMIntTypeInContext(context, bits);
  bool is_signed = opcode == LLVMFPToSI;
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
  return LLVMBuildTruncOrBitCast(builder, whole, result, "");
}

// What lrint and its like round with, or NULL for any other instruction.
static const char *rounding_of(LLVMValueRef instruction) {
  const char *name =
      LLVMIsAIntrinsicInst(instruction) ? name_of(LLVMGetCalledValue(instruction)) : "";
  return matches(name, "llvm.lrint.* llvm.llrint.*")     ? "llvm.rint"
         : matches(name, "llvm.lround.* llvm.llround.*") ? "llvm.round"
                                                         : NULL;
}

static LLVMValueRef build_defined(enum family family, LLVMBuilderRef builder, LLVMModuleRef module,
                                  LLVMValueRef old) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(old);
  LLVMTypeRef type = LLVMTypeOf(old);
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
    return NULL;
  LLVMPositionBuilderBefore(builder, old);
  if (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr)
    return build_shift(builder, old);
  bool converts = opcode == LLVMFPToSI || opcode == LLVMFPToUI;
  if (converts && family != FAMILY_NVIDIA)
    return build_conversion(builder, opcode, LLVMGetOperand(old, 0), type);
  // NVIDIA's instruction clamps. Only to a narrow integer LLVM would choose another than nvcc does.
  if (converts && LLVMGetIntTypeWidth(type) < 32) {
    LLVMTypeRef word = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
    return LLVMBuildTrunc(builder, LLVMBuildCast(builder, opcode, LLVMGetOperand(old, 0), word, ""),
                          type, "");
  }
  const char *rounding = family == FAMILY_NVIDIA ? NULL : rounding_of(old);
  if (!rounding)
    return NULL;
  LLVMValueRef value = LLVMGetOperand(old, 0);
  LLVMValueRef function = get_intrinsic(module, rounding, LLVMTypeOf(value));
  value = LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, &value, 1, "");
  return build_conversion(builder, LLVMFPToSI, value, type);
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
