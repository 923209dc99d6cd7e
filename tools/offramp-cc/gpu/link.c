// Makes a whole program of the user's module: our C library, and under that a math library.
#include "gpu/gpu.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <string.h>

// A file of libc/ is compiled only if the program lacks one of its functions. Any other name
// might be math.
static const struct {
  const char *file, *patterns;
} parts[] = {
    {"stdio.c", "printf putchar puts __assert_fail _ZSt*__throw_*"},
    {"stdlib.c", "abort abs labs llabs __cxa_*"},
    {"allocation.c", "calloc _Zn[wa]m* _Zd[la]Pv*"},
    {"amd_heap.c", "malloc free"},
    {"complex.c", "cabs* carg* cimag* creal* cacos* casin* catan* ccos* cexp* clog* conj* cpow* "
                  "cproj* csin* csqrt* ctan* __mul[sd]c3 __div[sd]c3"},
    {"string.c", "mem* stpcpy str*"},
    {"math.c", "*"},
};
enum { PART_COUNT = COUNT_OF(parts), MATH_PART = PART_COUNT - 1 };

static size_t part_for(const char *name) {
  size_t part = 0;
  while (!matches(name, parts[part].patterns))
    part++;
  return part;
}

// Only kernels and variables can be found from outside, so every other function may be dropped.
static void keep_reachable(const struct vendor *vendor, LLVMModuleRef module) {
  FOR_FUNCTIONS (function, module)
    if (!LLVMIsDeclaration(function) &&
        LLVMGetFunctionCallConv(function) != vendor->kernel_convention) {
      LLVMSetLinkage(function, LLVMInternalLinkage);
      LLVMSetComdat(function, NULL);
    }
  run_own_passes(module, "globaldce");
}

static const char *find_libclc(const struct compilation *compilation, const struct vendor *vendor) {
  struct words paths = {0};
  if (compilation->libclc_path)
    words_append(&paths, format("%s/%s", compilation->libclc_path, vendor->libclc_file));
  else
    WORDS_ADD(&paths, llvm_tool(format("../share/clc/%s", vendor->libclc_file)),
              format("/usr/lib/clc/%s", vendor->libclc_file),
              format("/usr/share/clc/%s", vendor->libclc_file));
  return first_existing(&paths);
}

// Reads only the names in a library of several megabytes.
static LLVMModuleRef open_bitcode(LLVMContextRef context, const char *path) {
  LLVMMemoryBufferRef buffer = NULL;
  LLVMModuleRef module = NULL;
  char *message = NULL;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message) ||
      LLVMGetBitcodeModuleInContext2(context, buffer, &module))
    report_error("cannot read the math library '%s': %s", path,
                 message ? message : "it is not bitcode that LLVM 22 reads");
  LLVMDisposeMessage(message);
  return module;
}

// Links libc/math.c, and chooses the library under it. There may be none.
static bool link_math(const struct compilation *compilation, const struct vendor *vendor,
                      LLVMModuleRef module, const struct words *flags, struct words *out_bitcode) {
  if (compilation->math_library != MATH_LIBCLC)
    *out_bitcode = vendor->find_math(compilation);
  bool is_vendors = out_bitcode->count || compilation->math_library == MATH_VENDOR;
  const char *libclc = is_vendors ? NULL : find_libclc(compilation, vendor);
  if (libclc)
    words_append(out_bitcode, libclc);

  struct words all = {0};
  words_extend(&all, flags);
  words_append(&all, format("-D%s", is_vendors ? vendor->math_macro : "USE_LIBCLC"));
  return link_part(compilation, module, parts[MATH_PART].file, &all);
}

static bool is_lacking(const struct vendor *vendor, LLVMModuleRef module, size_t part) {
  FOR_FUNCTIONS (function, module)
    if (is_missing_function(vendor, function) && part_for(name_of(function)) == part)
      return true;
  return false;
}

bool complete_program(const struct compilation *compilation, const struct vendor *vendor,
                      LLVMModuleRef module, const struct words *flags, struct words *out_bitcode) {
  keep_reachable(vendor, module);
  if (!check_features(compilation, module) || !lower_amd_exits(compilation, module))
    return false;
  call_math_functions(module);
  for (size_t part = 0; part < PART_COUNT; part++) {
    if (!is_lacking(vendor, module, part))
      continue;
    if (!(part == MATH_PART ? link_math(compilation, vendor, module, flags, out_bitcode)
                            : link_part(compilation, module, parts[part].file, flags)))
      return false;
  }
  keep_reachable(vendor, module);

  if (!is_lacking(vendor, module, MATH_PART)) // sqrt and its like need no library
    *out_bitcode = (struct words){0};
  LLVMModuleRef math = NULL;
  if (out_bitcode->count && !(math = open_bitcode(LLVMGetModuleContext(module), *out_bitcode->at)))
    return false;
  return check_defined(compilation, vendor, module, math);
}
