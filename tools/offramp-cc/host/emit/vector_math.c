// Lets loops that call the math library vectorise, by naming glibc's vector form of each call.
// LLVM's own table for libmvec lacks most of these.
#include "host/emit/emit.h"

#include <llvm-c/Linker.h>
#include <string.h>

// In libmvec since glibc 2.35.
static const char functions[] =
    " acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp "
    "exp10 exp2 expm1 hypot log log10 log1p log2 pow sin sinh tan tanh ";
// The vector forms of these are off by up to 4 units in the last place, which is beyond OpenCL's
// bounds, so they are computed in double.
static const char widened[] = "logf cbrtf";

static const struct width {
  const char *feature;
  char letter; // of the vector function ABI
  unsigned bits;
} widths[] = {{"+sse2", 'b', 128}, {"+avx2", 'd', 256}, {"+avx512f", 'e', 512}};

// The name in C of the function that `callee` stands for, if it has vector forms.
static const char *library_name(LLVMValueRef callee) {
  LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(callee));
  bool is_float = LLVMGetTypeKind(type) == LLVMFloatTypeKind;
  if (!is_float && LLVMGetTypeKind(type) != LLVMDoubleTypeKind)
    return NULL;
  const char *name = name_of(callee);
  int length = (int)strlen(name) - is_float;
  if (LLVMGetIntrinsicID(callee)) {
    name += strlen("llvm.");
    length = (int)strcspn(name, ".");
  }
  return strstr(functions, format(" %.*s ", length, name))
             ? format("%.*s%s", length, name, is_float ? "f" : "")
             : NULL;
}

static const char *vector_name(const struct width *width, unsigned lanes, unsigned parameters,
                               const char *name) {
  return format("_ZGV%cN%u%.*s_%s", width->letter, lanes, (int)parameters, "vv", name);
}

#define PURE "nounwind willreturn memory(none)"

// Links the text of a function, and keeps it from being dropped before the vectoriser runs.
static const char *add_kept(const char *name, const char *text) {
  if (!named_function(name))
    LLVMLinkModules2(ir.module,
                     parse_module(format("%s\n@llvm.compiler.used = appending global "
                                         "[1 x ptr] [ptr @%s], section \"llvm.metadata\"",
                                         text, name)));
  return name;
}

static const char *declare_vector(const struct width *width, LLVMValueRef call, const char *name) {
  unsigned bits = LLVMSizeOfTypeInBits(ir.layout, LLVMTypeOf(call)), lanes = width->bits / bits;
  unsigned parameters = LLVMGetNumArgOperands(call);
  const char *type = format("<%u x %s>", lanes, bits == 32 ? "float" : "double");
  name = vector_name(width, lanes, parameters, name);
  return add_kept(name, format("declare %s @%s(%s%s) " PURE, type, name, type,
                               parameters == 2 ? format(", %s", type) : ""));
}

// Defines a float function's vector form as two calls of the double function's.
static const char *define_widened(const struct width *width, const char *name) {
  unsigned lanes = width->bits / 32, half = lanes / 2;
  const char *inner = vector_name(width, half, 1, format("%.*s", (int)strlen(name) - 1, name));
  const char *outer = format("%s.widened", vector_name(width, lanes, 1, name));
  const char *floats = format("<%u x float>", lanes), *doubles = format("<%u x double>", half);
  const char *wide = format("<%u x double>", lanes);
  const char *body = format("%%all = fpext %s %%x to %s\n", floats, wide);
  for (unsigned i = 0; i < 2; i++)
    body = format("%1$s%%x%2$u = call %3$s @llvm.vector.extract(%4$s %%all, i64 %5$u)\n"
                  "%%y%2$u = call %3$s @%6$s(%3$s %%x%2$u)\n"
                  "%%all%2$u = call %4$s @llvm.vector.insert(%4$s %7$s, %3$s %%y%2$u, i64 %5$u)\n",
                  body, i, doubles, wide, i * half, inner, i ? "%all0" : "poison");
  return add_kept(outer, format("declare %1$s @%2$s(%1$s) " PURE "\n"
                                "define hidden %3$s @%4$s(%3$s %%x) " PURE
                                " uwtable \"target-features\"=\"%5$s\" {\n"
                                "%6$s%%y = fptrunc %7$s %%all1 to %3$s\n"
                                "ret %3$s %%y\n}",
                                doubles, inner, floats, outer, width->feature, body, wide));
}

static void offer_for(const struct program *program, LLVMValueRef call, const char *features) {
  LLVMValueRef callee = callee_of(call);
  const char *name =
      callee && LLVMIsDeclaration(callee) && is_pure_call(call) ? library_name(callee) : NULL;
  if (!name)
    return;
  // A call under a condition vectorises only if it may be made for every lane.
  add_attribute(callee, "speculatable", 0);
  unsigned parameters = LLVMCountParams(callee);
  const char *variants = "";
  for (size_t i = 0; i < COUNT_OF(widths); i++) {
    if (!strstr(features, widths[i].feature))
      continue;
    unsigned lanes = widths[i].bits / LLVMSizeOfTypeInBits(ir.layout, LLVMTypeOf(call));
    const char *vector = matches(name, widened) && !program->has_fast_math
                             ? define_widened(&widths[i], name)
                             : declare_vector(&widths[i], call, name);
    variants = format("%s,_ZGV_LLVM_N%u%.*s_%s(%s)", variants, lanes, (int)parameters, "vv",
                      name_of(callee), vector);
  }
  if (*variants)
    set_text_attribute(call, "vector-function-abi-variant", variants + 1);
}

// The vectoriser has no form for a function of two results. Scalar code joins the two again.
static void split_sincos(LLVMValueRef call) {
  static const char *const parts[] = {"llvm.sin", "llvm.cos"};
  LLVMValueRef angle = LLVMGetOperand(call, 0), both = LLVMGetPoison(LLVMTypeOf(call));
  LLVMTypeRef type = LLVMTypeOf(angle);
  build_before(call);
  for (unsigned i = 0; i < COUNT_OF(parts); i++) {
    LLVMValueRef part = build_call(get_intrinsic(ir.module, parts[i], type), &angle);
    both = LLVMBuildInsertValue(ir.builder, both, part, i, "");
  }
  LLVMReplaceAllUsesWith(call, both);
  LLVMInstructionEraseFromParent(call);
}

bool offer_vector_math(struct program *program) {
  if (!program->is_optimized)
    return true;
  FOR_EACH (function, defined_functions()) {
    // With this attribute, a wide vector could be passed in halves, which libmvec does not expect.
    static const char narrow[] = "min-legal-vector-width";
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, narrow, strlen(narrow));
    FOR_EACH (call, calls_of(function))
      if (is_intrinsic(call, "llvm.sincos."))
        split_sincos(call);
    const char *features = text_attribute(function, "target-features");
    FOR_EACH (call, calls_of(function))
      offer_for(program, call, features);
  }
  return true;
}
