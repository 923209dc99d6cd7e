// offramp-cc: compiles kernels into one file for every listed device.
#include "common/kernel_file.h"
#include "gpu/gpu.h"
#include "host/host.h"
#include "openmp/openmp.h"
#include "options.h"

#include <signal.h>
#include <stdlib.h>

static bool write_inputs(const char *path) {
  size_t size;
  const char *list = list_inputs(&size);
  return write_file(path, "w", list, size);
}

int main(int count, char **arguments) {
  signal(SIGCHLD, SIG_DFL); // if the caller ignores it, a tool's exit status would be lost
  if (is_openmp_tool(arguments[0])) {
    struct words command = {(const char **)arguments, (size_t)count, (size_t)count};
    return run_openmp_tool(&command) ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  struct command_line line = parse_command_line(count, arguments);
  if (line.common.run_step) {
    struct compilation compilation = compilation_for(&line, line.targets[0]);
    return run_host_step(&compilation) ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  const char *rules = line.common.dependency_file;
  if (rules && !write_file(rules, "w", "", 0))
    return EXIT_FAILURE;

  struct kernel_file file = {0};
  for (size_t i = 0; i < line.target_count; i++) {
    struct compilation compilation = compilation_for(&line, line.targets[i]);
    compilation.out_signatures = &file.signatures;
    compilation.header = i ? NULL : line.common.header;
    bool added = compilation.target.family == FAMILY_HOST ? add_host_image(&compilation, &file)
                                                          : add_gpu_images(&compilation, &file);
    if (!added)
      return EXIT_FAILURE;
  }
  bool is_written = (!line.common.header || launch_header_write(line.common.header)) &&
                    (!line.input_list || write_inputs(line.input_list)) &&
                    replace_file(line.common.output, file.bytes, file.size);
  return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
