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
  if (words_match(&compilation->options, "-mcode-object-version=4"))
    words_append(flags, "-D__OFFRAMP_CODE_OBJECT_4");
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
      if (input_exists(path, F_OK))
        words_append(&files, path);
      else if (at < 2)
        break;
    }
    if (files.count >= 2)
      return files;
  }
  return (struct words){0};
}

static bool optimise(const struct compilation *compilation, struct gpu_program *program) {
  struct words clang = back_end(compilation, &amd, program);
  program->bitcode = scratch_file("optimised.bc");
  program->math = (struct words){0};
  WORDS_ADD(&clang, "-c", "-emit-llvm", "-o", program->bitcode);
  return run_tool(compilation, &clang);
}

bool make_amd_object(const struct compilation *compilation, LLVMContextRef context,
                     struct gpu_program *program, const char *object) {
  LLVMModuleRef module =
      optimise(compilation, program) ? read_bitcode(context, program->bitcode, "program") : NULL;
  if (!module)
    return false;
  // After optimising, so that only the calls and arrays that are left pay for checks.
  if (has_unbounded_stack(module) &&
      !(guard_stack(compilation, module, &program->flags) &&
        write_bitcode(module, program->bitcode) && optimise(compilation, program)))
    return false;
  struct words clang = back_end(compilation, &amd, program);
  WORDS_ADD(&clang, "-Xclang", "-disable-llvm-passes");
  // The register allocator of -O0 can lose lanes. A function with `optnone` stays as it is.
  if (compilation->optimization == '0')
    words_append(&clang, "-O1");
  // LLVM 22 takes a scalar load of memory that nothing has written yet for one of a constant, and
  // may move it past a barrier. Another wave may have stored there by then.
  if (LLVMGetNamedFunction(module, "llvm.amdgcn.s.barrier"))
    WORDS_ADD(&clang, "-mllvm", "-amdgpu-scalarize-global-loads=false");
  if (!protect_branches(compilation, context, program->bitcode, &clang))
    return false;
  WORDS_ADD(&clang, "-c", "-o", object);
  return run_tool(compilation, &clang);
}

static bool add_images(const struct compilation *compilation, struct gpu_program *program,
                       struct kernel_file *file) {
  const char *object = scratch_file("kernels.o"), *image = scratch_file("kernels.hsaco");
  LLVMContextRef context = create_context();
  bool is_made = make_amd_object(compilation, context, program, object);
  LLVMContextDispose(context);
  struct words link = {0};
  WORDS_ADD(&link, llvm_tool("ld.lld"), "-shared", "--no-undefined", object, "-o", image);
  return is_made && run_tool(compilation, &link) &&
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
    .tuning = (const char *const[]){NULL}, // its back end favours loops over private arrays
    .select_target = select_target,
    .find_math = find_ocml,
    .add_images = add_images,
};
