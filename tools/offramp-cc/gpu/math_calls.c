// Turns what __builtin_sin and its like become into calls of libc/math.c.
#include "gpu/gpu.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MAX_OPERANDS = 2 };

// An intrinsic that returns a pair has a function for each half.
static const struct replacement {
  const char *intrinsic, *functions[2];
} replacements[] = {
    // clang-format off
    {"acos", {"acos"}},   {"asin", {"asin"}},       {"atan", {"atan"}},   {"atan2", {"atan2"}},
    {"cos", {"cos"}},     {"cosh", {"cosh"}},       {"exp", {"exp"}},     {"exp10", {"exp10"}},
    {"exp2", {"exp2"}},   {"ldexp", {"ldexp"}},     {"log", {"log"}},     {"log10", {"log10"}},
    {"log2", {"log2"}},   {"llrint", {"llrint"}},   {"lrint", {"lrint"}}, {"lround", {"lround"}},
    {"pow", {"pow"}},     {"llround", {"llround"}}, {"sin", {"sin"}},     {"sinh", {"sinh"}},
    {"tan", {"tan"}},     {"tanh", {"tanh"}},       {"powi", {"__offramp_powi"}},
    {"sincos", {"sin", "cos"}},
    {"modf", {"__offramp_modf_fraction", "trunc"}},
    {"frexp", {"__offramp_frexp_fraction", "__offramp_frexp_exponent"}},
    // clang-format on
};

static const struct replacement *replacement_for(LLVMValueRef instruction) {
  static const struct replacement remainder = {NULL, {"fmod"}};
  if (LLVMGetInstructionOpcode(instruction) == LLVMFRem)
    return &remainder;
  if (!LLVMIsAIntrinsicInst(instruction))
    return NULL;
  const char *name = name_of(LLVMGetCalledValue(instruction)) + strlen("llvm.");
  for (size_t i = 0; i < COUNT_OF(replacements); i++)
    if (starts_with(name, replacements[i].intrinsic) &&
        name[strlen(replacements[i].intrinsic)] == '.')
      return &replacements[i];
  return NULL;
}

// The 16-bit types are computed in float.
static LLVMTypeRef widened(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind
             ? LLVMFloatTypeInContext(LLVMGetTypeContext(type))
             : type;
}

struct call {
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMValueRef operands[MAX_OPERANDS];
  unsigned count;
};

static LLVMValueRef call_scalar(struct call call, const char *name, LLVMTypeRef result) {
  LLVMTypeRef types[MAX_OPERANDS] = {0};
  for (unsigned i = 0; i < call.count; i++) {
    types[i] = widened(LLVMTypeOf(call.operands[i]));
    call.operands[i] = LLVMBuildFPCast(call.builder, call.operands[i], types[i], "");
  }
  name = format("%s%s", name, LLVMGetTypeKind(types[0]) == LLVMFloatTypeKind ? "f" : "");
  LLVMTypeRef type = LLVMFunctionType(widened(result), types, call.count, false);
  LLVMValueRef function = library_function(call.module, name, type);
  LLVMValueRef value = LLVMBuildCall2(call.builder, type, function, call.operands, call.count, "");
  return LLVMBuildFPCast(call.builder, value, result, "");
}

static LLVMValueRef call_on_elements(struct call call, const char *name, LLVMTypeRef result) {
  if (LLVMGetTypeKind(result) != LLVMVectorTypeKind)
    return call_scalar(call, name, result);
  LLVMValueRef vector = LLVMGetPoison(result);
  for (unsigned at = 0; at < LLVMGetVectorSize(result); at++) {
    LLVMValueRef index =
        LLVMConstInt(LLVMInt32TypeInContext(LLVMGetTypeContext(result)), at, false);
    struct call element = call;
    for (unsigned i = 0; i < call.count; i++)
      if (LLVMGetTypeKind(LLVMTypeOf(call.operands[i])) == LLVMVectorTypeKind)
        element.operands[i] = LLVMBuildExtractElement(call.builder, call.operands[i], index, "");
    LLVMValueRef value = call_scalar(element, name, LLVMGetElementType(result));
    vector = LLVMBuildInsertElement(call.builder, vector, value, index, "");
  }
  return vector;
}

static void replace(struct call call, LLVMValueRef instruction, const char *const functions[2]) {
  LLVMPositionBuilderBefore(call.builder, instruction);
  LLVMSetCurrentDebugLocation2(call.builder, LLVMInstructionGetDebugLoc(instruction));
  call.count = LLVMIsACallInst(instruction) ? LLVMGetNumArgOperands(instruction) : 2;
  for (unsigned i = 0; i < call.count; i++)
    call.operands[i] = LLVMGetOperand(instruction, i);

  LLVMTypeRef type = LLVMTypeOf(instruction);
  LLVMValueRef result =
      functions[1] ? LLVMGetPoison(type) : call_on_elements(call, *functions, type);
  for (unsigned i = 0; functions[1] && i < 2; i++) {
    LLVMValueRef half = call_on_elements(call, functions[i], LLVMStructGetTypeAtIndex(type, i));
    result = LLVMBuildInsertValue(call.builder, result, half, i, "");
  }
  LLVMReplaceAllUsesWith(instruction, result);
  LLVMInstructionEraseFromParent(instruction);
}

void call_math_functions(LLVMModuleRef module) {
  struct call call = {.module = module,
                      .builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module))};
  FOR_FUNCTIONS (function, module)
    for (LLVMValueRef at = next_instruction(function, NULL), next; at; at = next) {
      next = next_instruction(function, at);
      const struct replacement *replacement = replacement_for(at);
      if (replacement)
        replace(call, at, replacement->functions);
    }
  LLVMDisposeBuilder(call.builder);
}
