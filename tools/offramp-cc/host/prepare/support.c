// Links the functions that generated code calls, and those that stand in for the C library's.
#include "frontend/frontend.h"
#include "host/prepare/prepare.h"

#include <string.h>

struct words host_clang_flags(const struct compilation *compilation) {
  const char *arch = compilation->target.arch;
  struct words flags = {0};
  WORDS_ADD(&flags, format("-march=%s", strcmp(arch, "host") == 0 ? "native" : arch), "-fPIC",
            "-fno-math-errno", "-fno-exceptions", "-Xclang", "-disable-llvm-passes",
            format("-D__OFFRAMP_LANES=%u", compilation->lanes));
  return flags;
}

bool link_support(struct program *program) {
  struct words flags = host_clang_flags(program->compilation);
  WORDS_ADD(&flags, "-ffreestanding");
  return link_source(program->compilation, ir.module, resource("host/support.c"), &flags);
}
