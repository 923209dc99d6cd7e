// AMD GPUs: a code object, linked by lld.
#include "gpu/gpu.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void select_target(const struct compilation *compilation, struct words *flags) {
  words_append(flags, format("-mcpu=%s", compilation->target.arch));
  // Every ROCr since 5.2 loads version 5, but generic targets came with 6.
  if (!strstr(compilation->target.arch, "generic"))
    words_append(flags, "-mcode-object-version=5");
  // HOST and MANAGED memory are fine-grained and lie across PCIe, where most atomic instructions
  // do nothing. With these, clang uses compare-and-swap for those.
  WORDS_ADD(flags, "-fatomic-fine-grained-memory", "-fatomic-remote-memory");
}

static struct words find_ocml(const struct compilation *compilation) {
  // gfx90a:xnack- has the file oclc_isa_version_90a.bc.
  const char *isa = compilation->target.arch + strlen("gfx");
  const char *isa_file = format("oclc_isa_version_%.*s.bc", (int)strcspn(isa, ":"), isa);
  const char *rocm = getenv("ROCM_PATH");
  struct words folders = {0};
  if (compilation->rocm_device_lib_path)
    words_append(&folders, compilation->rocm_device_lib_path);
  else
    WORDS_ADD(&folders, format("%s/amdgcn/bitcode", rocm && *rocm ? rocm : "/opt/rocm"),
              "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode");

  // The oclc files are OCML's settings. Only older versions have the last.
  const char *const names[] = {"ocml.bc",
                               isa_file,
                               "oclc_finite_only_off.bc",
                               "oclc_unsafe_math_off.bc",
                               "oclc_daz_opt_off.bc",
                               "oclc_correctly_rounded_sqrt_on.bc"};
  for (size_t i = 0; i < folders.count; i++) {
    struct words files = {0};
    for (size_t at = 0; at < COUNT_OF(names); at++) {
      const char *path = format("%s/%s", folders.at[i], names[at]);
      if (access(path, F_OK) == 0)
        words_append(&files, path);
      else if (at < 2)
        break;
    }
    if (files.count >= 2)
      return files;
  }
  return (struct words){0};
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

const struct vendor amd = {
    .triple = "amdgcn-amd-amdhsa",
    .kernel_convention = LLVMAMDGPUKERNELCallConv,
    .libclc_file = "amdgcn-amd-amdhsa.bc",
    .math_macro = "USE_OCML",
    .math_advice = "install a version of the package rocm-device-libs that knows this GPU, or name "
                   "its folder with --rocm-device-lib-path",
    .driver_functions = "",
    .select_target = select_target,
    .find_math = find_ocml,
    .add_images = add_images,
};
