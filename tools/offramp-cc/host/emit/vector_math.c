// glibc's vector forms of the math library: for vectors of items, and for LLVM to vectorise an
// item's own loops with. LLVM's table for libmvec lacks most of these.
#include "host/emit/emit.h"
#include "host/emit/emitter.h"

#include <llvm-c/Linker.h>
#include <string.h>

// The vector forms of these are off by up to 4 units in the last place, which is beyond OpenCL's
// bounds, so they are computed in double.
static const char widened[] = "logf cbrtf";

static const struct width {
  const char *feature;
  char letter; // of the vector function ABI
  unsigned bits;
} widths[] = {{"+sse2", 'b', 128}, {"+avx2", 'd', 256}, {"+avx512f", 'e', 512}};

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

static const char *add_form(const struct program *program, const struct width *width,
                            LLVMValueRef call) {
  const char *name = math_function_of(call);
  return matches(name, widened) && !program->has_fast_math ? define_widened(width, name)
                                                           : declare_vector(width, call, name);
}

LLVMValueRef vector_math_function(const struct program *program, LLVMValueRef call,
                                  unsigned most_lanes) {
  const struct width *width = &widths[COUNT_OF(widths) - 1];
  while (width->bits > 8 * program->machine.vector_bytes ||
         width->bits > most_lanes * bits_in(LLVMTypeOf(call)))
    width--;
  return named_function(add_form(program, width, call));
}

static void offer_for(const struct program *program, LLVMValueRef call, const char *features) {
  if (!math_function_of(call))
    return;
  LLVMValueRef callee = callee_of(call);
  // A call under a condition vectorises only if it may be made for every lane.
  add_attribute(callee, "speculatable", 0);
  unsigned parameters = LLVMCountParams(callee);
  const char *variants = "";
  for (size_t i = 0; i < COUNT_OF(widths); i++) {
    if (!strstr(features, widths[i].feature))
      continue;
    unsigned lanes = widths[i].bits / LLVMSizeOfTypeInBits(ir.layout, LLVMTypeOf(call));
    variants = format("%s,_ZGV_LLVM_N%u%.*s_%s(%s)", variants, lanes, (int)parameters, "vv",
                      name_of(callee), add_form(program, &widths[i], call));
  }
  if (*variants)
    set_text_attribute(call, "vector-function-abi-variant", variants + 1);
}

bool offer_vector_math(struct program *program) {
  if (!program->is_optimized)
    return true;
  FOR_EACH (function, defined_functions()) {
    // With this attribute, a wide vector could be passed in halves, which libmvec does not expect.
    static const char narrow[] = "min-legal-vector-width";
    LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, narrow, strlen(narrow));
    const char *features = text_attribute(function, "target-features");
    FOR_EACH (call, calls_of(function))
      offer_for(program, call, features);
  }
  return true;
}
