// Lets loops that call the math library vectorise, by naming glibc's vector form of each call.
// LLVM's own table for libmvec lacks most of these.
#include "lowering.h"

#include <llvm-c/Linker.h>
#include <string.h>

// In libmvec since glibc 2.35.
static const char functions[] =
    " acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp "
    "exp10 exp2 expm1 hypot log log10 log1p log2 pow sin sinh tan tanh ";

static const struct {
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

// Declares a vector function, and keeps it from being dropped before the vectoriser runs.
static void declare(const char *name, LLVMTypeRef element, unsigned lanes, unsigned parameters) {
  if (named_function(name))
    return;
  const char *type = format("<%u x %s>", lanes,
                            LLVMGetTypeKind(element) == LLVMFloatTypeKind ? "float" : "double");
  LLVMLinkModules2(
      ir.module,
      parse_module(format(
          "declare %s @%s(%s%s%s) nounwind willreturn memory(none)\n"
          "@llvm.compiler.used = appending global [1 x ptr] [ptr @%s], section \"llvm.metadata\"",
          type, name, type, parameters == 2 ? ", " : "", parameters == 2 ? type : "", name)));
}

static void offer_for(LLVMValueRef call, const char *features) {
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
    const char *shape = format("N%u%.*s", lanes, (int)parameters, "vv");
    const char *vector = format("_ZGV%c%s_%s", widths[i].letter, shape, name);
    declare(vector, LLVMTypeOf(call), lanes, parameters);
    variants = format("%s,_ZGV_LLVM_%s_%s(%s)", variants, shape, name_of(callee), vector);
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
    unsigned id = LLVMLookupIntrinsicID(parts[i], strlen(parts[i]));
    LLVMValueRef part = build_call(LLVMGetIntrinsicDeclaration(ir.module, id, &type, 1), &angle);
    both = LLVMBuildInsertValue(ir.builder, both, part, i, "");
  }
  LLVMReplaceAllUsesWith(call, both);
  LLVMInstructionEraseFromParent(call);
}

void offer_vector_math(const struct program *program) {
  if (!program->is_optimized)
    return;
  FOR_EACH (function, defined_functions()) {
    // With this attribute, a wide vector could be passed in halves, which libmvec does not expect.
    static const char narrow[] = "min-legal-vector-width";
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, narrow, strlen(narrow));
    FOR_EACH (call, calls_of(function))
      if (is_intrinsic(call, "llvm.sincos."))
        split_sincos(call);
    const char *features = text_attribute(function, "target-features");
    FOR_EACH (call, calls_of(function))
      offer_for(call, features);
  }
}
