#include "gpu/gpu.h"

#include <string.h>
#include <unistd.h>

const char *first_existing(const struct words *paths) {
  for (size_t i = 0; i < paths->count; i++)
    if (access(paths->at[i], F_OK) == 0)
      return paths->at[i];
  return NULL;
}

LLVMValueRef next_instruction(LLVMValueRef function, LLVMValueRef instruction) {
  if (instruction && LLVMGetNextInstruction(instruction))
    return LLVMGetNextInstruction(instruction);
  LLVMBasicBlockRef block = instruction
                                ? LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction))
                                : LLVMGetFirstBasicBlock(function);
  return block ? LLVMGetFirstInstruction(block) : NULL;
}

// Lends GPUs the C++ headers that clang uses for the host. Those that are only templates work, and
// ours for the C library come first.
static void add_cxx_headers(const struct compilation *compilation, struct words *flags) {
  bool has_cxx = false;
  for (size_t i = 0; i < compilation->sources.count; i++)
    has_cxx |= strcmp(source_language(compilation->sources.at[i]), "c++") == 0;
  static const char *search_list;
  if (has_cxx && !search_list) {
    struct words command = {0};
    WORDS_ADD(&command, llvm_tool("clang"), "-v", "-fsyntax-only", "-x", "c++", "/dev/null");
    try_tool(compilation, &command, &search_list);
  }
  char *rest = has_cxx ? (char *)format("%s", search_list) : NULL;
  for (const char *line; (line = strsep(&rest, "\n"));)
    if (starts_with(line, " /") && strstr(line, "/c++/"))
      WORDS_ADD(flags, "-stdlib++-isystem", line + 1);
}

static void add_target(const struct compilation *compilation, const struct vendor *vendor,
                       struct words *flags) {
  WORDS_ADD(flags, format("--target=%s", vendor->triple), "-nogpulib", "-nostdlibinc", "-isystem",
            resource("gpu/include"), "-fno-exceptions", "-fno-rtti", "-fno-crash-diagnostics",
            "-Qunused-arguments");
  // With the host's size of long double, structs keep their layout and check_features sees it.
  WORDS_ADD(flags, "-Xclang", "-mlong-double-128");
  words_append(flags, "-fasm"); // <nvptxintrin.h> spells it asm, whatever the -std
  vendor->select_target(compilation, flags);
}

void add_gpu_dialect(const struct compilation *compilation, const struct vendor *vendor,
                     struct words *flags) {
  add_target(compilation, vendor, flags);
  // Nothing is optimised until the program is whole.
  WORDS_ADD(flags, "-Xclang", "-disable-llvm-passes");
  add_cxx_headers(compilation, flags);
}

// The clang command that links the math library into `bitcode` and optimises it, without an output.
static struct words optimiser(const struct compilation *compilation, const struct vendor *vendor,
                              const char *bitcode, const struct words *math) {
  struct words clang = {0};
  WORDS_ADD(&clang, llvm_tool("clang"), "-O2", "-ffreestanding");
  add_target(compilation, vendor, &clang);
  words_extend(&clang, &compilation->options);
  for (size_t i = 0; i < math->count; i++)
    WORDS_ADD(&clang, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", math->at[i]);
  words_append(&clang, bitcode);
  return clang;
}

// Optimises the file first, so that only the calls and arrays that are left then pay for checks.
static bool add_stack_checks(const struct compilation *compilation, LLVMContextRef context,
                             const char *bitcode, const struct words *front, struct words *math) {
  const char *optimised = scratch_file("optimised.bc");
  struct words clang = optimiser(compilation, &amd, bitcode, math);
  WORDS_ADD(&clang, "-c", "-emit-llvm", "-o", optimised);
  *math = (struct words){0};
  LLVMModuleRef module =
      run_tool(compilation, &clang) ? read_bitcode(context, optimised, "program") : NULL;
  return module && (!has_unbounded_stack(module) || guard_stack(compilation, module, front)) &&
         write_bitcode(module, bitcode);
}

bool add_gpu_images(const struct compilation *compilation, struct kernel_file *file) {
  const struct vendor *vendor = compilation->target.family == FAMILY_NVIDIA ? &nvidia : &amd;
  struct words front = {0}, math = {0};
  add_gpu_dialect(compilation, vendor, &front);
  WORDS_ADD(&front, "-ffreestanding", "-fvisibility=protected");
  const char *bitcode = scratch_file("program.bc");
  LLVMContextRef context = create_context();
  LLVMModuleRef module = compile_sources(compilation, context, &front);
  bool complete = module && complete_program(compilation, vendor, module, &front, &math) &&
                  write_bitcode(module, bitcode);
  if (complete && vendor == &amd && has_unbounded_stack(module))
    complete = add_stack_checks(compilation, context, bitcode, &front, &math);
  LLVMContextDispose(context);
  if (!complete)
    return false;
  struct words clang = optimiser(compilation, vendor, bitcode, &math);
  return vendor->add_images(compilation, &clang, file);
}
