// The flags with which clang reads sources and generates code for a GPU.
#include "gpu/gpu.h"

#include <string.h>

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
            resource("libc/include"), "-fno-exceptions", "-fno-rtti", "-fno-crash-diagnostics",
            "-Qunused-arguments");
  // With the host's size of long double, structs keep their layout and check_features sees it.
  WORDS_ADD(flags, "-Xclang", "-mlong-double-128");
  words_append(flags, "-fasm"); // inline PTX is spelled asm, whatever the -std
  vendor->select_target(compilation, flags);
}

void add_gpu_dialect(const struct compilation *compilation, const struct vendor *vendor,
                     struct words *flags) {
  add_target(compilation, vendor, flags);
  // Nothing is optimised until the program is whole.
  WORDS_ADD(flags, "-Xclang", "-disable-llvm-passes");
  add_cxx_headers(compilation, flags);
}

struct words back_end(const struct compilation *compilation, const struct vendor *vendor,
                      const struct gpu_program *program) {
  struct words clang = {0};
  // At -O2, short loops stay loops, and so their private arrays stay in slow memory.
  WORDS_ADD(&clang, llvm_tool("clang"), "-O3", "-ffreestanding", "-mllvm", NO_OPENMP_OPTIMISER);
  add_target(compilation, vendor, &clang);
  if (strchr("23", compilation->optimization))
    for (const char *const *option = vendor->tuning; *option; option++)
      WORDS_ADD(&clang, "-mllvm", *option);
  words_extend(&clang, &compilation->options);
  for (size_t i = 0; i < program->math.count; i++)
    WORDS_ADD(&clang, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", program->math.at[i]);
  words_append(&clang, program->bitcode);
  return clang;
}
