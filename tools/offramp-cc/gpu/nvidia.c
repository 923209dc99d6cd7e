// NVIDIA GPUs: PTX, and a cubin too where the CUDA toolkit is present.
#include "gpu/gpu.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The oldest PTX that knows each architecture, so that the most drivers can load it. 7.8 is the
// floor, since <gpuintrin.h> and _Float16 need no more. The first match decides.
static const struct {
  const char *pattern;
  int version;
} ptx_versions[] = {
    {"sm_88", 90},      {"sm_90a", 80},  {"sm_[0-9][0-9]", 78}, {"sm_110*", 90}, {"sm_*f", 88},
    {"sm_10[01]*", 86}, {"sm_120*", 87}, {"sm_103*", 88},       {"sm_121*", 88}, {"*", 90},
};

// These unroll about as nvcc does. The rows against nvcc in offramp-bench measure them.
static const char *const tuning[] = {
    // A private array is in registers only if every loop over it is unrolled whole. At LLVM's 300,
    // an 8 by 8 block or 32 calls of expf are too much. In memory, arrays took 9 to 15 times as
    // long.
    "-unroll-threshold=1200",
    // Merging a `break` into the loop's test hides the number of rounds: 4 times as long.
    "-simplifycfg-branch-fold-threshold=0",
    // Other loops get 8 rounds of loads in flight at once, in place of 4.
    "-unroll-partial-threshold=150",
    // A loop that strides over the grid needs a division to count its rounds: 1.19 without.
    "-scev-cheap-expansion-budget=40",
    NULL,
};

static void select_target(const struct compilation *compilation, struct words *flags) {
  size_t i = 0;
  while (!matches(compilation->target.arch, ptx_versions[i].pattern))
    i++;
  // clang is kept from the toolkit, which would otherwise choose the version.
  WORDS_ADD(flags, format("-march=%s", compilation->target.arch), "--cuda-path=/dev/null",
            format("--cuda-feature=+ptx%d", ptx_versions[i].version));
}

// The folder that holds bin/ptxas, or NULL.
static const char *find_toolkit(const struct compilation *compilation) {
  if (compilation->no_cuda_toolkit)
    return NULL;
  if (compilation->cuda_path)
    return compilation->cuda_path;
  struct words folders = {0};
  const char *named = getenv("CUDA_PATH"), *path = getenv("PATH");
  if (named && *named)
    words_append(&folders, named);
  char *rest = (char *)format("%s", path ? path : "");
  for (const char *folder; (folder = strsep(&rest, ":"));)
    if (*folder == '/')
      words_append(&folders, dirname((char *)format("%s", folder)));
  words_append(&folders, "/usr/local/cuda");
  for (size_t i = 0; i < folders.count; i++)
    if (input_exists(format("%s/bin/ptxas", folders.at[i]), X_OK))
      return folders.at[i];
  return NULL;
}

static struct words find_libdevice(const struct compilation *compilation) {
  const char *toolkit = find_toolkit(compilation);
  struct words paths = {0}, files = {0};
  if (toolkit)
    words_append(&paths, format("%s/nvvm/libdevice/libdevice.10.bc", toolkit));
  // Debian spreads the toolkit out, and ptxas on the path may be only a link or a script.
  if (toolkit && !compilation->cuda_path)
    WORDS_ADD(&paths, "/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc",
              "/usr/local/cuda/nvvm/libdevice/libdevice.10.bc");
  const char *libdevice = first_existing(&paths);
  if (libdevice)
    words_append(&files, libdevice);
  return files;
}

static bool add_cubin(const struct compilation *compilation, const char *toolkit, const char *ptx,
                      struct kernel_file *file) {
  const char *arch = compilation->target.arch, *cubin = scratch_file("kernels.cubin"), *messages;
  struct words command = {0};
  WORDS_ADD(&command, format("%s/bin/ptxas", toolkit), "--gpu-name", arch, ptx, "-o", cubin);
  if (compilation->optimization == '0')
    words_append(&command, compilation->debug_info ? "-g" : "-O0");
  else if (compilation->debug_info)
    words_append(&command, "-lineinfo");

  bool assembled = try_tool(compilation, &command, &messages);
  if (!assembled && (strstr(messages, "'gpu-name'") || strstr(messages, "Unsupported .version"))) {
    report_warning("%s does not know %s, so only PTX is stored for it", command.at[0], arch);
    return true;
  }
  fputs(messages, stderr);
  return assembled ? kernel_file_add(file, IMAGE_CUBIN, nvidia.triple, arch, cubin)
                   : report_error("for %s, %s failed", arch, command.at[0]);
}

bool make_ptx(const struct compilation *compilation, const struct gpu_program *program,
              const char *ptx) {
  struct words clang = back_end(compilation, &nvidia, program);
  // CUDA kernels were tuned for nvcc, which unrolls a loop of unknown length by 4. By 8, one of
  // 4 rounds stays whole in the rolled remainder: 3.4 times nvcc's time, and 1.14 with this.
  if (words_match(&compilation->sources, CUDA_SOURCES))
    WORDS_ADD(&clang, "-mllvm", "-unroll-max-count=4");
  WORDS_ADD(&clang, "-S", "-o", ptx);
  return run_tool(compilation, &clang) && mend_narrow_stores(ptx) && mend_unused_votes(ptx);
}

static bool add_images(const struct compilation *compilation, struct gpu_program *program,
                       struct kernel_file *file) {
  const char *ptx = scratch_file("kernels.ptx"), *toolkit = find_toolkit(compilation);
  return make_ptx(compilation, program, ptx) &&
         (!toolkit || add_cubin(compilation, toolkit, ptx, file)) &&
         kernel_file_add(file, IMAGE_PTX, nvidia.triple, compilation->target.arch, ptx);
}

const struct vendor nvidia = {
    .triple = "nvptx64-nvidia-cuda",
    .kernel_convention = LLVMPTXKernelCallConv,
    // Not nvptx64--nvidiacl.bc, which itself calls libdevice.
    .libclc_file = "nvptx64--.bc",
    .math_macro = "USE_LIBDEVICE",
    .math_advice = "libdevice is in the package nvidia-cuda-toolkit; install it, or name a toolkit "
                   "with --cuda-path",
    .driver_functions = "vprintf __assertfail malloc free",
    .tuning = tuning,
    .select_target = select_target,
    .find_math = find_libdevice,
    .add_images = add_images,
};
