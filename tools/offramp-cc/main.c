// offramp-cc: compiles kernels into one file for every listed device.
#include "common/kernel_file.h"
#include "gpu/gpu.h"
#include "host/host.h"
#include "options.h"

#include <stdlib.h>

int main(int count, char **arguments) {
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
    bool added = compilation.target.family == FAMILY_HOST ? add_host_image(&compilation, &file)
                                                          : add_gpu_images(&compilation, &file);
    if (!added)
      return EXIT_FAILURE;
  }
  return kernel_file_write(&file, line.common.output) ? EXIT_SUCCESS : EXIT_FAILURE;
}
