// Which of the drivers' tools offramp-cc stands in for, and the small ones among them.
#include "openmp/openmp.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// flang has no link-time optimisation for NVIDIA, and optimises before we could mend anything. So
// for a GPU it writes bitcode as it is, which clang then optimises as it would for C.
static bool compile_fortran(struct tool_run *run) {
  const char *triple = value_after(&run->command, "-triple");
  const char *arch = value_after(&run->command, "-target-cpu");
  if (run->output && words_match(&run->command, "-emit-llvm-bc") &&
      !words_match(&run->command, "-fopenmp-is-target-device") &&
      matches(run->command.at[run->command.count - 2], "f95*"))
    return compile_fortran_for_host(run);
  if (!triple || !arch || !matches(triple, "nvptx* amdgcn*") || !run->output ||
      !words_match(&run->command, "-S -emit-llvm-bc"))
    return run_real_tool(run);
  const char *bitcode = scratch_file("fortran.bc"), *output = run->command.at[run->output];
  struct words flang = {0};
  for (size_t i = 0; i < run->command.count; i++) {
    const char *word = run->command.at[i];
    words_append(&flang, i == run->output ? bitcode : matches(word, "-S") ? "-emit-llvm-bc" : word);
  }
  WORDS_ADD(&flang, "-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false");
  if (!run_tool(&run->compilation, &flang))
    return false;

  LLVMContextRef context = create_context();
  LLVMModuleRef module = read_bitcode(context, bitcode, output);
  if (module)
    mend_fortran(module, matches(arch, "gfx9*") ? 64 : 32);
  bool is_mended = module && write_bitcode(module, bitcode);
  LLVMContextDispose(context);

  const char *level = value_with(&run->command, "-O");
  struct words clang = {0};
  WORDS_ADD(&clang, llvm_tool("clang"), format("--target=%s", triple), "-nogpulib", "-w", "-flto",
            format("-%s=%s", *triple == 'n' ? "march" : "mcpu", arch),
            format("-O%s", level ? level : "0"), "-mllvm", "-openmp-opt-disable-folding", "-c",
            "-emit-llvm", bitcode, "-o", output);
  return is_mended && run_tool(&run->compilation, &clang);
}

// What flang takes for PTX is that bitcode, which goes into the object as it is.
static bool assemble(struct tool_run *run) {
  for (size_t i = 1; run->output && i < run->command.count; i++) {
    size_t size;
    const char *path = run->command.at[i];
    const char *bytes = i != run->output && is_bitcode_file(path) ? read_file(path, &size) : NULL;
    if (bytes)
      return write_file(run->command.at[run->output], "w", bytes, size);
  }
  return run_real_tool(run);
}

// The wrapper has clang link each device's image, and no option of the drivers reaches that clang.
static bool link_program(struct tool_run *run) {
  WORDS_ADD(&run->command, format("--device-compiler=-B%s", resource("openmp/link")),
            "--device-compiler=nvptx64-nvidia-cuda=-flto");
  return run_real_tool(run);
}

static const struct tool {
  const char *names;
  bool (*run)(struct tool_run *run);
} tools[] = {{"ld ld.lld clang-nvlink-wrapper", link_image},
             {"clang-front-end", follow_front_end},
             {"flang", compile_fortran},
             {"ptxas", assemble},
             {"clang-linker-wrapper", link_program}};

static const char *file_name(const char *path) { return basename((char *)format("%s", path)); }

static const struct tool *tool_named(const char *program) {
  for (size_t i = 0; i < COUNT_OF(tools); i++)
    if (matches(file_name(program), tools[i].names))
      return &tools[i];
  return NULL;
}

bool is_openmp_tool(const char *program) { return tool_named(program); }

bool run_openmp_tool(const struct words *command) {
  const char *name = file_name(command->at[0]);
  struct tool_run run = {
      .compilation = {.target = {"OpenMP", FAMILY_HOST}, .verbose = words_match(command, "-v")}};
  // The driver may be of any installation of LLVM, and knows where its real tools are.
  char driver[PATH_MAX];
  if (!realpath(format("/proc/%d/exe", getppid()), driver) ||
      !matches(file_name(driver), "*clang* *flang*"))
    return report_error("as '%s', it is only for clang and flang to run", name);
  run.driver = format("%s", driver);
  // flang cannot be asked. It finds `ptxas` on the path, and the others beside itself.
  const char *real = matches(name, "clang-front-end") ? run.driver
                     : !matches(file_name(driver), "*flang*")
                         ? ask_driver(&run, format("-print-prog-name=%s", name))
                     : matches(name, "ptxas") ? name
                                              : format("%s/%s", dirname(driver), name);
  return real && read_command(&run, real, command) && tool_named(name)->run(&run);
}
