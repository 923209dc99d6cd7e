// Compiles for GPUs: the steps are shared, and a vendor supplies what differs.
#pragma once

#include "kernel_file.h"

bool add_gpu_images(const struct compilation *compilation, struct kernel_file *file);

struct vendor {
  const char *triple;
  // Adds the flags that make clang compile for the target, or refuses the target.
  bool (*select_target)(const struct compilation *compilation, struct words *flags);
  // Completes `clang`, a command that has the finished bitcode as its input, and adds the images.
  bool (*add_images)(const struct compilation *compilation, struct words *clang,
                     struct kernel_file *file);
};
extern const struct vendor nvidia, amd;
