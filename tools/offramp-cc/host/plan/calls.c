// The calls that have vector forms.
#include "host/plan/vectors.h"

#include <string.h>

// In libmvec since glibc 2.35.
static const char math_functions[] =
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc "
    "exp exp10 exp2 expm1 hypot log log10 log1p log2 pow sin sinh "
    "tan tanh";

static const struct elementwise elementwise_forms[] = {
    {"fma fmuladd sqrt fabs copysign minnum maxnum minimum maximum minimumnum maximumnum floor "
     "ceil trunc rint nearbyint round roundeven [su]min [su]max ctpop bswap bitreverse fsh[lr] "
     "[su]add.sat [su]sub.sat",
     .is_typed_by_result = true},
    {"abs ctlz cttz", .is_typed_by_result = true, .has_flag = true},
    {"is.fpclass", .is_typed_by_operand = true, .has_flag = true},
    {"[su]add.with.overflow [su]sub.with.overflow [su]mul.with.overflow",
     .is_typed_by_operand = true},
    {"fpto[su]i.sat [su]cmp lrint llrint", .is_typed_by_result = true, .is_typed_by_operand = true},
};

// The name of an intrinsic without "llvm." and its types; or NULL.
static const char *intrinsic_of(LLVMValueRef callee) {
  size_t length;
  const char *name =
      LLVMGetIntrinsicID(callee) ? LLVMIntrinsicGetName(LLVMGetIntrinsicID(callee), &length) : NULL;
  return name ? format("%.*s", (int)(length - strlen("llvm.")), name + strlen("llvm.")) : NULL;
}

const char *math_function_of(LLVMValueRef call) {
  LLVMValueRef callee = callee_of(call);
  bool is_float = is_kind(LLVMTypeOf(call), LLVMFloatTypeKind);
  if (!callee || !LLVMIsDeclaration(callee) || !is_pure_call(call) ||
      (!is_float && !is_kind(LLVMTypeOf(call), LLVMDoubleTypeKind)))
    return NULL;
  const char *name = intrinsic_of(callee);
  if (!name)
    name = format("%.*s", (int)strlen(name_of(callee)) - is_float, name_of(callee));
  return matches(name, math_functions) ? format("%s%s", name, is_float ? "f" : "") : NULL;
}

const struct elementwise *elementwise_form_of(LLVMValueRef call) {
  const char *name = callee_of(call) ? intrinsic_of(callee_of(call)) : NULL;
  for (size_t i = 0; name && i < COUNT_OF(elementwise_forms); i++)
    if (matches(name, elementwise_forms[i].names))
      return &elementwise_forms[i];
  return NULL;
}
