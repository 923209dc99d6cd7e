// Which of the drivers' tools offramp-cc stands in for, and the small ones among them.
#include "openmp/openmp.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
             {"clang-front-end", compile_c},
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
