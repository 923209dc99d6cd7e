// AMD GPUs: a code object, linked by lld.
#include "gpu/gpu.h"

static bool select_target(const struct compilation *compilation, struct words *flags) {
  words_append(flags, format("-mcpu=%s", compilation->target.arch));
  return true;
}

static bool add_images(const struct compilation *compilation, struct words *clang,
                       struct kernel_file *file) {
  const char *object = scratch_file("kernels.o"), *image = scratch_file("kernels.hsaco");
  struct words link = {0};
  WORDS_ADD(clang, "-c", "-o", object);
  WORDS_ADD(&link, llvm_tool("ld.lld"), "-shared", "--no-undefined", object, "-o", image);
  return run_tool(compilation, clang) && run_tool(compilation, &link) &&
         kernel_file_add(file, IMAGE_OBJECT, amd.triple, compilation->target.arch, image);
}

const struct vendor amd = {"amdgcn-amd-amdhsa", select_target, add_images};
